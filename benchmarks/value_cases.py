"""Isolates the programs in corpora/values, and says whether each got its lines and causes.

    python benchmarks/value_cases.py [NAME...]

A program's first comments give its sides, and a comment at the end of a line gives the cause or the bug to be found
there. A program with no such comment must get no line.
REFERENCE in a configuration stands for the library path of Debian's reference BLAS and LAPACK.
"""

import re
import sys
import sysconfig
import time
from pathlib import Path

import ciel

FOLDER = Path(__file__).parents[1] / "corpora" / "values"
LIBRARIES = Path("/usr/lib", sysconfig.get_config_var("MULTIARCH") or "")
REFERENCE = f"LD_LIBRARY_PATH={LIBRARIES}/blas:{LIBRARIES}/lapack"


def described(program: Path) -> tuple[dict[str, str], set[tuple[int, str]]]:
    """Its `good`, `bad` and `run`, and the lines to blame with their causes."""
    text = program.read_text().replace("REFERENCE", REFERENCE)
    marks = (re.search(r"\S +(?://|!) ([a-z-]+)$", line) for line in text.splitlines())
    sides = dict(re.findall(r"^(?://|!) (good|bad|run): (.*)", text, re.MULTILINE))
    return sides, {(number, mark[1]) for number, mark in enumerate(marks, 1) if mark}


def main() -> None:
    for program in sorted(FOLDER.iterdir()):
        if sys.argv[1:] and program.stem not in sys.argv[1:]:
            continue
        (sides, expected), started = described(program), time.monotonic()
        result = ciel.isolate(sides["good"], sides["bad"], [program.name], folder=FOLDER, run=sides.get("run"))
        found = {(culprit.line, culprit.cause) for culprit in result.culprits}
        found |= {(item.line, item.kind) for item in result.evidence}
        outcome = "right" if found == expected else f"{result.verdict} {sorted(found)}, not {sorted(expected)}"
        print(f"{program.stem:18} {time.monotonic() - started:5.1f} s  {outcome}", flush=True)


if __name__ == "__main__":
    main()
