"""A quicker linker for the many rebuilds of a small program, where the usual one takes a fifth of each."""

import re
from collections.abc import Collection, Sequence

from ciel.toolchain.families import CLANG, GCC, Family
from ciel.toolchain.unit import Language

QUICK = "-fuse-ld=gold"
_PLAIN_FLAG = re.compile(r"-([ODUIgw]|W(?!l,)|std=|pedantic|pthread|m(?!32|x32|cmodel)|f(?!lto|use-l)|-param).*|-lm")
"""One that names no library, linker or layout."""


def may_link_quickly(family: Family, languages: Collection[Language], flags: Sequence[str]) -> bool:
    """Only for a program that links nothing but its compiler's own libraries, which every linker finds alike."""
    is_simple = family.name in (GCC.name, CLANG.name) and set(languages) <= {Language.C, Language.CXX}
    return is_simple and all(map(_PLAIN_FLAG.fullmatch, flags))
