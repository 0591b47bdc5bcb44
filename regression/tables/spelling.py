"""How people spell names, numbers, dates and gaps."""

import re
import unicodedata
from collections import Counter
from collections.abc import Iterable, Sequence
from itertools import islice
from typing import NamedTuple

# Gaps in any column. "None" and "?" can be labels, so they are gaps only among numbers and dates.
MISSING_LABELS = frozenset({"", "na", "n/a", "#n/a", "<na>", "nan", "-nan", "nat", "null"})
MISSING = MISSING_LABELS | {"none", "?", "."}
USUAL_GAPS = frozenset({"", "NA", "N/A", "n/a", "#N/A", "NULL", "null"})  # as programs write them

SPACES = " \u00a0\u2009\u202f'’"  # and apostrophes: what else may stand between thousands
OTHER_MARK = {".": ",", ",": "."}
_VOTES = 300  # for a decimal mark: enough that no slip can win


class Notation(NamedTuple):
    """How one column writes its numbers."""

    decimal: str = "."
    grouped: bool = False  # whether the other mark stands between thousands even in a bare 1,234

    @property
    def separators(self) -> str:
        return SPACES + OTHER_MARK[self.decimal]

    @property
    def pattern(self) -> str:
        """It suits both `re` and Arrow's RE2."""
        mark, groups = f"[{self.decimal}]", "[1-9][0-9]{0,2}([%s][0-9]{3})+"
        whole = groups % (self.separators if self.grouped else SPACES)
        digits = f"([0-9]+{mark}?|{whole}|([0-9]*|{groups % self.separators}){mark}[0-9]+)"
        return f"^[-+−]?{digits}([eE][-+−]?[0-9]+)?$"


_NUMBER = {mark: re.compile(Notation(mark, grouped=True).pattern) for mark in OTHER_MARK}
_PLAIN = {
    mark: re.compile(rf"(?:(?:-?[0-9]+(?:[{mark}][0-9]*)?(?:[eE][-+]?[0-9]+)?|nan|NaN)\n)+")
    for mark in OTHER_MARK
}
_INVISIBLE = re.compile("\x1b\\[[0-9;]*m|[\0-\x08\x0e-\x1b\x7f\u200b\ufeff]")  # colours, controls
_DATE = re.compile(r"\d{4}([-/]\d\d){2}([T ]\d.*)?|\d{4}-(0[1-9]|1[0-2])")
_UNIT = r"(%|°[CF]?|[$€£¥]|[kcmµμn]?(g|m|s|l|L|V|W|Hz|Pa)|min|h)"
_UNIT_WORD = (
    rf"({_UNIT}|[kMGcdmµμun]?(mol|M|l|L|N|J|A|V|W|Pa|Wh|bar|Hz|K|m|s|g)|[CF]|deg ?[CF]?|pp[mb]|rpm"
    r"|(sec|hr|day|week|month|year|yr|lb|count|unit)s?|hours|ft|in|oz|psi|dB|ha|mph|mmHg|USD|EUR)"
    r"(\^?-?[1-3²³])?"
)
_UNIT_CELL = re.compile(rf"[(\[].*[)\]]|[-–—]|(1|{_UNIT_WORD})([ /·*]{_UNIT_WORD})*")
_MONTH = r"(?i:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*\.?"
_QUANTITY = re.compile(
    rf"[-+−(<>≤≥~$€£¥₹ ]*[.,]?\d[\d.,{SPACES}]*([eEdD][-+]\d+)?( ?{_UNIT}| [^\s\d]+)?[-)*]?"
    r"|-?\d+ days?,? \+?\d\d?:[\d:.]+"  # a duration, as pandas and Python write it
)
_OTHER_DATE = re.compile(
    r"(\d\d?[-/.]\d\d?[-/.](\d\d){1,2}|\d{4}[-/.]\d\d?[-/.]\d\d?"
    rf"|\d\d?[-. ]+{_MONTH}[- ](\d\d){{1,2}}|{_MONTH} \d\d?,? \d{{4}})([ ,T].*)?"
    r"|\d\d?:\d\d(:[\d.]+)?( ?[APap][Mm])?"
)


def tidy(text: str) -> str:
    """Text without the differences that nobody can see: spacing, and how accents are stored."""
    return " ".join(_INVISIBLE.sub("", unicodedata.normalize("NFC", text)).split())


def name_key(text: str) -> str:
    """What two spellings of one column name share. NumPy writes its header after a "# "."""
    return unicodedata.normalize("NFKC", tidy(text)).casefold().removeprefix("# ")


def is_missing(cell: str) -> bool:
    return cell.lower() in MISSING


def decimal_marks(cell: str) -> str:
    """The decimal marks under which a cell is a number: none, one or both."""
    return "".join(mark for mark, pattern in _NUMBER.items() if pattern.match(cell))


def decimal_evidence(cells: Iterable[str]) -> str | None:
    """The decimal mark of most cells that can be read in one way only."""
    marks = (decimal_marks(cell) for cell in cells if "." in cell or "," in cell)
    votes = Counter(islice((mark for mark in marks if len(mark) == 1), _VOTES))
    return votes.most_common(1)[0][0] if votes else None


def are_plain(cells: Sequence[str], decimal: str) -> bool:
    """Whether cells are numbers as a program writes them, with perhaps some gaps."""
    filled = "\n".join([cell for cell in cells if cell not in USUAL_GAPS])
    return bool(_PLAIN[decimal].fullmatch(filled + "\n")) and bool(filled.strip("naN\n"))


def is_date(cell: str) -> bool:
    return bool(_DATE.fullmatch(cell))


def is_value(cell: str) -> bool:
    """Whether a cell is a number or a date, however it is written: ``$1,200``, ``31.1.24``.

    Such a cell is never taken for a label, so that one that cannot be read gets an error.
    """
    return bool(
        _QUANTITY.fullmatch(cell) or decimal_marks(cell) or is_date(cell) or is_other_date(cell)
    )


def is_other_date(cell: str) -> bool:
    return bool(_OTHER_DATE.fullmatch(cell))


def is_unit(cell: str) -> bool:
    """Whether a cell is in brackets or is made of common units: ``[a.u.]``, ``kg/m3``."""
    return bool(_UNIT_CELL.fullmatch(cell))


def is_word(cell: str) -> bool:
    return not is_missing(cell) and not is_value(cell)
