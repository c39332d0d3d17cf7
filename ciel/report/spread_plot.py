"""Each value of a number against its spread, as positions for the page and as text for a terminal.

    total (output, line 1): 5 of 6 printed digits hold; spread 0.01
      good     1103.76  |       [===o===]       |  nearer
      bad      1102.51  <       [=======]       |  120 spreads below

The band is the spread on either side of the number's `value`, and the axis is three times as wide.
"""

import math
import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from decimal import Decimal

from ciel.report import accuracy
from ciel.report.phrases import count
from ciel.result import Number

REACH = 3
_CELLS = 4
"""Characters to a spread."""
_WIDTH = 40


@dataclass(frozen=True)
class Mark:
    name: str
    text: str
    offset: float | None
    """From the middle of the band, in spreads. None if it is not a finite number, or the spread has no bound."""
    note: str

    @property
    def position(self) -> float | None:
        """The offset, moved to the axis's end if it lies beyond."""
        return None if self.offset is None else max(-REACH, min(REACH, self.offset))

    @property
    def is_off_axis(self) -> bool:
        return self.offset != self.position


def marks(number: Number) -> list[Mark]:
    sides = {"good": number.good, "bad": number.bad} if number.good or number.bad else {"value": number.value}
    found = []
    for name, text in (sides | {"precise": number.precise}).items():
        if text is not None:
            offset = _offset(_read(text), number)
            notes = ["nearer"] if number.nearer == name else []
            if offset is not None and REACH < abs(offset) < math.inf:
                notes.append(f"{_rounded(abs(offset))} spreads {'above' if offset > 0 else 'below'}")
            if number.beyond and name == "bad":
                notes.append("more than rounding")
            found.append(Mark(name, _short(text), offset, ", ".join(notes)))
    return found


def _short(text: str) -> str:
    """A long number gives up its last digits, and keeps its exponent."""
    exponent = re.search(r"(?:[eEdDqQpP][-+]?|[-+])\d{1,5}$", text[1:])
    end = exponent[0] if exponent else ""
    return text if len(text) <= _WIDTH else text[: _WIDTH - len(end)] + end


def samples(number: Number) -> list[float]:
    """The positions of the random runs."""
    offsets = (_offset(Decimal(value), number) for value in number.samples if value is not None)
    return [offset for offset in offsets if offset is not None and abs(offset) <= REACH]


def lines(number: Number) -> Iterator[str]:
    yield f"{accuracy.name(number)}: {accuracy.measure(number)}"
    rows = marks(number)
    runs = count(len(number.samples), "run")
    width = max(len(text) for text in (runs, *(row.text for row in rows)))
    for row in rows:
        signs = {} if row.position is None else {row.position: _sign(row)}
        yield f"  {row.name:<7}  {row.text:<{width}}  {_strip(signs, number)}{row.note}".rstrip()
    if number.good is None and number.spread and number.samples:  # with no sides, there is nothing else to see
        yield f"  random   {runs:<{width}}  {_strip(dict.fromkeys(samples(number), 'x'), number)}".rstrip()


def _sign(mark: Mark) -> str:
    if not mark.is_off_axis:
        return "o"
    return ">" if mark.position == REACH else "<"


def _strip(signs: Mapping[float, str], number: Number) -> str:
    if number.spread is None:
        return ""
    band = "[" + "=" * (2 * _CELLS - 1) + "]" if number.spread else ":"
    cells = ["|", *band.center(2 * REACH * _CELLS - 1), "|"]
    for position, sign in signs.items():
        cells[round((position + REACH) * _CELLS)] = sign
    return "".join(cells) + "  "


def _rounded(size: float) -> str:
    return f"{float(f'{size:.2g}'):,g}" if size < 1e5 else f"{size:.0e}"


def _read(text: str) -> Decimal:
    """With all its digits, since two values may differ only where a float would round them alike."""
    text = text.strip().lower()
    try:
        return Decimal(float.fromhex(text) if "0x" in text else text.replace("d", "e").replace(",", "."))
    except (ValueError, ArithmeticError):
        return Decimal("nan")


def _offset(value: Decimal, number: Number) -> float | None:
    middle = _read(number.value)
    if number.spread is None or not (value.is_finite() and middle.is_finite()):
        return None
    distance = value - middle
    if not number.spread:
        return math.copysign(math.inf, distance) if distance else 0.0
    return float(distance / Decimal(number.spread))
