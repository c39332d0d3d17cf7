"""Chooses how to compare a part of the output, and learns its noise."""

from collections.abc import Mapping, Sequence

from ciel.oracle import commas, datasets
from ciel.oracle.binary import Bytes, is_digest
from ciel.oracle.comparer import Comparer
from ciel.oracle.habits import Habits, TextMasks
from ciel.oracle.outputs import variable_of, where_of
from ciel.oracle.records import Findings
from ciel.oracle.rules import STREAMS, Rules
from ciel.oracle.survey import survey
from ciel.oracle.text import Text

NPY_MAGIC = b"\x93NUMPY"


def format_of(rules: Rules, part: str, samples: Sequence[bytes]) -> str:
    """One of the formats that `--output` takes, or "npy"."""
    given = "text" if part in STREAMS else rules.formats.get(part)
    if given in ("f32", "f64") and any(data.startswith(datasets.HEADER) for data in samples):
        return "text"
    if given in ("f32", "f64") and any(map(datasets.is_dataset, samples)):
        return "bytes"
    if given:
        return given
    if any(data.startswith(NPY_MAGIC) for data in samples):
        return "npy"
    return "bytes" if any(b"\0" in data for data in samples) else "text"


def learn(rules: Rules, part: str, sides: Mapping[str, Sequence[bytes]], masks: TextMasks) -> tuple[Comparer, Findings]:
    """`sides` holds the part as each run of a side gave it."""
    samples, where = [runs[0] for runs in sides.values()], where_of(part)
    chosen = format_of(rules, part, samples)
    if chosen == "text":
        habits = Habits(masks, any(map(commas.are_certain, samples)))
        return Text(rules, part in STREAMS, habits), survey(where, rules, sides, habits)
    if chosen != "bytes":
        from ciel.oracle import arrays

        return arrays.survey(where, arrays.Arrays(rules, None if chosen == "npy" else chosen, variable_of(part)), sides)
    findings = Findings()
    for side, runs in sides.items():
        if any(data != runs[0] for data in runs):
            advice = f"If it holds floating-point values, say so with --output {where}:f64 or {where}:f32."
            if is_digest(runs[0]):
                advice = f"It is large; to have its values compared, name it with --output {where}."
            findings.unstable = (
                f"The {side} side disagrees with itself: the bytes of {where} change between runs. {advice}"
            )
    return Bytes(), findings
