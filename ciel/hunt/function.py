"""The function under search, and the formats of its values.

A value is handled as its *ordinal*, its rank among the values of its format: neighbours differ by 1, +0 is 0 and -0
is -1. An integer is its own ordinal.
"""

import enum
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from numpy.typing import ArrayLike, NDArray

from ciel.toolchain.unit import Language
from native_detectors.record import hexadecimal

Ints = NDArray[np.int64]
Reals = NDArray[np.float64]
MOST_ARGUMENTS = 32


class Scalar(enum.Enum):
    DOUBLE = "double"
    FLOAT = "float"
    INTEGER = "integer"

    @property
    def magnitude_mask(self) -> int:
        """Flipping these bits of a negative value turns its bits into its ordinal, and back."""
        return {"double": (1 << 63) - 1, "float": (1 << 31) - 1, "integer": 0}[self.value]

    @property
    def fraction_bits(self) -> int:
        return {"double": 52, "float": 23, "integer": 0}[self.value]

    @property
    def infinity(self) -> int:
        return self.magnitude_mask >> self.fraction_bits << self.fraction_bits

    def flipped(self, numbers: Ints) -> Ints:
        return numbers ^ ((numbers >> 63) & self.magnitude_mask)

    def ordinals(self, values: ArrayLike) -> Ints:
        """Of the nearest values of this format."""
        reals = np.asarray(values, np.float64)
        if self is Scalar.INTEGER:
            return np.asarray(np.rint(np.clip(reals, -(2.0**62), 2.0**62))).astype(np.int64)
        if self is Scalar.DOUBLE:
            return self.flipped(reals.view(np.int64))
        with np.errstate(over="ignore", under="ignore"):
            return self.flipped(reals.astype(np.float32).view(np.int32).astype(np.int64))

    def values(self, ordinals: ArrayLike) -> Reals:
        bits = np.asarray(self.flipped(np.asarray(ordinals, np.int64)))
        if self is Scalar.INTEGER:
            return bits.astype(np.float64)
        if self is Scalar.DOUBLE:
            return bits.view(np.float64)
        with np.errstate(invalid="ignore"):
            return bits.astype(np.int32).view(np.float32).astype(np.float64)

    def at(self, ordinal: int) -> float:
        return int(ordinal) if self is Scalar.INTEGER else float(self.values(ordinal))


@dataclass(frozen=True)
class Parameter:
    name: str
    scalar: Scalar
    spelled: str
    """Its type, without `const` or `&`."""
    default_range: tuple[int, int] | None = None


@dataclass(frozen=True)
class Function:
    name: str
    """As a call spells it."""
    parameters: tuple[Parameter, ...]
    result: Scalar
    language: Language
    on_device: bool
    source: Path | None = None
    """The file to include for it; None for a function of the math library."""
    variables: tuple[str, ...] = ()
    """The global variables that it uses, which hold their initial values."""

    @property
    def signature(self) -> str:
        return f"{self.result.value} {self.name}({', '.join(f'{p.spelled} {p.name}' for p in self.parameters)})"

    def call(self, inputs: tuple[float, ...]) -> str:
        """Source text that passes exactly these inputs."""
        return f"{self.name}({', '.join(literal(x, p.scalar) for p, x in zip(self.parameters, inputs, strict=True))})"


def literal(value: float, scalar: Scalar) -> str:
    return str(value) if scalar is Scalar.INTEGER else hexadecimal(float(value)) + "f" * (scalar is Scalar.FLOAT)
