"""Which builds are simple enough for Ciel to take another way to the same program."""

import re
from collections.abc import Collection, Sequence

from ciel.toolchain.families import CLANG, GCC, Family
from ciel.toolchain.unit import Language

QUICK_LINKER = "-fuse-ld=gold"
"""The usual linker takes a fifth of each rebuild of a short C++ program, and this one a third of that."""
_PLAIN_FLAG = re.compile(r"-([ODUIgw]|W(?!l,)|std=|pedantic|pthread|m(?!32|x32|cmodel)|f(?!lto|use-l)|-param).*|-lm")
"""One that names no library, linker or layout."""


def is_simple(family: Family, languages: Collection[Language], flags: Sequence[str]) -> bool:
    """Whether it is C or C++ that links nothing but its compiler's own libraries, which every linker finds alike."""
    is_known = family.name in (GCC.name, CLANG.name) and set(languages) <= {Language.C, Language.CXX}
    return is_known and all(map(_PLAIN_FLAG.fullmatch, flags))
