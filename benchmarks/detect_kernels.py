"""Measures what `ciel detect --binary` costs in kernel time, which leaves out the making of patches.

    python benchmarks/detect_kernels.py [--also COMMAND]... [--varies REGEX]

It runs the CUDA cases and the programs of torch_workloads.py. CUPTI's activity records give the time of each kernel,
and a count of launches that does not come from Ciel. Lines of output that match REGEX are not compared.
"""

import argparse
import json
import re
import shlex
import statistics
import subprocess
import sys
import tempfile
from collections import Counter
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path

from ciel.toolchain.compiler import toolkit_folder

HERE = Path(__file__).parent
WORKLOADS = ("float-gemm", "half-gemm", "triton", "transformer")
PATIENCE = 300


@dataclass(frozen=True)
class Run:
    output: list[str]
    launches: int
    seconds: Counter[str]


def build_timer(folder: Path) -> Path:
    toolkit = toolkit_folder() or sys.exit("the CUDA toolkit was not found")
    roots = (toolkit, toolkit / "extras" / "CUPTI")
    flags = [flag for root in roots for flag in (f"-I{root}/include", f"-L{root}/lib64", f"-Wl,-rpath,{root}/lib64")]
    timer = folder / "kernel_time.so"
    subprocess.run(["gcc", "-shared", "-fPIC", HERE / "kernel_time.c", *flags, "-lcupti", "-o", timer], check=True)
    return timer


def cases(folder: Path) -> Iterator[tuple[str, list[str]]]:
    def build(path: Path) -> tuple[str, list[str]]:
        case, program = json.loads(path.read_text()), str(folder / path.parent.name)
        subprocess.run([*case["bad"].split(), *case["sources"], "-o", program], cwd=path.parent, check=True)
        return path.parent.name, [program, *case["args"]]

    with ThreadPoolExecutor() as pool:
        yield from pool.map(build, sorted(HERE.parent.glob("corpora/cases/cuda-*/case.json")))


def run(timer: Path, watcher: list[str], command: list[str], varies: str) -> Run:
    times = timer.with_name("times")
    times.unlink(missing_ok=True)
    whole = [*watcher, "env", f"LD_PRELOAD={timer}", f"KERNEL_TIMES={times}", *command]
    finished = subprocess.run(whole, capture_output=True, text=True, errors="replace", timeout=PATIENCE)
    if finished.returncode or not times.exists():
        sys.exit(f"{shlex.join(whole)} failed or ran no kernel:\n{finished.stdout[-1000:]}{finished.stderr[-2000:]}")
    rows, seconds = [line.split() for line in times.read_text().splitlines()], Counter[str]()
    for nanoseconds, name in rows:
        seconds[name] += int(nanoseconds) / 1e9
    return Run([line for line in finished.stdout.splitlines() if not re.search(varies, line)], len(rows), seconds)


def slowdown(timer: Path, name: str, command: list[str], options: argparse.Namespace) -> float:
    result = timer.with_name("result.json")
    watcher = [sys.executable, "-m", "ciel", "detect", "--binary", "--no-host", f"--json={result}", "--"]
    plain, checked = (run(timer, prefix, command, options.varies) for prefix in ([], watcher))
    before, after = plain.seconds.total(), checked.seconds.total()
    print(
        f"{name}: plain {before * 1e3:.3f} ms, checked {after * 1e3:.3f} ms: {after / before:.2f} times;",
        f"{json.loads(result.read_text())['gpu']['checked_launches']} of {plain.launches} launches checked;",
        "the same output" if plain.output == checked.output else "THE OUTPUT CHANGED",
        flush=True,
    )
    for kernel, seconds in checked.seconds.most_common(options.kernels):
        print(f"  {plain.seconds[kernel] * 1e3:9.3f} {seconds * 1e3:9.3f} ms  {kernel[:90]}")
    return after / before


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--also", action="append", default=[], metavar="COMMAND")
    parser.add_argument("--varies", default="$^.", metavar="REGEX")
    parser.add_argument("--workloads", nargs="*", choices=WORKLOADS, default=WORKLOADS)
    parser.add_argument("--kernels", type=int, default=0, metavar="N", help="also show the N slowest kernels of each")
    options = parser.parse_args()
    script = [sys.executable, str(HERE / "torch_workloads.py"), "--steps=20"]
    with tempfile.TemporaryDirectory() as scratch:
        timer = build_timer(Path(scratch))
        programs = [
            *cases(Path(scratch)),
            *((command, shlex.split(command)) for command in options.also),
            *((name, [*script, name]) for name in options.workloads),
        ]
        ratios = [slowdown(timer, name, command, options) for name, command in programs]
    print(f"geometric mean: {statistics.geometric_mean(ratios):.2f} times")


if __name__ == "__main__":
    main()
