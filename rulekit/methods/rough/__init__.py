"""HLEM2 (Li and Liu 2019, DOI 10.19678/j.issn.1000-3428.0053470), and the LEM2 that it extends.

Both learn rough-set rules that cover each class. As in the paper, a *case* is a training row, a
*pair* t is a condition on one attribute, its *block* [t] is the set of cases that meet it, and a
*concept* B is the set of cases that one class's rules are to cover.

lem2.py            section 1: LEM2's local covering, on crisp pairs
hlem2.py           section 2: definitions 4 and 5, and the algorithm line by line
fuzzy_pairs.py     HLEM2's pairs: fuzzy blocks (eq. 1), the score (eq. 4), c-means (section 3)
approximations.py  the lower and upper approximations of a class (eqs. 2 and 3)
cases.py           weighted cases and fuzzy sets of them (definitions 1 and 2), and rules' votes
discretisation.py  LEM2's pairs: categories, and intervals cut by CAIM

DataSqueezer, the paper's other baseline, and MLEM2 are in ../baselines/. rulekit's compact variant
of HLEM2 is in ../extensions/.
"""
