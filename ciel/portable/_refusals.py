"""What a running program says when the host runner cannot give its result, and the build that looks for races."""

import os
import re
from dataclasses import dataclass
from pathlib import Path

RACE_CHECK_FLAGS = ("-DCIEL_CHECK_RACES", "-O0", "-g", "-fno-omit-frame-pointer", "-w")
"""For compiling the kernel files of the check. Optimised code reads memory that the source does not."""
RACE_CHECK_LINK_FLAGS = tuple(f"-Wl,--wrap={name}" for name in ("free", "_ZdlPv", "_ZdaPv", "_ZdlPvm", "_ZdaPvm"))
ONE_THREAD_MARK = b"ciel_launches_one_thread"
"""A symbol in the object of a file whose every launch is `<<<1, 1>>>`."""
REGROUPING_MARK = b"ciel_regroups"
"""A symbol in the object of a file in which Thrust or CUB combines more than integers, or cuRAND gives normals."""

_MESSAGE = re.compile(rb"ciel host runner: (.*)")
_PARTIAL = re.compile(rb"ciel host runner checked: (.*)")
_CODE = re.compile(rb"ciel host runner at: (0x[0-9a-f]+) (.+)")


@dataclass(frozen=True)
class Refusal:
    message: str
    binary: Path | None = None
    address: int = 0
    """Of the instruction at fault in `binary`."""


def refusal(output: bytes) -> Refusal | None:
    """Why the host runner ended the program that printed `output`, if it did."""
    message, code = _MESSAGE.search(output), _CODE.search(output)
    if not message:
        return None
    text = message[1].decode(errors="replace")
    return Refusal(text, Path(os.fsdecode(code[2])), int(code[1], 16)) if code else Refusal(text)


def regrouping_environments(is_followed_gpu: bool) -> tuple[dict[str, str], ...]:
    """Make Thrust and CUB add in another order, rounding up in one run and down in the other: everywhere, or only where
    even the followed GPU's order is not known."""
    upwards = {"CIEL_REGROUP": "unknown" if is_followed_gpu else "all"}
    return upwards, upwards | {"CIEL_LEAN_DOWN": "1"}


def race_check_environment(seconds: float) -> dict[str, str]:
    """For the run that looks for races: in every launch for `seconds`, and then in a sample of each kernel's."""
    return {"CIEL_CHECK_RACES": f"{seconds:.0f}"}


def partial_check(output: bytes) -> str | None:
    """Which launches the run that printed `output` checked for races, if it left any out."""
    said = _PARTIAL.search(output)
    return said[1].decode() if said else None
