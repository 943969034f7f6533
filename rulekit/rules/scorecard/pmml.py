"""A card as a PMML 4.4 Scorecard, with the reasons of `predict` as its reason codes."""

import re
from collections.abc import Iterator, Mapping, Sequence
from itertools import pairwise
from typing import Any
from xml.etree import ElementTree
from xml.etree.ElementTree import Element

import numpy as np

from rulekit import __version__
from rulekit.data.values import INNER_BLANKS, NUMBER, OUTER_BLANKS, CategoryTables
from rulekit.errors import InputError
from rulekit.rules.numbers import number
from rulekit.rules.rule_set import RuleSet
from rulekit.rules.scorecard.blocks import Band, Block, ExtraLine
from rulekit.rules.scorecard.card_file import require_own_bands
from rulekit.rules.scorecard.model import Scorecard, card_of
from rulekit.rules.scorecard.reasons import baseline, sentences
from rulekit.rules.scorecard.scales import Amount, Risks, Score
from rulekit.rules.sql.export import Source

NAMESPACE = "http://www.dmg.org/PMML-4_4"
_NOT_IN_XML = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f\ufffe\uffff]")
_SLACK = 1e-9


def rules_as_pmml(rules: RuleSet, source: Source, reasons: int = 4) -> str:
    """Its outputs are named like the columns of `predict`."""
    card = card_of(rules)
    if not card or not card.scale.worse:
        raise InputError(
            "PMML takes a scorecard of blocks with one total; fit one for two classes, ordered "
            "ones or a number."
        )
    require_own_bands(rules)
    if not rules:
        raise InputError("the card is empty, and a PMML Scorecard needs a block; use --require.")
    text = ElementTree.tostring(_Document(card, rules, source).root(reasons), "unicode")
    if found := _NOT_IN_XML.search(text):
        raise InputError(f"a name holds {found[0]!r}, which XML can't; rename it and fit again.")
    return f'<?xml version="1.0" encoding="UTF-8"?>\n{text}'


def _tag(tag: str, /, *children: Element, **attributes: object) -> Element:
    """An XML element with its children and attributes."""
    texts = {k: number(v) if isinstance(v, float) else str(v) for k, v in attributes.items()}
    element = Element(tag, texts)
    element.extend(children)
    return element


def _apply(function: str, *operands: Element | float | str) -> Element:
    """A call of one of PMML's built-in functions."""

    def constant(value: float | str) -> Element:
        element = _tag("Constant", dataType="string" if isinstance(value, str) else "double")
        element.text = value if isinstance(value, str) else number(value)
        return element

    children = (
        operand if isinstance(operand, Element) else constant(operand) for operand in operands
    )
    return _tag("Apply", *children, function=function)


def _joined(operator: str, tests: Sequence[Element]) -> Element:
    if len(tests) < 2:
        return tests[0] if tests else _tag("True" if operator == "and" else "False")
    return _tag("CompoundPredicate", *tests, booleanOperator=operator)


def _mapped(name: str, field: str, table: Mapping[Any, str]) -> Element:
    """A field that looks another up in the table, and is missing if it is not there."""
    rows = []
    for key, category in table.items():
        rows.append(row := _tag("row", _tag("key"), _tag("category")))
        row[0].text, row[1].text = key if isinstance(key, str) else number(key), category
    pair = _tag("FieldColumnPair", field=field, column="key")
    values = _tag("MapValues", pair, _tag("InlineTable", *rows), outputColumn="category")
    return _derived(name, values)


def _derived(name: str, formula: Element, kind: str = "string") -> Element:
    optype = "categorical" if kind == "string" else "continuous"
    return _tag("DerivedField", formula, name=name, optype=optype, dataType=kind)


def _escaped(characters: str) -> str:
    """For a regular expression."""
    return "".join(f"\\u{ord(character):04x}" for character in characters)


def _ref(field: str) -> Element:
    return _tag("FieldRef", field=field)


class _Document:
    """Builds the PMML of one card. `root` gives the whole document."""

    def __init__(self, card: Scorecard, rules: RuleSet, source: Source) -> None:
        self._card, self._rules, self._source = card, rules, source

    def root(self, reasons: int) -> Element:
        card, blocks = self._card, self._card.look_ups.blocks
        # An unseen category is valid, and belongs to the band `other`.
        mined = (
            _tag(
                "MiningField",
                name=self._header(block),
                invalidValueTreatment="asMissing"
                if block.column in self._source.lenient
                else "asIs",
            )
            for block in blocks
        )
        readings = [field for block in blocks for field in self._category_fields(block)]
        look_ups = [*map(self._block, blocks), *map(self._extra_line, card.look_ups.extra_lines)]
        model = _tag(
            "Scorecard",
            _tag("MiningSchema", *mined),
            _tag("Output", *self._outputs(reasons)),
            *([_tag("LocalTransformations", *readings)] if readings else []),
            _tag("Characteristics", *look_ups),
            modelName=self._rules.target,
            functionName="regression",
            initialScore=float(card.starts[0]),
            useReasonCodes="true",
            reasonCodeAlgorithm="pointsAbove" if card.scale.worse > 0 else "pointsBelow",
            baselineMethod="mean",
        )
        root = _tag(
            "PMML",
            _tag("Header", _tag("Application", name="rulekit", version=__version__)),
            _tag("DataDictionary", *map(self._field, blocks), numberOfFields=len(blocks)),
            model,
            xmlns=NAMESPACE,
            version="4.4",
        )
        ElementTree.indent(root)
        return root

    def _header(self, block: Block) -> str:
        return self._source.headers.get(block.column, block.column)

    def _value(self, block: Block) -> str:
        """The field that the bands test."""
        is_nominal = self._rules.features_by_name[block.column].nominal
        return (
            self._unused_name(f"{block.column} (category)") if is_nominal else self._header(block)
        )

    def _field(self, block: Block) -> Element:
        feature, source = self._rules.features_by_name[block.column], self._source
        spellings = source.spellings.get(block.column, {})
        gaps = {*source.gaps, *source.missing.get(block.column, ())} - set(feature.codes)
        gaps |= {text for text, meaning in spellings.items() if meaning is None}
        values = (_tag("Value", value=text, property="missing") for text in sorted(gaps))
        optype, kind = ("categorical", "string") if feature.nominal else ("continuous", "double")
        return _tag("DataField", *values, name=self._header(block), optype=optype, dataType=kind)

    def _category_fields(self, block: Block) -> Iterator[Element]:
        """`CategoryTables.find` in PMML: a cell as typed, then folded, then as a number."""
        name, source = block.column, self._source
        if not (categories := self._rules.features_by_name[name].categories):
            return
        spellings, missing = source.spellings.get(name, {}), source.missing.get(name, ())
        tables = CategoryTables(categories, spellings, missing, source.gaps)
        typed, plain, amount = (
            self._unused_name(f"{name} ({n})") for n in ("text", "folded", "number")
        )
        outer_blanks = f"^[{_escaped(OUTER_BLANKS)}]+|[{_escaped(OUTER_BLANKS)}]+$"
        # The functions on text refuse a missing value, so a word stands for it meanwhile.
        cell, empty = _ref(self._header(block)), "(empty)"
        while empty in categories:
            empty = f"({empty})"
        trimmed = _apply("replace", cell, outer_blanks, "")
        yield _derived(typed, _apply("if", _apply("isMissing", cell), empty, trimmed))
        joined = _apply("replace", _ref(typed), f"[{_escaped(INNER_BLANKS)}]", "")
        yield _derived(plain, _apply("lowercase", _apply("replace", joined, "[.]+$", "")))
        is_number = _apply("matches", _ref(typed), f"^{NUMBER}$")
        yield _derived(amount, _apply("if", is_number, _ref(typed)), "double")

        # An engine lowers every letter, so categories that differ in an accented one are listed.
        as_typed = {c: c for c in categories if not c.isascii()} | tables.exact
        look_ups: dict[str, Mapping[Any, str | None]] = {
            typed: as_typed,
            plain: {key.lower(): category for key, category in tables.folded.items()},
            amount: tables.numbers,
        }
        found = _ref(typed)
        for field, table in reversed(look_ups.items()):
            if table := {key: category or empty for key, category in table.items() if key != ""}:
                yield _mapped(result := self._unused_name(f"{field} found"), field, table)
                found = _apply("if", _apply("isMissing", _ref(result)), found, _ref(result))
        yield _derived(result := self._unused_name(f"{name} (found)"), found)
        is_filled = _apply("isNotIn", _ref(result), empty, "")
        yield _derived(self._value(block), _apply("if", is_filled, _ref(result)))

    def _block(self, whole: Block) -> Element:
        """The first attribute that holds counts, so the empty cell comes first and `other` last."""
        block = whole.by_category(self._rules.features_by_name[whole.column])
        situations, texts = block.situations, sentences(block)
        filled = [band.points[0] for band in block.bands if not band.only_empty]
        of_empty = next((band.points[0] for band in block.bands if band.empty), 0)
        order = [len(texts) - 1, *(n for n in situations.precedence() if n < len(texts) - 1)]
        attributes = []
        for place in order:
            band = situations.bands[place]
            attribute = _tag("Attribute", self._test(situations, band), reasonCode=texts[place])
            if block.knots and band.is_range:
                attribute.append(_tag("ComplexPartialScore", self._curve(block)))
            else:
                points = 0.0
                if band.empty:
                    points = of_empty
                elif place < len(filled):
                    points = filled[place]
                attribute.set("partialScore", number(points))
            attributes.append(attribute)
        # Just beyond the baseline, since an engine takes a block that lies at it for a reason.
        worse = self._card.scale.worse
        score = round(baseline(whole, worse) + worse * 1e-6, 12)
        return _tag("Characteristic", *attributes, name=block.column, baselineScore=score)

    def _curve(self, block: Block) -> Element:
        pairs = zip(block.knots, block.points[:, 0].tolist(), strict=False)
        norms = (_tag("LinearNorm", orig=knot, norm=points) for knot, points in pairs)
        return _tag("NormContinuous", *norms, field=self._value(block), outliers="asExtremeValues")

    def _extra_line(self, line: ExtraLine) -> Element:
        look_ups, (points,) = self._card.look_ups, line.points
        both = [self._exact_test(block, n) for block, n in look_ups.joined_bands(line)]
        name = look_ups.line_words(line)
        return _tag(
            "Characteristic",
            _tag("Attribute", _joined("and", both), partialScore=float(points)),
            _tag("Attribute", _tag("True"), partialScore=0.0),
            name=name,
            reasonCode=name,
            # Worse than any row, since an extra line is never a reason.
            baselineScore=self._card.scale.worse * (abs(points) + 1.0),
        )

    def _exact_test(self, block: Block, place: int) -> Element:
        """True of this band's rows alone, whatever was tried before."""
        band, order = block.bands[place], block.precedence()
        earlier = (block.bands[n] for n in order[: order.index(place)])
        taken = [self._test(block, other) for other in earlier if not other.only_empty]
        free = [_joined("xor", [_tag("True"), _joined("or", taken)])] if taken else []
        is_filled = _tag("SimplePredicate", field=self._value(block), operator="isNotMissing")
        tests = []
        if not band.only_empty:
            tests.append(_joined("and", [is_filled, self._test(block, band), *free]))
        if band.empty:
            tests.append(_tag("SimplePredicate", field=self._value(block), operator="isMissing"))
        return _joined("or", tests)

    def _test(self, block: Block, band: Band) -> Element:
        def compared(operator: str, value: float | str) -> Element:
            return _tag("SimplePredicate", field=self._value(block), operator=operator, value=value)

        if band.only_empty:
            return _tag("SimplePredicate", field=self._value(block), operator="isMissing")
        if band.other:
            return _tag("True")
        if band.categories:
            return _joined("or", [compared("equal", name) for name in band.categories])
        above = "greaterOrEqual" if band.has_low else "greaterThan"
        below = "lessOrEqual" if band.has_high else "lessThan"
        ends = (above, band.low), (below, band.high)
        return _joined("and", [compared(how, end) for how, end in ends if end is not None])

    def _outputs(self, reasons: int) -> Iterator[Element]:
        yield self._output("total", "double", feature="predictedValue")
        for name, kind, formula in self._answers():
            yield self._output(name, kind, formula, feature="transformedValue")
        for rank in range(1, reasons + 1):
            yield self._output(f"reason_{rank}", "string", feature="reasonCode", rank=rank)

    def _output(self, name: str, kind: str, *formula: Element, **attributes: object) -> Element:
        optype = "categorical" if kind == "string" else "continuous"
        named = {"name": self._unused_name(name), "optype": optype, "dataType": kind}
        return _tag("OutputField", *formula, **named, **attributes)

    def _unused_name(self, name: str) -> str:
        """The name, prefixed with "model_" until no column of the table has it."""
        return self._unused_name(f"model_{name}") if name in self._rules.features_by_name else name

    def _answers(self) -> Iterator[tuple[str, str, Element]]:
        """The name, data type and formula of the prediction and of each probability."""
        scale, rules, classes = self._card.scale, self._rules, self._rules.outcomes
        total = _tag("FieldRef", field=self._unused_name("total"))
        if isinstance(scale, Amount):
            amount = _apply("+", scale.base, total)
            if scale.percent:
                amount = _apply("*", scale.base, _apply("pow", 1 + scale.percent / 100, total))
            if scale.never_negative:
                amount = _apply("max", amount, 0)
            yield "prediction", "double", amount
        elif isinstance(scale, Score):
            scaling, positive = scale.scaling, scale.positive
            doublings = _apply("/", _apply("-", total, scaling.base_score), scaling.pdo)
            odds = _apply("*", scaling.base_odds, _apply("pow", 2, doublings))
            risk = _apply("/", 1, _apply("+", 1, odds))
            flagged = _apply("lessOrEqual", total, scale.cut_off(rules))
            yield (
                "prediction",
                "string",
                _apply("if", flagged, classes[positive], classes[1 - positive]),
            )
            for k, name in enumerate(classes):
                probability = risk if k == positive else _apply("-", 1, risk)
                yield f"probability_{name}", "double", probability
        elif isinstance(scale, Risks):
            chosen = rules.decision.choose(np.array(scale.shares), classes)
            yield "prediction", "string", self._looked_up(scale, [classes[k] for k in chosen])
            for name, shares in zip(classes, zip(*scale.shares, strict=True), strict=True):
                yield f"probability_{name}", "double", self._looked_up(scale, shares)

    def _looked_up(self, scale: Risks, values: Sequence[float | str]) -> Element:
        bins, slack = [], 0 if scale.whole else _SLACK
        for value, ends in zip(values, pairwise([None, *scale.totals, None]), strict=True):
            sides = zip(("leftMargin", "rightMargin"), ends, strict=True)
            margins = {side: end - slack for side, end in sides if end is not None}
            interval = _tag("Interval", closure="closedOpen", **(margins or {"leftMargin": -1e300}))
            bins.append(_tag("DiscretizeBin", interval, binValue=value))
        kind = "string" if isinstance(values[0], str) else "double"
        return _tag("Discretize", *bins, field=self._unused_name("total"), dataType=kind)
