"""What differs between compilers, as one description for each family. A new one is added to `FAMILIES`."""

import functools
import os
import re
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path

from ciel.toolchain.families.cray import CRAY
from ciel.toolchain.families.description import Device, Family
from ciel.toolchain.families.gnu import ANYTHING, CLANG, GCC, HIPCC, OTHER, ROCM
from ciel.toolchain.families.intel import INTEL
from ciel.toolchain.families.nvidia import NVCC, NVHPC

__all__ = ["CLANG", "FAMILIES", "GCC", "HIPCC", "NVCC", "OTHER", "ROCM", "Device", "Family"]

FAMILIES = (INTEL, NVHPC, CRAY, NVCC, CLANG, ROCM, HIPCC, GCC, OTHER)
FORTRAN_MEANING = (
    r"-f(default-|real-|integer-|convert=|(free|fixed)-form|fixed-line|no-automatic|init-local|backslash).*|-cpp"
)
"""gfortran's flags that change what a program means."""


def driver_name(name: str) -> str:
    """A compiler's file name without its target and version: `x86_64-linux-gnu-gcc-12` is `gcc`."""
    return re.sub(r"(-new)?(-[\d.]+)?$|(?<=hipcc)\.\w+$", "", name).rpartition("-")[2]


def family_of(executable: Path) -> Family:
    """By the compiler's name, or by the name it links to (`cc`)."""
    for name in (executable.name, Path(os.path.realpath(executable)).name):
        for family in FAMILIES:
            if family is not OTHER and driver_name(name) in " ".join(family.drivers).split():
                return family
    return OTHER


def family_behind_wrapper(version: str) -> Family:
    """By what `--version` printed. A wrapper may add flags of its own, so it is taken to allow anything."""
    found = [family for family in FAMILIES if re.search(family.banner, version)]
    return _wrapped(ROCM if ROCM in found else found[0]) if found else OTHER


@functools.cache
def _wrapped(family: Family) -> Family:
    return replace(family, arithmetic=replace(family.arithmetic, by_default=ANYTHING))


def translated(flag: tuple[str, ...], family: Family) -> list[tuple[str, ...]] | None:
    """The flags of `family` that mean what a flag of any family does. None if it matters and there are none."""
    text, own = " ".join(flag), family.vocabulary
    if own.knows(text):
        return [flag]
    in_gcc = [flag]
    if owners := [other.vocabulary for other in FAMILIES if other.vocabulary.knows(text)]:
        meanings = (_looked_up(text, owner.meanings) for owner in owners)
        meaning = next((words for words in meanings if words is not None), None)
        if meaning is None and not any(re.fullmatch(owner.tuning, text) for owner in owners):
            return None
        in_gcc = [(word,) for word in meaning or ()]
    flags = []
    for words in in_gcc:
        spelled = _looked_up(" ".join(words), own.spellings)
        if spelled is None and own.spellings and re.fullmatch(FORTRAN_MEANING, words[0]):
            return None  # ifx would only warn of a flag that it does not know
        flags.append(words if spelled is None else spelled)
    return [words for words in flags if words]


def _looked_up(text: str, table: Mapping[str, str]) -> tuple[str, ...] | None:
    for pattern, words in table.items():
        if found := re.fullmatch(pattern, text):
            return tuple(found.expand(word) for word in words.split())
    return None
