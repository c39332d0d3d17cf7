"""Doing a build's steps, and recognising their products when they come back as inputs.

Products are known by their content, so it does not matter how the build moves, copies or archives them in between.
"""

import contextlib
import hashlib
import itertools
import os
import shutil
import threading
from collections.abc import Sequence
from pathlib import Path

from ciel.capture.binaries import Format, format_of, mapped, members
from ciel.capture.command import Command, Dialect, is_fortran
from ciel.capture.mirror import Mirror
from ciel.capture.options import Kind, Option
from ciel.capture.preprocessed import Preprocessed
from ciel.capture.products import Bundle, Foreign, Library, Link, Object, Part, make_bundle, make_link, walk
from ciel.capture.strangers import refuse_strangers, source_stems
from ciel.capture.tools import Tools
from ciel.errors import CielError
from ciel.toolchain.fortran import module_files, other_name
from ciel.toolchain.memo import Memo
from ciel.toolchain.unit import Language

_MARK_PREFIX = 12
_CLOCK_TICK = 0.01
"""Files are stamped by a clock that lags by up to this many seconds."""
_STATIC, _DYNAMIC = ("-static", "-Bstatic", "-dn", "-non_shared"), ("-Bdynamic", "-dy", "-call_shared")


def fingerprint(data: bytes) -> bytes:
    return hashlib.sha1(data, usedforsecurity=False).digest()


def _stamp(path: Path) -> tuple[int, int, int]:
    status = path.stat()
    return status.st_ino, status.st_size, status.st_mtime_ns


def deliver(product: Path, output: Path, *, executable: bool = False) -> None:
    if output.is_file() or output.is_symlink():
        output.unlink()
    if executable:  # a file that Ciel has just written cannot be executed while another thread starts a process
        with contextlib.suppress(OSError):
            os.link(product, output)
            return
    shutil.copy(product, output)


class Ledger:
    def __init__(self, tools: Tools, mirror: Mirror) -> None:
        self.objects: list[Object] = []
        self.delivered: list[Path] = []
        self.preprocessed = Preprocessed(tools.runner)
        self._strangers: dict[str, set[str]] = {}
        self._tools, self._mirror, self._runner = tools, mirror, tools.runner
        self._lock = threading.Lock()
        self._prefix = os.urandom(_MARK_PREFIX)
        self._links: dict[bytes, Link] = {}
        self._made: dict[bytes, list[tuple[Part, Path, object]]] = {}
        self._archives: Memo[Bundle | None] = Memo()

    def compile(self, command: Command, source: Option, output: Path | None = None) -> Object:
        name = source.words[0]
        try:
            text = (command.cwd / name).read_bytes()
        except OSError as error:
            raise CielError(f"cannot read the source {name}: {error.strerror}") from None
        if original := self.preprocessed.original(command, source, text):
            return self.compile(*original, output)
        language = self._tools.language(command, source, text)
        unit, compiler, path = self._tools.compile(command, source, language)
        path.with_name("source").write_bytes(text)
        words = [option.text for option in command.options if option.kind not in (Kind.SOURCE, Kind.FILE)]
        described = tuple(self._mirror.original(word) for word in (*words, str(command.cwd), command.output or ""))
        replaced = tuple(option.text for option in self._tools.replaced(command, path))
        modules = tuple(module_files(unit, text)) if language is Language.FORTRAN else ()
        for module in modules:
            shutil.copy(module, path.parent)
            # CMake looks for the file by the name that the project's own compiler would have given it.
            if (expected := other_name(module)) and not expected.exists() and self._mirror.may_write(expected):
                shutil.copy(module, expected)
        made = Object(path, unit, compiler, described, fingerprint(text), is_fortran(name), replaced, modules)
        self.objects.append(made)
        if output:
            self.publish(made, output)
        return made

    def publish(self, part: Part, output: Path) -> None:
        """Hand the build its own copy of an object."""
        deliver(part.path, output)
        key = fingerprint(part.path.read_bytes())
        with self._lock:
            self._made.setdefault(key, []).append((part, Path(os.path.normpath(output)), _stamp(output)))
            self.delivered.append(output)

    def link(self, command: Command, output: Path, objects: Sequence[Part] = ()) -> Link:
        """`objects` come before the command's own inputs."""
        inputs = self._inputs(command)
        direct = walk([*objects, *itertools.chain(*inputs.values())], libraries=False)
        contents = [part for part in direct if isinstance(part, Object)]
        languages = self._tools.link_languages(command, (made.unit.language for made in contents))
        options = self._tools.link_options(command, languages)
        parts = [*objects, *(part for option in options for part in inputs.get(option, [option]))]
        fortran = command.dialect is Dialect.FORTRAN or any(made.fortran for made in contents)
        replaced = tuple(option.text for option in self._tools.replaced(command))
        path = self._runner.folder("link") / output.name
        configuration = self._tools.link_configuration(command, languages)
        link = Link(path, command.cwd, configuration, parts, languages, fortran, self._prefix + os.urandom(8), replaced)
        make_link(link, path, {}, self._tools)
        self._links[link.mark] = link
        deliver(path, output, executable=not link.shared)
        return link

    def bundle(self, parts: Sequence[Part], name: str, merge: tuple[str, ...] | None = None) -> Bundle:
        bundle = Bundle(self._runner.folder("bundle") / name, parts, merge)
        make_bundle(bundle, bundle.path, {}, self._tools)
        return bundle

    def parts(self, command: Command) -> list[Part]:
        """The objects and archives among a command's inputs."""
        found = (part for parts in self._inputs(command).values() for part in parts)
        return [part for part in found if isinstance(part, Object | Foreign | Bundle)]

    def link_of(self, path: Path) -> Link | None:
        """The link that made an executable or shared library."""
        if format_of(path) is not Format.LINKED:
            return None
        with mapped(path) as data:
            start = data.find(self._prefix)
            return self._links.get(data[start : start + _MARK_PREFIX + 8]) if start >= 0 else None

    def require_every_compiler(self) -> None:
        """Raises `CielError` if the build compiled some of the program without Ciel."""
        for path in self._mirror.base.rglob("*.so"):  # a plug-in is in no link
            if not path.is_symlink() and format_of(path) is Format.LINKED and not self.link_of(path):
                self._note_stranger(path)
        refuse_strangers(self._strangers, [made.unit.source for made in self.objects], self._mirror.base)

    def _note_stranger(self, path: Path, data: bytes | None = None, member: str | None = None) -> None:
        if path.stat().st_mtime >= self._mirror.started - _CLOCK_TICK:
            name = self._mirror.name(path) + (f"({member})" if member else "")
            self._strangers[name] = source_stems(member or path.name, data or path.read_bytes())

    def _inputs(self, command: Command) -> dict[Option, list[Part | Option]]:
        """What stands for each input that the project made. Sources are compiled here."""
        sources = command.of(Kind.SOURCE)
        others = [one for one in sources if not is_fortran(one.words[0])]
        compiled = dict(zip(others, self._runner.map(lambda one: self.compile(command, one), others), strict=True))
        # In order, since a Fortran source may use the modules of those before it.
        compiled |= {one: self.compile(command, one) for one in sources if one not in compiled}
        folders = [command.cwd / option.text[2:] for option in command.of(Kind.LIBRARY_PATH)]
        static = any(option.text == "-static" for option in command.of(Kind.LINK))
        inputs: dict[Option, list[Part | Option]] = {}
        for option in command.options:
            if option.kind is Kind.SOURCE:
                inputs[option] = [compiled[option]]
            elif option.kind is Kind.LINKER and option.text in (*_STATIC, *_DYNAMIC):
                static = option.text in _STATIC
            elif option.kind is Kind.LIBRARY:
                if (path := _find_library(option.text[2:], folders, static)) and (part := self._recognise(path)):
                    inputs[option] = [part]
            elif option.kind is Kind.FILE and (part := self._recognise(command.cwd / option.text)):
                inputs[option] = [part]
                if isinstance(part, Library):  # it is linked by name, so its folder must be searched
                    inputs[option].append(Option(Kind.LINKER, (f"-rpath={(command.cwd / option.text).parent}",)))
        return inputs

    def _recognise(self, path: Path) -> Part | None:
        kind = format_of(path)
        if kind is Format.OBJECT:
            return self._object(path.read_bytes(), path)
        if not self._mirror.may_write(path):
            return None
        if kind is Format.ARCHIVE:
            return self._archives.get((path.name, _stamp(path)), lambda: self._archive(path))
        if link := self.link_of(path):
            copy = self._runner.folder("library") / path.name
            os.link(link.path, copy)
            return Library(copy, link)
        if kind:
            self._mirror.note_use(path)
            self._note_stranger(path)
        return None

    def _object(self, data: bytes, path: Path, member: str | None = None) -> Part:
        if candidates := self._made.get(fingerprint(data)):
            # Two compilations may give the same bytes: prefer the same file, then the same name, then the latest.
            place, stamp = Path(os.path.normpath(path)), _stamp(path)

            def likeness(entry: tuple[Part, Path, object]) -> tuple[bool, bool, int]:
                shared = os.path.commonpath([entry[1], place])
                return entry[2] == stamp, entry[1].name == Path(member or place).name, len(shared)

            return max(reversed(candidates), key=likeness)[0]
        self._note_stranger(path, data, member)
        copy = self._runner.folder("foreign") / "foreign.o"
        copy.write_bytes(data)
        return Foreign(copy, self._mirror.name(path) + (f"({member})" if member else ""))

    def _archive(self, path: Path) -> Bundle | None:
        if not any(fingerprint(data) in self._made for _, data in members(path)):
            self._mirror.note_use(path)
            for member, data in members(path):
                self._note_stranger(path, data, member)
            return None
        return self.bundle([self._object(data, path, name) for name, data in members(path)], path.name)


def _find_library(name: str, folders: Sequence[Path], static: bool) -> Path | None:
    names = [name[1:]] if name.startswith(":") else [f"lib{name}.so", f"lib{name}.a"][static:]
    return next((folder / leaf for folder in folders for leaf in names if (folder / leaf).is_file()), None)
