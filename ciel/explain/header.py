"""The header that a patch adds, and the line that includes it."""

import os
from collections.abc import Collection
from dataclasses import dataclass, replace
from pathlib import Path

import jinja2

from ciel.explain.fixes import Helper
from ciel.promote.edits import Replace
from ciel.source import lexer, library

_TEMPLATES = Path(__file__).with_name("native")
_ORDER = ("barrier", "update", "classify", "compare", "complex", "convert", "arithmetic", "function")


@dataclass(frozen=True)
class Needs:
    c: bool
    cxx: bool
    gpu: bool
    """Whether a GPU's compiler may read the header, as it will if the sources have kernels, wherever they ran."""
    keeps_subnormals: bool
    one_nan: bool
    any_type: bool
    """Whether a barrier may be given a class, as in a template."""
    wide: bool
    """Whether math functions are computed in the wider type."""
    ran_on_gpu: bool
    arm: bool = False


def header_text(helpers: Collection[Helper], needs: Needs, prefix: str) -> str:
    generic: dict[str, tuple[str, int, list[str]]] = {}
    for helper in sorted(item for item in helpers if item.any_type):
        count = 2 if helper.kind == "compare" else library.ARITY.get(helper.operation, 1)
        generic.setdefault(helper.operation, (helper.kind, count, []))[2].append(helper.format)
    helpers = {replace(item, format="" if item.kind == "convert" else item.format, any_type=False) for item in helpers}
    functions = [helper for helper in helpers if helper.kind == "function"]
    rounded = {helper.operation for helper in functions if needs.wide and helper.operation in library.APPROXIMATE}
    # A GPU's float functions are those that its flags change, so there the double ones stand in for them.
    floats = {item.operation for item in functions if item.format == "f"}
    widened = floats if needs.ran_on_gpu else floats & rounded
    helpers = {*helpers, *(Helper("function", name, "d") for name in widened)}
    helpers |= {Helper("convert", name) for name in ("widen", "narrow") if widened}
    tested = {helper.format for helper in helpers if helper.kind in ("classify", "compare")}
    for helper in helpers if needs.one_nan else ():
        converted = {"widen": "d", "narrow": "f"}.get(helper.operation, helper.format)
        tested |= {converted} if helper.kind in ("arithmetic", "function", "convert") and converted != "l" else set()
    environment = jinja2.Environment(
        loader=jinja2.FileSystemLoader(_TEMPLATES),
        trim_blocks=True,
        keep_trailing_newline=True,
        undefined=jinja2.StrictUndefined,
    )
    kinds = {helper.kind for helper in helpers}
    return environment.get_template("strict.h.in").render(
        vars(needs),
        prefix=prefix,
        helpers=sorted(helpers, key=lambda helper: (_ORDER.index(helper.kind), helper)),
        kinds=kinds,
        generic=generic,
        inlines=bool(kinds - {"barrier", "update", "complex"}),
        constexpr=Helper("barrier", "const_barrier") in helpers,
        bit_formats=sorted(tested),
        widened=widened,
        lengthened=set() if needs.ran_on_gpu else rounded - widened,
        arity=library.ARITY,
    )


def inclusion(text: str, before: int, header: str) -> Replace:
    """After the last `#include` above the offset `before` that is not conditional; failing that, after the header's
    guard or the file's opening comment."""
    newline = found[0] if (found := lexer.NEWLINE.search(text)) else "\n"
    directives = [item for item in lexer.directives(text) if item[1] <= before]
    words = [item[2] for item in directives[:2]]
    is_guarded = len(words) == 2 and words[0][:1] == ["ifndef"] and words[1] == ["define", *words[0][1:]]
    start = len(lexer.BOM) if text.startswith(lexer.BOM) else 0
    after, depth = directives[1][1] if is_guarded else None, -is_guarded
    for begin, end, (word, *rest) in (item for item in directives if item[2]):
        depth += word.startswith("if") - (word == "endif")
        is_outside = (
            lexer.words(text[:begin]).count("{") == lexer.words(text[:begin]).count("}") if word == "include" else True
        )
        if not depth and is_outside and (word == "include" or [word, *rest] == ["pragma", "once"]):
            after = end
    line = f'#include "{os.fsencode(header).decode("latin-1")}"{newline}'
    if after is not None:
        ending = next(
            (item for item in lexer.NEWLINE.finditer(text, after) if _is_closed(text[after : item.start()])), None
        )
        if ending:
            return Replace((ending.end(), ending.end()), line)
    first = next(lexer.tokens(text, start)).start()
    return Replace((first, first), line + newline)


def _is_closed(text: str) -> bool:
    return text.rfind("/*") <= text.rfind("*/")
