"""What the user asked to have compared, and how closely."""

import re
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import PurePosixPath

from ciel.errors import CielError
from ciel.oracle.records import Gap

STREAMS = ("stdout", "stderr")
_FORMATS = ("f32", "f64", "text", "bytes")

FieldPair = frozenset[tuple[str, str]]
"""Two fields in one place, each with the skeleton of its line. One that its line lacks is empty."""


@dataclass(frozen=True)
class Rules:
    """The defaults compare exactly. Two numbers agree if they meet any one of the tolerances."""

    rtol: float = 0
    atol: float = 0
    ulps: int = 0
    ignore: tuple[str, ...] = ()
    only: tuple[str, ...] = ()
    outputs: tuple[str, ...] = ()
    mask: bool = True
    two_runtimes: bool = False
    """Whether the sides print through different Fortran libraries, whose spelling and padding are no result."""
    excused: frozenset[FieldPair] = field(default=frozenset(), repr=False)

    def __post_init__(self) -> None:
        for flag, value, kinds, example in (
            ("--rtol", self.rtol, (int, float), "1e-12"),
            ("--atol", self.atol, (int, float), "1e-12"),
            ("--ulps", self.ulps, (int,), "4"),
        ):
            if isinstance(value, bool) or not isinstance(value, kinds) or not 0 <= value < 1e308:
                kind = "finite" if float in kinds else "whole"
                raise CielError(f"{flag} is {value!r}; give a {kind} number that is not negative, such as {example}")
        for flag, texts in (("--ignore", self.ignore), ("--only", self.only), ("--output", self.outputs)):
            if not isinstance(texts, tuple | list) or not all(isinstance(text, str) for text in texts):
                raise CielError(f"{flag} is {texts!r}; give a list of strings")
        # Each of these raises on bad input.
        _ = self._ignored, self._wanted, self.formats

    @property
    def output_names(self) -> tuple[str, ...]:
        """The output files' paths, relative to the run's folder."""
        return tuple(self.formats)

    @cached_property
    def formats(self) -> dict[str, str | None]:
        """The format given for each output file."""
        formats: dict[str, str | None] = {}
        for spec in self.outputs:
            name, given = _split(spec)
            if formats.setdefault(name, given) != given:
                raise CielError(f"--output names {name} twice, with different formats; keep one")
        return formats

    @cached_property
    def _ignored(self) -> list[re.Pattern[str]]:
        return [_compile("--ignore", pattern) for pattern in self.ignore]

    @cached_property
    def _wanted(self) -> list[re.Pattern[str]]:
        return [_compile("--only", pattern) for pattern in self.only]

    @property
    def is_tolerant(self) -> bool:
        return bool(self.rtol or self.atol or self.ulps)

    @property
    def compares_all_files(self) -> bool:
        return not (self.outputs or self.only)

    def compares(self, name: str) -> bool:
        """Whether a file that a run wrote is part of its result."""
        if name in self.formats:
            return True
        return self.compares_all_files and not any(pattern.fullmatch(name) for pattern in self._ignored)

    def selects(self, line: str, stream: bool) -> bool:
        if stream and self.only and not any(pattern.search(line) for pattern in self._wanted):
            return False
        return not any(pattern.search(line) for pattern in self._ignored)

    def tolerates(self, gap: Gap) -> bool:
        return (
            (self.rtol > 0 and gap.relative <= self.rtol)
            or (self.atol > 0 and gap.absolute <= self.atol)
            or (self.ulps > 0 and gap.ulps <= self.ulps)
        )


def _compile(flag: str, pattern: str) -> re.Pattern[str]:
    try:
        return re.compile(pattern)
    except (re.error, OverflowError, RecursionError) as error:
        raise CielError(
            f"{flag} '{pattern}' is not a regular expression: {error}; put a backslash before ( ) [ * + or ?"
        ) from None


def _split(spec: str) -> tuple[str, str | None]:
    name, colon, suffix = spec.rpartition(":")
    given = suffix if colon and suffix in _FORMATS else None
    if given is None:
        if colon and re.fullmatch(r"[fiu]\d+|float\d*|double|npy|txt|raw|bin(ary)?", suffix):
            raise CielError(f"--output {spec}: '{suffix}' is not a format; use one of {', '.join(_FORMATS)}, or none")
        name = spec
    path = PurePosixPath(name)
    if not path.parts or "\0" in name:
        raise CielError(f"--output '{spec}' names no file; give a path such as result.dat or field.bin:f64")
    if path.is_absolute() or ".." in path.parts:
        raise CielError(
            f"--output {spec} is outside the run's folder; each run has a folder of its own, "
            "so have the program write to a relative path without '..'"
        )
    return file_name(str(path)), given


def file_name(path: str) -> str:
    """What a file is called among a run's outputs, where some names are taken."""
    return f"./{path}" if path in (*STREAMS, "exit") else path
