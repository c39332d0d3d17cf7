"""Turns a unit's lines into statements, each on one line, and remembers where every character was written.

    x = a * &   ! why          becomes      x = a * b
        b

Comments go, continuations are joined, and INCLUDE lines give way to their files. `folded` is the way back, so a copy of
the statements compiles under the flags of the original.
"""

import bisect
import difflib
import os
import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import NamedTuple

from ciel.errors import CielError
from ciel.source import lexer
from ciel.source.ownership import Ownership
from ciel.source.text import EXPANSION_LIMIT, SOURCE_LIMIT, Expansion, SourceFile, Span

_DEEPEST_INCLUDE = 50
_MARKER = re.compile(r'#\s*(?:line\s+)?(\d+)\s+"(.*)"')
_INCLUDE = re.compile(r"""\s*include\s*(['"])(.+?)\1\s*(!.*)?""", re.I)
_DIRECTIVE = re.compile(r"(\$omp|\$acc|gcc\$|dir\$|dec\$)", re.I)
_SPECIAL = re.compile(r"""['"!;]""")
_SPECIAL_IN_FIXED = re.compile(r"""['"!;]|(?:(?<=[(,/=])|(?<=\d\*)) *(\d+)[hH]""")
_TOKEN = re.compile(r"\w+|\S")


@dataclass(frozen=True)
class Form:
    """How a compiler reads the lines of one unit."""

    is_fixed: bool = False
    width: int | None = None
    """The last column that counts."""
    openmp: bool = False
    """Whether lines that start with `!$` are code."""
    debug_lines: bool = False
    """Whether fixed-form lines that start with `D` are code."""


class Run(NamedTuple):
    """Characters that were written side by side: from `index` on, each lies `step` after the one before."""

    start: int
    position: int
    step: int = EXPANSION_LIMIT


class Line(NamedTuple):
    file: str
    number: int
    text: str
    runs: Sequence[Run]


@dataclass(frozen=True, slots=True)
class Statement:
    file: str
    line: int
    text: str
    runs: Sequence[Run] = ()
    """Empty for a directive, and for a statement that is not all in one of the user's files."""
    label: str = ""
    is_directive: bool = False

    @property
    def start(self) -> int:
        """The position of its first character; without one, a number that tells it from its neighbours."""
        first = len(self.text) - len(self.text.lstrip())
        return self.span(first, first + 1)[0] if self.runs else self.line

    def span(self, begin: int, end: int) -> Span:
        """The positions in its file of `text[begin:end]`."""
        runs = self.runs
        first = last = runs[0]
        if len(runs) > 1:
            first, last = (runs[bisect.bisect_right(runs, at, key=_start) - 1] for at in (begin, end - 1))
        return first.position + (begin - first.start) * first.step, last.position + (end - last.start) * last.step

    def index(self, position: int, is_end: bool) -> int:
        """The reverse of `span`, for one edge."""
        find = bisect.bisect_left if is_end else bisect.bisect_right
        run = self.runs[max(0, find(self.runs, position, key=lambda run: run.position) - 1)]
        return run.start + (position - run.position) // run.step


def _start(run: Run) -> int:
    return run.start


class Flattener:
    """For one unit. `folders` are where INCLUDE looks, and files are named relative to `root`."""

    def __init__(self, source: Path, root: Path, cwd: Path, folders: Sequence[Path], form: Form) -> None:
        self._root, self._cwd, self._form = root.resolve(), cwd, form
        self._source, self._folders = source.resolve(), [source.parent, *folders]
        self._ownership = Ownership([root, self._source.parent])
        self.files: dict[str, SourceFile] = {}
        self.main = self._load(self._source).name

    def statements(self, preprocessed: str | None) -> list[Statement]:
        lines = _lines_of(self.files[self.main]) if preprocessed is None else self._matched(preprocessed)
        return list(_Joiner(self._form).statements(self._with_includes(lines, 0)))

    def _load(self, path: Path) -> SourceFile:
        name = os.path.relpath(path, self._root)
        if name not in self.files:
            if path.stat().st_size > SOURCE_LIMIT:
                raise CielError(f"{name} is larger than the limit of {SOURCE_LIMIT >> 20} MiB for a source file")
            self.files[name] = SourceFile(name, path, path.read_bytes().decode("latin-1"))
        return self.files[name]

    def _own(self, path: Path) -> SourceFile | None:
        return self._load(path.resolve()) if path.is_file() and self._ownership.is_own(path) else None

    def _with_includes(self, lines: Iterable[Line], depth: int) -> Iterator[Line]:
        """An INCLUDE of a library's file stays, as a statement."""
        for line in lines:
            found = _INCLUDE.fullmatch(line.text[: self._form.width] if self._form.is_fixed else line.text)
            paths = (folder / os.fsdecode(found[2].encode("latin-1")) for folder in self._folders) if found else ()
            path = next((path for path in paths if path.is_file()), None)
            file = self._own(path) if path and depth < _DEEPEST_INCLUDE else None
            if file:
                yield from self._with_includes(_lines_of(file), depth + 1)
            else:
                yield line

    def _matched(self, preprocessed: str) -> list[Line]:
        """The preprocessor's lines, placed in the files that they come from. What differs there is a macro's use."""
        found: list[Line] = []
        written: dict[str, list[Line]] = {}
        expansions: dict[str, dict[int, Expansion]] = {}
        name, number = self.main, 1
        for text in lexer.NEWLINE.split(preprocessed):
            if marker := _MARKER.match(text):
                spelled = os.fsdecode(re.sub(r"\\(.)", r"\1", marker[2]).encode("latin-1"))
                file = self._own(self._cwd / spelled)
                name, number = file.name if file else spelled, int(marker[1])
                if file and name not in written:
                    written[name] = list(_lines_of(file))
                continue
            if not 0 < number <= len(written.get(name, ())):
                found.append(Line(name, number, text, ()))
            elif text.strip():
                found.append(_aligned(written[name][number - 1], text, expansions.setdefault(name, {})))
            number += 1
        for name, own in expansions.items():
            self.files[name] = replace(self.files[name], expansions=tuple(own[begin] for begin in sorted(own)))
        return found


def _lines_of(file: SourceFile) -> Iterator[Line]:
    begin = len(lexer.BOM) if file.text.startswith(lexer.BOM) else 0
    for number, end in enumerate(lexer.NEWLINE.finditer(file.text + "\n"), 1):
        yield Line(file.name, number, file.text[begin : end.start()], (Run(0, begin * EXPANSION_LIMIT),))
        begin = end.end()


def _aligned(written: Line, text: str, expansions: dict[int, Expansion]) -> Line:
    """Adds the uses of macros on this line to `expansions`."""
    if text.rstrip() == written.text.rstrip():
        return written
    old, new = (list(_TOKEN.finditer(item)) for item in (written.text, text))
    matcher = difflib.SequenceMatcher(None, [token[0] for token in old], [token[0] for token in new], autojunk=False)
    changes = [change for change in matcher.get_opcodes() if change[0] != "equal"]
    if any(change[0] == "insert" for change in changes) or any(_is_called(old, change[2]) for change in changes):
        # Arguments may be repeated or reordered, so all from the first change to the last counts as one use.
        first, last = changes[0], changes[-1]
        back = 1 if first[1] and first[1] == first[2] else 0
        changes = [("replace", first[1] - back, last[2], first[3] - back, last[4])]
    offset = written.runs[0].position // EXPANSION_LIMIT
    runs: list[Run] = []
    at_old = at_new = 0
    for _, old_begin, old_end, new_begin, new_end in (*changes, ("end", len(old), 0, len(new), 0)):
        for was, now in zip(old[at_old:old_begin], new[at_new:new_begin], strict=True):
            runs.append(Run(now.start(), (offset + was.start()) * EXPANSION_LIMIT))
        at_old, at_new = old_end, new_end
        if new_begin < new_end:
            if old_begin == old_end:
                return written._replace(text=text, runs=())
            begin, start = offset + old[old_begin].start(), new[new_begin].start()
            use = Expansion(begin, offset + old[old_end - 1].end(), f" {text[start : new[new_end - 1].end()]} ")
            if expansions.setdefault(begin, use) != use:  # the file is included twice, under other definitions
                return written._replace(text=text, runs=())
            runs.append(Run(start, begin * EXPANSION_LIMIT + 1, 1))
    return written._replace(text=text, runs=runs)


def _is_called(tokens: Sequence[re.Match[str]], index: int) -> bool:
    return index < len(tokens) and tokens[index][0] == "("


class _Joiner:
    def __init__(self, form: Form) -> None:
        self._form = form
        self._parts: list[tuple[Line, int, int]] = []
        self._label, self._quote, self._hollerith = "", "", 0

    def statements(self, lines: Iterable[Line]) -> Iterator[Statement]:
        read: Callable[[Line], Iterator[Statement]] = self._fixed if self._form.is_fixed else self._free
        for line in lines:
            if line.text.strip() and not line.text.startswith("#"):
                yield from read(line)
        yield from self._finish()

    def _free(self, line: Line) -> Iterator[Statement]:
        text = line.text
        begin = len(text) - len(text.lstrip())
        if text[begin] == "!":
            if _DIRECTIVE.match(text, begin + 1):
                yield Statement(line.file, line.number, text, is_directive=True)
                return
            if not (self._form.openmp and text.startswith(("!$ ", "!$\t", "!$&"), begin)):
                return
            yield from self._free(line._replace(text=(" " * (begin + 2) + text[begin + 2 :]).rstrip() or "!"))
            return
        if self._parts:
            begin = begin + 1 if text[begin] == "&" else 0 if self._quote else max(0, begin - 1)
        yield from self._scan(line, begin, len(text))
        _, begin, end = self._parts[-1]
        code = text[begin:end].rstrip()
        if code.endswith("&"):
            self._parts[-1] = line, begin, begin + len(code) - 1
        else:
            yield from self._finish()

    def _fixed(self, line: Line) -> Iterator[Statement]:
        """Short lines are padded, since a string or a Hollerith constant that is continued holds those blanks."""
        text, form = line.text, self._form
        if text[0] in "cC*!" and _DIRECTIVE.match(text, 1):
            yield from self._finish()
            yield Statement(line.file, line.number, text, is_directive=True)
            return
        if form.openmp and re.match(r"[cC*!]\$[ \d\t]", text):
            text = "  " + text[2:]
        elif text[0] in "dD" and form.debug_lines:
            text = " " + text[1:]
        first = len(text) - len(text.lstrip())
        if text[0] in "cC*dD" or not text[: form.width].strip() or (text[first] == "!" and first != 5):
            return
        tab = text.find("\t", 0, 6)
        is_continued = text[tab + 1 : tab + 2] in set("123456789") if tab >= 0 else text[5:6] not in ("", " ", "0")
        begin = 6 if tab < 0 else tab + 2 if is_continued else tab + 1
        if not is_continued:
            yield from self._finish()
            self._label = text[: tab if tab >= 0 else 5].replace(" ", "")
        end = begin + form.width - 6 if form.width else max(begin, len(text))
        yield from self._scan(line._replace(text=text.ljust(end)), begin, end)

    def _scan(self, line: Line, begin: int, end: int) -> Iterator[Statement]:
        """Adds the code of a line to the statement. A semicolon finishes one."""
        text, special = line.text, _SPECIAL_IN_FIXED if self._form.is_fixed else _SPECIAL
        at = begin + self._hollerith
        while at < end:
            if self._quote:
                at = text.find(self._quote, at, end) + 1
                if not at:
                    break
                self._quote = ""
            elif not (found := special.search(text, at, end)):
                break
            elif found[0] == "!":
                end = found.start()
            elif found[0] == ";":
                self._parts.append((line, begin, found.start()))
                yield from self._finish()
                at = begin = found.end()
            elif found[0] in "'\"":
                self._quote, at = found[0], found.end()
            else:
                at = found.end() + int(found[1])
        self._hollerith = max(0, at - end)
        self._parts.append((line, begin, end))

    def _finish(self) -> Iterator[Statement]:
        parts, label = self._parts, self._label
        self._parts, self._label, self._quote, self._hollerith = [], "", "", 0
        text, runs = "", []
        for line, begin, end in parts:
            for run, following in zip(line.runs, [*map(_start, line.runs[1:]), end], strict=False):
                start = max(run.start, begin)
                if start < min(following, end):
                    runs.append(Run(len(text) + start - begin, run.position + (start - run.start) * run.step, run.step))
            text += line.text[begin:end]
        if not self._form.is_fixed and (found := re.match(r"\s*(\d+)\s", text)):
            label, text = found[1], " " * found.end() + text[found.end() :]
        if text.strip():
            first = parts[0][0]
            is_placed = all(line.runs and line.file == first.file for line, _, _ in parts)
            yield Statement(first.file, first.number, text.rstrip(), runs if is_placed else (), label)


def folded(text: str, label: str, form: Form) -> list[str]:
    """The lines of a statement. Both forms may be cut anywhere, even inside a name or a string."""
    if form.is_fixed:
        room = form.width - 6 if form.width else len(text)
        pieces = [text[at : at + room] for at in range(0, len(text), room)]
        return [f"{label:<5} {pieces[0]}", *(f"     &{piece}" for piece in pieces[1:])]
    text, room = f"{label} {text.strip()}", min(form.width or 132, 132) - 2
    return "&\n&".join(text[at : at + room] for at in range(0, len(text), room)).split("\n")
