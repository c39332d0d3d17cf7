"""What to generate."""

import enum
from dataclasses import dataclass, field, fields
from typing import Any


class Language(enum.StrEnum):
    C = "c"
    CUDA = "cuda"
    HIP = "hip"
    FORTRAN = "fortran"


class Precision(enum.StrEnum):
    FLOAT = "float"
    DOUBLE = "double"

    @property
    def suffix(self) -> str:
        """What C appends to the literals and math functions of this type."""
        return "f" if self is Precision.FLOAT else ""


class Profile(enum.StrEnum):
    EXTREME = "extreme"
    ORDINARY = "ordinary"


def _size(default: int, least: int, most: int, meaning: str) -> Any:
    return field(default=default, metadata={"least": least, "most": most, "meaning": meaning})


@dataclass(frozen=True)
class Options:
    """Raises `ValueError` for a choice that does not exist or a size out of range."""

    language: Language = Language.C
    precision: Precision = Precision.DOUBLE
    profile: Profile = Profile.EXTREME
    results: int = _size(3, 1, 16, "Values that each thread computes, one after another.")
    max_operands: int = _size(6, 2, 64, "Operands in an expression.")
    max_statements: int = _size(3, 1, 64, "Assignments in a block.")
    max_blocks: int = _size(2, 0, 16, "Loops and conditions side by side.")
    max_depth: int = _size(2, 0, 16, "Levels of nested loops and conditions.")
    max_helpers: int = _size(2, 0, 32, "Helper functions.")
    array_length: int = _size(10, 1, 1000, "Elements in an array, and the most trips of a loop.")
    math_percent: int = _size(10, 0, 100, "Chance that an operand is a math call.")
    threads: int = _size(1, 1, 4096, "GPU threads; a C program loops over them.")
    inputs: int = _size(1, 1, 1000, "Input files for each program.")

    def __post_init__(self) -> None:
        for name, choices in (("language", Language), ("precision", Precision), ("profile", Profile)):
            object.__setattr__(self, name, choices(getattr(self, name)))
        for size in SIZES:
            value, least, most = getattr(self, size.name), size.metadata["least"], size.metadata["most"]
            if not isinstance(value, int) or not least <= value <= most:
                raise ValueError(f"{size.name} must be a whole number from {least} to {most}, not {value!r}")


SIZES = tuple(size for size in fields(Options) if size.metadata)
