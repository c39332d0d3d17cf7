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

CORPUS = Path(__file__).parents[1] / "corpora" / "nans"
SCREEN = 24
TRAININGS = ("float", "bfloat16", "scaler", "compiled")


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
        command = [options.python, *words]
        detect = [sys.executable, "-m", "ciel", "detect", "--binary", "--fail-on", "nan,inf", "--json", "-", "--"]
        run = subprocess.run([*detect, *command], cwd=CORPUS, stdin=subprocess.DEVNULL, capture_output=True, text=True)
        document = json.loads(run.stdout or "{}")
        findings = document.get("findings", [])
        is_right = document.get("status") == 0 and judge(words[0], run.returncode, findings, run.stderr)
        right += is_right
        row = f"{name:24}{'right' if is_right else 'WRONG':7}{len(findings)} findings"
        if options.plain:
            plain = subprocess.run(command, cwd=CORPUS, capture_output=True, text=True, check=True)
            is_same = set(plain.stdout.splitlines()) <= set(run.stderr.splitlines())
            row += ", the same output" if is_same else ", ANOTHER OUTPUT"
        print(row, run.stderr if options.show or not is_right else "", sep="\n" if options.show else " ", flush=True)
    print(f"{right} of {len(chosen)} right")


if __name__ == "__main__":
    main()
