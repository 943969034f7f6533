# Li and Liu (2019), on six UCI sets with mixed attributes. Our copy of the paper lacks its tables,
# and its text points only to tae and adult. Its methods take categories as they are.
name: hlem2
description: Is HLEM2 more accurate than LEM2 and DataSqueezer, with simpler rules?
datasets:
  - tae
  - heart
  - hepatitis
  - australian
  - contraceptive
  - {name: adult, test: own}
methods:
  # The paper's three methods, with its alpha = k = 0.05.
  - hlem2
  - lem2
  - datasqueezer
  - {method: hlem2, name: hlem2-strict, params: {alpha: 0, k: 0}}
  # Not in the paper.
  - {method: mlem2, skip: [adult]}  # one fit takes over a minute there
  - {method: hlem2, name: hlem2-compact, params: {variant: compact}}
  # For the readings.
  - {method: hlem2, name: hlem2-upper, params: {approximation: upper}}
  - {method: hlem2, name: hlem2-0.2, params: {alpha: 0.2, k: 0.2}}
  - {method: lem2, name: lem2-lower, params: {approximation: lower}}
  - {method: datasqueezer, name: ds-widest, params: {deciding_rule: widest, blanks_meet: none}}
cv: {folds: 10, repeats: 1, seed: 0}
control: hlem2
published:
  paper: Li and Liu (2019)
  methods: [hlem2, lem2, datasqueezer]
  stand_in_data: [heart, hepatitis, australian, contraceptive]
  note: >-
    As printed, HLEM2 can't run: it seeks its next condition among those that it has already chosen.
    Every verdict is on our repair of it.
  figures:
    - {name: Figure 1, metric: f1, methods: [hlem2, datasqueezer, lem2]}
  claims:
    - says: HLEM2 has the highest mean accuracy.
      check: best
      methods: hlem2
      against: &rivals [lem2, datasqueezer]
    - says: DataSqueezer comes second, and LEM2 last.
      check: order
      methods: [hlem2, datasqueezer, lem2]
      note: The paper names no discretiser for these two; ours is CAIM.
    - says: None of the three is the most accurate on every data set.
      check: no-winner
      methods: [hlem2, lem2, datasqueezer]
    - says: HLEM2 has fairly good precision on most data sets.
      check: worst
      methods: *rivals
      against: hlem2
      metric: precision
      over: most
      note: We read "fairly good" as not the worst of the three.
    - says: HLEM2 has fairly good recall on most data sets.
      check: worst
      methods: *rivals
      against: hlem2
      metric: recall
      over: most
      note: We read "fairly good" as not the worst of the three.
    - says: HLEM2 has the highest F1 on all six data sets.
      check: best
      methods: hlem2
      against: *rivals
      metric: f1
      over: each
    - says: HLEM2 has the fewest rules, on average.
      check: best
      methods: hlem2
      against: *rivals
      metric: rules
    - says: HLEM2 has the shortest rules, on average.
      check: best
      methods: hlem2
      against: *rivals
      metric: rule_length
    - says: LEM2 has the most complex rules, on average.
      check: worst
      methods: lem2
      against: [hlem2, datasqueezer]
      metric: conditions
      note: That total joins the paper's two measures, count and length.
    - says: Raising alpha and k from 0 simplifies the rules.
      check: best
      methods: hlem2
      against: hlem2-strict
      metric: conditions
      note: hlem2-strict has alpha = k = 0.
    - says: At alpha = k = 0, on categories, HLEM2 is LEM2.
      check: untestable
      note: A theorem, for equal weights, which scores can't show. rulekit's tests check it on random tables.
    - says: The figures of Tables 2 to 4.
      check: untestable
      note: Our copy of the paper lacks its tables, and four of our six data sets are stand-ins.
  readings:
    - {says: HLEM2 covers upper approximations, use: {hlem2: hlem2-upper}}
    - {says: LEM2 covers lower approximations, use: {lem2: lem2-lower}}
    - {says: alpha = k = 0.2, use: {hlem2: hlem2-0.2}}
    - says: DataSqueezer's widest rule decides, and a blank meets no condition
      use: {datasqueezer: ds-widest}
