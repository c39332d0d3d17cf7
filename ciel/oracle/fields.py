"""Splits a line into fields, and measures the gap between two printed numbers."""

import decimal
import enum
import math
import re
import struct
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from ciel.oracle.records import Gap, Span


class Kind(enum.Enum):
    DATE = enum.auto()
    CLOCK = enum.auto()
    NAN = enum.auto()
    INFINITY = enum.auto()
    REAL = enum.auto()
    INTEGER = enum.auto()
    POINTER = enum.auto()
    UNIT = enum.auto()
    TEXT = enum.auto()


FINITE = (Kind.REAL, Kind.INTEGER)
NUMBERS = (*FINITE, Kind.NAN, Kind.INFINITY)
STAMPS = (Kind.DATE, Kind.CLOCK)


class Field(NamedTuple):
    kind: Kind
    text: str
    span: Span


_TIME_UNIT = r"(?:[mnuµμ]?s|[mnuµμ]?secs?|(?:milli|micro|nano)?seconds?)"
_MONTH = r"(?:Jan|Feb|Mar|Apr|May|Jun|Jul|Aug|Sep|Oct|Nov|Dec)[a-z]{0,6}"
_WEEKDAY = r"(?:(?:Mon|Tue|Wed|Thu|Fri|Sat|Sun)[a-z]{0,6},?\ {1,2})?"
_CLOCK = r"\d{1,3}:\d\d:\d\d(?:[.,]\d{1,9})?(?:\ [AP]M)?"
_COMPACT = r"(?:\d{8})?\d{6}\.\d{3}\ {0,3}(?:[-+]0\d|\+1[0-4])[034][05](?!\d|\.)|0\d[0-5]\d[0-5]\d(?![\w.])"
"""The time and the zone of Fortran's `date_and_time`, perhaps after its date; or a morning's `063000`."""
_TIME_OF_DAY = rf"(?:[T_\ ]\ ?(?:{_CLOCK}|\d\d:\d\d)(?:Z|\ ?[-+]\d\d:?\d\d)?)?"
_TIME_THEN_YEAR = rf"(?:{_CLOCK}|\d\d:\d\d)(?:\ [A-Z]{{3,4}})?(?:\ \d{{4}})?"
_FIELD = re.compile(
    rf"""
      (?P<DATE>(?=[A-Z]|\d{{1,4}}[-/\ ])(?:
          {_WEEKDAY}{_MONTH}\ {{1,2}}\d\d?,?\ (?:{_TIME_THEN_YEAR}|\d{{4}}{_TIME_OF_DAY})
        | {_WEEKDAY}\d\d?[-\ ]{_MONTH}[-\ ]\d{{4}}{_TIME_OF_DAY}
        | (?:(?:19|20)\d\d[-/][01]\d[-/][0-3]\d|[0-3]?\d/[0-3]?\d/(?:19|20)\d\d|[0-3]\d/[0-3]\d/\d\d){_TIME_OF_DAY}
      )(?!\w|\.\d))
    | (?P<CLOCK>(?:{_CLOCK}|{_COMPACT}|(?:\d{{1,4}}h\ ?)?\d{{1,4}}m\ ?\d\d?(?:\.\d{{1,9}})?s)(?![\w:]\d))
    | (?P<NAN>[-+]?(?:[qs]?NaN[QS]?|s?nanq?|NAN)(?:\(\w{{0,40}}\))?(?!\w)|[-+]nan(?=[ij]\b))
    | (?P<INFINITY>[-+]?(?i:inf(?:inity)?)(?!\w))
    | (?P<REAL>[-+]?(?>
          0[xX][0-9a-fA-F]{{1,40}}(?:\.[0-9a-fA-F]{{0,40}})?[pP][-+]?\d{{1,5}}
        | \d?\.\d{{1,40}}[-+][1-3]\d\d(?![\w.])
        | (?:\d{{1,5000}}+\.\d{{0,5000}}+|(?<![\w.])\.\d{{1,5000}}+)(?:[eEdDqQ][-+]?\d{{1,4}})?
        | \d{{1,40}}[eE][-+]\d{{1,4}}
      )(?!\.?\d))
    | (?P<INTEGER>[-+]?(?:0|[1-9]\d{{0,5000}}+)(?:(?={_TIME_UNIT}\b)|(?!\w|\.\d)))
    | (?P<POINTER>0x[5-7af][0-9a-f]{{11}}(?!\w))
    | (?P<UNIT>(?:(?<=\d)|(?<=\d\ )){_TIME_UNIT}\b)
    | (?P<TEXT>\w++(?:\.\d\w*+)*+|\S)
    """.replace(r"\d", "[0-9]"),
    re.VERBOSE,
)
_KINDS = {kind.name: kind for kind in Kind}
_HEX_WORD = re.compile(r"(?<![\w.+-])(?=[0-9a-f]*[a-f]|0)(?=[a-f]*[0-9])(?:[0-9a-f]{2}){1,16}(?![\w.+-])", re.I)
_BARE_EXPONENT = re.compile(r"(?<=\d)(?=[-+])")
_CONTROL = dict.fromkeys([*range(32), *range(127, 160)], "\ufffd") | {9: " "}
_WIDE = decimal.Context(prec=60, traps=[])
_FLOAT_DIGITS = 9
_FLOAT_MAX = 3.4028235e38
_TINY = math.ulp(0.0)
_SHOWN = 160


def decode(line: bytes) -> str:
    line = line.removesuffix(b"\n").removesuffix(b"\r")
    try:
        return line.decode()
    except UnicodeDecodeError:
        return line.decode("latin-1")


def split(line: str) -> Iterator[Field]:
    """Everything on the line but white space."""
    for match in _FIELD.finditer(line):
        yield Field(_KINDS[match.lastgroup or ""], match[0], match.span())


def skeleton(fields: Iterable[Field]) -> str:
    """The line without its values or padding: the same for every line that one `printf` writes."""
    return " ".join(field.text if field.kind is Kind.TEXT else "#" for field in fields)


def same(a: Field, b: Field) -> bool:
    return a.text == b.text or a.kind is b.kind is Kind.NAN


def is_quantity(a: Field, b: Field, line: str) -> bool:
    """Whether tolerances apply to two finite numbers. `%g` prints reals of six digits and more without a point;
    shorter integers are taken as counts, and digits among hexadecimal words as bits. No count is `-0`."""
    if a.kind is Kind.REAL or b.kind is Kind.REAL or "-0" in (a.text, b.text):
        return True
    nearby = max(a.span[0] - 200, 0), a.span[1] + 200
    return any(len(field.text.lstrip("+-")) >= 6 for field in (a, b)) and not _HEX_WORD.search(line, *nearby)


def _is_hex(text: str) -> bool:
    return "x" in text or "X" in text


def _plain(text: str) -> str:
    return _BARE_EXPONENT.sub("e", text.lower().replace(",", ".").replace("d", "e").replace("q", "e"))


def value(text: str) -> float:
    try:
        return float(text)
    except ValueError:
        return float(exact(text))


def read(text: str | None) -> float:
    """The value of any printed number, and NaN for anything else."""
    try:
        return value(text or "nan")
    except (ValueError, ArithmeticError):
        return math.nan


def last_digit(text: str) -> float:
    """What one in the last printed digit of a finite number is worth."""
    if _is_hex(text):
        return math.ulp(value(text))
    return float(f"1e{exact(text).as_tuple().exponent}")


def exact(text: str) -> decimal.Decimal:
    if not _is_hex(text):
        return decimal.Decimal(_plain(text))
    mantissa, _, exponent = text.lower().partition("p")
    whole, _, fraction = mantissa.partition(".")
    return _WIDE.multiply(int(whole + fraction, 16), _WIDE.power(2, int(exponent) - 4 * len(fraction)))


def digits(text: str, trailing_zeros: bool = True) -> int:
    """The significant decimal digits printed."""
    if _is_hex(text):
        return _FLOAT_DIGITS if _is_float(value(text)) else 17
    shown = _plain(text).partition("e")[0].replace(".", "").lstrip("+-0")
    return len(shown if trailing_zeros else shown.rstrip("0"))


def _is_float(x: float) -> bool:
    return abs(x) <= _FLOAT_MAX and struct.unpack("f", struct.pack("f", x))[0] == x


def _rank(x: float, single: bool) -> int:
    """The position of `x` among the values of its format, with both zeros at 0."""
    bits = int.from_bytes(struct.pack(">f" if single else ">d", abs(x)))
    return -bits if x < 0 else bits


def gap(a: str, b: str) -> Gap:
    x, y = value(a), value(b)
    size = max(abs(x), abs(y))
    absolute = abs(x - y)
    if absolute > 1e-14 * size and 1e-300 < size < 1e300:
        relative = absolute / size
    else:
        # A double cannot tell these apart well: they may have been printed from a wider type.
        p, q = exact(a), exact(b)
        apart = _WIDE.subtract(p, q).copy_abs()
        absolute = max(float(apart), _TINY) if apart else 0.0
        relative = max(float(_WIDE.divide(apart, max(p.copy_abs(), q.copy_abs()))), _TINY) if apart else 0.0
    single = 1e-45 < size <= _FLOAT_MAX and digits(a) <= _FLOAT_DIGITS and digits(b) <= _FLOAT_DIGITS
    ulps = abs(_rank(x, single) - _rank(y, single))
    if absolute and size in (0, math.inf):
        ulps = math.ceil(relative * 2**53)
    return Gap(absolute, relative, ulps, size)


def excerpt(line: str, spans: Iterable[Span] = (), focus: int = 0) -> tuple[str, tuple[Span, ...]]:
    """The part of `line` around `focus`, safe to print, and the spans that fall within it."""
    start = max(0, min(focus - _SHOWN // 3, len(line) - _SHOWN))
    end = min(len(line), start + _SHOWN)
    lead, tail = "..." if start else "", "..." if end < len(line) else ""
    shift = len(lead) - start
    kept = tuple((max(a, start) + shift, min(b, end) + shift) for a, b in spans if a < end and b > start)
    return lead + line[start:end].translate(_CONTROL) + tail, kept
