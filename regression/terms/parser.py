"""The language of terms. It knows a fixed list of functions, and runs no code.

formula  = term, then more after "+"
term     = "1" | "." | product | s(variable, ...) | gp(variables, ...) | ridge(variables)
           | "(" effects "|" grouping ")"
product  = variable, then more after ":" or "*"
variable = name | log(name) | sqrt(name) | factor(name)
"""

import functools
import itertools
import re
from dataclasses import dataclass, field
from typing import NamedTuple, NoReturn

_PLAIN_NAME = r"[^\W\d][\w.]*"
_NUMBER = r"\d+\.?\d*(?:[eE][+-]?\d+)?|\.\d+"
_TOKEN = re.compile(rf"`(?:[^`]|``)*`|{_PLAIN_NAME}|{_NUMBER}|\|\||\S")
_FUNCTIONS = ("log", "sqrt", "factor")
_OPTIONS = {"s": ("k", "period"), "gp": ("k",), "ridge": ()}
#: In days, the unit of dates.
PERIODS = {"year": 365.2425, "week": 7.0, "day": 1.0}
#: A product of this many factors with "*" already stands for 63 terms.
_MOST_FACTORS = 6


def quote(name: str) -> str:
    """A column's name as terms spell it: between backticks, unless it is a plain word.

    Parameters
    ----------
    name : str

    Returns
    -------
    str

    Examples
    --------
    >>> from regression.terms.parser import quote
    >>> quote("dose"), quote("dose (mg)")
    ('dose', '`dose (mg)`')
    """
    return name if re.fullmatch(_PLAIN_NAME, name) else "`" + name.replace("`", "``") + "`"


class Source(NamedTuple):
    """A function of a column. Only a grouping, whose function is "factor", has several columns."""

    function: str
    columns: tuple[str, ...]

    def __str__(self) -> str:
        inner = ":".join(map(quote, self.columns))
        return f"{self.function}({inner})" if self.function else inner


Product = tuple[Source, ...]


class Call(NamedTuple):
    """A term such as ``s(x, k=10)``, with its name as it is printed."""

    name: str
    function: str
    sources: Product
    options: dict[str, float]


class Grouping(NamedTuple):
    """Effects that differ from group to group. The empty product is the intercept."""

    name: str
    effects: list[Product]
    group: Source


@dataclass
class Formula:
    products: list[Product] = field(default_factory=list)
    calls: list[Call] = field(default_factory=list)
    groupings: list[Grouping] = field(default_factory=list)
    #: Where "." stands in the text, for the columns that no other term names.
    dot: int | None = None

    def sources(self) -> list[Source]:
        products = [*self.products, *(call.sources for call in self.calls)]
        for grouping in self.groupings:
            products += [*grouping.effects, (grouping.group,)]
        return list(dict.fromkeys(itertools.chain(*products)))

    def columns(self) -> list[str]:
        return list(dict.fromkeys(name for each in self.sources() for name in each.columns))


def parse(text: str) -> Formula:
    if not isinstance(text, str):
        raise TypeError(f"terms must be a string such as 'dose + s(time)', not {text!r}")
    return _parse(text)


@functools.lru_cache(maxsize=16)  # Every prediction asks which columns its terms name.
def _parse(text: str) -> Formula:
    return _Parser(text).formula()


class _Parser:
    def __init__(self, text: str) -> None:
        self.text = text
        self.tokens = list(_TOKEN.finditer(text))
        self.place = 0

    def peek(self, ahead: int = 0) -> str:
        place = self.place + ahead
        return self.tokens[place][0] if place < len(self.tokens) else ""

    def accept(self, *wanted: str) -> str:
        """The next token, which is then used up, if it is one of these."""
        token = self.peek()
        self.place += token in wanted
        return token if token in wanted else ""

    def expect(self, *wanted: str) -> str:
        return self.accept(*wanted) or self.fail(" or ".join(map(repr, wanted)))

    def fail(self, expected: str) -> NoReturn:
        rest = repr(self.text[self.tokens[self.place].start() :][:30]) if self.peek() else "the end"
        raise ValueError(f"cannot read the terms at {rest}: expected {expected}")

    def formula(self) -> Formula:
        found = Formula()
        while True:
            if found.dot is None and self.accept("."):
                found.dot = self.tokens[self.place - 1].start()
            elif self.accept("("):
                found.groupings += self.groupings()
            elif self.peek() in _OPTIONS and self.peek(1) == "(":
                found.calls.append(self.call())
            elif not self.accept("1"):
                found.products += self.products()
            if not self.peek():
                break
            if not self.accept("+"):
                self.fail(
                    "'+'. Leave out the target, and put a name with spaces or signs in `backticks`"
                )
        names = [call.name for call in found.calls] + [each.name for each in found.groupings]
        if len(set(names)) < len(names):
            raise ValueError(f"the term {max(names, key=names.count)} is given twice")
        return found

    def name(self) -> str:
        token = self.peek()
        if len(token) > 1 and token[0] == "`":
            return self.expect(token)[1:-1].replace("``", "`")
        if not re.fullmatch(_PLAIN_NAME, token):
            self.fail("a column's name; one with spaces or signs goes in `backticks`")
        return self.expect(token)

    def source(self) -> Source:
        if self.peek(1) != "(":
            return Source("", (self.name(),))
        function = self.accept(*_FUNCTIONS) or self.fail(
            "log, sqrt or factor, or s, gp or ridge as a term of its own; "
            "a name with brackets goes in `backticks`"
        )
        self.expect("(")
        name = self.name()
        self.expect(")")
        return Source(function, (name,))

    def products(self) -> list[Product]:
        """a:b is one product, and a*b is a + b + a:b."""
        parts = [[self.source()]]
        while sign := self.accept(":", "*"):
            parts += [[]] if sign == "*" else []
            parts[-1].append(self.source())
            if sum(map(len, parts)) > _MOST_FACTORS:
                raise ValueError(f"an interaction may have at most {_MOST_FACTORS} factors")
        sizes = range(1, len(parts) + 1)
        chosen = itertools.chain(*(itertools.combinations(parts, size) for size in sizes))
        products = [tuple(itertools.chain(*each)) for each in chosen]
        if len(set(products[-1])) < len(products[-1]):
            raise ValueError("an interaction names a variable twice; for a curve, use s(...)")
        return products

    def call(self) -> Call:
        function = self.expect(*_OPTIONS)
        self.expect("(")
        sources, options, period = [self.source()], {}, ""
        while self.accept(","):
            if self.peek(1) != "=" and function != "s":
                sources.append(self.source())
                continue
            key = self.accept(*_OPTIONS[function]) or self.fail(
                "an option: s takes one variable, k= and period=; gp takes several, and k="
            )
            self.expect("=")
            value = self.peek()
            if key == "period" and value in PERIODS:
                options["days"] = PERIODS[value]
            elif re.fullmatch(_NUMBER if key == "period" else r"\d+", value) and float(value) > 0:
                options[key] = float(value)
            else:
                self.fail(
                    "a whole number" if key == "k" else "a positive number, year, week or day"
                )
            self.expect(value)
            period = f", period={value}" if key == "period" else period
        self.expect(")")
        name = f"{function}({', '.join(map(str, sources))}{period})"
        return Call(name, function, tuple(dict.fromkeys(sources)), options)

    def groupings(self) -> list[Grouping]:
        """(x|g) has an intercept unless it says 0. (x||g) is uncorrelated, and a/b is a + a:b."""
        effects: list[Product] = [] if self.accept("0") else [()]
        if effects and not self.accept("1"):
            effects += self.products()
        while self.accept("+") or (not effects and self.expect("+")):
            effects += self.products()
        apart = self.expect("|", "||") == "||"
        groups: list[tuple[str, ...]] = [(self.name(),)]
        while sign := self.accept(":", "/"):
            groups.append((*(groups[-1] if sign == "/" else groups.pop()), self.name()))
        self.expect(")")
        found = []
        for group, part in itertools.product(
            groups, [[e] for e in effects] if apart else [effects]
        ):
            words = ["1" if () in part else "0", *(":".join(map(str, e)) for e in part if e)]
            name = f"({' + '.join(words)}|{Source('', group)})"
            found.append(Grouping(name, part, Source("factor", group)))
        return found
