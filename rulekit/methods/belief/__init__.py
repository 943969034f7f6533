"""Jiao, Geng and Pan (2019), "Compact Belief Rule Base Learning ... with Evidential Clustering".

    cbrbcs.py   the paper's method, CBRBCS (section 3): eq. 6 to eq. 23
    ecm.py      evidential c-means, which it clusters with (section 2.3): eq. 3 to eq. 5
    brbcs.py    the grid methods that it sets out to improve on (section 2.2): BRBCS and FRBCS

These modules learn the rules. A `rulekit.rules.RuleSet` then predicts from them: mass functions
(eq. 1) and Dempster's rule (eq. 2) are in rules/evidence.py, and the Gaussian of eq. 9 is `Bell`.

The paper leaves its belief reasoning method to Jiao, Pan, Denoeux, Liang and Feng (2015). We read
it so: each rule's beliefs are discounted by its matching degree times its weight, Dempster's rule
combines them, and the class with the highest pignistic probability wins.
"""
