"""How much slower `ciel detect --binary` makes the steady steps of a transformer's training.

    python benchmarks/torch_training.py [--python PYTHON] WAY:WIDTH:BATCH:LENGTH... [-- OPTION...]

A case is like bfloat16:512:16:512 or float:128:4:64. A step's time is the median of 7 stretches of 15 steps. With no
GPU it is the processor time of one thread.
"""

import argparse
import subprocess
import sys
from pathlib import Path

STEPS = Path(__file__).with_name("torch_steps.py")


def main() -> None:
    words = [*sys.argv[1:], "--"]
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("cases", nargs="+", metavar="CASE")
    parser.add_argument("--python", default=sys.executable)
    options = parser.parse_args(words[: words.index("--")])
    given = words[words.index("--") + 1 : -1]
    ciel = [sys.executable, "-m", "ciel", "detect", "--binary", "--fail-on", "nan,inf", *given, "--"]
    outputs = (
        subprocess.check_output([*prefix, options.python, STEPS, *options.cases], stdin=subprocess.DEVNULL, text=True)
        for prefix in ((), ciel)
    )
    for case, *lines in zip(options.cases, *map(str.splitlines, outputs), strict=True):
        (plain, loss), (watched, watched_loss) = map(str.split, lines)
        times = f"{1000 * float(plain):.1f} ms plain, {1000 * float(watched):.1f} ms watched"
        bits = "the same" if loss == watched_loss else "ANOTHER"
        print(f"{case:22}{float(watched) / float(plain):5.2f} times: {times}; {bits} first loss")


if __name__ == "__main__":
    main()
