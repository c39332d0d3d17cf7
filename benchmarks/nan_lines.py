"""Scores `ciel detect --binary` on corpora/nans, on the GPU if the frameworks find one.

    python benchmarks/nan_lines.py --python PYTHON [--plain] [--show] [NAME]...

PYTHON has PyTorch and JAX. A faulty program is right if its first finding is the line marked `# first`, of the kind
named there if one is, and on the report's first screen. A healthy one is right if it passes `--fail-on nan,inf`.
"""

import argparse
import json
import re
import subprocess
import sys
from pathlib import Path
from typing import NamedTuple

CORPUS = Path(__file__).parents[1] / "corpora" / "nans"
SCREEN, PATIENCE = 24, 900
TRAININGS = ("float", "bfloat16", "scaler", "fused", "compiled", "graphs")


class Score(NamedTuple):
    is_right: bool
    is_same: bool | None
    """Whether it printed what a plain run does."""
    document: dict
    report: str


def programs() -> dict[str, list[str]]:
    found = {path.stem: [path.name] for path in sorted(CORPUS.glob("*.py")) if path.stem != "healthy_training"}
    return found | {f"healthy_{way}": ["healthy_training.py", way] for way in TRAININGS}


def judge(script: str, status: int, findings: list[dict], report: str) -> bool:
    marks = [re.search(r"# first(?:: (\S+))?$", line) for line in (CORPUS / script).read_text().splitlines()]
    if not any(marks):
        return status == 0 and not findings
    [(line, kind)] = [(number, mark[1]) for number, mark in enumerate(marks, 1) if mark]
    if status != 1 or not findings or (findings[0]["file"], findings[0]["line"]) != (script, line):
        return False
    screen = report[report.index("findings: ") :].splitlines()[:SCREEN]
    return kind in (None, findings[0]["kind"]) and any(f"{script}:{line} " in text for text in screen)


def score(python: str, words: list[str], *, plain: bool) -> Score:
    def run(*command: str) -> subprocess.CompletedProcess[str]:
        return subprocess.run(command, cwd=CORPUS, stdin=subprocess.DEVNULL, capture_output=True, text=True)

    options = "--binary", "--fail-on", "nan,inf", "--timeout", str(PATIENCE), "--json", "-"
    watched = run(sys.executable, "-m", "ciel", "detect", *options, "--", python, *words)
    document = json.loads(watched.stdout or "{}")
    is_right = document.get("status") == 0 and judge(words[0], watched.returncode, document["findings"], watched.stderr)
    is_same = None
    if plain:
        lines = set(run(python, *words).stdout.splitlines())
        is_same = bool(lines) and lines <= set(watched.stderr.splitlines())
    return Score(is_right, is_same, document, watched.stderr)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("names", nargs="*", metavar="NAME")
    parser.add_argument("--python", default=sys.executable)
    parser.add_argument("--plain", action="store_true", help="also run without Ciel, and compare the outputs")
    parser.add_argument("--show", action="store_true", help="print each report")
    options = parser.parse_args()
    chosen = {name: words for name, words in programs().items() if name in options.names or not options.names}
    right = 0
    for name, words in chosen.items():
        result = score(options.python, words, plain=options.plain)
        right += result.is_right
        row = f"{name:24}{'right' if result.is_right else 'WRONG':7}{len(result.document.get('findings', []))} findings"
        if options.plain:
            row += ", the same output" if result.is_same else ", ANOTHER OUTPUT"
        print(row, *([result.report] if options.show or not result.is_right else []), sep="\n", flush=True)
    print(f"{right} of {len(chosen)} right")


if __name__ == "__main__":
    main()
