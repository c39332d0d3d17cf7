"""What a build made, and what each thing was made from. Every `path` is Ciel's own copy, out of its reach."""

import functools
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from ciel.capture.binaries import needs_plugin
from ciel.capture.options import Kind, Option
from ciel.capture.tools import Tools
from ciel.errors import BuildError
from ciel.toolchain.compiler import Compiler
from ciel.toolchain.configuration import Configuration
from ciel.toolchain.unit import Language, Unit


@dataclass(frozen=True, eq=False)
class Object:
    path: Path
    unit: Unit
    compiler: Compiler
    command: tuple[str, ...]
    """The project's own flags and output, which tell the compilations of one source apart on both sides."""
    text: bytes
    """The digest of the source when it was compiled. A copy of it is beside `path`."""
    fortran: bool
    replaced: tuple[str, ...]
    modules: tuple[Path, ...] = ()
    """The Fortran module files that were written with it. A copy of each is beside `path`."""


@dataclass(frozen=True, eq=False)
class Foreign:
    """An object that Ciel did not compile, or that another tool changed afterwards."""

    path: Path
    name: str


@dataclass(frozen=True, eq=False)
class Bundle:
    """A static library, or with `merge` the flags of the `ld -r` that made one object of several."""

    path: Path
    parts: Sequence["Part"]
    merge: tuple[str, ...] | None = None


@dataclass(frozen=True, eq=False)
class Link:
    path: Path
    cwd: Path
    configuration: Configuration
    parts: Sequence["Part | Option"]
    languages: frozenset[Language]
    fortran: bool
    mark: bytes
    """Its build ID, by which it is known after it has been moved, installed or stripped."""
    replaced: tuple[str, ...]

    @property
    def shared(self) -> bool:
        return any(isinstance(part, Option) and part.text in ("-shared", "--shared") for part in self.parts)

    @functools.cached_property
    def contents(self) -> frozenset["Part"]:
        return frozenset(walk(self.parts))


@dataclass(frozen=True, eq=False)
class Library:
    """A shared library of the project, under the file name by which a link found it."""

    path: Path
    link: Link


Part = Object | Foreign | Bundle | Library


def walk(parts: Sequence[Part | Option], *, libraries: bool = True) -> Iterator[Part]:
    """Each part and all that went into it, once."""
    seen: set[Part] = set()
    stack = list(reversed(parts))
    while stack:
        part = stack.pop()
        if not isinstance(part, Option) and part not in seen:
            seen.add(part)
            yield part
            if isinstance(part, Bundle):
                stack += reversed(part.parts)
            elif isinstance(part, Library) and libraries:
                stack += reversed(part.link.parts)


def make_bundle(bundle: Bundle, output: Path, changed: Mapping[Part, Path], tools: Tools) -> None:
    paths = [changed.get(part, part.path) for part in bundle.parts]
    if bundle.merge is not None:
        tools.call([tools.tool("ld"), "-r", *bundle.merge, *paths, "-o", output])
    else:
        # A thin archive copies nothing. The linkers of device code cannot read one.
        mode = "qcs" if tools.may_link_device_code else "qcsT"
        # Left to find the format, ar loads every linker plug-in, which takes several times as long as the rest.
        target = [] if any(map(needs_plugin, paths)) else ["--target=default"]
        try:
            tools.call([tools.tool("ar"), mode, *target, output, *paths])
        except BuildError:  # not GNU's ar
            output.unlink(missing_ok=True)
            tools.call([tools.tool("ar"), mode, output, *paths])


def make_link(
    link: Link,
    output: Path,
    changed: Mapping[Part, Path],
    tools: Tools,
    added: Sequence[Path] = (),
    extra: Sequence[str] = (),
) -> None:
    searched, options = [], []
    for part in link.parts:
        if isinstance(part, Option):
            options.append(part)
        elif isinstance(part, Library):
            # By name: the linker would record a path, and every run would then load this very file.
            searched.append(Option(Kind.LIBRARY_PATH, (f"-L{changed.get(part, part.path).parent}",)))
            options.append(Option(Kind.LIBRARY, (f"-l:{part.path.name}",)))
        else:
            options.append(Option(Kind.FILE, (str(changed.get(part, part.path)),)))
    options += (Option(Kind.FILE, (str(path),)) for path in added)
    mark = ["-Xlinker", f"--build-id=0x{link.mark.hex()}"]
    tools.link(
        link.configuration, [*searched, *options], link.languages, link.fortran, output, link.cwd, [*extra, *mark]
    )
