# Figure 4 of Jensen and Cornelis (2008). Water 2 and Water 3 are not at hand, and ionosphere has
# its usual 351 rows where the paper lists 230.
name: frnn
description: Do fuzzy-rough neighbours beat FNN and FRNN-O, and does K matter?
datasets:
  - cleveland
  - glass
  - heart
  - ionosphere
  - letter-dgoq
  - {name: olitos, optional: true}  # not bundled: taken from RULEKIT_DATA
  - wine
# The paper defines similarity for numbers alone (eq. 14 and 15).
categories: positions
methods:
  # K runs from 1/30 to all of the training rows, where FRNN-O is the method of Fig. 2.
  - method: fnn
    sweep: &thirtieths
      k_fraction: [
        1/30, 2/30, 3/30, 4/30, 5/30, 6/30, 7/30, 8/30, 9/30, 10/30,
        11/30, 12/30, 13/30, 14/30, 15/30, 16/30, 17/30, 18/30, 19/30, 20/30,
        21/30, 22/30, 23/30, 24/30, 25/30, 26/30, 27/30, 28/30, 29/30, 30/30
      ]
  - {method: frnn-o, sweep: *thirtieths}
  # As printed: the least similar feature decides (eq. 13), and Fig. 3 picks the class.
  - method: frnn-frs
    name: frnn-frs-min
    params: &printed {aggregation: min, decision: both}
    sweep: *thirtieths
  - {method: frnn-vqrs, name: frnn-vqrs-min, params: *printed, sweep: *thirtieths}
  # Later than the paper, and at its default k.
  - frnn-owa
  # For the readings.
  - {method: frnn-frs, sweep: *thirtieths}
  - {method: frnn-vqrs, sweep: *thirtieths}
  - {method: frnn-frs, name: frs-ties, params: {aggregation: min}, sweep: *thirtieths}
  - {method: frnn-vqrs, name: vqrs-ties, params: {aggregation: min}, sweep: *thirtieths}
  - {method: fnn, name: fnn-unscaled, params: {scale: false}, sweep: *thirtieths}
  - {method: fnn, name: fnn-nominal, categories: nominal, sweep: *thirtieths}
  - {method: frnn-o, name: o-nominal, categories: nominal, sweep: *thirtieths}
  - {method: frnn-frs, name: frs-nominal, categories: nominal, params: *printed, sweep: *thirtieths}
  - {method: frnn-vqrs, name: vqrs-nominal, categories: nominal, params: *printed, sweep: *thirtieths}
cv: {folds: 10, repeats: 2, seed: 0}
control: frnn-frs-min
published:
  paper: Jensen and Cornelis (2008)
  methods: [fnn, frnn-o, frnn-frs-min, frnn-vqrs-min]
  claims:
    - says: In general, FRNN outperforms both FNN and FRNN-O.
      check: best
      methods: [frnn-frs-min, frnn-vqrs-min]
      against: [fnn, frnn-o]
      over: most
      sweep: best
      note: Each method is at its best K, as on the paper's curves.
    - says: FRNN-FRS or FRNN-VQRS is best on every data set but letter.
      check: best
      methods: [frnn-frs-min, frnn-vqrs-min]
      against: [fnn, frnn-o]
      datasets: [cleveland, glass, heart, ionosphere, olitos, wine]
      over: each
      sweep: best
    - says: On letter, FNN or FRNN-O is best.
      check: best
      methods: [fnn, frnn-o]
      against: [frnn-frs-min, frnn-vqrs-min]
      datasets: letter-dgoq
      sweep: best
    - says: FRNN-FRS is the most consistent overall.
      check: best
      methods: frnn-frs-min
      against: [fnn, frnn-o, frnn-vqrs-min]
      note: Read as the best mean over all data sets and all K.
    - says: FRNN-VQRS is best on cleveland and heart.
      check: best
      methods: frnn-vqrs-min
      against: &other-three [fnn, frnn-o, frnn-frs-min]
      datasets: [cleveland, heart]
      over: each
      sweep: best
    - says: FRNN-VQRS disappoints on glass, letter, wine and olitos.
      check: worst
      methods: frnn-vqrs-min
      against: *other-three
      datasets: [glass, letter-dgoq, wine, olitos]
      over: each
      note: Read as last of the four, by the mean over K.
    - says: FRNN-FRS and FRNN-O are relatively unaffected by K.
      check: flatter
      methods: [frnn-frs-min, frnn-o]
      against: [fnn, frnn-vqrs-min]
    - says: On olitos, FNN and FRNN-VQRS get worse as K grows.
      check: falls
      methods: [fnn, frnn-vqrs-min]
      datasets: olitos
    - says: FRNN is best on Water 2 and Water 3.
      check: untestable
      note: We do not have these two data sets.
  readings:
    - {says: ties go to the nearest rows, use: {frnn-frs-min: frs-ties, frnn-vqrs-min: vqrs-ties}}
    - says: the mean-square similarity and those ties
      use: {frnn-frs-min: frnn-frs, frnn-vqrs-min: frnn-vqrs}
    - {says: FNN on unscaled features, use: {fnn: fnn-unscaled}}
    - says: categories as categories
      use:
        {fnn: fnn-nominal, frnn-o: o-nominal, frnn-frs-min: frs-nominal, frnn-vqrs-min: vqrs-nominal}
