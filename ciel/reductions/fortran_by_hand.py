"""Spells out an OpenMP reduction, for a variable to which the compiler cannot apply a declared one.

    !$omp do reduction(+: a)      becomes      block
    ...                                        real(kind(a)), allocatable :: ciel_own_a(:)
    !$omp end do                               allocate(ciel_own_a, mold=a); ciel_own_a(:) = 0
                                               associate(a => ciel_own_a)
                                               !$omp do ... !$omp end do
                                               end associate
                                               call ciel_merge(a, ciel_own_a)
                                               end block
                                               !$omp barrier

A `parallel do` is first split in two, so that each thread has a place to do this.
"""

import re
from collections.abc import Iterator, Mapping

from ciel.reductions.steps import Directive
from ciel.source.fortran.syntax import closing

MARK = "ciel_by_hand"
"""Stands for the combiner in the clauses of such variables."""
LONGEST_NAME = 63

_HEAD = re.compile(r"\s*(parallel)?\s*(do)?\b(?!\s*(simd|loop|sections|workshare|master|masked)\b)")
_CLAUSE = re.compile(r"(\w+)\s*")
_OF_THE_LOOP = ("schedule", "collapse", "ordered", "order", "lastprivate", "linear")


def can_reduce(directive: Directive) -> bool:
    head = _HEAD.match(directive.text)
    return bool(directive.closing and head and (head[1] or head[2]))


def around(directive: str, ending: str, ranks: Mapping[str, int]) -> tuple[list[str], list[str]]:
    """The lines that replace a directive and its `ending`, which may be empty. Those of OpenMP start with `!`."""
    head = _HEAD.match(directive)
    assert head
    is_parallel, is_loop = head[1], head[2]
    clauses = [(name, text) for name, text in _clauses(directive, head.end()) if MARK not in text]
    of_loop = [text for name, text in clauses if name in _OF_THE_LOOP or not is_parallel]
    opening, ends = _with_own_copies(ranks)
    if is_loop:
        opening.append(" ".join(["!do", *of_loop]))
        ends.insert(0, "!end do nowait")
    if not is_parallel:
        return opening, ends if "nowait" in f"{directive} {ending}".lower() else [*ends, "!barrier"]
    kept = [text for _, text in clauses if text not in of_loop]
    kept += (f"shared{text[text.index('(') :]}" for name, text in clauses if name == "lastprivate")
    return [" ".join(["!parallel", *kept, f"shared({','.join(sorted(ranks))})"]), *opening], [*ends, "!end parallel"]


def _clauses(directive: str, at: int) -> Iterator[tuple[str, str]]:
    while found := _CLAUSE.search(directive, at):
        at = closing(directive, found.end()) if directive.startswith("(", found.end()) else found.end()
        yield found[1], directive[found.start() : at]


def _with_own_copies(ranks: Mapping[str, int]) -> tuple[list[str], list[str]]:
    """The statements before and after those in which each name stands for the thread's own copy."""
    copies = {name: f"ciel_own_{name}"[:LONGEST_NAME] for name in sorted(ranks)}
    whole = {name: f"{copy}({','.join(':' * ranks[name])})" if ranks[name] else copy for name, copy in copies.items()}
    opening = ["block", *(f"real(kind({name})), allocatable :: {whole[name]}" for name in copies)]
    for name, copy in copies.items():
        opening += [f"allocate({copy}, mold={name})", f"{whole[name]} = 0"]
    opening.append(f"associate({', '.join(f'{name} => {copy}' for name, copy in copies.items())})")
    return opening, [
        "end associate",
        *(f"call ciel_merge({name}, {copy})" for name, copy in copies.items()),
        "end block",
    ]
