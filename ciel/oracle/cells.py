"""A number for each field of a text, in eight bytes a field."""

from array import array
from dataclasses import dataclass, field

from ciel.oracle.lines import Place


@dataclass
class Cells:
    """Like a dictionary from a line's place and a field's index to a number, with 0 for what was never set."""

    _rows: dict[bytes, "array[int]"] = field(default_factory=dict)
    """For each shape, where each row starts in `_values` and where it ends."""
    _values: "array[float]" = field(default_factory=lambda: array("d"))

    def __bool__(self) -> bool:
        return bool(self._values)

    def get(self, place: Place, index: int) -> float:
        shape, row = place
        start, end = self._rows.get(shape, ())[2 * row : 2 * row + 2] or (0, 0)
        return self._values[start + index] if start + index < end else 0.0

    def raise_to(self, place: Place, index: int, value: float) -> None:
        shape, row = place
        rows = self._rows.setdefault(shape, array("q"))
        rows.extend([0] * (2 * row + 2 - len(rows)))
        start, end = rows[2 * row : 2 * row + 2]
        if start + index >= end:
            if end != len(self._values):
                self._values.extend(self._values[start:end])
                start = len(self._values) - (end - start)
            self._values.extend([0.0] * (start + index + 1 - len(self._values)))
            rows[2 * row], rows[2 * row + 1] = start, len(self._values)
        self._values[start + index] = max(self._values[start + index], value)

    def scaled(self, factor: float) -> "Cells":
        """An independent copy, with each number multiplied."""
        rows = {shape: rows[:] for shape, rows in self._rows.items()}
        return Cells(rows, array("d", (factor * value for value in self._values)))
