"""Plants one contraction at a time in a Fortran project, and sees whether `isolate` names it through the build.

    python benchmarks/fortran_planted.py DIR --build make --run ./app

Every product is put in parentheses, which forbid fusing it, and then one is set free. Those that leave the output as it
was are passed over. The build must take its compiler, with the flags, from the variable FC. Rounds are counted in CPU
time, start-up included, so that other work on the machine does not change them.
The sides are not vectorised, since gfortran 12 fuses across parentheses in a vector loop.
"""

import argparse
import json
import os
import random
import resource
import shutil
import statistics
import subprocess
import sys
import tempfile
from collections.abc import Iterator, Sequence
from pathlib import Path

from ciel.explain.fortran_fixes import patched_text
from ciel.program.fortran import flatten
from ciel.promote.edits import Wrap
from ciel.source.fortran.outline import Outline
from ciel.source.fortran.sites import Widths
from ciel.source.model import ParsedUnit, Site
from ciel.toolchain.configuration import Configuration
from ciel.toolchain.process import Runner
from ciel.toolchain.unit import Language, Unit


def units(folder: Path) -> Iterator[ParsedUnit]:
    with Runner(1) as runner:
        for path in sorted((*folder.rglob("*.f"), *folder.rglob("*.f90"))):
            name = str(path.relative_to(folder))
            flat = flatten(Unit(name, name, folder, Language.FORTRAN), Configuration.parse("gfortran"), folder, runner)
            yield Outline(flat.statements, flat.form, lambda name: None).unit(flat.main, flat.files, Widths())


def write(folder: Path, unit: ParsedUnit, free: Site | None = None) -> None:
    assert unit.fortran
    edits = [Wrap(site.span, "(", ")") for site in unit.sites if site.operation == "mul" and site is not free]
    (folder / unit.main).write_text(patched_text(unit.files[unit.main], edits, unit.fortran.form), "latin-1")


def measured(command: Sequence[str], folder: Path, compiler: str | None = None) -> tuple[bytes, float]:
    """Its output, and its CPU seconds."""
    before = sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])
    env = os.environ | {"FC": compiler} if compiler else None
    finished = subprocess.run(command, cwd=folder, env=env, stdin=subprocess.DEVNULL, capture_output=True)
    return finished.stdout, sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2]) - before


def is_right(result: dict, unit: ParsedUnit, site: Site) -> bool:
    """The one culprit must be the product, or the sum that takes it."""
    file = unit.files[site.file]
    (first, *others) = result["culprits"] or [None]
    holders = [site, *(item for item in unit.sites if any(operand.core == site.span for operand in item.operands))]
    texts = {bare(file.place(item.span, item.span[0]).expression) for item in holders}
    return bool(first) and not others and first["file"] == site.file and bare(first["expression"]) in texts


def bare(expression: str) -> str:
    return "".join(sign for sign in expression if sign not in " \n()$&")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--good", default="gfortran -O2 -fno-tree-vectorize")
    parser.add_argument("--bad", default="gfortran -O2 -fno-tree-vectorize -mfma")
    parser.add_argument("--build", required=True)
    parser.add_argument("--run", required=True)
    parser.add_argument("--count", type=int, default=20)
    parser.add_argument("--seed", type=int, default=1)
    given = parser.parse_args()
    plainly = ["sh", "-c", f"({given.build}) >&2 && {given.run}"]
    isolate = [sys.executable, "-m", "ciel", "isolate", "--no-explain", "-j1", "--json=-"]
    isolate += [f"--{name}={getattr(given, name)}" for name in ("good", "bad", "build", "run")]
    read = list(units(given.folder.resolve()))
    places = [(unit, site) for unit in read for site in unit.sites if site.operation == "mul" and site.fusable]
    random.Random(given.seed).shuffle(places)
    found, rounds = 0, []
    with tempfile.TemporaryDirectory() as scratch:
        project = Path(shutil.copytree(given.folder, Path(scratch, "project")))
        for unit in read:
            write(project, unit)
        good, bad = (Path(shutil.copytree(project, Path(scratch, name))) for name in ("good", "bad"))
        (expected, seconds), (same, more) = measured(plainly, good, given.good), measured(plainly, bad, given.bad)
        if not expected or expected != same:
            sys.exit("the sides do not run, or differ with every product in parentheses")
        print(f"a round takes {seconds + more:.1f} CPU seconds", flush=True)
        for unit, site in places:
            write(bad, unit, site)
            if measured(plainly, bad, given.bad)[0] != expected:
                write(project, unit, site)
                printed, spent = measured(isolate, project)
                result = json.loads(printed)
                found += (is_found := is_right(result, unit, site))
                rounds.append(spent / (seconds + more))
                named = [(item["file"], item["line"], item["expression"]) for item in result["culprits"]]
                outcome = "found" if is_found else f"MISSED ({result['verdict']})"
                line = unit.files[site.file].line(site.span[0])
                print(f"{site.file}:{line}: {outcome}, {rounds[-1]:.1f} rounds, {named}", flush=True)
                write(project, unit)
            write(bad, unit)
            if len(rounds) == given.count:
                break
    print(f"found {found} of {len(rounds)}; rounds: median {statistics.median(rounds):.1f}, most {max(rounds):.1f}")


if __name__ == "__main__":
    main()
