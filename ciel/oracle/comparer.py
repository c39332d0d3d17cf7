"""What each format of output has to offer."""

from collections.abc import Iterator
from typing import TYPE_CHECKING, Protocol

from ciel.oracle.records import Mismatch
from ciel.oracle.tally import Tally

if TYPE_CHECKING:
    from ciel.oracle.table import Table


class Comparer(Protocol):
    def mismatches(self, a: bytes, b: bytes, slack: float = 1) -> Iterator[Mismatch]:
        """In order. `slack` multiplies the allowance for noise."""

    def measure(self, a: bytes, b: bytes, tally: Tally) -> None:
        """Adds every mismatch to `tally`."""

    def table(self, data: bytes) -> "Table":
        """The numbers in `data` that are compared."""
