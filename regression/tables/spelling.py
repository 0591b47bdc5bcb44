"""How people spell names, gaps, numbers, dates and units."""

import re
import unicodedata
from collections import Counter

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

_MONTH = (
    r"(?:jan(?:uary)?|feb(?:ruary)?|mar(?:ch)?|apr(?:il)?|may|june?|july?|aug(?:ust)?"
    r"|sep(?:t|tember)?|oct(?:ober)?|(?:nov|dec)(?:ember)?)\.?"
)
_DAY = r"\d\d?(?:st|nd|rd|th)?"
_YEAR = r"(?:\d\d){1,2}"
#: What is meant as a date, though it may lack a century or name its month in another language.
DATE = re.compile(
    r"(?:(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*,? )?"
    rf"(?P<day>\d{{4}}[-/.]\d\d?[-/.]\d\d?|\d\d?[-/.] ?\d\d?[-/.] ?{_YEAR}|\d{{8}}"
    rf"|{_DAY}[-/. ]*{_MONTH}[-/, ]*{_YEAR}|{_MONTH}[- ]{_DAY}[-, ]+{_YEAR}"
    rf"|\d\d?[-. ]+[^\W\d]{{3,}}[-. ]+\d{{4}}"
    rf"|\d{{4}}-(?:0[1-9]|1[0-2])|{_MONTH}(?: \d{{4}}|-{_YEAR}))(?:[T, ]+(?P<time>\d.*))?",
    re.IGNORECASE,
)

_DIGITS = rf"[.,]?\d[\d.,{SPACES}]*(?:[eEdD][-+]\d+)?"
_CURRENCY = (
    r"[A-Z]{0,3}[$¢£¤¥฿₠-⃀]|(?:kr|Rs|Rp|Fr|zł)\.?|USD|EUR|GBP|JPY|CNY|RMB|INR|CHF|CAD|AUD|NZD"
    r"|SEK|NOK|DKK|PLN|CZK|HUF|RUB|TRY|BRL|MXN|ZAR|KRW|SGD|HKD|TWD|THB|IDR|MYR|PHP|VND|PKR|BDT"
    r"|ILS|AED|SAR|EGP|NGN|KES|ARS|CLP|COP|UAH|RON|ISK"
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
_UNIT_CELL = re.compile(rf"[(\[].*[)\]]|(?:1|{_UNIT})(?:[ /·*]{_UNIT})*|[^\W\d]{{1,4}}/\w{{1,3}}")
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
    """Whether most cells are a number and then the same words, or all have the same letter."""
    suffixes = Counter(match[1] for match in map(_SUFFIXED.fullmatch, cells) if match)
    return any(
        count == len(cells) or (len(suffix) > 1 and 2 * count > len(cells))
        for suffix, count in suffixes.items()
    )


def is_unit(cell: str) -> bool:
    """Whether a cell is in brackets or is made of common units: ``[a.u.]``, ``kg/m3``."""
    return bool(_UNIT_CELL.fullmatch(cell))
