"""Kropotov and Vetrov (2004), "An Algorithm for Rule Generation in Fuzzy Expert Systems".

effective_restrictions.py  Section 2 (Definitions 1 to 3, equations 1 to 4), and the estimators.
fuzzy_sets.py              Section 3: the borders and shapes of the fuzzy sets.
candidates.py              The rules of the next order (Figure 1), for many rules at once.
coverage.py                The sums of Definitions 1 and 2, for many rules at once.
limits.py                  The bounds that rulekit puts on the search, and their notices.
"""
