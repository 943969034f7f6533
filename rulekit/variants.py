"""The built-in methods that have parts to replace. Subclass one, and name it in a config.

Each public method that a class describes as replaceable is one such part. An annotated attribute
with a default becomes a parameter, which a config can set, tune or sweep.

>>> from rulekit.variants import CBRBCS
>>> class Counted(CBRBCS):
...     power: float = 1.0
...
...     def rule_weight(self, matching, classes):
...         return len(matching) ** self.power
>>> rules = Counted(power=2).fit([[0], [1], [2], [8], [9], [9]], list("aaaabb")).rules_
>>> sorted(rule.weight for rule in rules)
[0.25, 1.0]
"""

from rulekit.methods.baselines.frnn_owa import OWAClassifier as FRNN_OWA
from rulekit.methods.belief.cbrbcs import CBRBCS
from rulekit.methods.neighbours.frnn_frs import FRSClassifier as FRNN_FRS
from rulekit.methods.neighbours.frnn_vqrs import VQRSClassifier as FRNN_VQRS
from rulekit.methods.rough.lem2 import LEM2

__all__ = ["CBRBCS", "FRNN_FRS", "FRNN_OWA", "FRNN_VQRS", "LEM2"]
