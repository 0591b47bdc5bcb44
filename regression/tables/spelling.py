"""How people spell names, gaps, numbers, dates and units."""

import re
import unicodedata

# Missing among labels. Na and Nan are not, for they are names.
GAPS = frozenset(
    spelled
    for word in ("NA", "N/a", "#N/A", "<NA>", "NaN", "-NaN", "NaT", "NULL")
    for spelled in (word, word.lower(), word.upper())
)
# Missing among numbers and dates, in any letter case.
MISSING = frozenset({"", "none", "?", ".", *map(str.lower, GAPS)})

OTHER_MARK = {".": ",", ",": "."}
SPACES = " \u00a0\u2009\u202f'’"  # and apostrophes: what else may stand between thousands
_GROUPED = "[1-9][0-9]{0,2}(?:[%s][0-9]{3})+"
#: A number under each decimal mark, for `re` or RE2. Of cells with a mark, only TWO_WAY fits both.
NUMBER = {
    mark: f"[-+−]?(?:(?:[0-9]+(?:[{mark}][0-9]*)?|[{mark}][0-9]+)(?:[eE][-+−]?[0-9]+)?"
    f"|(?:{_GROUPED % other}|{_GROUPED % SPACES})(?:[{mark}][0-9]+)?)"
    for mark, other in OTHER_MARK.items()
}
TWO_WAY = "[-+−]?[1-9][0-9]{0,2}[.,][0-9]{3}"

_MONTH = r"(?:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*\.?"
_YEAR = r"(?:\d\d){1,2}"
DATE = re.compile(
    rf"(?P<day>\d{{4}}[-/.]\d\d?[-/.]\d\d?|\d\d?[-/.] ?\d\d?[-/.] ?{_YEAR}|\d{{8}}"
    rf"|\d\d?[-/. ]*{_MONTH}[-/, ]*{_YEAR}|{_MONTH}[- ]\d\d?[-, ]+{_YEAR}"
    rf"|\d{{4}}-(?:0[1-9]|1[0-2])|{_MONTH}[- ]\d{{4}})(?:[T, ]+(?P<time>\d.*))?",
    re.IGNORECASE,
)

_DIGITS = rf"[.,]?\d[\d.,{SPACES}]*(?:[eEdD][-+]\d+)?"
_CURRENCY = (
    r"[A-Z]{0,3}[$¢£¤¥฿₠-⃀]|(?:kr|Rs|Rp|Fr|zł)\.?|USD|EUR|GBP|JPY|CNY|RMB|INR|CHF|CAD|AUD|NZD"
    r"|SEK|NOK|DKK|PLN|CZK|HUF|RUB|TRY|BRL|MXN|ZAR|KRW|SGD|HKD"
)
# Whatever follows a number is its unit, if it is one word without digits: 5kg, 20 °C, 3 m/s2.
_QUANTITY = re.compile(
    rf"(?:[-+−(<>≤≥~≈ ]|{_CURRENCY})*{_DIGITS}(?:[^\s\d+]+(?:\^?-?[1-3])?)?"
    r"|[^\W\d]+ \d[\d.,]*[.,]\d+"  # any other currency, before a fraction
    r"|(?:-?\d+ days?,? \+?)?\d+:\d\d(?::[\d.]+)?(?: ?[APap][Mm])?"  # a time or a duration
)
_CLASS = re.compile(r"\d+(?:[A-F]|st|nd|rd|th)", re.IGNORECASE)
_SUFFIXED = re.compile(rf"[-+−]?{_DIGITS}(?!(?i:st|nd|rd|th)\b)([^\d.,+-].*?)s?")
_UNIT = (
    r"(?:[kMGcdmµμun]?(?:mol|M|l|L|N|J|A|V|W|Pa|Wh|bar|Hz|K|m|s|g)|(?:°|[Dd]eg ?)?[CF]|[%°$€£¥h]"
    r"|(?:sec|min|hr|hour|day|week|month|year|yr|lb|count|unit)s?|deg|pp[mb]|rpm|ft|in|oz|psi|dB"
    r"|ha|mph|mmHg|USD|EUR)(?:\^?-?[1-3²³])?"
)
_UNIT_CELL = re.compile(
    rf"[(\[].*[)\]]|[-–—]|(?:1|{_UNIT})(?:[ /·*]{_UNIT})*|[^\W\d]{{1,4}}/\w{{1,3}}"
)
_ANY_NUMBER = re.compile("|".join(["-?[0-9]++[.,]?+[0-9]*+", *NUMBER.values()]))  # usual ones first
_INVISIBLE = re.compile("\x1b\\[[0-9;]*m|[\0-\x08\x0e-\x1b\x7f\u200b\ufeff]")  # colours, controls


def tidy(text: str) -> str:
    """Text without the differences that nobody can see: spacing, and how accents are stored."""
    return " ".join(_INVISIBLE.sub("", unicodedata.normalize("NFC", text)).split())


def name_key(text: str) -> str:
    """What two spellings of one column name share. NumPy writes its header after a "# "."""
    return unicodedata.normalize("NFKC", tidy(text)).casefold().removeprefix("# ")


def is_number(cell: str) -> bool:
    return bool(_ANY_NUMBER.fullmatch(cell))


def is_value(cell: str) -> bool:
    return bool(_ANY_NUMBER.fullmatch(cell) or DATE.fullmatch(cell))


def is_quantity(cell: str) -> bool:
    """Whether a cell is a number with something attached, and not a class such as 2B or 3rd."""
    return bool(_QUANTITY.fullmatch(cell)) and not _CLASS.fullmatch(cell)


def share_a_unit(cells: list[str]) -> bool:
    """Whether all cells are a number and then the same text: ``5A``, ``12 square feet``."""
    matches = [_SUFFIXED.fullmatch(cell) for cell in cells]
    return all(matches) and len({match[1] for match in matches if match}) == 1


def is_unit(cell: str) -> bool:
    """Whether a cell is in brackets or is made of common units: ``[a.u.]``, ``kg/m3``."""
    return bool(_UNIT_CELL.fullmatch(cell))
