"""Tries the checks on a planted kernel, before they go into a program's on a GPU that they have never run on."""

import sys
from collections import Counter
from collections.abc import Callable, Sequence
from typing import NamedTuple

from ciel.toolchain.process import Finished
from native_detectors.nvidia import self_test
from native_detectors.record import Detection

TIMEOUT = 120.0
_BLOCKS, _THREADS = 1024, 128
"""Enough to fill a large GPU, so that warps compete as they do in real kernels."""
COMMAND: Sequence[str] = (sys.executable, "-I", self_test.__file__, str(self_test.MODULE), str(_BLOCKS), str(_THREADS))


class Verdict(NamedTuple):
    models: str
    fault: str | None
    """It can follow 'because'."""

    @property
    def note(self) -> str:
        outcome = f"failed, so its kernels ran untouched: {self.fault}" if self.fault else "passed"
        return f"The checks in kernels are proven only on sm_90. Their self-test on {self.models} {outcome}."


def judge(plain: Finished, watch: Callable[[], tuple[Finished, Detection]]) -> Verdict:
    """`plain` is a run of `COMMAND`, and `watch` makes one with checks."""
    models = [line.partition(" ")[2] for line in plain.stdout.decode(errors="replace").splitlines()]
    if not plain.ok or not models:
        return Verdict("this GPU", f"the test did not run ({_reason(plain) if not plain.ok else 'it found no GPU'})")
    return Verdict(" and ".join(models), _fault(plain, *watch(), len(models)))


def _fault(plain: Finished, checked: Finished, found: Detection, launches: int) -> str | None:
    assert found.gpu
    if not checked.ok:
        return f"the test did not survive its checks ({_reason(checked)})"
    if found.gpu.checked_launches < launches:
        reasons = (kernel.reason for kernel in found.gpu.kernels if kernel.reason)
        return f"the test's kernel got no checks ({next(reasons, 'its launch was not seen')})"
    if checked.stdout != plain.stdout:
        return "the checks changed the test's results"
    counts: Counter[tuple[str | None, ...]] = Counter()
    for event in found.events:
        if event.operation != "store":
            counts[event.operation, event.format, event.kind.value, event.role.value] += event.count
    blocks, threads = map(int, COMMAND[-2:])
    if dict(counts) != dict.fromkeys(self_test.PLANTED, launches * blocks * threads // self_test.WARP):
        return "the checks did not count the test's exceptions rightly"
    return None


def _reason(run: Finished) -> str:
    return run.errors.strip().rpartition("\n")[2] or f"it {run.describe()}"
