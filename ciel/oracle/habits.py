"""How the fields of one text are read, and which differences in them are excused."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field

from ciel.oracle import commas, lines
from ciel.oracle.cells import Cells
from ciel.oracle.fields import Field, Kind, skeleton, split
from ciel.oracle.records import Masked

Column = tuple[bytes, str, int]
"""The same field of all like lines: the heading above bare numbers, the skeleton and the field's index."""
Cell = tuple[Column, int | None]
"""One row of a column, or with None all of them."""
TextMasks = Mapping[Cell, Masked]


def column_of(place: lines.Place, outline: str, index: int) -> Column:
    return place[0] if b"\n" in place[0] else b"", outline, index


@dataclass
class Habits:
    masks: TextMasks = field(default_factory=dict)
    decimal_commas: bool = False
    absolute: Cells = field(default_factory=Cells)
    """The allowance for noise in each field. An infinite one allows anything."""
    relative: dict[Column, float] = field(default_factory=dict)

    def fields(self, line: str) -> Iterable[Field]:
        return split(commas.as_points(line) if self.decimal_commas else line)

    def outline_and_fields(self, line: str) -> tuple[str, Iterable[Field]]:
        if len(line) > lines.LONG:
            return "", self.fields(line)
        fields = list(self.fields(line))
        return skeleton(fields), fields

    def is_masked(self, column: Column, row: int, part: Field) -> bool:
        """A masked timing's unit goes with it: "998 ms" may become "1.02 s"."""
        if part.kind is Kind.UNIT:
            column = (*column[:2], column[2] - 1)
        return (column, None) in self.masks or (column, row) in self.masks
