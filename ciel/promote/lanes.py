"""The edits that promote a SIMD operation: its operands are held in variables, and each lane goes through the call that
a scalar site would.

    _mm_mul_ps(x, y)    ->    ({ __m128 a = (x), b = (y), r = a; for (each lane) r[i] = mul(a[i], b[i]); r; })
"""

from collections.abc import Callable, Iterator
from itertools import pairwise

from ciel.promote.edits import Edit, Replace, Wrap
from ciel.source.model import Lanes, Site

_LETTERS = "abc"
Opening = Callable[[str, str], str]
"""From a function of the header and an operation, the text of its call up to the first operand."""


def promote_lanes(site: Site, number: int, opening: Opening) -> Iterator[Edit]:
    lanes = site.lanes
    assert lanes
    names = {letter: f"ciel_{letter}_{number}" for letter in _LETTERS[: len(site.operands)]}
    held = [f"{_type_of(letter, lanes, site)} {name} = (" for letter, name in names.items()]
    result, index = f"ciel_result_{number}", f"ciel_lane_{number}"
    first_vector = next(name for letter, name in names.items() if letter not in lanes.scalars)
    count = "1" if lanes.first_only else f"sizeof {result} / sizeof {result}[0]"
    loop = (
        f"CIEL_AUTO {result} = {first_vector}; unsigned {index}; for ({index} = 0; {index} < {count}; {index}++) "
        f"{result}[{index}] = {_one_lane(site, lanes, names, index, opening)};"
    )
    if lanes.updates:
        place = f"ciel_place_{number}"
        ending = f"); {held[0]}*{place}); {loop} *{place} = {result}; }})"
        yield Wrap(site.span, f" __extension__({{ CIEL_AUTO {place} = &(", ending)
        yield Replace(site.operator, f"); {held[1]}")
    elif lanes.vector:
        yield Replace(site.operator, f" __extension__({{ {held[0]}")
        for (left, right), declaration in zip(pairwise(site.operands), held[1:], strict=True):
            yield Replace((left.span[1], right.span[0]), f"); {declaration}")
        yield Replace((site.operands[-1].span[1], site.span[1]), f"); {loop} {result}; }})")
    else:
        yield Wrap(site.span, f" __extension__({{ {held[0]}", f"); {loop} {result}; }})")
        yield Replace(site.operator, f"); {held[1]}")


def _type_of(letter: str, lanes: Lanes, site: Site) -> str:
    """An intrinsic's own type, since it converts a class that wraps a vector."""
    return f"ciel_{site.format.value}" if letter in lanes.scalars else lanes.vector or "CIEL_AUTO"


def _one_lane(site: Site, lanes: Lanes, names: dict[str, str], index: str, opening: Opening) -> str:
    terms = [
        term[:-1] + names[term[-1]] + ("" if term[-1] in lanes.scalars else f"[{index}]") for term in lanes.formula
    ]
    suffix = site.format.value
    if lanes.in_two_steps:
        terms = [f"{opening(f'op2_{suffix}', 'mul')}{terms[0]}, {terms[1]})", terms[2]]
    return f"{opening(f'op{len(terms)}_{suffix}', site.operation)}{', '.join(terms)})"
