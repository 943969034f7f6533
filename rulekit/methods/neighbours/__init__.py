"""Jensen and Cornelis (2008), "A New Approach to Fuzzy-Rough Nearest Neighbour Classification".

    fnn.py          FNN: eq. 8, eq. 9 and Fig. 1
    frnn_o.py       FRNN-O: eq. 10 to eq. 12 and Fig. 2
    frnn.py         the paper's own algorithm, FRNN: Fig. 3, which has the next two as instances
    frnn_frs.py     FRNN-FRS: eq. 4 and eq. 5, and their use for a numeric target
    frnn_vqrs.py    FRNN-VQRS: eq. 6, eq. 7 and the quantifiers of section 5.1
    similarity.py   the relation R that FRS and VQRS use: eq. 13 to eq. 15
    base.py         what the estimators share: `fit`, the choice of k, and their parameters
    search.py       the figures' getNearestNeighbours, for many queries and values of K at once

The paper's test object y is a "query" here, its training data U the "training rows", and its K is
`k`. Eq. 1 to eq. 3 define crisp rough sets, which no method here computes. A "gap" is
|a(x) - a(y)| for one attribute a, divided by that attribute's range.

The paper leaves these open, and all the methods settle them alike:

- K. Section 5.1 tries 30 values, and names no default.
- Ties. Rows as near as the k-th are neighbours too, so N may have more than k rows (search.py).
  Of tied classes, the one with most rows nearest wins, except under Fig. 3, which takes the last.
- Categories. Two of them have a gap of 0 or 1, unless categories="positions".
- Empty cells. Those of the training rows are filled, and a query's are left out of its distances.
"""
