"""How a family describes what its flags allow a compiler to do to floating-point arithmetic.

Patterns match a flag's `text`. Flags to add are written as on a command line.
"""

import enum
from collections.abc import Iterable, Mapping
from dataclasses import dataclass

from ciel.toolchain.flags import NOTHING, Flag


class Cause(enum.Enum):
    CONTRACTION = "contraction"
    REASSOCIATION = "reassociation"
    RECIPROCAL = "reciprocal"
    APPROX_FUNCTION = "approx-function"
    MATH_LIBRARY = "math-library"
    FLUSH_TO_ZERO = "flush-to-zero"
    FINITE_MATH = "finite-math"
    SIGNED_ZERO = "signed-zero"
    EXCESS_PRECISION = "excess-precision"
    COMPLEX_RANGE = "complex-range"
    CONSTANT_FOLDING = "constant-folding"
    ROUNDING_MODE = "rounding-mode"
    NAN_BITS = "nan-bits"
    LIBRARY = "library"
    TYPE_WIDTH = "type-width"
    PREPROCESSOR = "preprocessor"
    REDUCTION_ORDER = "reduction-order"
    UNKNOWN = "unknown"


@dataclass(frozen=True)
class Rule:
    """The flags that bear on one cause."""

    allowed_by: str
    forbidden_by: str
    avoided_by: str = ""
    """The narrowest flag that turns it off."""
    umbrella: str = NOTHING
    """Flags that allow it among other things."""
    part: str = ""
    """What `umbrella` expands to for this cause alone."""
    needs_optimiser: bool = True


@dataclass(frozen=True)
class Step:
    """A change that applies where a flag matches `when`, or always if that is None."""

    when: str | None
    added: str = ""
    dropped: str = NOTHING

    def applies(self, flags: Iterable[Flag]) -> bool:
        return self.when is None or any(flag.matches(self.when) for flag in flags)


@dataclass(frozen=True)
class Arithmetic:
    rules: Mapping[Cause, Rule]
    by_default: frozenset[Cause] = frozenset()
    square_root: Rule | None = None
    """Stands for the rule of APPROX_FUNCTION when `sqrtf` is the only function to blame."""
    expansions: tuple[Step, ...] = ()
    """Ever larger parts of the umbrellas, for when no rule's own part gives the difference."""
    retreats: tuple[Step, ...] = ()
    """Ever broader ways to take the umbrellas back, for when no rule's own flag avoids the difference."""
    strict: tuple[Step, ...] = ()
    """What is added, all of it, to get IEEE arithmetic."""

    def allowed(self, flags: Iterable[Flag], at_first: Iterable[Cause] = ()) -> frozenset[Cause]:
        """It errs towards more: this only admits a way of computing, which the program's values must bear out."""
        found = set(at_first)
        flags = list(flags)
        for flag in flags:
            for cause, rule in self.rules.items():
                if flag.matches(rule.allowed_by):
                    found.add(cause)
                elif flag.matches(rule.forbidden_by):
                    found.discard(cause)
        if [flag.text for flag in flags if flag.matches("-ffp-contract=.*")][-1:] == ["-ffp-contract=off"]:
            found.discard(Cause.CONTRACTION)  # a later -march brings the instruction, but not leave to use it
        return frozenset(found)
