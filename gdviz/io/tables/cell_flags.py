"""Classification of a cell's text as a number, date, time, label or missing value.

A cell is classified by its digit pattern: its text with every digit replaced by 9. A million prices
have only a few patterns, such as $9,999.99, so the regular expressions run only a few times.
"""

import re
import unicodedata
from dataclasses import dataclass
from functools import cache, lru_cache, partial

# Bit flags that describe a cell. Their bitwise OR describes a whole column.
EMPTY = 1 << 0
MISSING = 1 << 1  # NA, ? and the like
TEXT = 1 << 2
NUMBER = 1 << 3
DATE = 1 << 4
COMMENT = 1 << 5
TOTAL = 1 << 6
INTEGER = 1 << 7
FORMATTED = 1 << 8  # has currency, parentheses or other syntax that float() rejects
POINT = 1 << 9  # implies a decimal point: 1.5, or 1,234,567
COMMA = 1 << 10
POINT_OR_GROUP = 1 << 11  # 1.234
COMMA_OR_GROUP = 1 << 12  # 1,234
DAY_FIRST = 1 << 13
MONTH_FIRST = 1 << 14
DAY_OR_MONTH = 1 << 15  # 01/02/2024
SHORT_YEAR = 1 << 16
ANY_ORDER = 1 << 17  # 24-01-30
YEAR_MONTH = 1 << 18  # 2008-09
HASH_LABEL = 1 << 19  # #3: a label in a text column, a comment in a numeric one
MAYBE_TOTAL = 1 << 20  # East Total, but also Total Recall
TIME = 1 << 21  # a clock time or a duration
TWO_FIELDS = 1 << 22  # 12:30 is hours and minutes, or minutes and seconds
PERCENT = 1 << 23
YEAR_OR_DAY = 1 << 24  # Jan-23
CLOCK = 1 << 25  # 1:15 PM
DURATION = 1 << 26  # 1h 15m
VALUE = NUMBER | DATE | TIME

TO_NINES = bytes.maketrans(b"012345678", b"9" * 9)
FULL_WIDTH_PREFIX = "０".encode()[:2]  # the first two bytes of every full-width digit
MONTHS = "january february march april may june july august september october november december"
SEASON = re.compile(r"(\d{4})[-–/](?:19|20)?(\d\d)")  # 2011-12

_TEXT_FLAGS = {  # for cells without a value; the first match applies
    r"": EMPTY,
    r"n\.?/?a\.?|-?nan|nat|null|none|nil|missing|<na>|n\.?d\.?|[-+]?inf(inity)?|[-–—?*.:]+"
    r"|#(n/a|nv|div/9!|[a-z]+[!?]|#+)": MISSING,
    r"#[9a-f]+": TEXT | HASH_LABEL,  # "#1" and "#ff0000" are labels
    r"(#|//|%).*": TEXT | COMMENT,
    r"((grand |sub-?)?totals?|totale|totaal|sum|summe|suma|soma|somme|gesamt|insgesamt|gesamtsumme"
    r"|average|avg|mean|median|mittelwert|moyenne|std\.? ?dev|итого|合计|合計)"
    r"( (all|of|for) .*| \(.*\))? ?[:.]?": TEXT | TOTAL,
    r".*(total|summe).*": TEXT | MAYBE_TOTAL,
}
_TEXT_REGEX = re.compile("(?is)" + "|".join(f"(?P<_{f}>{p})" for p, f in _TEXT_FLAGS.items()))
_FULL_WIDTH = re.compile(r"(?s)(?=.*[０-９])[-−+.,/:%\s0-9－＋．，／：％０-９]*")
# Rejects identifiers early, since a column of them can have a million digit patterns.
_ID_CODE = re.compile(r"9[abcfgi-lnopr][a-z]?9|9[de]9+[a-d]")
_CURRENCY = r"(?:(?:US|[RCA])?\$|[€£¥￥₹₩₽₺₪₱฿]|USD|EUR|GBP|CHF|kr\.?|zł|Kč)"
_NUMBER = re.compile(
    rf"(?:{_CURRENCY}\s*+)?(?P<bracket>\(\s*+)?(?P<sign>[-+])?(?:\s*{_CURRENCY}\s*(?P<inner>-)?)?"
    r"(?=[.,]?9)(?P<integer>9{1,3}(?P<group>[,.'’\s])(?:999(?P=group)|(?<=,)99,)*999|9*)"
    r"(?:(?!(?P=group))(?P<mark>[.,](?=9)|\.)(?P<fraction>9*))?"
    r"(?P<exponent>[eE][-+]?9+|(?(mark)[dD][-+]?9+|[dD][-+]9+))?"
    rf"(?P<after>-)?(?:\s*(?:%|{_CURRENCY}))?(?(bracket)\s*\)(?:\s*(?:%|{_CURRENCY}))?)"
)
_SECONDS = r"(?P<second>99)(?:[.,](?P<subsecond>9{1,9}))?"
_TIME_OF_DAY = (
    rf"(?:(?:T|,? +)(?P<hour>99?)(?::|(?<=T99))(?P<minute>99)(?::?{_SECONDS})?"
    r" ?(?P<ampm>[AP]M)?(?: ?(?:Z|UTC|GMT|[ECMP][SD]T))?"
    r"(?:(?P<tz_sign>[-+])(?P<tz_hour>99?):?(?P<tz_min>99)?)?)?"
)
_MONTH = r"(?P<name>[a-z]{3,9})\.?"
_DATES = {
    r"(?P<year>9999)(?P<sep>[-/.])(?P<month>99?)(?P=sep)(?P<day>99?)": 0,
    r"(?P<year>9999)(?P<month>99)(?P<day>99)(?=[T ])": 0,
    r"(?P<year>9999)[-/](?P<month>99)": YEAR_MONTH,
    r"(?P<year>9999)[- ]?(?:M(?P<month>99?)|:?Q(?P<quarter>9))": 0,
    r"(?P<month>99?)[-/](?P<year>9999)": 0,
    r"(?=Q|9Q)Q?(?P<quarter>9)Q?[-/ ]?'?(?P<year>9999|99)": 0,
    r"(?P<day>99?)\.(?P<month>99?)\.(?P<year>9999|99)": DAY_FIRST,
    r"(?P<day>99?)(?P<sep>[-/])(?P<month>99?)(?P=sep)(?P<year>9999|99)": DAY_OR_MONTH,
    rf"(?P<day>99?)[- /]?{_MONTH}[- /]?(?P<year>9999|99)": 0,
    rf"{_MONTH}[- ](?:(?P<day>99?),?[- ])?(?P<year>9999)": 0,
    rf"(?P<year>9999)[- ]{_MONTH}(?:[- ](?P<day>99?))?": 0,
    rf"{_MONTH}[-/ ]?'?(?P<year>99)": YEAR_OR_DAY,
    rf"(?P<year>99)-{_MONTH}": YEAR_OR_DAY,
}
_TIMES = {
    r"(?P<hour>9{1,4}):(?P<minute>99)(?:[.,](?P<subminute>9{1,9}))?": TWO_FIELDS,
    rf"(?:(?P<days>9{{1,5}}) days?,? \+?)?(?P<hour>9{{1,4}}):(?P<minute>99):{_SECONDS}": 0,
    rf"(?P<hour>99?)(?::(?P<minute>99)(?::{_SECONDS})?)? ?(?P<ampm>[AP])\.?M\.?": CLOCK,
    r"(?:PT(?=9)|(?=9+[hm]\D*9))(?:(?P<hour>9{1,4})h ?)?(?:(?P<minute>99?)m(?:in)? ?)?"
    r"(?:(?P<second>99?)s)?": DURATION,
}
_DATETIMES = {pattern + _TIME_OF_DAY: DATE | flags for pattern, flags in _DATES.items()}
_DATETIMES |= {pattern: TIME | flags for pattern, flags in _TIMES.items()}
_DATETIMES |= {f"(?P<minus>[-−]){p}": TIME | DURATION | flags for p, flags in _TIMES.items()}
_compile_pattern = cache(partial(re.compile, flags=re.IGNORECASE))  # lazy, for fast startup


@dataclass(frozen=True)
class CellFormat:
    """The flags of one digit pattern, and the information needed to parse its cells."""

    flags: int
    template: str = ""  # a number's pattern in Python syntax, with the same digits: -9999.99
    match: re.Match[str] | None = None  # the fields of a date or time


@lru_cache(maxsize=4096)
def match_pattern(pattern: bytes) -> CellFormat:
    """Return the format of a UTF-8 digit pattern, such as b"$9,999.99"."""
    text = pattern.decode(errors="replace").strip()
    may_be_value = "9" in text and not _ID_CODE.search(text)
    if may_be_value and (spec := _match_number(text) or _match_datetime(text)):
        return spec
    match = _TEXT_REGEX.fullmatch(text)
    return CellFormat(int(match.lastgroup[1:]) if match and match.lastgroup else TEXT)


def get_flags(cell: str) -> int:
    """Return the flags of one cell."""
    return match_pattern(to_ascii(cell).encode(errors="replace").translate(TO_NINES)).flags


def to_ascii(cell: str) -> str:
    """Convert `cell` to ASCII if it is a number in full-width (East Asian) digits."""
    return unicodedata.normalize("NFKC", cell) if _FULL_WIDTH.fullmatch(cell) else cell


def parse_month(name: str) -> int:
    """Return the number (1 to 12) of a full or abbreviated month `name`, or 0."""
    return next((n for n, m in enumerate(MONTHS.split(), 1) if m.startswith(name.lower())), 0)


def _match_number(text: str) -> CellFormat | None:
    """Return the flags and float template of a digit pattern, or None if it is not a number."""
    match = _NUMBER.fullmatch(text.replace("−", "-").replace("–", "-"))
    if not match:
        return None
    signs = [sign for sign in match.group("bracket", "sign", "inner", "after") if sign]
    if len(signs) > 1:
        return None
    sign = "-" if signs and signs != ["+"] else ""
    integer, group, mark = match.group("integer", "group", "mark")
    fraction, exponent = match["fraction"] or "", re.sub("[dD]", "e", match["exponent"] or "")
    has_point_currency = group == "," and re.search(r"(?<!R)\$|[£¥￥₹₩]", text)
    if group in (".", ",") and integer.count(group) == 1 and not (mark or has_point_currency):
        integer, fraction = integer.split(group)
        if exponent:
            flags = POINT if group == "." else COMMA
        else:
            flags = POINT_OR_GROUP if group == "." else COMMA_OR_GROUP
    elif mark:
        flags = POINT if mark == "." else COMMA
    else:
        flags = {",": POINT, ".": COMMA}.get(group, INTEGER)
    if not re.fullmatch(r"[-+]?9*[.,]?9*([eE][-+]?9+)?", text):
        flags |= FORMATTED | (PERCENT if "%" in text else 0)
    return CellFormat(NUMBER | flags, f"{sign}{'9' * integer.count('9')}.{fraction}{exponent}")


def _match_datetime(text: str) -> CellFormat | None:
    for pattern, flags in _DATETIMES.items():
        match = _compile_pattern(pattern).fullmatch(text)
        if match and ("name" not in match.re.groupindex or parse_month(match["name"])):
            if flags & DATE and match["year"] == "99":
                is_numeric = flags & (DAY_FIRST | DAY_OR_MONTH) and match["day"] == "99"
                flags |= SHORT_YEAR | (ANY_ORDER if is_numeric else 0)
            return CellFormat(flags, match=match)
    return None
