"""The scorecard, or card for short, as a model. Learning one is in `methods/extensions`.

A card has a *block* for each of a few columns. A block divides the column's values into *bands*,
and a row gets the points of its band. An *extra line* gives points to the rows that lie in two
bands at once. Blocks and extra lines together are the card's *look-ups* (`blocks`), and a *scale*
turns the total of their points into an answer (`scales`). `model` makes a rule model of the two.
"""
