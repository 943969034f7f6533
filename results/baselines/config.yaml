# The config of these results. To add a method, list it under `methods` and run
#   rulekit run FOLDER/config.yaml --methods NAME
# Paths start at this folder. Once you edit this file, no run replaces it.
format_version: 4
name: baselines
task: classification
description: Twelve rule learners at their defaults, on the data sets of Table 4.
datasets:
- australian
- balance
- car
- contraceptive
- dermatology
- ecoli
- glass
- hepatitis
- ionosphere
- iris
- lymphography
- nursery
- page-blocks
- sonar
- {name: thyroid, optional: true}
- vehicle
- vowel
- wine
- yeast
- zoo
methods:
- cbrbcs
- brbcs
- hlem2
- lem2
- effective-restrictions
- scorecard
- rule-list
- cbrbcs-refined
- ripper
- furia
- farc-hd
- cart
control: furia
