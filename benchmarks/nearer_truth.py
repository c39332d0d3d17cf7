"""Checks `nearer` against answers from mpmath: python benchmarks/nearer_truth.py [NAME...]

A verdict is wrong if the other side is nearer to the exact answer, with constants taken as written or as stored.
"""

import struct
import sys
import tempfile
from collections import Counter
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import digits_programs
import mpmath as mp
from nearer_programs import PROGRAMS, Program

from ciel.instrument.builder import Instrumenter
from ciel.program.request import make_job
from ciel.result import Number
from ciel.rounding.nearer import with_precise
from ciel.rounding.numbers import compared_numbers
from ciel.rounding.precise import precise_run
from ciel.sides.baseline import measure
from ciel.sides.context import Context
from ciel.toolchain.process import Runner

SIDES = {"good": "gcc -O0", "bad": "gcc -O3 -ffast-math -mfma"}
_DIGITS = 200


def judged(folder: Path, settings: Mapping[str, object]) -> tuple[tuple[Number, ...], str]:
    """The compared numbers of a job, with `precise` and `nearer`, and the note."""
    job = make_job(folder, settings)
    with Runner(job.jobs) as runner:
        baseline = measure(Context(job, runner))
        good, bad, judge = baseline.good_run, baseline.bad_run, baseline.judge
        spread = judge.spread(good, [bad])
        run = precise_run(Instrumenter(baseline.good), baseline.good, baseline.timeout(baseline.good))
        return with_precise(compared_numbers(spread, judge, good, bad), judge, spread, run, good, bad)


def outcomes(program: Program) -> tuple[Counter[str], str]:
    """How many of its differing numbers are `right`, `wrong`, `neither` and `unknown`, and the note."""
    with tempfile.TemporaryDirectory() as folder:
        name = f"program.{program.suffix}"
        (Path(folder) / name).write_text(program.text)
        numbers, note = judged(Path(folder), SIDES | {"sources": [name]})
    with mp.workdps(_DIGITS):
        truths = program.truth(mp.mpf, mp.mpf), program.truth(_stored_float, lambda text: mp.mpf(float(text)))
        differing = (number for number in numbers if number.good != number.bad)
        return Counter(_outcome(number, [truth[number.line - 1] for truth in truths]) for number in differing), note


def _stored_float(text: str) -> Any:
    return mp.mpf(struct.unpack("f", struct.pack("f", float(text)))[0])


def _outcome(number: Number, truths: list[Any]) -> str:
    if number.nearer not in ("good", "bad"):
        return number.nearer or "unknown"
    named, other = (number.good, number.bad) if number.nearer == "good" else (number.bad, number.good)
    return "right" if all(_distance(named, truth) < _distance(other, truth) for truth in truths) else "wrong"


def _distance(text: str | None, truth: Any) -> Any:
    return mp.inf if text is None or "nan" in text else abs(mp.mpf(text) - truth)


def _all_programs() -> dict[str, Program]:
    """With those of digits_truth.py, whose constants count as written."""
    shared = {
        f"digits/{name}": Program(
            f'{program.type} r = 0; {program.body}\nprintf("%.{8 if program.type == "float" else 16}e\\n", (double)r);',
            lambda f, d, truth=program.truth: [truth()],  # type: ignore[misc]
        )
        for name, program in digits_programs.PROGRAMS.items()
    }
    return PROGRAMS | shared


def main() -> int:
    total: Counter[str] = Counter()
    programs = _all_programs()
    for name in sys.argv[1:] or programs:
        found, note = outcomes(programs[name])
        total += found
        print(f"{name:28} {dict(found) or 'the sides agree'} {note}", flush=True)
    print(dict(total))
    return 1 if total["wrong"] else 0


if __name__ == "__main__":
    sys.exit(main())
