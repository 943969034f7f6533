# The config of these results. To add a method, list it under `methods` and run
#   rulekit run FOLDER/config.yaml --methods NAME
# Paths start at this folder. Once you edit this file, no run replaces it.
format_version: 4
name: reducts
task: classification
description: The papers' rule learners and FRNN, with and without QuickReduct (Jensen
  and Shen 2009).
datasets:
- heart
- ionosphere
- lymphography
- sonar
- wine
- zoo
methods:
- cbrbcs
- method: cbrbcs
  steps:
  - {step: quickreduct}
- hlem2
- method: hlem2
  steps:
  - {step: quickreduct}
- lem2
- method: lem2
  steps:
  - {step: quickreduct}
- effective-restrictions
- method: effective-restrictions
  steps:
  - {step: quickreduct}
- frnn-frs
- method: frnn-frs
  steps:
  - {step: quickreduct}
