from sklearn.naive_bayes import GaussianNB


class Bayes(GaussianNB):
    pass
