def errors(actual, predicted):
    return (actual != predicted).sum()


def leaves(tree):
    return {"rules": tree.get_n_leaves()}
