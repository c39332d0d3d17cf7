"""Compares two runs. It starts no process and reads no file; docs/comparison.md describes the rules."""

from ciel.oracle.calibration import calibrate, needs_more_runs
from ciel.oracle.judge import Judge
from ciel.oracle.records import Difference, Distance, Effect, Masked, MaskKind, Noisy, Number, Observation
from ciel.oracle.rules import Rules

__all__ = [
    "Difference",
    "Distance",
    "Effect",
    "Judge",
    "MaskKind",
    "Masked",
    "Noisy",
    "Number",
    "Observation",
    "Rules",
    "calibrate",
    "needs_more_runs",
]
