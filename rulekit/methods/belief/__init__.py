"""Jiao, Geng and Pan (2019), "Compact Belief Rule Base Learning ... with Evidential Clustering".

    cbrbcs.py   the paper's method, CBRBCS (section 3): eq. 6 to eq. 23
    ecm.py      evidential c-means, which it clusters with (section 2.3): eq. 3 to eq. 5
    brbcs.py    the grid methods that it sets out to improve on (section 2.2): BRBCS and FRBCS

These modules learn the rules. A `rulekit.rules.RuleSet` then predicts from them: mass functions
(eq. 1) and Dempster's rule (eq. 2) are in rules/evidence.py, and the Gaussian of eq. 9 is `Bell`.

The paper leaves its belief reasoning method to Jiao, Pan, Denoeux, Liang and Feng (2015). We read
it so: each rule's beliefs are discounted by its matching degree times its weight, Dempster's rule
combines them, and the class with the highest pignistic probability wins. That probability is a
class's belief plus an equal share of the belief that is committed to no class.

The paper's patterns are "rows" here, and its symbols are:

    C                  clusters          T^j (eq. 10)      the rows that a focal set "wins"
    W (eq. 7)          label_weight      mu (eq. 11)       matching
    lambda (eq. 23)    accuracy_weight   beta_k (eq. 13)   beliefs; `beta` is the exponent of eq. 4
    M, the partition   ecm.masses()      theta (eq. 17)    weights

The paper has only complete rows of numbers. Here a category counts as its position, a constant
column is dropped, and an empty cell or unseen category becomes the median or the commonest value.
"""
