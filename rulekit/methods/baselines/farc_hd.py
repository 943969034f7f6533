"""FARC-HD (Alcalá-Fdez, Alcalá and Herrera 2011): fuzzy association rules, selected and tuned.

After the estimator come its labels, which are triangles on numbers or single values, and then the
three stages: mining candidate rules, screening them, and the genetic search.
"""

import warnings
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from itertools import chain, compress
from typing import Annotated, NamedTuple, Self

import numpy as np
from numpy.typing import ArrayLike
from pydantic import Field

from rulekit.errors import InputError
from rulekit.methods.base import RuleClassifier
from rulekit.methods.parameters import Seed, warn_if_set
from rulekit.methods.training import Training
from rulekit.rules import Condition, Feature, FuzzySet, Interval, Is, Reasoning, Rule
from rulekit.rules.conditions.fuzzy import NEGLIGIBLE, set_names
from rulekit.rules.numbers import number, round_to_scale, significant
from rulekit.rules.rule import TIE, only

MOST_ROWS = 100_000
# Rows times labels: a few tables of this size are held at once.
MOST_OFFSETS = 25_000_000

Sets = Annotated[int, Field(ge=2, le=15, description="Triangular sets on each numeric column.")]
Support = Annotated[
    float, Field(gt=0, le=1, description="Share of its class that a rule must cover.")
]
Confidence = Annotated[
    float, Field(gt=0, le=1, description="A rule with more confidence gets no further condition.")
]
Depth = Annotated[int, Field(ge=1, le=10, description="The most conditions in a rule.")]
K = Annotated[int, Field(ge=1, description="How often screening covers each row.")]
Evaluations = Annotated[
    int, Field(ge=0, description="Rule sets that the genetic search scores; 0 skips it.")
]
Size = Annotated[int, Field(ge=2, le=10_000, description="Individuals in the genetic search.")]
Alpha = Annotated[float, Field(ge=0, description="Weight of the penalty for the number of rules.")]


class FARCHD(RuleClassifier):
    """Short fuzzy association rules, selected and tuned by a genetic search.

    Rules of up to `depth` conditions are mined for each class, screened by weighted covering, and
    selected while their triangles slide. Each votes with its degree times its confidence. On a
    tie, or if no rule fires, the largest class wins. It takes up to 100,000 rows.
    """

    least_spread = 0.06

    n_sets: Sets = 5
    min_support: Support = 0.05
    max_confidence: Confidence = 0.8
    depth: Depth = 3
    k: K = 2
    evaluations: Evaluations = 15_000
    population: Size = 50
    alpha: Alpha = 0.15
    random_state: Seed = None

    def fit(self, X: ArrayLike, y: ArrayLike) -> Self:
        training = self._training(X, y)
        labels = Labels.learn(training, self.n_sets, self.min_support)
        _check_size(len(training.y), len(labels))
        offsets = labels.offsets()
        screened = list(self._screened(training, labels, offsets)) if len(labels) else []
        rules = self._tuned(screened, training, labels, offsets) if screened else []
        self.rules_ = training.rule_set(rules, Reasoning(conjunction="product"))
        ruleless = [
            name
            for outcome, name in enumerate(training.classes)
            if training.priors[outcome] < training.priors.max()
            and not any(rule.consequent[outcome] for rule in rules)
        ]
        if ruleless:
            warnings.warn(
                f"farc-hd has no rule for {', '.join(map(repr, ruleless))}, and never answers so; "
                "raise n_sets or lower min_support.",
                stacklevel=2,
            )
        return self

    def _screened(
        self, training: Training, labels: "Labels", offsets: np.ndarray
    ) -> Iterator["Screened"]:
        """Stages 1 and 2, for each class."""
        degrees = 1 - np.abs(offsets)
        degrees[degrees <= NEGLIGIBLE] = 0
        for outcome in range(len(training.classes)):
            members = training.y == outcome
            candidates = mine(
                degrees,
                labels.columns,
                members,
                depth=self.depth,
                min_support=self.min_support,
                max_confidence=self.max_confidence,
            )
            for chosen, confidence in screen(candidates, degrees, members, self.k):
                yield Screened(chosen, outcome, significant(confidence))

    def _tuned(
        self, screened: list["Screened"], training: Training, labels: "Labels", offsets: np.ndarray
    ) -> list[Rule]:
        """Stage 3: the selected rules, with their triangles where the search left them."""
        if not self.evaluations:
            warn_if_set(self, ["population", "alpha"], "without the genetic search")
        best = evolve(
            Fitness(screened, offsets, labels.triangles, training.y),
            Population(np.ones((1, len(screened)), bool), np.zeros((1, len(labels.triangles)))),
            np.random.default_rng(self.random_state),
            size=self.population,
            evaluations=self.evaluations,
            alpha=self.alpha,
        )
        shifts = np.zeros(len(labels))
        shifts[labels.triangles] = best.shifts[0]
        conditions = [
            label.condition(training.features[label.column], shift)
            for label, shift in zip(labels.each, shifts.tolist(), strict=True)
        ]
        return [
            Rule(
                (tuple(conditions[label] for label in rule.labels),),
                only(rule.outcome, len(training.classes)),
                rule.confidence,
            )
            for rule in compress(screened, best.selected[0])
        ]


def _check_size(rows: int, labels: int) -> None:
    most = min(MOST_ROWS, MOST_OFFSETS // max(labels, 1))
    if rows > most:
        raise InputError(
            f"farc-hd takes up to {most:,} rows of these columns, and the table has {rows:,}; "
            "use a sample of the rows, or rule-list."
        )


# The labels


class Label(NamedTuple):
    """A triangle from `centre - gap` to `centre + gap` or, with no gap, the one value `centre`."""

    column: int
    centre: float
    gap: float = 0.0
    name: str = ""

    def condition(self, feature: Feature, shift: float) -> Condition:
        """In the user's terms. A triangle is first slid by `shift` gaps."""
        if feature.categories:
            return Is(feature.name, feature.categories[int(self.centre)])
        if not self.gap:
            return Interval(feature.name, self.centre, self.centre, closed="both")
        start, top, end = (
            round_to_scale(self.centre + (shift + side) * self.gap, self.gap) for side in (-1, 0, 1)
        )
        about = number(round_to_scale(top, self.gap, digits=2))
        return FuzzySet(feature.name, f"{self.name} (about {about})", (start, top), (top, end))


@dataclass(frozen=True, eq=False)
class Labels:
    """All columns' labels, in column order, with the table that they describe."""

    each: list[Label]
    matrix: np.ndarray

    @classmethod
    def learn(cls, training: Training, count: int, min_support: float) -> Self:
        """`count` triangles on each range. A value too rare in every class for a rule gets none."""
        labels = []
        least = min_support * np.bincount(training.y)[training.y]
        for column, feature in enumerate(training.features):
            values = training.matrix[:, column]
            if feature.nominal or _is_discrete(values, count):
                slots = (values - values.min()).astype(np.intp) * len(training.classes) + training.y
                frequent = np.unique(values[np.bincount(slots)[slots] >= least])
                labels += [Label(column, value) for value in frequent.tolist()]
            else:
                low, gap = float(values.min()), float(np.ptp(values)) / (count - 1)
                names = enumerate(set_names(count))
                labels += [Label(column, low + place * gap, gap, name) for place, name in names]
        return cls(labels, training.matrix)

    def __len__(self) -> int:
        return len(self.each)

    @property
    def columns(self) -> np.ndarray:
        return np.array([label.column for label in self.each], dtype=np.intp)

    @property
    def triangles(self) -> np.ndarray:
        """The positions of the labels that can slide."""
        return np.flatnonzero([label.gap for label in self.each])

    def offsets(self) -> np.ndarray:
        """Labels by rows: how many gaps the row lies above the centre. Another value lies 1 off."""
        offsets = np.empty((len(self), len(self.matrix)))
        for place, (column, centre, gap, _) in enumerate(self.each):
            values = self.matrix[:, column]
            offsets[place] = (values - centre) / gap if gap else values != centre
        return offsets


def _is_discrete(values: np.ndarray, count: int) -> bool:
    """Whether they are whole numbers that span at most `count` values."""
    return bool(np.ptp(values) < count and (values == values.round()).all())


# Stage 1: mine one class's fuzzy association rules. Itemsets are found as in Apriori, and held in
# batches, so that a matrix product gives the supports of a whole batch.

# A batch's degrees and sums each hold at most about this many numbers.
BATCH_VALUES = 1 << 19
MOST_PREFIXES = 512

# A frequent itemset is a candidate rule only above this confidence.
MIN_CONFIDENCE = 0.4
# Limits on the itemsets of one length that one class may try: for memory, and times rows, for time.
MOST_ITEMSETS = 50_000_000
MOST_DEGREES = 200_000_000_000


class ItemsetBatch(NamedTuple):
    """Itemsets of one length: each is one of the `prefixes`, and a last label from `first` on.

    `prefixes` has a row of labels for each prefix. Think of a table of prefixes by last labels,
    `width` wide: `positions` are the itemsets' places in that table, flattened.
    """

    prefixes: np.ndarray
    first: int
    width: int
    positions: np.ndarray

    def sums(self, degrees: np.ndarray, weights: np.ndarray) -> np.ndarray:
        """Each itemset's weighted sum of degrees. `degrees` is labels by rows."""
        products = weights[None]
        for labels in self.prefixes.T:
            products = products * degrees[labels]
        return (products @ degrees[self.first :].T).take(self.positions)

    def only(self, kept: np.ndarray) -> "ItemsetBatch":
        """The itemsets that a mask keeps, without the prefixes that none of them has."""
        prefixes, lasts = np.divmod(self.positions[kept], self.width)
        used = np.bincount(prefixes, minlength=len(self.prefixes)) > 0
        positions = (used.cumsum() - 1)[prefixes] * self.width + lasts
        return self._replace(prefixes=self.prefixes[used], positions=positions)

    def itemsets(self, places: np.ndarray | slice = slice(None)) -> np.ndarray:
        """Itemsets by their labels, from the lowest label up."""
        prefixes, lasts = np.divmod(self.positions[places], self.width)
        return np.column_stack([self.prefixes[prefixes], self.first + lasts])


def _in_batches(prefixes: np.ndarray, extensions: np.ndarray, rows: int) -> Iterator[ItemsetBatch]:
    """The itemsets that `extensions`, a mask of prefixes by labels, allows."""
    extended = np.flatnonzero(extensions.any(axis=1))
    # Prefixes whose extensions start at the same label share a batch, which then skips the rest.
    firsts = extensions.argmax(axis=1)
    extended = extended[np.argsort(firsts[extended], kind="stable")]
    step = min(MOST_PREFIXES, max(16, BATCH_VALUES // max(rows, extensions.shape[1])))
    for start in range(0, len(extended), step):
        chosen = extended[start : start + step]
        first = int(firsts[chosen[0]])
        allowed = extensions[chosen, first:]
        yield ItemsetBatch(prefixes[chosen], first, allowed.shape[1], np.flatnonzero(allowed))


class Candidates(NamedTuple):
    """The batches' itemsets in turn, with their summed degrees in the class and in all rows."""

    batches: list[ItemsetBatch]
    in_class: np.ndarray
    in_all: np.ndarray


def mine(
    degrees: np.ndarray,
    columns: np.ndarray,
    members: np.ndarray,
    *,
    depth: int,
    min_support: float,
    max_confidence: float,
) -> Candidates:
    """The frequent and confident itemsets of up to `depth` labels, for one class.

    `degrees` is labels by rows, `columns` each label's column, and `members` the class's rows.
    """
    inside, outside = degrees.compress(members, axis=1), degrees.compress(~members, axis=1)
    least = min_support * members.sum() * (1 - TIE)
    found, sums = [], [np.empty((2, 0))]
    prefixes, extensions = np.empty((1, 0), dtype=np.intp), np.ones((1, len(degrees)), dtype=bool)
    for length in range(1, depth + 1):
        extendable = [np.empty((0, length), dtype=np.intp)]
        for batch in _in_batches(prefixes, extensions, len(members)):
            in_class = batch.sums(inside, np.ones(inside.shape[1]))
            batch, in_class = batch.only(in_class >= least), in_class[in_class >= least]
            in_all = in_class + batch.sums(outside, np.ones(outside.shape[1]))
            confidence = in_class / in_all * (1 - TIE)
            if (confident := confidence > MIN_CONFIDENCE).any():
                found.append(batch.only(confident))
                sums.append(np.array([in_class[confident], in_all[confident]]))
            if length < depth:
                extendable.append(batch.itemsets(confidence <= max_confidence))
        prefixes = np.concatenate(extendable)
        if not len(prefixes):
            break
        _check_search_size(len(prefixes) * len(columns), len(members), length)
        extensions = _extensions(prefixes, columns)
    return Candidates(found, *np.hstack(sums))


def _extensions(itemsets: np.ndarray, columns: np.ndarray) -> np.ndarray:
    """Itemsets by labels: the labels of later columns with which every subset is in `itemsets`."""
    length = itemsets.shape[1]
    subsets = np.concatenate([np.delete(itemsets, place, axis=1) for place in range(length)])
    ids = np.unique(subsets, axis=0, return_inverse=True)[1].reshape(length, -1)
    followers = np.zeros((ids.max() + 1, len(columns)), dtype=bool)
    followers[ids[-1], itemsets[:, -1]] = True
    allowed = columns > columns[itemsets[:, -1:]]
    for subset in ids:
        allowed &= followers[subset]
    return allowed


def _check_search_size(itemsets: int, rows: int, length: int) -> None:
    most = min(MOST_ITEMSETS, MOST_DEGREES // rows)
    if itemsets > most:
        raise InputError(
            f"farc-hd would try {itemsets:,} rules of {length + 1} conditions, and its limit on "
            f"{rows:,} rows is {most:,}; set depth={length}, use fewer columns, or use ripper."
        )


# Stage 2: screen the candidates by weighted covering


def screen(
    candidates: Candidates, degrees: np.ndarray, members: np.ndarray, k: int
) -> Iterator[tuple[tuple[int, ...], float]]:
    """The labels and confidence of each chosen rule, until the class is covered `k` times.

    The best has the highest weighted relative accuracy times confidence; on a tie, the shortest.
    """
    batches, in_class, in_all = candidates.batches, candidates.in_class, candidates.in_all
    confidence, frequency = in_class / in_all, members.mean()
    times_covered = np.zeros(len(members))
    # A rule that covers no row of the class that still has weight is of no use.
    while (useful := in_class > TIE).any():
        if useful.mean() < 0.5:  # drop the useless ones, so that updating the rest is quicker
            masks = np.split(useful, np.cumsum([len(batch.positions) for batch in batches[:-1]]))
            batches = [b.only(mask) for b, mask in zip(batches, masks, strict=True) if mask.any()]
            in_class, in_all, confidence = in_class[useful], in_all[useful], confidence[useful]
            continue
        # The class's total weight divides every score alike, and is left out.
        scores = confidence * in_class * (in_class / np.maximum(in_all, TIE) - frequency)
        scores[~useful] = -np.inf
        best = int((scores >= scores.max() - TIE).argmax())
        ends = np.cumsum([len(batch.positions) for batch in batches])
        holder = int(ends.searchsorted(best, side="right"))
        (labels,) = batches[holder].itemsets(np.array([best - ends[holder]]))
        yield tuple(labels.tolist()), float(confidence[best])

        # The rows that it covers lose weight, and every candidate's sums fall accordingly.
        covered = np.flatnonzero(degrees[labels].all(axis=0) & (times_covered < k))
        lost = _row_weights(times_covered[covered], k) - _row_weights(times_covered[covered] + 1, k)
        times_covered[covered] += 1
        lost_in_class, lost_outside = (
            _sums(batches, degrees.take(covered[part], axis=1), lost[part])
            for part in (members[covered], ~members[covered])
        )
        in_class, in_all = in_class - lost_in_class, in_all - lost_in_class - lost_outside
        in_class[best] = 0


def _row_weights(times_covered: np.ndarray, k: int) -> np.ndarray:
    """1 / (i + 1) for a row that i rules cover, and 0 once k do."""
    return np.where(times_covered < k, 1 / (times_covered + 1), 0)


def _sums(batches: list[ItemsetBatch], degrees: np.ndarray, weights: np.ndarray) -> np.ndarray:
    return np.concatenate([batch.sums(degrees, weights) for batch in batches])


# Stage 3: Eshelman's CHC, a genetic search, selects rules and slides the triangles

# Points of accuracy that an uncovered row costs, and a class with no rule.
PENALTY = 5.0
# Individuals are scored in blocks of about this many degrees, which stay in the processor's cache.
TUNING_BLOCK_VALUES = 1 << 17
# Tied votes go to the larger class: each smaller one's votes shrink by this share.
TIE_BREAK = 1e-6

BITS_PER_SHIFT = 30
# A triangle slides by up to this share of the gap to the next.
MOST_SHIFT = 0.5


class Screened(NamedTuple):
    labels: tuple[int, ...]
    outcome: int
    confidence: float


class Population(NamedTuple):
    """`selected` is individuals by rules. `shifts`, within ±0.5, is individuals by triangles."""

    selected: np.ndarray
    shifts: np.ndarray

    def take(self, places: np.ndarray | slice) -> "Population":
        return Population(self.selected[places], self.shifts[places])

    def joined(self, other: "Population") -> "Population":
        return Population(*map(np.concatenate, zip(self, other, strict=True)))


class Fitness:
    """Scores individuals on the training rows.

    `offsets` is labels by rows, as `Labels` gives it, and `triangles` lists those that can slide.
    A rule's degree is a product of factors: one for each of its triangles, and one for all its
    crisp labels together. The crisp factors are the same for all individuals, and computed once.
    """

    def __init__(
        self, rules: list[Screened], offsets: np.ndarray, triangles: np.ndarray, y: np.ndarray
    ) -> None:
        used = sorted({label for rule in rules for label in rule.labels})
        self._label_count = len(used)
        # Equal rows are scored once.
        table = np.vstack([y, offsets[used]]).astype(np.float32)
        table, copies = np.unique(table, axis=1, return_counts=True)
        self._y, self._copies = table[0].astype(np.intp), copies.astype(np.float32)
        self._rows = len(y)
        self._shifts_used = np.flatnonzero(np.isin(triangles, used))
        self._offsets = np.ascontiguousarray(table[1:][np.isin(used, triangles)])

        # A factor is named by its labels. The one without labels is 1, and fills up short rules.
        sliding = [(label,) for label in triangles[self._shifts_used].tolist()]
        factors_of_rules = [_factors(rule.labels, sliding) for rule in rules]
        crisp = sorted({(), *chain.from_iterable(factors_of_rules)} - set(sliding))
        self._crisp_count = len(crisp)
        # The crisp factors' degrees come first. `_factor_degrees` writes the triangles' below them.
        self._degrees = np.array(
            [(table[1 + np.searchsorted(used, labels)] == 0).all(axis=0) for labels in crisp],
            dtype=np.float32,
        )
        numbers = {labels: place for place, labels in enumerate(crisp + sliding)}
        self._factors = np.full((max(map(len, factors_of_rules)), len(rules)), numbers[()])
        for place, factors in enumerate(factors_of_rules):
            self._factors[: len(factors), place] = [numbers[labels] for labels in factors]
        self._slides = self._factors >= self._crisp_count

        by_size = np.argsort(-np.bincount(y), kind="stable")
        self._classes, self._in_largest = len(by_size), self._y == by_size[0]
        self._outcomes = np.array([rule.outcome for rule in rules])
        handicaps = 1 - TIE_BREAK * by_size.argsort()[self._outcomes]
        self._weights = (handicaps * [rule.confidence for rule in rules]).astype(np.float32)
        # Where each row's vote for its true class is, in a flattened table of classes by rows.
        self._true_votes = self._y * len(self._y) + np.arange(len(self._y))

    def __call__(self, population: Population, alpha: float) -> np.ndarray:
        """Accuracy in percent, less penalties for rules, uncovered rows and ruleless classes."""
        selected = population.selected
        counts = selected.sum(axis=1)
        values_each = (counts.max() + self._label_count + self._classes) * len(self._y)
        step = max(1, TUNING_BLOCK_VALUES // values_each)
        blocks = (population.take(slice(at, at + step)) for at in range(0, len(counts), step))
        right, uncovered = np.hstack(
            [self._right_and_uncovered(block) for block in blocks], dtype=float
        )
        has_rule = selected @ (self._outcomes[:, None] == np.arange(self._classes))
        ruleless = self._classes - has_rule.sum(axis=1)
        points = 100 * right / self._rows - PENALTY * (uncovered + ruleless)
        return points - alpha * selected.shape[1] / (selected.shape[1] - counts + 1)

    def _right_and_uncovered(self, population: Population) -> np.ndarray:
        """For each individual: how many rows it classifies rightly, and how many fire no rule."""
        individuals, rules = population.selected.nonzero()
        size = len(population.selected)
        degrees = self._factor_degrees(population.shifts)
        factors = self._factors.take(rules, axis=1)
        shifted = factors + individuals * len(self._offsets)
        first, *others = np.where(self._slides.take(rules, axis=1), shifted, factors)
        firing = degrees.take(first, axis=0)
        for places in others:
            firing *= degrees.take(places, axis=0)
        weights = np.zeros((size, self._classes, len(rules)), dtype=np.float32)
        weights[individuals, self._outcomes[rules], np.arange(len(rules))] = self._weights[rules]
        votes = weights.reshape(size * self._classes, -1) @ firing
        best = votes.reshape(size, self._classes, -1).max(axis=1)
        uncovered = best == 0
        right = votes.reshape(size, -1).take(self._true_votes, axis=1) == best
        right &= self._in_largest | ~uncovered
        return np.array([right, uncovered], dtype=np.float32) @ self._copies

    def _factor_degrees(self, shifts: np.ndarray) -> np.ndarray:
        """Factors by rows: the crisp ones, and then the triangles of each individual in turn."""
        end = self._crisp_count + len(shifts) * len(self._offsets)
        if end > len(self._degrees):
            self._degrees = np.resize(self._degrees, (end, len(self._y)))
        degrees = self._degrees[self._crisp_count : end].reshape(len(shifts), *self._offsets.shape)
        moves = shifts.take(self._shifts_used, axis=1).astype(np.float32)
        # max(0, 1 - |offset - shift|), in place.
        np.subtract(self._offsets, moves[:, :, None], out=degrees)
        np.abs(degrees, out=degrees)
        np.subtract(1, degrees, out=degrees)
        degrees.clip(0, 1, out=degrees)
        return self._degrees


def _factors(labels: tuple[int, ...], sliding: list[tuple[int]]) -> list[tuple[int, ...]]:
    """A rule's labels in groups: each triangle alone, and the crisp ones together."""
    factors: list[tuple[int, ...]] = [(label,) for label in labels if (label,) in sliding]
    if crisp := tuple(label for label in labels if (label,) not in sliding):
        factors.append(crisp)
    return factors


def evolve(
    fitness: Callable[[Population, float], np.ndarray],
    start: Population,
    rng: np.random.Generator,
    *,
    size: int,
    evaluations: int,
    alpha: float,
) -> Population:
    """The fittest individual found from the one in `start`, as a population of one."""
    bits = start.selected.size + BITS_PER_SHIFT * start.shifts.size
    best = start
    while evaluations > 0:
        population = best.joined(_random_like(best, size - 1, rng))
        population, scores = _fittest(population, fitness(population, alpha), size)
        evaluations -= size
        # Incest prevention: only parents that differ in enough bits mate. The threshold falls
        # whenever no child survives, and below 0 the search restarts from its best individual.
        threshold, codes = bits / 4, _codes(population)
        while threshold >= 0 and evaluations > 0:
            couples = rng.permutation(size)[: size // 2 * 2].reshape(2, -1)
            distances = np.bitwise_count(codes[couples[0]] ^ codes[couples[1]]).sum(axis=1)
            couples = couples[:, distances / 2 > threshold]
            if couples.size:
                children = _children(population.take(couples), rng)
                child_scores = fitness(children, alpha)
                evaluations -= couples.size
                if child_scores.max() > scores[-1]:
                    all_scores = np.concatenate([scores, child_scores])
                    population, scores = _fittest(population.joined(children), all_scores, size)
                    codes = _codes(population)
                    continue
            threshold -= 1
        best = population.take(slice(1))
        # As in KEEL, a restart drops the penalty for the number of rules.
        alpha = 0
    return best


def _random_like(model: Population, size: int, rng: np.random.Generator) -> Population:
    selected = rng.random((size, model.selected.shape[1])) < 0.5
    return Population(selected, rng.uniform(-MOST_SHIFT, MOST_SHIFT, (size, model.shifts.shape[1])))


def _fittest(
    population: Population, scores: np.ndarray, size: int
) -> tuple[Population, np.ndarray]:
    """The best `size`, from the best down. On a tie the older stays."""
    order = np.argsort(-scores, kind="stable")[:size]
    return population.take(order), scores[order]


def _codes(population: Population) -> np.ndarray:
    """Each individual as a row of integers: the bits of its selection and Gray-coded shifts."""
    steps = (population.shifts + MOST_SHIFT) / (2 * MOST_SHIFT) * (2**BITS_PER_SHIFT - 1)
    binary = steps.round().astype(np.uint32)
    return np.hstack([np.packbits(population.selected, axis=1), binary ^ (binary >> 1)])


def _children(parents: Population, rng: np.random.Generator) -> Population:
    """Two children for each couple. The parents' arrays are 2 by couples by genes."""
    selected, shifts = parents
    # Half-uniform crossover: a random half of the bits that differ change places.
    differing = selected[0] != selected[1]
    draws = np.where(differing, rng.random(differing.shape), np.inf)
    halves = np.sort(draws, axis=1)[np.arange(len(draws)), differing.sum(axis=1) // 2]
    selected = selected ^ (draws < halves[:, None])
    # Parent-centred blend crossover.
    reach = np.abs(shifts[0] - shifts[1])
    low, high = np.maximum(shifts - reach, -MOST_SHIFT), np.minimum(shifts + reach, MOST_SHIFT)
    shifts = low + (high - low) * rng.random(shifts.shape)
    return Population(np.concatenate(selected), np.concatenate(shifts))
