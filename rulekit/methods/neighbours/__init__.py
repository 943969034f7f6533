"""Jensen and Cornelis (2008), "A New Approach to Fuzzy-Rough Nearest Neighbour Classification".

    fnn.py          FNN: eq. 8, eq. 9 and Fig. 1
    frnn_o.py       FRNN-O: eq. 10 to eq. 12 and Fig. 2
    frnn_frs.py     FRNN-FRS: eq. 4 and eq. 5, and their use for a numeric target
    frnn_vqrs.py    FRNN-VQRS: eq. 6, eq. 7 and the quantifiers of section 5.1
    similarity.py   the relation R that FRS and VQRS use: eq. 13 to eq. 15
    base.py         what the estimators share, with the FRNN algorithm of Fig. 3
    search.py       the figures' getNearestNeighbours, for many queries and values of K at once

The paper's test object y is a "query" here, its training data U the "training rows", and its K is
`k`. Eq. 1 to eq. 3 define crisp rough sets, which no method here computes.
"""
