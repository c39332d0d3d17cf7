"""Sums up differing fields in constant memory, and finds tolerances that would cover them."""

import math
from dataclasses import dataclass, field

from ciel.oracle.records import Distance, Gap
from ciel.oracle.rules import Rules

NEAR_ZERO = 1e-5
UNRELATED = 1e-3
"""Two values below `NEAR_ZERO` that differ by more than this, relatively, are taken as noise around zero."""
_USELESS_RTOL = 0.1


@dataclass
class Tally:
    count: int = 0
    numeric: bool = True
    absolute: float = 0.0
    ulps: int = 0
    around_zero: float = 0.0
    """The largest absolute gap between values that are noise around zero."""
    relative: dict[float, float] = field(default_factory=dict)
    """The largest relative gap among the absolute gaps below each power of two."""

    def add(self, gap: Gap | None) -> None:
        self.count += 1
        if gap is None:
            self.numeric = False
            return
        self.absolute = max(self.absolute, gap.absolute)
        self.ulps = max(self.ulps, gap.ulps)
        if gap.size < NEAR_ZERO and gap.relative > UNRELATED:
            self.around_zero = max(self.around_zero, gap.absolute)
        self.add_relative(gap.absolute, gap.relative)

    def add_relative(self, absolute: float, relative: float) -> None:
        bound = math.ldexp(1, math.frexp(absolute)[1]) if 0 < absolute < 1e300 else absolute
        self.relative[bound] = max(self.relative.get(bound, 0.0), relative)

    def distance(self, rules: Rules) -> Distance:
        relative = max(self.relative.values(), default=0.0)
        suggestion = self._suggest(rules)
        near_zero = suggestion is not None and bool(self.around_zero or rules.atol)
        return Distance(self.count, relative, self.absolute, self.ulps, self.numeric, suggestion, near_zero)

    def _suggest(self, rules: Rules) -> str | None:
        """Includes the tolerances in force, since the fields that they cover were not counted."""
        if not self.count or not self.numeric:
            return None
        atol = max(_round_up(2 * self.around_zero), rules.atol)
        needed = max((relative for bound, relative in self.relative.items() if bound > atol), default=0.0)
        if needed > _USELESS_RTOL:
            return None
        rtol = max(_round_up(needed), rules.rtol)
        flags = [f"{flag} {value!r}" for flag, value in (("--rtol", rtol), ("--atol", atol)) if value]
        if rules.ulps or not flags:
            flags.append(f"--ulps {rules.ulps or 1}")
        return " ".join(flags)


def _round_up(x: float) -> float:
    """To a power of ten."""
    if not x:
        return 0.0
    exponent = math.floor(math.log10(x))
    return next(power for step in range(3) if (power := float(f"1e{exponent + step}")) >= x)
