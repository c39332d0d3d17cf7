"""The generations that the checks have not run on, against nvdisasm and in the interpreter.

ALL_ARCHITECTURES=1 takes every one, and not only one of each encoding.
"""

import os

import pytest

from native_detectors.nvidia.architectures import ARCHITECTURES
from tests.detect_nvidia.agreement import compare
from tests.detect_nvidia.bench import Bench
from tests.detect_nvidia.cases import CASES, SOURCE
from tests.detect_nvidia.listing import disassemble

UNPROVEN = [number for number, item in ARCHITECTURES.items() if not item.is_proven]


@pytest.mark.parametrize("number", UNPROVEN if os.environ.get("ALL_ARCHITECTURES") else [80, 120])
def test_instructions_are_read_rightly_and_planted_exceptions_are_found(compile_cubin, number):
    path = compile_cubin(SOURCE, "-lineinfo", arch=f"sm_{number}")
    listing = disassemble(path)
    outcomes = {(compare(ARCHITECTURES[number], line), line.name) for lines in listing.values() for line in lines}
    assert {name for outcome, name in outcomes if outcome == "unchecked"} <= {"UFFMA"}
    bench = Bench(path, listing, borrow=False)
    for case in CASES:
        if case.kernel in listing:
            case.check(bench.run(case.kernel, case.patterns))
