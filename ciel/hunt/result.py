"""What a hunt found. docs/hunt.md describes the JSON."""

from dataclasses import dataclass
from typing import Any

from ciel.envelope import wrapped
from ciel.hunt.function import Function
from ciel.hunt.outcomes import Kind
from ciel.result import Result
from native_detectors.record import hexadecimal


@dataclass(frozen=True)
class Outcome:
    """What one call did."""

    kind: Kind
    value: float | None
    ending: str | None = None
    """How it failed, when it has no value."""


@dataclass(frozen=True)
class Boundary:
    """With `argument` at the neighbouring value `outside`, the call does something else."""

    argument: str
    outside: float
    outcome: Outcome


@dataclass(frozen=True)
class Finding:
    inputs: tuple[float, ...]
    outcome: Outcome
    """With two sides, the bad side's."""
    boundary: Boundary | None = None
    needs_subnormal: bool = False
    """Whether it was seen only with a subnormal among the inputs."""
    normal_inputs: tuple[float, ...] | None = None
    """Where the behaviour starts at a subnormal input and needs none, other inputs that show it."""
    good: Outcome | None = None
    ulps: int | None = None


@dataclass(frozen=True)
class Searched:
    function: Function
    findings: tuple[Finding, ...]
    calls: int
    seconds: float
    notes: tuple[str, ...] = ()
    isolation: Result | None = None


@dataclass(frozen=True)
class Hunt:
    configurations: tuple[str, ...]
    searched: tuple[Searched, ...]
    seed: int
    seconds: float

    def to_json(self) -> dict[str, Any]:
        every = [(one.function, finding) for one in self.searched for finding in one.findings]
        fields = {
            "findings": [_finding(*pair) for pair in every if pair[1].outcome.value is not None],
            "failures": [_finding(*pair) for pair in every if pair[1].outcome.value is None],
            "functions": [_searched(one) for one in self.searched],
            "configurations": list(self.configurations),
            "seed": self.seed,
            "stats": {"calls": sum(one.calls for one in self.searched), "seconds": round(self.seconds, 3)},
        }
        return wrapped(fields)


def _number(value: float | None) -> str | int | None:
    return hexadecimal(value) if isinstance(value, float) else value


def _outcome(outcome: Outcome) -> dict[str, Any]:
    return {"ending": outcome.ending} if outcome.value is None else {"result": _number(outcome.value)}


def _finding(function: Function, finding: Finding) -> dict[str, Any]:
    kind, boundary = finding.outcome.kind, finding.boundary
    label = "subnormal" if kind in (Kind.PLUS_SUBNORMAL, Kind.MINUS_SUBNORMAL) else kind.label
    document = {
        "kind": "inconsistency" if finding.good and finding.outcome.value is not None else label,
        "inputs": [_number(value) for value in finding.inputs],
        **_outcome(finding.outcome),
        "function": function.name,
        "call": function.call(finding.inputs),
    }
    if finding.good:
        return document | {"good": _number(finding.good.value), "ulps": finding.ulps}
    return document | {
        "needs_subnormal_input": finding.needs_subnormal,
        "normal_inputs": finding.normal_inputs and [_number(value) for value in finding.normal_inputs],
        "boundary": boundary
        and {"argument": boundary.argument, "outside": _number(boundary.outside), **_outcome(boundary.outcome)},
    }


def _searched(one: Searched) -> dict[str, Any]:
    return {
        "function": one.function.name,
        "signature": one.function.signature,
        "calls": one.calls,
        "seconds": round(one.seconds, 3),
        "notes": list(one.notes),
        "isolation": one.isolation and one.isolation.to_json(),
    }
