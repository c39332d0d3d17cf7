"""Rewrites every site of a Fortran project at -O0, and sees whether it still prints what it did.

    python benchmarks/fortran_rewritten.py DIR       DIR has a ciel.toml
    python benchmarks/fortran_rewritten.py --read DIR    only times the reading of every Fortran file under DIR

The program is run twice. With the C library's math functions, any change is the rewriting's. With correctly rounded
ones, as in a search, a value changes wherever the library's is not the nearest.
"""

import argparse
import time
from pathlib import Path

from fortran_planted import units

from ciel.instrument.builder import Instrumenter
from ciel.instrument.promotion import Promotion
from ciel.program.request import make_job
from ciel.rounding.rounder import Rounder
from ciel.sides.baseline import measure
from ciel.sides.context import Context
from ciel.toolchain.process import Runner


def compare(folder: Path, configuration: str) -> None:
    with Runner(1) as runner:
        baseline = measure(Context(make_job(folder, {"good": configuration, "bad": configuration}), runner))
        instrument, side = Instrumenter(baseline), baseline.good
        sites, timeout = instrument.read(), baseline.timeout(side)
        exact = side.run_once(instrument.build(side, [Promotion(sites)]), timeout)
        rounder = Rounder(instrument, side, sites, baseline.judge, timeout)
        rounder.spread(1)
        left_out = sum(len(reading.parsed.left_out) for reading in instrument.readings[side].values())
        print(f"{len(sites)} sites, {len(instrument.unbuildable(Promotion(sites)))} not built, {left_out} left out")
        for name, run in (("the library's", rounder.reference), ("correctly rounded", exact)):
            print(
                f"{name} math functions:", "the same" if run and baseline.agree(baseline.good_run, run) else "CHANGED"
            )


def read(folder: Path) -> None:
    started = time.process_time()
    counts = [(unit.files[unit.main].text.count("\n"), len(unit.sites), len(unit.left_out)) for unit in units(folder)]
    lines, sites, left_out = map(sum, zip(*counts, strict=True))
    print(f"{lines} lines, {sites} sites, {left_out} left out, {time.process_time() - started:.1f} CPU seconds")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--config", default="gfortran -O0")
    parser.add_argument("--read", action="store_true")
    given = parser.parse_args()
    if given.read:
        read(given.folder.resolve())
    else:
        compare(given.folder, given.config)


if __name__ == "__main__":
    main()
