"""Isolates the recorded cases with another compiler in place of theirs, and checks the lines and the cause.

python benchmarks/compilers.py gcc-15 g++-15
python benchmarks/compilers.py icx icpx --good 'gcc -O0' --only genotype-call
python benchmarks/compilers.py clang-22 clang++-22 --cuda
"""

import argparse
import json
from pathlib import Path

import ciel
from ciel.errors import CielError

CASES = Path(__file__).parents[1] / "corpora" / "cases"
# clang's flags for those of nvcc that the cases use.
IN_CLANG = {
    "--use_fast_math": "-ffast-math -fgpu-flush-denormals-to-zero -fgpu-approx-transcendentals",
    "--ftz=true": "-fgpu-flush-denormals-to-zero",
    "--fmad=false": "-ffp-contract=off",
    "-fmad=false": "-ffp-contract=off",
}


def configuration(text, options):
    name, *flags = text.split()
    if name == "nvcc":
        flags = [flag.replace("-arch=", "--cuda-gpu-arch=") for flag in flags]
        return " ".join([options.cxx, *(IN_CLANG.get(flag, flag) for flag in flags)])
    return " ".join([options.cxx if "++" in name else options.c, *flags])


def outcome(folder, case, options):
    good, bad = options.good or configuration(case["good"], options), configuration(case["bad"], options)
    try:
        result = ciel.isolate(good, bad, case["sources"], case["args"], folder=folder)
    except CielError as error:
        return f"error: {str(error).splitlines()[0]}"
    if result.verdict != "isolated":
        return "right" if result.verdict == case["cause"] else result.verdict
    planted = {(place["file"], line) for place in case["culprits"] for line in place["lines"]}
    if all((found.file, found.line) in planted and found.cause == case["cause"] for found in result.culprits):
        return f"right, avoided by {result.flags and result.flags.avoid_configuration}"
    return "other: " + ", ".join(f"{found.file}:{found.line} {found.cause}" for found in result.culprits)


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("c")
    parser.add_argument("cxx")
    parser.add_argument("--good", help="the good side of every case, in place of its own")
    parser.add_argument("--cuda", action="store_true", help="the CUDA cases, with clang as the CUDA compiler")
    parser.add_argument("--only", nargs="+", help="names of cases")
    options = parser.parse_args()
    for path in sorted(CASES.glob("*/case.json")):
        case, name = json.loads(path.read_text()), path.parent.name
        is_plain = "sources" in case and case["bad"].split()[0] in (("nvcc",) if options.cuda else ("gcc", "g++"))
        if is_plain and name in (options.only or [name]):
            print(f"{name:20} {case['cause']:20} {outcome(path.parent, case, options)}", flush=True)


if __name__ == "__main__":
    main()
