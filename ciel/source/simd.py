"""The SIMD intrinsics that do one IEEE operation in each lane, and so can be promoted lane by lane.

    intrinsic("_mm256_fnmadd_pd")    # fma on __m256d, with its product negated

Estimates, horizontal sums and masked forms are not among them. They are a library's calls like any other.
"""

import functools
import re
from dataclasses import dataclass

from ciel.source.model import Lanes

_X86 = re.compile(r"_mm(?P<bits>256|512)?_(?P<name>add|sub|mul|div|sqrt|fn?m(add|sub))_(?P<shape>[ps])(?P<lane>[sd])")
_NEON = re.compile(r"v(?P<name>add|sub|mul|div|sqrt|fm[as]|ml[as])(?P<quad>q)?(?P<by_scalar>_n)?_f(?P<lane>32|64)")


@dataclass(frozen=True)
class Intrinsic:
    operation: str
    is_double: bool
    lanes: Lanes


@functools.cache
def intrinsic(name: str) -> Intrinsic | None:
    if found := _X86.fullmatch(name):
        return _x86(found)
    if found := _NEON.fullmatch(name):
        return _neon(found)
    return None


def _x86(found: re.Match[str]) -> Intrinsic:
    name, is_double, first_only = found["name"], found["lane"] == "d", found["shape"] == "s"
    vector = f"__m{found['bits'] or 128}{'d' if is_double else ''}"
    formula: tuple[str, ...]
    if name == "sqrt":
        formula = ("b",) if first_only and is_double else ("a",)
    elif name.startswith("f"):
        formula = ("-a" if name.startswith("fn") else "a", "b", "-c" if name.endswith("sub") else "c")
    else:
        formula = ("a", "b")
    operation = "fma" if name.startswith("f") else name
    return Intrinsic(operation, is_double, Lanes(formula, vector, first_only=first_only))


def _neon(found: re.Match[str]) -> Intrinsic:
    name, bits = found["name"], int(found["lane"])
    vector = f"float{bits}x{(128 if found['quad'] else 64) // bits}_t"
    if name not in ("fma", "fms", "mla", "mls"):
        formula = ("a",) if name == "sqrt" else ("a", "b")
        return Intrinsic(name, bits == 64, Lanes(formula, vector, scalars=("b",) if found["by_scalar"] else ()))
    lanes = Lanes(
        ("-b" if name.endswith("s") else "b", "c", "a"),
        vector,
        scalars=("c",) if found["by_scalar"] else (),
        in_two_steps=name.startswith("ml"),
    )
    return Intrinsic("add" if lanes.in_two_steps else "fma", bits == 64, lanes)
