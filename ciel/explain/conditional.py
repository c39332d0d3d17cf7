"""A culprit in code that the preprocessor gives to only one side, as under `#ifdef __FMA__`."""

import itertools
from collections.abc import Sequence

from ciel.explain.evidence import Basis, Finding
from ciel.explain.partings import Which
from ciel.instrument.builder import Instrumenter
from ciel.sides.built import BuiltSide
from ciel.source import lexer
from ciel.source.model import Site, SiteKey
from ciel.source.text import EXPANSION_LIMIT, SourceFile, readable
from ciel.toolchain.arithmetic import Cause

_LOOKED_AT = 20


def one_sided(instrument: Instrumenter, sides: Sequence[BuiltSide], site: Site) -> Finding | None:
    alone = _alone(instrument, sides)
    owner = next((side for side in sides if site.key in alone[side]), None)
    if not owner or not (condition := _condition(file := alone[owner][site.key][1], site)):
        return None
    text = f"Only the {owner.name} side compiles this line: `{condition}` gives the sides different code"
    for side in sides:
        near = (item for item, _ in alone[side].values() if (item.file, item.function) == (site.file, site.function))
        fused = next((item for item in near if item.operation == "fma"), None)
        if fused and site.operation in ("add", "sub", "mul", "fma"):
            text += f", and the {side.name} side's calls fma on line {file.line(fused.span[0])}."
            return Finding(Cause.CONTRACTION, Basis.SOURCE, Which(side.name), text)
    return Finding(Cause.UNKNOWN, None, None, f"{text}.")


def different_code(instrument: Instrumenter, sides: Sequence[BuiltSide]) -> str | None:
    """A sentence on the first such place."""
    for held in _alone(instrument, sides).values():
        for site, file in itertools.islice(held.values(), _LOOKED_AT):
            if condition := _condition(file, site):
                return f"`{condition}` gives the sides different arithmetic at {site.file}:{file.line(site.span[0])}."
    return None


def _alone(
    instrument: Instrumenter, sides: Sequence[BuiltSide]
) -> dict[BuiltSide, dict[SiteKey, tuple[Site, SourceFile]]]:
    """For each side, the sites that the other lacks."""
    units = [[item.parsed for item in instrument.readings[side].values()] for side in sides]
    held = [{site.key: (site, unit.files[site.file]) for unit in own for site in unit.sites} for own in units]
    return {
        side: {key: item for key, item in own.items() if key not in other}
        for side, own, other in zip(sides, held, held[::-1], strict=True)
    }


def _condition(file: SourceFile, site: Site) -> str | None:
    """The innermost `#if` around a site that is not a header's guard."""
    text, offset = file.text, site.span[0] // EXPANSION_LIMIT
    opened: list[str | None] = []
    last: list[str] = []
    for begin, end, words in lexer.directives(text):
        if begin > offset:
            break
        if words[:1] == ["endif"] and opened:
            opened.pop()
        elif words and words[0].startswith("if"):
            opened.append(readable(lexer.one_line(text[begin:end])).strip())
        elif last[:1] == ["ifndef"] and words == ["define", *last[1:]]:
            opened[-1] = None
        last = words
    return next(filter(None, reversed(opened)), None)
