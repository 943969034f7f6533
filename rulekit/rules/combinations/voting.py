"""Every rule votes with its degree times its weight.

In `Sum` the votes add up, in `Winner` the strongest decides, and `Forecast` makes them a number.
"""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from rulekit.presentation.wording import counted
from rulekit.rules.combinations.base import Account, Combination, SqlAnswer, Votes
from rulekit.rules.conditions.crisp import Crisp
from rulekit.rules.numbers import are_shares, number
from rulekit.rules.phrases import exact_numbers, mean_text
from rulekit.rules.quoting import quoted
from rulekit.rules.rule import TIE, Rule, best_class, break_ties
from rulekit.rules.rule_base import RuleBase
from rulekit.rules.sql.query import Query
from rulekit.rules.sql.terms import Term, call, case, greatest, total

# If no rule's degree reaches this, an explanation warns that none fits the row well.
FAINT = 0.01
_COVERS = "A rule covers the rows on which each of its conditions has degree 0.5 or more."
_CONJUNCTIONS = {"min": "lowest", "product": "product", "geometric-mean": "geometric mean"}


class Sum(Combination):
    """Each outcome's score is the sum of the votes for it.

    A subclass that pools votes in another way overrides `scores` and `sql_scores`, and these words:
    `formula` and `probability_formula` for the legend, `pooling` and `default_words` for an
    explanation, and `plainly` for the model's page.
    """

    formula = "Each rule adds degree x weight x share to a class's score. The highest score wins."
    probability_formula = (
        "A class's probability is its share of all the scores or, if those are all 0: {priors}."
    )
    pooling = "their votes add up"
    plainly = "the answer with most support wins"
    default_words = "the largest class"

    def scores(self, votes: np.ndarray, consequents: np.ndarray) -> np.ndarray:
        """Rows by outcomes, from votes (rules by rows) and consequents (rules by outcomes)."""
        return votes.T @ consequents

    def sparse_scores(
        self, rules: np.ndarray, rows: np.ndarray, votes: np.ndarray, consequents: np.ndarray
    ) -> np.ndarray:
        """`scores` from only the pairs of a rule and a row that fire.

        `rules`, `rows` and `votes` have an entry for each pair, and every row is in some pair.
        """
        return np.column_stack([np.bincount(rows, votes * share[rules]) for share in consequents.T])

    def sql_scores(self, rules: RuleBase, query: Query, votes: list[Term]) -> list[Term]:
        return sql_sums(rules, lambda place, share: votes[place] * share)

    def shares(self, scores: np.ndarray, priors: np.ndarray) -> np.ndarray:
        """The classes' probabilities from their scores, before ties are broken."""
        whole = scores.sum(axis=1, keepdims=True)
        return np.divide(scores, whole, out=np.tile(priors, (len(scores), 1)), where=whole > 0)

    def sql_shares(self, rules: RuleBase, query: Query, scores: list[Term]) -> list[Term]:
        whole = query.value("all_scores", total(scores))
        pairs = zip(scores, rules.priors, strict=True)
        return [case((whole > 0, score / whole), otherwise=prior) for score, prior in pairs]

    def vote(self, rules: RuleBase, matrix: np.ndarray) -> Votes:
        votes = Votes(np.empty((len(matrix), self._score_count(rules))), np.zeros(len(matrix)))
        if _is_a_grid(rules):
            self._vote_on_a_grid(rules, matrix, votes)
            return votes
        for batch in rules.blocks(len(matrix)):
            degrees, votes.top_degree[batch] = rules.activations(matrix[batch])
            votes.scores[batch] = self._weighted_scores(rules, degrees)
        return votes

    def _score_count(self, rules: RuleBase) -> int:
        return len(rules.outcomes)

    def _vote_on_a_grid(self, rules: RuleBase, matrix: np.ndarray, votes: Votes) -> None:
        """Fills in `votes` from only the rules that fire, which in a fuzzy grid are few."""
        for places, rows, logs in rules.matcher.firing(matrix, rules.reasoning.conjunction):
            degrees = np.exp(logs)
            np.maximum.at(votes.top_degree, rows, degrees)
            fired, rows = np.unique(rows, return_inverse=True)
            strengths = degrees * rules.weights[places]
            votes.scores[fired] = self.sparse_scores(places, rows, strengths, rules.consequents)
        unfired = np.flatnonzero(votes.top_degree == 0)
        for batch in rules.blocks(len(unfired)):
            degrees = rules.matcher.nearest(matrix[unfired[batch]])
            votes.scores[unfired[batch]] = self._weighted_scores(rules, degrees)

    def _weighted_scores(self, rules: RuleBase, degrees: np.ndarray) -> np.ndarray:
        degrees *= rules.weights[:, None]
        if not rules:
            return np.zeros((degrees.shape[1], self._score_count(rules)))
        return self.scores(degrees, rules.consequents)

    def choose(self, rules: RuleBase, votes: Votes) -> np.ndarray:
        preferred = best_class(votes.scores, -np.argsort(tie_order(rules)))
        return np.where(votes.scores.any(axis=1), preferred, rules.largest_class)

    def probabilities(self, rules: RuleBase, votes: Votes) -> np.ndarray:
        shares = self.shares(votes.scores, np.array(rules.priors))
        return break_ties(shares, self.choose(rules, votes))

    def sql(self, rules: RuleBase, query: Query) -> SqlAnswer:
        degrees, top_degree = rules.sql_activations(query)
        votes = query.step("vote", (d * r.weight for d, r in zip(degrees, rules, strict=True)))
        scores = query.step("score", self.sql_scores(rules, query, votes))
        return self.sql_answer(rules, query, scores, top_degree)

    def sql_answer(self, rules: RuleBase, query: Query, scores: list[Term], top: Term) -> SqlAnswer:
        best = query.value("best", greatest(scores))
        tied = ((scores[k] >= best * (1 - TIE), rules.outcomes[k]) for k in tie_order(rules))
        choice = case((best.equals(0), rules.outcomes[rules.largest_class]), *tied, otherwise=None)
        return SqlAnswer(choice, self.sql_shares(rules, query, scores))

    def explain(self, rules: RuleBase, row: np.ndarray) -> Account:
        activations, top_degree = rules.activations(row)
        degrees = activations[:, 0]
        votes = degrees * rules.weights
        # The sort is stable, so of equally strong rules the first leads, as it does in `winner`.
        strongest_first = sorted(np.flatnonzero(degrees).tolist(), key=lambda place: -votes[place])
        acting = {place: float(degrees[place]) for place in strongest_first}
        if not votes.any():
            cause = "No rule with any weight fired" if top_degree[0] else "No rule fired"
            summary = f"{cause}, so the fallback decided: {self.default_words} in training."
            return Account(summary, {}, "default")
        if rules.fallback and not top_degree[0]:
            summary = f"No rule fired, so the fallback decided: {rules.fallback.outcome}."
            return Account(summary, acting, rules.reasoning.fallback)
        summary = f"{len(acting):,} of {counted(len(rules), 'rule')} fired"
        if len(acting) > 1 or not rules.priors:
            summary += f"; {self.pooling}"
        if top_degree[0] < FAINT:
            summary += ". None fits this row well, so trust the answer less"
        return Account(f"{summary}.", acting)

    def check(self, rules: RuleBase) -> None:
        for position, rule in enumerate(rules, 1):
            if len(rule.consequent) != len(rules.outcomes) or not are_shares(*rule.consequent):
                raise ValueError(f"rule {position} must give each outcome a share from 0 to 1")

    def default(self, rules: RuleBase) -> str | float:
        shares = self.probabilities(rules, Votes(np.zeros((1, len(rules.outcomes))), np.zeros(1)))
        return rules.outcomes[rules.decide(shares)[0]]

    def outcome_text(self, rule: Rule, rules: RuleBase) -> str:
        return quoted(rules.outcomes[rule.leading_outcome])

    def conclusion(self, rule: Rule, rules: RuleBase) -> str:
        """Worded more weakly if under half of the rule's training rows have its class."""
        claim = f"{quoted(rules.target)} is {self.outcome_text(rule, rules)}"
        if not (rule.covers and rules.base and rules.priors):
            return claim
        outcome = rule.leading_outcome
        rate, base_rate = rule.covers.shares[outcome], rules.base.shares[outcome]
        if rate >= 0.5:
            return claim
        claim = f"{quoted(rules.target)} is {quoted(rules.outcomes[outcome])}"
        return f"it {'raises the odds' if rate > base_rate else 'votes'} that {claim}"

    def closing(self, rules: RuleBase) -> list[str]:
        before = [rules.fallback.before_else] if rules.fallback else []
        return [*before, f"ELSE {quoted(rules.target)} is {quoted(str(self.default(rules)))}"]

    def directions(self, rules: RuleBase) -> list[str]:
        default = self.default(rules)
        answer = quoted(default) if isinstance(default, str) else mean_text(default)
        if not rules:
            return [f"The answer is always {answer}."]
        lines = [
            f"The order of the rules does not matter: all that fit a row vote, and {self.plainly}."
        ]
        if _has_fuzzy_conditions(rules):
            lines.append("A rule can fit in part, and then its vote counts for less.")
        if rules.fallback:
            lines.append("If no rule fits, the closest ones stand in.")
        else:
            lines.append(f"If no rule fits, the answer is {answer}.")
        return lines

    def tie_words(self, rules: RuleBase) -> str:
        order = ", ".join(quoted(rules.outcomes[outcome]) for outcome in tie_order(rules))
        return f"A tie goes to the first of: {order}." if rules.priors else ""

    def arithmetic(self, rules: RuleBase) -> dict[str, list[str]]:
        return {
            "How the rules combine": self._how_rules_combine(rules) if rules else [],
            "Exact numbers": self.exact_numbers(rules),
            "Empty cells": _empty_notes(rules),
        }

    def _how_rules_combine(self, rules: RuleBase) -> list[str]:
        conjunction = _CONJUNCTIONS[rules.reasoning.conjunction]
        lines = [
            "The rules are not tried in order: each fires to a degree from 0 to 1.",
            *dict.fromkeys(condition.formula for condition in rules.conditions),
            f"A rule's degree is the {conjunction} of its conditions' degrees.",
        ]
        if _has_fuzzy_conditions(rules) and rules.base is not None:
            lines.append(_COVERS)
        if any(len(rule.premise) > 1 for rule in rules):
            lines.append("OR takes the highest degree.")
        lines += [self.formula, self.tie_words(rules)]
        if rules.decision.threshold:
            pairs = zip(rules.outcomes, rules.priors, strict=False)
            priors = ", ".join(f"{quoted(name)} {share:.6g}" for name, share in pairs)
            lines.append(self.probability_formula.format(priors=priors))
        if rules.fallback:
            lines.append(rules.fallback.formula)
        if any(feature.nominal and feature.unseen_is_missing for feature in rules.features):
            lines.append("A category not seen in training counts as an empty cell.")
        return [line for line in lines if line]

    def exact_numbers(self, rules: RuleBase) -> list[str]:
        return exact_numbers(rules)


class Winner(Sum):
    """The rule with the strongest vote decides alone."""

    formula = "The rule with the highest degree x weight decides, the first of them on a tie."
    pooling = plainly = "the strongest decides"

    def scores(self, votes: np.ndarray, consequents: np.ndarray) -> np.ndarray:
        strongest = votes.max(axis=0)
        return consequents[(votes >= strongest * (1 - TIE)).argmax(axis=0)] * strongest[:, None]

    def sparse_scores(
        self, rules: np.ndarray, rows: np.ndarray, votes: np.ndarray, consequents: np.ndarray
    ) -> np.ndarray:
        size = rows.max(initial=-1) + 1
        strongest, winner = np.zeros(size), np.full(size, len(consequents))
        np.maximum.at(strongest, rows, votes)
        strong = votes >= strongest[rows] * (1 - TIE)
        np.minimum.at(winner, rows[strong], rules[strong])
        return consequents[winner] * strongest[:, None]

    def sql_scores(self, rules: RuleBase, query: Query, votes: list[Term]) -> list[Term]:
        strongest = query.value("strongest", greatest(votes))
        strong = ((vote >= strongest * (1 - TIE), place) for place, vote in enumerate(votes))
        winner = query.value("winner", case(*strong, otherwise=None))
        return sql_sums(rules, lambda n, x: case((winner.equals(n), strongest * x), otherwise=0.0))

    def tie_words(self, rules: RuleBase) -> str:
        return ""


@dataclass(frozen=True)
class Forecast(Sum):
    """Turns votes for outcomes such as "low" into a number.

    That is the weighted mean of the outcomes' `centres`, drawn towards the training `mean` as far
    as no rule fits the row.
    """

    centres: tuple[float, ...]
    mean: float

    formula = (
        "The forecast is the weighted mean of the rules' centres, each with degree x weight, and "
        "of the ELSE value, with 1 minus the highest degree."
    )
    pooling = "the forecast weighs their centres and the mean"
    plainly = "the answer is an average of what they say"
    default_words = "the mean"

    def choose(self, rules: RuleBase, votes: Votes) -> np.ndarray:
        # The mean's vote keeps one faint rule from pulling the forecast to an extreme.
        whole = votes.scores.sum(axis=1) + 1 - votes.top_degree
        offset = votes.scores @ (np.array(self.centres) - self.mean)
        return self.mean + np.divide(offset, whole, out=np.zeros_like(offset), where=whole > 0)

    def sql_answer(self, rules: RuleBase, query: Query, scores: list[Term], top: Term) -> SqlAnswer:
        offset = total(s * (c - self.mean) for s, c in zip(scores, self.centres, strict=True))
        shift = offset / call("NULLIF", total(scores) + 1 - top, 0)
        return SqlAnswer(call("COALESCE", shift, 0) + self.mean)

    def check(self, rules: RuleBase) -> None:
        super().check(rules)
        if not self.centres or len(self.centres) != len(rules.outcomes):
            raise ValueError("the forecast needs a centre for each outcome")

    def outcome_text(self, rule: Rule, rules: RuleBase) -> str:
        return rules.outcomes[rule.leading_outcome]

    def default(self, rules: RuleBase) -> float:
        return self.mean

    def closing(self, rules: RuleBase) -> list[str]:
        return [f"ELSE {quoted(rules.target)} = {number(self.mean)}"]

    def arithmetic(self, rules: RuleBase) -> dict[str, list[str]]:
        pairs = zip(rules.outcomes, self.centres, strict=True)
        centres = [f"{quoted(rules.target)} is {name}: {number(at)}" for name, at in pairs]
        return super().arithmetic(rules) | {"Centres": centres}


def tie_order(rules: RuleBase) -> list[int]:
    """The classes' positions, from the one that wins a tie to the one that loses it."""
    order = list(range(len(rules.priors)))
    if rules.reasoning.ties == "largest":
        order.sort(key=lambda outcome: -rules.priors[outcome])
    return order


def sql_sums(rules: RuleBase, part: Callable[[int, float], Term]) -> list[Term]:
    """For each outcome, the sum of `part(place, share)` over the rules that give it a share."""
    columns = rules.consequents.T.tolist()
    return [total(part(n, share) for n, share in enumerate(shares) if share) for shares in columns]


def _is_a_grid(rules: RuleBase) -> bool:
    """Whether the rules are like those of a fuzzy grid, which `Matcher.firing` can match."""
    sparse = rules.reasoning.fallback == "nearest" and rules.reasoning.conjunction != "min"
    return sparse and {len(rule.premise) for rule in rules} == {1}


def _has_fuzzy_conditions(rules: RuleBase) -> bool:
    return any(condition.formula != Crisp.formula for condition in rules.conditions)


def _empty_notes(rules: RuleBase) -> list[str]:
    """A note on the columns that are not filled, and whose conditions give an empty cell 0."""
    graded = {c.feature for c in rules.conditions if getattr(c, "if_missing", 0)}
    names = [quoted(f.name) for f in rules.used_features if f.fill is None and f.name not in graded]
    if not names:
        return []
    return [f"An empty cell in {', '.join(names)} meets only the conditions that say so."]
