"""One rule decides alone: the first of a list that holds, or the leaf of a tree."""

from typing import Any

import numpy as np

from rulekit.rules.combinations.base import Account, Combination, SqlAnswer, Votes
from rulekit.rules.matching import sql_premise
from rulekit.rules.numbers import are_shares, exact_percent, number
from rulekit.rules.phrases import crisp_notes
from rulekit.rules.quoting import quoted
from rulekit.rules.rule import Rule, best_class, break_ties
from rulekit.rules.rule_base import RuleBase
from rulekit.rules.sql.query import Query
from rulekit.rules.sql.terms import case


class First(Combination):
    """An ordered list of rules, in which the first that holds decides.

    A consequent holds the classes' probabilities, or one number. `rules.otherwise` is the ELSE
    rule.
    """

    ordered = True
    verb = "decides"
    opening = "Read from the top: the first rule that holds decides."

    def vote(self, rules: RuleBase, matrix: np.ndarray) -> Votes:
        # The ELSE line is a rule like the others, so no row is left to a fallback.
        return Votes(_consequents(rules)[self._deciding(rules, matrix)], np.ones(len(matrix)))

    def _deciding(self, rules: RuleBase, matrix: np.ndarray) -> np.ndarray:
        """For each row the place of its rule, with ELSE one past the last."""
        places = np.full(len(matrix), len(rules))
        if not rules:
            return places
        for batch in rules.blocks(len(matrix)):
            holds = rules.activations(matrix[batch])[0] >= 0.5
            places[batch] = np.where(holds.any(axis=0), holds.argmax(axis=0), len(rules))
        return places

    def choose(self, rules: RuleBase, votes: Votes) -> np.ndarray:
        if not rules.priors:
            return votes.scores[:, 0]
        return best_class(votes.scores, np.array(rules.priors))

    def probabilities(self, rules: RuleBase, votes: Votes) -> np.ndarray:
        shares = votes.scores / votes.scores.sum(axis=1, keepdims=True)
        return break_ties(shares, self.choose(rules, votes))

    def answer(self, rule: Rule, rules: RuleBase) -> str | float:
        """What is predicted for the rule's rows."""
        if not rules.priors:
            return rule.consequent[0]
        return rules.outcomes[rules.decide(self._probabilities_of(rule, rules))[0]]

    def _probabilities_of(self, rule: Rule, rules: RuleBase) -> np.ndarray:
        return self.probabilities(rules, Votes(np.array([rule.consequent]), np.ones(1)))

    def default(self, rules: RuleBase) -> str | float:
        return self.answer(_otherwise(rules), rules)

    def outcome(self, rule: Rule, rules: RuleBase) -> str | None:
        return str(self.answer(rule, rules)) if rules.priors else None

    def explain(self, rules: RuleBase, row: np.ndarray) -> Account:
        place = int(self._deciding(rules, row)[0])
        if place == len(rules):
            otherwise = self.conclusion(_otherwise(rules), rules)
            return Account(f"No rule holds, so: ELSE {otherwise}", {}, "default")
        which = "first" if self.ordered else "only"
        return Account(f"Rule {place + 1} is the {which} one that holds.", {place: 1.0})

    def role(self, rule: Rule, rules: RuleBase, degree: float) -> dict[str, Any]:
        return super().role(rule, rules, degree) | {"role": "which decides"}

    def sql(self, rules: RuleBase, query: Query) -> SqlAnswer:
        tests = (
            (sql_premise(rule, rules.features_by_name, query), n) for n, rule in rules.numbered
        )
        deciding = query.value("rule_number", case(*tests, otherwise=0))

        def by_rule(values: list[Any]) -> Any:
            return case(*enumerate(values[:-1], 1), of=deciding, otherwise=values[-1])

        prediction = by_rule([self.answer(rule, rules) for rule in (*rules, _otherwise(rules))])
        if not rules.priors:
            return SqlAnswer(prediction)
        shares = self.probabilities(rules, Votes(_consequents(rules), np.ones(len(rules) + 1)))
        return SqlAnswer(prediction, list(map(by_rule, shares.T.tolist())), decided=True)

    def check(self, rules: RuleBase) -> None:
        if rules.otherwise is None:
            raise ValueError("the ELSE rule is missing")
        for rule in (*rules, rules.otherwise):
            sound = not rules.priors or (are_shares(*rule.consequent) and any(rule.consequent))
            if not sound or len(rule.consequent) != (len(rules.priors) or 1):
                raise ValueError("each rule must give each class a share, or one number")

    def conclusion(self, rule: Rule, rules: RuleBase) -> str:
        target, answer = quoted(rules.target), self.answer(rule, rules)
        if not isinstance(answer, str):
            return f"{target} = {number(answer)}"
        place = rules.outcomes.index(answer)
        shares = rule.covers.shares if rule.covers and rule.covers.rows else rule.consequent
        # A cost, or a third class, can make a minority the best guess.
        is_minority = min(shares[place], rule.consequent[place]) < 0.5
        guess = "predict that " if is_minority else ""
        shown = place if rules.focus is None else rules.focus
        which = "" if shown == place else f"of {quoted(rules.outcomes[shown])} "
        probability = exact_percent(rule.consequent[shown])
        if rules.decides_on_corrected:
            corrected = rules.corrected(self._probabilities_of(rule, rules))[0, shown]
            how = "calibrated" if rules.calibration else "corrected"
            probability = f"{100 * corrected:.4g}%, {how} from {probability}"
        return f"{guess}{target} is {quoted(answer)} (probability {which}{probability})"

    def quoted_classes(self, rule: Rule, rules: RuleBase) -> list[int]:
        if rules.focus is not None:
            return [rules.focus]
        return [rules.outcomes.index(str(self.answer(rule, rules)))]

    def heading(self, rules: RuleBase) -> list[str]:
        return [*super().heading(rules), self.opening] if rules else super().heading(rules)

    def directions(self, rules: RuleBase) -> list[str]:
        return [self.opening] if rules else []

    def closing(self, rules: RuleBase) -> list[str]:
        otherwise = _otherwise(rules)
        lines = [f"ELSE {self.conclusion(otherwise, rules)}"]
        figures = self.figures(otherwise, rules)
        return [*lines, f"     ({figures})"] if figures else lines

    def arithmetic(self, rules: RuleBase) -> dict[str, list[str]]:
        probabilities = []
        # Of two classes, each rule's own line already gives the probability.
        if len(rules.priors) > 2:
            named = [(f"rule {position}", rule) for position, rule in rules.numbered]
            for name, rule in [*named, ("ELSE", _otherwise(rules))]:
                pairs = zip(rules.outcomes, rule.consequent, strict=True)
                shares = ", ".join(f"{quoted(c)} {exact_percent(p)}" for c, p in pairs if p)
                probabilities.append(f"{name}: {shares}")
        return {
            "Probabilities": probabilities,
            "Empty cells and new categories": crisp_notes(rules),
        }


class Leaves(First):
    """The rules exclude each other, so each can be read alone."""

    ordered = False
    verb = "covers"
    opening = "The rules are the leaves of a tree: only one holds for a row, and it decides."

    def closing(self, rules: RuleBase) -> list[str]:
        return [] if rules else super().closing(rules)


def _otherwise(rules: RuleBase) -> Rule:
    assert rules.otherwise
    return rules.otherwise


def _consequents(rules: RuleBase) -> np.ndarray:
    return np.array([rule.consequent for rule in (*rules, _otherwise(rules))], dtype=float)
