"""Checks the digits that `ciel digits` states against answers from mpmath.

    python benchmarks/digits_truth.py [--no-precise] [NAME...]

The true count is the whole part of -log10 of the printed number's relative error. With --no-precise the stated count
rests on random rounding alone.
"""

import argparse
import tempfile
from pathlib import Path

import mpmath as mp
from digits_programs import PROGRAMS, Program

from ciel.program.request import make_job
from ciel.result import Digits
from ciel.rounding.digits import digits

_WORKING_DIGITS = 60


def measured(program: Program, precise: bool) -> Digits:
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "program.c").write_text(program.text)
        settings = {"bad": "gcc -O2", "sources": ["program.c"], "precise": precise}
        return digits(make_job(Path(folder), settings, sides=("bad",)))


def true_digits(program: Program, result: Digits) -> int:
    (number,) = result.numbers
    with mp.workdps(_WORKING_DIGITS):
        error = abs(mp.mpf(number.value) / program.truth() - 1)
        return max(0, int(min(mp.floor(-mp.log10(error)), number.printed_digits)))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("names", nargs="*", default=list(PROGRAMS))
    parser.add_argument("--no-precise", action="store_true")
    options = parser.parse_args()
    errors = []
    for name in options.names:
        result = measured(PROGRAMS[name], not options.no_precise)
        stated, true = result.numbers[0].digits, true_digits(PROGRAMS[name], result)
        errors.append(stated - true)
        first = result.sensitive[0] if result.sensitive else None
        place = f"{first.expression[:40]} ({first.magnified.kind if first.magnified else 'rounding'})" if first else ""
        print(f"{name:20} stated {stated:2}  true {true:2}  {place}", flush=True)
    near, over = sum(abs(error) <= 1 for error in errors), sum(error > 1 for error in errors)
    print(f"within one of the truth in {near} of {len(errors)}; more than one too many in {over}")


if __name__ == "__main__":
    main()
