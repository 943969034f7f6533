"""Every rule votes with its degree times its weight, and the votes add up."""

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

FAINT = 0.01
_COVERS = "A rule covers the rows on which each of its conditions has degree 0.5 or more."
_CONJUNCTIONS = {"min": "lowest", "product": "product", "geometric-mean": "geometric mean"}


class Sum(Combination):
    """A subclass pools the votes in another way, with its own scores and their words."""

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
        """`scores` from the pairs of a rule and a row that fire, which name every row."""
        return np.column_stack([np.bincount(rows, votes * share[rules]) for share in consequents.T])

    def sql_scores(self, rules: RuleBase, query: Query, votes: list[Term]) -> list[Term]:
        return sql_sums(rules, lambda place, share: votes[place] * share)

    def shares(self, scores: np.ndarray, priors: np.ndarray) -> np.ndarray:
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
        for block in rules.blocks(len(matrix)):
            degrees, votes.top_degree[block] = rules.activations(matrix[block])
            votes.scores[block] = self._weighted_scores(rules, degrees)
        return votes

    def _score_count(self, rules: RuleBase) -> int:
        return len(rules.outcomes)

    def _vote_on_a_grid(self, rules: RuleBase, matrix: np.ndarray, votes: Votes) -> None:
        """Of a grid's many rules few fire on a row, and only those are computed."""
        for places, rows, logs in rules.matcher.firing(matrix, rules.reasoning.conjunction):
            degrees = np.exp(logs)
            np.maximum.at(votes.top_degree, rows, degrees)
            fired, rows = np.unique(rows, return_inverse=True)
            strengths = degrees * rules.weights[places]
            votes.scores[fired] = self.sparse_scores(places, rows, strengths, rules.consequents)
        unfired = np.flatnonzero(votes.top_degree == 0)
        for block in rules.blocks(len(unfired)):
            degrees = rules.matcher.nearest(matrix[unfired[block]])
            votes.scores[unfired[block]] = self._weighted_scores(rules, degrees)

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
        """No stronger than the rule's own rows bear out."""
        claim = f"{quoted(rules.target)} is {self.outcome_text(rule, rules)}"
        if not (rule.covers and rules.base and rules.priors):
            return claim
        own, base = (rows.shares[rule.leading_outcome] for rows in (rule.covers, rules.base))
        if own >= 0.5:
            return claim
        claim = f"{quoted(rules.target)} is {quoted(rules.outcomes[rule.leading_outcome])}"
        return f"it {'raises the odds' if own > base else 'votes'} that {claim}"

    def closing(self, rules: RuleBase) -> list[str]:
        before = [rules.fallback.before_else] if rules.fallback else []
        return [*before, f"ELSE {quoted(rules.target)} is {quoted(str(self.default(rules)))}"]

    def directions(self, rules: RuleBase) -> list[str]:
        default = self.default(rules)
        answer = quoted(default) if isinstance(default, str) else mean_text(default)
        if not rules:
            return [f"The answer is always {answer}."]
        graded = any(condition.formula != Crisp.formula for condition in rules.conditions)
        return [
            f"The order of the rules does not matter: all that fit a row vote, and {self.plainly}.",
            *["A rule can fit in part, and then its vote counts for less."] * graded,
            "If no rule fits, the closest ones stand in."
            if rules.fallback
            else f"If no rule fits, the answer is {answer}.",
        ]

    def tie_words(self, rules: RuleBase) -> str:
        order = ", ".join(quoted(rules.outcomes[outcome]) for outcome in tie_order(rules))
        return f"A tie goes to the first of: {order}." if rules.priors else ""

    def arithmetic(self, rules: RuleBase) -> dict[str, list[str]]:
        conjunction = _CONJUNCTIONS[rules.reasoning.conjunction]
        unseen_is_missing = any(f.nominal and f.unseen_is_missing for f in rules.features)
        graded = any(condition.formula != Crisp.formula for condition in rules.conditions)
        pairs = zip(rules.outcomes, rules.priors, strict=False)
        priors = ", ".join(f"{quoted(name)} {share:.6g}" for name, share in pairs)
        lines = [
            "The rules are not tried in order: each fires to a degree from 0 to 1.",
            *dict.fromkeys(condition.formula for condition in rules.conditions),
            f"A rule's degree is the {conjunction} of its conditions' degrees.",
            _COVERS * (graded and rules.base is not None),
            "OR takes the highest degree." * any(len(rule.premise) > 1 for rule in rules),
            self.formula,
            self.tie_words(rules),
            self.probability_formula.format(priors=priors) if rules.decision.threshold else "",
            rules.fallback.formula if rules.fallback else "",
            "A category not seen in training counts as an empty cell." * unseen_is_missing,
        ]
        how = list(filter(None, lines)) if rules else []
        return {
            "How the rules combine": how,
            "Exact numbers": self.exact_numbers(rules),
            "Empty cells": _empty_notes(rules),
        }

    def exact_numbers(self, rules: RuleBase) -> list[str]:
        return exact_numbers(rules)


def _empty_notes(rules: RuleBase) -> list[str]:
    """For the columns that are not filled, and whose conditions give an empty cell no degree."""
    graded = {c.feature for c in rules.conditions if getattr(c, "if_missing", 0)}
    names = [quoted(f.name) for f in rules.used_features if f.fill is None and f.name not in graded]
    return [f"An empty cell in {', '.join(names)} meets only the conditions that say so."] * bool(
        names
    )


def tie_order(rules: RuleBase) -> list[int]:
    order = list(range(len(rules.priors)))
    if rules.reasoning.ties == "largest":
        order.sort(key=lambda outcome: -rules.priors[outcome])
    return order


def sql_sums(rules: RuleBase, part: Callable[[int, float], Term]) -> list[Term]:
    """For each outcome, the sum of `part(place, share)` over the rules that give it a share."""
    columns = rules.consequents.T.tolist()
    return [total(part(n, share) for n, share in enumerate(shares) if share) for shares in columns]


def _is_a_grid(rules: RuleBase) -> bool:
    sparse = rules.reasoning.fallback == "nearest" and rules.reasoning.conjunction != "min"
    return sparse and {len(rule.premise) for rule in rules} == {1}


# The rule with the strongest vote decides alone.


class Winner(Sum):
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


# Votes for outcomes such as "low" become a number: their centres, drawn to the mean.


@dataclass(frozen=True)
class Forecast(Sum):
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
