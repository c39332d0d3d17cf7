"""Plants one fault at a time in a project whose rounding differs everywhere, and sees whether `isolate` names its line.

    python benchmarks/planted_faults.py DIR --build CMD --run CMD --good 'g++ -O2' --bad 'g++ -O3 -march=native'

A fault wraps a random expression of doubles, on its own line, and the bad side gets the flags that set it off. Only
expressions are chosen whose value, made wrong in the eighth digit, moves the output beyond its spread.
"""

import argparse
import random
import shutil
import statistics
import tempfile
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

import ciel
from ciel.instrument.builder import Instrumenter
from ciel.instrument.probe import Change, Points, Probe, Target
from ciel.isolation.accuracy import measure_accuracy
from ciel.program.request import make_job
from ciel.promote.edits import Wrap
from ciel.sides.baseline import measure
from ciel.sides.context import Context
from ciel.source.model import Form, Format, Site
from ciel.source.text import EXPANSION_LIMIT
from ciel.toolchain.process import Ending, Runner

# Each computes the value `v` again, or nearly, unless the flags break it.
FAULTS = {
    "NaN test": (
        "volatile double zero = 0; double ratio = zero / zero; ratio != ratio ? v : v * 1.001;",
        "-ffinite-math-only",
    ),
    "compensated sum": (
        "volatile double large = v * 0x1p40; double s = large, t = s + v, lost = (t - s) - v; "
        "volatile double kept = t; volatile double found = kept - s; found - lost;",
        "-fassociative-math -fno-signed-zeros -fno-trapping-math",
    ),
    "subnormal": (
        "volatile double tiny = 1e-300; volatile double smaller = tiny * 1e-10; smaller > 0 ? v : v * 1.001;",
        "-funsafe-math-optimizations",
    ),
    "cancellation": ("v * 1000000001.0 - v * 1000000000.0;", ""),
    "exact floor": (
        "volatile double count = 49; __builtin_floor(count / 49.0) == 1 ? v : v * 1.001;",
        "-freciprocal-math",
    ),
}


@dataclass(frozen=True)
class Scaled(Probe):
    site: Site

    def change(self, target: Target, points: Points) -> Change:
        held = self.site.file in target.parsed.files
        return Change([(self.site.file, Wrap(self.site.span, "((", ") * 1.0000001)"))] if held else ())


def telling_sites(folder: Path, settings: dict[str, str], count: int, seed: int) -> Iterator[tuple[Site, int]]:
    """Each with its line."""
    with Runner() as runner:
        baseline = measure(Context(make_job(folder, settings), runner))
        instrument, good = Instrumenter(baseline), baseline.good
        numbers = sorted(instrument.read())
        accuracy = measure_accuracy(baseline, instrument, None)
        assert accuracy
        random.Random(seed).shuffle(numbers)
        for number in numbers:
            site, lines = instrument.catalogue.sites[number], instrument.catalogue.lines(number)
            is_written = not any(edge % EXPANSION_LIMIT for edge in site.span) and len(lines) == 1
            if not (
                count and site.form is Form.BINARY and site.format is Format.DOUBLE and site.regions and is_written
            ):
                continue
            run = good.run_once(instrument.build(good, [Scaled(site)]), baseline.timeout(good))
            if run.run.ending is Ending.EXITED and not accuracy.loose.agree(baseline.good_run, run):
                count -= 1
                yield site, lines[0]


def plant(folder: Path, site: Site, fault: str) -> None:
    text, (begin, end) = (folder / site.file).read_bytes(), (edge // EXPANSION_LIMIT for edge in site.span)
    planted = b"({ double ciel_v = %s; double v = ciel_v; %s })" % (text[begin:end], fault.encode())
    (folder / site.file).write_bytes(text[:begin] + planted + text[end:])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("folder", type=Path)
    for name in ("good", "bad", "build", "run"):
        parser.add_argument(f"--{name}", required=True)
    parser.add_argument("--count", type=int, default=20)
    parser.add_argument("--first", type=int, default=0, help="start with this fault, counted from 0")
    parser.add_argument("--seed", type=int, default=1)
    options = parser.parse_args()
    settings = {name: getattr(options, name) for name in ("good", "bad", "build", "run")}
    chosen = list(telling_sites(options.folder, settings, options.count, options.seed))
    found, hidden, rounds = 0, 0, []
    for index, (site, line) in list(enumerate(chosen))[options.first :]:
        kind, (fault, flags) = list(FAULTS.items())[index % len(FAULTS)]
        with tempfile.TemporaryDirectory() as scratch:
            folder = Path(shutil.copytree(options.folder, Path(scratch, "project")))
            plant(folder, site, fault)
            result = ciel.isolate(folder=folder, explain=False, **settings | {"bad": f"{options.bad} {flags}"})
        named = [(place.file, place.line) for place in result.culprits or result.sensitive]
        is_first = named[:1] == [(site.file, line)]
        found += is_first
        hidden += result.verdict == "rounding" and (site.file, line) not in named
        rounds.append(result.stats.rounds)
        outcome = "first" if is_first else f"MISSED, named {named[:3]}"
        print(f"{index} {kind} at {site.file}:{line}: {result.verdict}, {outcome}, {rounds[-1]} rounds", flush=True)
    print(f"first in {found} of {len(rounds)}; called rounding without it in {hidden}")
    print(f"rounds: median {statistics.median(rounds):.1f}, most {max(rounds):.1f}")


if __name__ == "__main__":
    main()
