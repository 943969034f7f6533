"""SQL expressions, written as arithmetic in Python."""

from collections.abc import Callable, Iterable
from functools import partial, partialmethod, reduce
from typing import Any, TypeAlias

from sqlglot import exp

from rulekit.errors import InputError

# SQLite allows 127 arguments to a function, and expressions 1,000 deep.
_GROUP = 50

Operand: TypeAlias = "Term | float | str | None"


class Term:
    """An SQL expression, which Python's operators combine.

    It wraps a node of sqlglot, whose own operators drop the brackets of a - (b - c).
    """

    def __init__(self, node: Any) -> None:
        self.node = node

    def _joined(self, kind: Any, other: Operand, *, reverse: bool = False) -> "Term":
        left, right = (node(other), self.node) if reverse else (self.node, node(other))
        loose = exp.Connector if issubclass(kind, exp.Connector | exp.Predicate) else exp.Binary
        if isinstance(left, loose) and type(left) is not kind:
            left = exp.Paren(this=left)
        right = exp.Paren(this=right) if isinstance(right, loose) else right
        return Term(kind(this=left, expression=right))

    __add__ = __radd__ = partialmethod(_joined, exp.Add)
    __mul__ = __rmul__ = partialmethod(_joined, exp.Mul)
    __sub__ = partialmethod(_joined, exp.Sub)
    __rsub__ = partialmethod(_joined, exp.Sub, reverse=True)
    __truediv__ = partialmethod(_joined, exp.Div)
    __and__, __or__ = partialmethod(_joined, exp.And), partialmethod(_joined, exp.Or)
    __lt__, __le__ = partialmethod(_joined, exp.LT), partialmethod(_joined, exp.LTE)
    __gt__, __ge__ = partialmethod(_joined, exp.GT), partialmethod(_joined, exp.GTE)
    equals = partialmethod(_joined, exp.EQ)

    def __invert__(self) -> "Term":
        binary = isinstance(self.node, exp.Binary) and not isinstance(self.node, exp.Is)
        return Term(exp.Not(this=exp.Paren(this=self.node) if binary else self.node))

    def among(self, values: Iterable[Operand]) -> "Term":
        return Term(exp.In(this=self.node, expressions=list(map(node, values))))


class Column(Term):
    """A feature's encoded value. For a nominal one, `category` is its name."""

    def __init__(self, number: Term, category: Term | None = None) -> None:
        super().__init__(number.node)
        self.category = category or number
        self.is_empty = Term(exp.Is(this=self.category.node, expression=exp.null()))


def node(value: Operand) -> Any:
    """The sqlglot node of a term or of a constant."""
    if isinstance(value, Term):
        return value.node
    return exp.convert(_checked(value) if isinstance(value, str) else value)


def _checked(text: str) -> str:
    if "\0" in text:
        raise InputError(f"SQL can't hold the NUL character in {text!r}; rename it and fit again.")
    return text


def identifier(name: str) -> Any:
    return exp.to_identifier(_checked(name), quoted=True)


def as_real(value: Operand) -> Term:
    """As a double, where a database would compute with decimals."""
    return Term(exp.Cast(this=node(value), to=exp.DataType.build("DOUBLE")))


def constant(value: Operand) -> Term:
    return Term(node(value))


def call(function: str, *arguments: Operand) -> Term:
    """A function that has the same name in every dialect."""
    return Term(exp.Anonymous(this=function, expressions=list(map(node, arguments))))


def case(*branches: tuple[Operand, Operand], otherwise: Operand, of: Term | None = None) -> Term:
    """The value of the first branch whose test holds or, with `of`, equals that."""
    ifs = [exp.If(this=node(test), true=node(value)) for test, value in branches]
    default = None if otherwise is None else node(otherwise)
    return Term(exp.Case(this=of and of.node, ifs=ifs, default=default) if ifs else node(otherwise))


def _folded(join: Callable[[list[Term]], Term], empty: Operand, values: Iterable[Operand]) -> Term:
    """Joins the values in nested groups, to stay within SQLite's limits.

    The result is `empty` if there are no values.
    """
    terms = list(map(constant, values)) or [constant(empty)]
    while len(terms) > 1:
        groups = (terms[start : start + _GROUP] for start in range(0, len(terms), _GROUP))
        terms = [join(group) if len(group) > 1 else group[0] for group in groups]
    return terms[0]


# Each of these takes an iterable of operands, and gives one term.
total = partial(_folded, partial(reduce, lambda a, b: a + b), 0.0)
product = partial(_folded, partial(reduce, lambda a, b: a * b), 1.0)
every = partial(_folded, partial(reduce, lambda a, b: a & b), True)
some = partial(_folded, partial(reduce, lambda a, b: a | b), False)
least = partial(_folded, lambda group: call("LEAST", *group), 1.0)
greatest = partial(_folded, lambda group: call("GREATEST", *group), 0.0)
