"""What one compiler command asks for."""

import enum
import os
import re
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path

from ciel.capture.options import OPENMP, RELOCATABLE, Kind, Option, classify, classify_nvcc
from ciel.toolchain.families import FAMILIES, NVCC, driver_name
from ciel.toolchain.flags import Flag, Syntax, expand, read, unwrapped
from ciel.toolchain.unit import SUFFIXES, Language


class Dialect(enum.Enum):
    """What a project's tool is for."""

    C = enum.auto()
    CXX = enum.auto()
    FORTRAN = enum.auto()
    NVCC = enum.auto()
    HIPCC = enum.auto()
    LINKER = enum.auto()


class Mode(enum.Enum):
    LINK = enum.auto()
    COMPILE = enum.auto()
    ASSEMBLY = enum.auto()
    DEVICE_CODE = enum.auto()
    DEVICE_LINK = enum.auto()
    ARCHIVE = enum.auto()
    MERGE = enum.auto()
    QUERY = enum.auto()
    """It makes no code: it preprocesses, lists dependencies or describes the compiler."""


TOOLS = {
    name: dialect
    for family in FAMILIES
    for row in family.drivers
    for name, dialect in zip(row.split(), (Dialect.C, Dialect.CXX, Dialect.FORTRAN), strict=True)
    if name != "-"
} | {"nvcc": Dialect.NVCC, "hipcc": Dialect.HIPCC, "ld": Dialect.LINKER}
HEADER_SUFFIXES = frozenset((".h", ".hh", ".hpp", ".hxx", ".H", ".cuh"))
_OTHER_SOURCES = frozenset((".s", ".S", ".sx", ".i", ".ii", ".m"))
_MODES = {
    **dict.fromkeys(("-c", "-dc", "-dw"), Mode.COMPILE),
    "-S": Mode.ASSEMBLY,
    "-dlink": Mode.DEVICE_LINK,
    "-lib": Mode.ARCHIVE,
    "-r": Mode.MERGE,
    **dict.fromkeys(("-ptx", "-cubin", "-fatbin", "-cuda", "--genco", "-emit-llvm"), Mode.DEVICE_CODE),
    **dict.fromkeys(("-E", "-M", "-MM", "-fsyntax-only", "-###", "--version", "--help", "--dryrun"), Mode.QUERY),
}
_TUNING = (Kind.REPLACED, Kind.MACHINE)
_NAMES_NO_INPUT = ("-soname", "--soname", "-h", "--exclude-libs", "-R", "--just-symbols", "-f", "-F")


def dialect_of(name: str) -> Dialect | None:
    return TOOLS.get(driver_name(name))


def syntax_of(dialect: Dialect) -> Syntax:
    return NVCC.syntax if dialect is Dialect.NVCC else Syntax()


def is_fortran(name: str) -> bool:
    return SUFFIXES.get(Path(name).suffix) is Language.FORTRAN


def is_source(name: str) -> bool:
    return Path(name).suffix in SUFFIXES or Path(name).suffix in _OTHER_SOURCES


@dataclass
class Command:
    dialect: Dialect
    cwd: Path
    mode: Mode = Mode.LINK
    options: list[Option] = field(default_factory=list)
    """Flags and inputs, in their order."""
    output: str | None = None
    output_folder: str = "."
    dependencies: str | None = None
    """The dependency file to write; '' when it is named after the object."""
    target: str | None = None
    program: Path | None = None
    """The compiler that the project started."""
    tuning: list[str] = field(default_factory=list)
    """The flags that a configuration replaces, as `program` takes them."""

    def of(self, *kinds: Kind) -> list[Option]:
        return [option for option in self.options if option.kind in kinds]

    def output_for(self, source: Option, suffix: str = ".o") -> str:
        return self.output or os.path.normpath(Path(self.output_folder, Path(source.words[0]).stem + suffix))


def parse(dialect: Dialect, args: Sequence[str], cwd: Path) -> Command:
    command, language = Command(dialect, cwd), ""
    # The preprocessor's own -MD takes the file's name.
    for flag in unwrapped(read([re.sub(r"^-Wp,-MM?D,", "-Wp,-MF,", arg) for arg in args], syntax_of(dialect), cwd)):
        match flag.plain:
            case [word] if word in _MODES and (word != "-cuda" or dialect is Dialect.NVCC):
                command.mode = max(command.mode, _MODES[word], key=lambda mode: mode.value)
                if word == "-dc":
                    command.options.append(RELOCATABLE)
            case ["-x", name]:
                language = "" if name == "none" else name
            case ["-o", name]:
                command.output = name
            case ["-odir", name]:
                command.output_folder = name
            case ["-MF", name]:
                command.dependencies = name
            case ["-MT" | "-MQ", name]:
                command.target = name
            case ["-MD" | "-MMD"]:
                command.dependencies = command.dependencies or ""
            case ["-MP" | "-MG"] | ["-include-pch", _]:
                pass
            case ["-Xlinker", word]:
                command.options += (_linker_word(word, command) for word in expand([word], cwd))
            case _ if flag.wrapper.startswith(("-Xclang", "-Xarch")):
                command.options.append(_wrapped(flag))
                if command.options[-1].kind in _TUNING:
                    command.tuning += command.options[-1].words
            case [word] if word == "-" or not word.startswith("-"):
                command.options.append(_input(word, language))
            case _:
                is_nvcc_own = dialect is Dialect.NVCC and not flag.wrapper
                option = classify_nvcc(*flag.plain) if is_nvcc_own else classify(*flag.plain)
                if option.kind is not Kind.IGNORED:
                    command.options.append(option)
                if option.kind in _TUNING:
                    command.tuning += NVCC.for_host(*flag.plain) if flag.wrapper == "-Xcompiler" else flag.plain
    if dialect is Dialect.NVCC and language:  # nvcc's -x also holds for the files before it
        command.options = [_input(o.words[0], language) if o.kind is Kind.SOURCE else o for o in command.options]
    return command


def _wrapped(flag: Flag) -> Option:
    """A flag that clang passes to one of its parts has the kind of that flag, and keeps its wrapper."""
    option = classify(*flag.plain)
    if flag.wrapper == "-Xclang" and option.kind is Kind.PREPROCESSOR:  # CMake's precompiled headers
        return option
    kind = option.kind if option.kind in (Kind.REPLACED, Kind.MACHINE, Kind.IGNORED) else Kind.HOST
    return Option(kind, tuple(word for plain in flag.plain for word in (flag.wrapper, plain)))


def _input(name: str, language: str) -> Option:
    if re.fullmatch(r"lib(gomp|omp|iomp5)\.(so[.\d]*|a)", Path(name).name):
        return Option(Kind.LINK, OPENMP.words)
    if is_source(name) or Path(name).suffix in HEADER_SUFFIXES or (language and not _is_binary(name)):
        return Option(Kind.SOURCE, (name, language))
    return Option(Kind.FILE, (name,))


def _is_binary(name: str) -> bool:
    return bool(re.search(r"\.(o|a|so[.\d]*)$", name))


def _linker_word(word: str, command: Command) -> Option:
    if re.match(r"-[lL].", word):
        return classify(word)
    follows = command.options[-1].text if command.options else ""
    is_input = _is_binary(word) and follows not in _NAMES_NO_INPUT and (command.cwd / word).is_file()
    return Option(Kind.FILE if is_input else Kind.LINKER, (word,))
