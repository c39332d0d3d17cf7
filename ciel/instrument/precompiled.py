"""Lets gcc read a C++ unit's headers once for all the trials of a search. They are most of the time of a trial.

The directives with which the unit's copy starts are moved to a header of their own, which is precompiled. The compiler
sees the same tokens in the same order, and where it cannot use the precompiled form it reads the header's text.
"""

import re
import shutil
import threading
from collections import Counter
from collections.abc import Hashable, Sequence
from dataclasses import replace
from pathlib import Path

from ciel.errors import BuildError
from ciel.instrument.copies import Copies
from ciel.instrument.lean import LEAN
from ciel.sides.built import BuiltSide
from ciel.source import lexer
from ciel.toolchain.families import GCC
from ciel.toolchain.memo import Memo
from ciel.toolchain.unit import Language, Unit

_NAME = "ciel-start.hpp"
_WORTH_IT_AFTER = 2
"""Compilations with the same start. Precompiling costs about one more."""
_MOST, _ROOM = 6, 2 << 30
"""How many are kept, and the bytes that must be free for another: one can take hundreds of megabytes."""
_OPENING, _PLAIN = {"if", "ifdef", "ifndef"}, {"include", "define", "undef", "else", "elif", "endif", "line"}
_OF_CXX = re.compile(r"<\w+>")
_LASTING_PRAGMA = re.compile(r"#\s*pragma\s+(GCC|STDC|pack)\b")


class Precompiler:
    """Thread-safe."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._asked: Counter[Hashable] = Counter()
        self._headers: Memo[Path | None] = Memo()

    def quickened(
        self, side: BuiltSide, unit: Unit, copies: Copies, flags: Sequence[str]
    ) -> tuple[Copies, Sequence[str]]:
        """Copies and flags that compile to the same code as these."""
        if unit.language is not Language.CXX or side.build.compiler_of(unit).family.name != GCC.name:
            return copies, flags
        start, rest = split(copies.files[copies.main])
        if LEAN in flags and not _OF_CXX.search(start):
            return copies, flags
        others = {name: text for name, text in copies.files.items() if name != copies.main}
        if "include" not in start or any(map(_LASTING_PRAGMA.search, others.values())):
            return copies, flags
        key = side, unit, start, *others.values(), *flags
        with self._lock:
            repeated = [known for known, count in self._asked.items() if count > _WORTH_IT_AFTER]
            if key in repeated or len(repeated) < _MOST:
                self._asked[key] += 1
            if self._asked[key] <= _WORTH_IT_AFTER:
                return copies, flags
        forced, own = _forced_and_others(flags)
        text = "".join(f'#include "{name}"\n' for name in forced).encode(errors="surrogateescape").decode("latin-1")
        header = Copies(_NAME, others | {_NAME: text + start})
        path = self._headers.get(key, lambda: _precompile(side, unit, header, own))
        if not path:
            return copies, flags
        # The other files are found beside the header, so that `#pragma once` knows them.
        return replace(copies, files={copies.main: rest}), [f"-iquote{path.parent}", *own, "-include", str(path)]


def split(text: str) -> tuple[str, str]:
    """The whole conditionals and other directives before the first code, and the rest on the lines that it had."""
    depth = cut = last = 0
    kept = []
    for begin, end, words in lexer.directives(text):
        name = words[0] if words else ""
        if name not in _OPENING | _PLAIN or any(lexer.tokens(text, last, begin)) or (name == "line" and depth):
            break
        depth += (name in _OPENING) - (name == "endif")
        cut, last = cut if depth else end, end
        if name == "line":
            kept.append((begin, end))
    rest, last = "", 0
    for begin, end in [*kept, (cut, len(text))]:
        rest += "\n" * text.count("\n", last, begin) + text[begin:end]
        last = end
    return f"{text[:cut]}\n", rest


def _forced_and_others(flags: Sequence[str]) -> tuple[list[str], list[str]]:
    places = [index for index, flag in enumerate(flags) if flag == "-include"]
    others = [flag for index, flag in enumerate(flags) if index not in places and index - 1 not in places]
    return [flags[index + 1] for index in places], others


def _precompile(side: BuiltSide, unit: Unit, header: Copies, flags: Sequence[str]) -> Path | None:
    folder = side.context.runner.folder("start")
    if shutil.disk_usage(folder).free < _ROOM:
        return None
    path = header.write(folder)
    try:
        side.build.compile(unit, path, flags).rename(f"{path}.gch")
    except BuildError:
        return None
    return path
