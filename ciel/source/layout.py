"""Which files of a parse are the project's, and where its macros and includes stand in them."""

import bisect
import collections
import functools
import os
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path

from ciel.errors import CielError
from ciel.source import kinds, lexer, libclang
from ciel.source.libclang import Cursor, TranslationUnit, clang
from ciel.source.macros import Expander, Macro, UnexpandableError, read_macro
from ciel.source.model import Include
from ciel.source.ownership import is_vendored
from ciel.source.text import EXPANSION_LIMIT, SOURCE_LIMIT, Expansion, SourceFile, Span

_BUILT_IN_MACROS = frozenset({"__LINE__", "__FILE__", "__COUNTER__", "__DATE__", "__TIME__"})
# The system's only macros that hold an operation of their own. Every compiler reads the same definition.
_ADOPTED = ("MIN", "MAX")


@dataclass(frozen=True, slots=True)
class MacroUse:
    begin: int
    end: int
    name: str
    own: bool
    """Whether it may be expanded in place."""
    order: int
    """How many of the project's definitions came before it."""


class FileLayout:
    """One file of one parse. Offsets here index `source.expanded`, which is the text that was parsed."""

    def __init__(self, source: SourceFile) -> None:
        self.source = source
        self.text = source.expanded
        self.uses: list[MacroUse] = []
        self.includes: dict[Span, Include] = {}
        self.repeated = False
        """Whether the unit reads it more than once, and perhaps with other types."""

    @functools.cached_property
    def directives(self) -> list[tuple[int, int, list[str]]]:
        return list(lexer.directives(self.text))

    @functools.cached_property
    def pragma_words(self) -> frozenset[str]:
        return frozenset(word for _, _, words in self.directives if words[:1] == ["pragma"] for word in words)

    @functools.cached_property
    def use_ends(self) -> dict[int, int]:
        return {use.begin: use.end for use in self.uses}

    @functools.cached_property
    def _nests(self) -> tuple[list[int], list[list[MacroUse]]]:
        """Each outermost use, followed by those in its arguments."""
        starts: list[int] = []
        nests: list[list[MacroUse]] = []
        for use in sorted(self.uses, key=lambda use: (use.begin, -use.end)):
            if nests and use.begin < nests[-1][0].end:
                nests[-1].append(use)
            else:
                starts.append(use.begin)
                nests.append([use])
        return starts, nests

    def uses_at(self, offset: int) -> list[MacroUse]:
        """Those that cover a byte, outermost first."""
        starts, nests = self._nests
        number = bisect.bisect_right(starts, offset) - 1
        return [use for use in nests[number] if use.begin <= offset < use.end] if number >= 0 else []

    def directive_before(self, offset: int) -> tuple[int, int, list[str]] | None:
        number = bisect.bisect_left(self.directives, (offset,))
        return self.directives[number - 1] if number else None

    def macro(self, begin: int, end: int) -> Macro:
        """The one that is defined here, with its places in the user's text."""
        return read_macro(self.source.text, *self.offsets(begin, end), self.source.name)

    def offsets(self, begin: int, end: int) -> Span:
        """In the user's text."""
        return self.source.position(begin) // EXPANSION_LIMIT, self.source.position(end) // EXPANSION_LIMIT

    def span(self, begin: int, end: int) -> Span:
        return self.source.position(lexer.past_splices(self.text, begin)), self.source.position(end)


class Layout:
    """`name_of` gives a project file's name, and None for any other. `known` are files as the parse was given them."""

    def __init__(
        self, unit: TranslationUnit, name_of: Callable[[Path], str | None], known: Mapping[str, SourceFile]
    ) -> None:
        self._name_of, self._known = name_of, known
        self._by_handle: dict[int, FileLayout | None] = {0: None}
        self.files: dict[str, FileLayout] = {}
        self.declarations: list[Cursor] = []
        self._definitions: dict[str, list[tuple[int, FileLayout, int, int]]] = {}
        self._adopted: dict[str, Macro] = {}
        self._foreign: list[Cursor] = []
        self._expansions: dict[tuple[str, MacroUse], Expansion | None] = {}
        order = 0
        for cursor in unit.top_level():
            location = clang.getCursorLocation(cursor)
            is_system = clang.Location_isInSystemHeader(location)
            file = None if is_system else self.file(libclang.place(location)[0])
            if not is_system and cursor.kind not in kinds.PREPROCESSING:
                self.declarations.append(cursor)
            elif not file:
                if cursor.kind == kinds.MACRO_DEFINITION:
                    self._foreign.append(cursor)
            elif cursor.kind == kinds.MACRO_DEFINITION:
                _, begin, end = libclang.extent(cursor)
                self._definitions.setdefault(libclang.spelling(cursor), []).append((order, file, begin, end))
                order += 1
            elif cursor.kind == kinds.MACRO_INSTANTIATION:
                _, begin, end = libclang.extent(cursor)
                definition = clang.getCursorReferenced(cursor)
                name = libclang.spelling(cursor)
                own = definition.kind == kinds.MACRO_DEFINITION and (
                    self.holds(definition) or self._adopt(name, definition)
                )
                file.uses.append(MacroUse(begin, end, name, own, order))
            else:
                self._note_include(cursor, file)
        inclusions = unit.inclusions()
        self.forced = [file.source.name for handle, forced in inclusions if forced and (file := self.file(handle))]
        """The project's files that `-include` names."""
        for handle, count in collections.Counter(handle for handle, _ in inclusions).items():
            if count > 1 and (file := self._by_handle.get(handle)):
                file.repeated = True
        self.skipped = {
            file.source.name: tuple(file.offsets(*stretch) for stretch in unit.skipped(handle))
            for handle, file in self._by_handle.items()
            if file
        }
        """For each of the project's files, what its conditional directives left out."""
        self.headers = [libclang.text(clang.getFileName(handle)) for handle in dict(inclusions)]
        """Every file that was read."""

    def _adopt(self, name: str, definition: Cursor) -> bool:
        if name in _ADOPTED and name not in self._adopted:
            handle, begin, end = libclang.extent(definition)
            if handle:
                text = Path(libclang.text(clang.getFileName(handle))).read_bytes().decode("latin-1")
                self._adopted[name] = read_macro(text, begin, end)
        return name in self._adopted

    def _note_include(self, cursor: Cursor, file: FileLayout) -> None:
        _, begin, end = libclang.extent(cursor)
        if target := self.file(clang.getIncludedFile(cursor) or 0):
            span = file.span(begin, end)
            file.includes.setdefault(span, Include(span, target.source.name))

    def file(self, handle: int) -> FileLayout | None:
        if handle not in self._by_handle:
            path = Path(os.path.realpath(libclang.text(clang.getFileName(handle))))
            name = self._name_of(path)
            if name and name not in self.files:
                self.files[name] = FileLayout(self._known.get(name) or _read(name, path))
            self._by_handle[handle] = self.files[name] if name else None
        return self._by_handle[handle]

    def extent(self, cursor: Cursor) -> tuple[int, int, int]:
        """In a macro's argument, libclang ends a node where the last macro in it begins."""
        handle, begin, end = libclang.extent(cursor)
        file = self.file(handle)
        return handle, begin, file.use_ends.get(end, end) if file and kinds.is_expression(cursor.kind) else end

    def holds(self, cursor: Cursor) -> bool:
        """Whether a declaration is in one of the project's files."""
        return self.file(libclang.place(clang.getCursorLocation(cursor))[0]) is not None

    def is_projects(self, cursor: Cursor) -> bool:
        """Whether a declaration is in one of the project's files that is not vendored."""
        file = self.file(libclang.place(clang.getCursorLocation(cursor))[0])
        return file is not None and not is_vendored(file.source.name)

    def expansion(self, file: FileLayout, use: MacroUse) -> Expansion | None:
        """None when it cannot be written out."""
        key = file.source.name, use
        if key not in self._expansions:
            expander = Expander(functools.cache(lambda name: self._macro(name, file, use)), self._is_foreign)
            try:
                self._expansions[key] = expander.expand(file.text, use.begin, use.end)
            except UnexpandableError:
                self._expansions[key] = None
        return self._expansions[key]

    def is_atomic(self, file: FileLayout, use: MacroUse) -> bool:
        """Whether a use can stand in an operand as a name does."""
        expansion = self.expansion(file, use) if use.end - use.begin == len(use.name) else None
        return expansion is not None and expansion.end == use.end and lexer.is_atomic(expansion.text)

    def _macro(self, name: str, file: FileLayout, use: MacroUse) -> Macro | None:
        earlier = [found for found in self._definitions.get(name, ()) if found[0] < use.order]
        if not earlier:
            return self._adopted.get(name)
        _, home, begin, end = earlier[-1]
        # libclang does not record #undef, so whether one is in force at the use can only be told within one file.
        for other, at in self._undefinitions.get(name, ()):
            settled = (other is home and at < begin) or (other is file and at > use.begin)
            if not settled and name != use.name:
                raise UnexpandableError
        return home.macro(begin, end)

    @functools.cached_property
    def _undefinitions(self) -> dict[str, list[tuple[FileLayout, int]]]:
        found: dict[str, list[tuple[FileLayout, int]]] = {}
        for file in self.files.values():
            for at, name in _undefined(file):
                found.setdefault(name, []).append((file, at))
        return found

    def _is_foreign(self, name: str) -> bool:
        return name in self._foreign_names

    @functools.cached_property
    def _foreign_names(self) -> frozenset[str]:
        return _BUILT_IN_MACROS | {libclang.spelling(cursor) for cursor in self._foreign}


def _undefined(file: FileLayout) -> Iterator[tuple[int, str]]:
    if "undef" in file.text:
        yield from ((at, words[1]) for at, _, words in file.directives if words[:1] == ["undef"] and words[1:])


def _read(name: str, path: Path) -> SourceFile:
    if path.stat().st_size > SOURCE_LIMIT:
        raise CielError(f"{name} is larger than the limit of {SOURCE_LIMIT >> 20} MiB for a source file")
    return SourceFile(name, path, path.read_bytes().decode("latin-1"))
