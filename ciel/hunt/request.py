"""What the user asked to have searched, and the functions that this names."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

from ciel.errors import CielError
from ciel.hunt.function import Function
from ciel.hunt.library import library_function, whole_library
from ciel.hunt.search import Plan
from ciel.hunt.signature import Sources
from ciel.hunt.variables import global_variables
from ciel.instrument.dialect import Dialects
from ciel.program.request import make_job
from ciel.source.text import SOURCE_LIMIT
from ciel.toolchain.cache import Cache
from ciel.toolchain.compiler import Compiler
from ciel.toolchain.configuration import Configuration
from ciel.toolchain.families import Device
from ciel.toolchain.process import Runner
from ciel.toolchain.unit import SUFFIXES, Language, Unit, language_of

_HEADERS = {".h": Language.C, ".cuh": Language.CUDA} | dict.fromkeys((".hpp", ".hh", ".hxx", ".H"), Language.CXX)
_COMMENT = re.compile(rb"//[^\n]*|/\*.*?(?:\*/|\Z)", re.S)
_CXX = re.compile(rb"\b(?:namespace\s|template\s*<|class\s+\w+\s*[{:]|constexpr\s)|\w::\w|#\s*include\s*<\w+>")


@dataclass(frozen=True)
class Request:
    folder: Path
    configurations: tuple[Configuration, ...]
    """One, or the good and the bad."""
    functions: tuple[str, ...]
    """None at all stands for the whole math library."""
    sources: tuple[str, ...] = ()
    ranges: Mapping[str, tuple[float, float]] = field(default_factory=dict)
    plan: Plan = field(default_factory=Plan)
    budget: float = 20.0
    """Seconds of search for each function."""
    timeout: float = 2.0
    """Seconds for one call."""
    isolates: bool = True
    explains: bool = True
    jobs: int | None = None


@dataclass(frozen=True)
class Subjects:
    functions: tuple[Function, ...]
    units: tuple[Unit, ...] = ()
    """The sources that are not headers."""
    notes: tuple[str, ...] = ()
    """What Ciel chose by itself."""


def resolve(request: Request, runner: Runner, cache: Cache) -> Subjects:
    sides = request.configurations
    names = list(dict.fromkeys(request.functions or whole_library(sides)))
    built_in = {name: library_function(name, sides) for name in names}
    if not request.sources and all(built_in.values()):
        chosen = ("no source is named, so the math library is searched",) * bool(request.functions)
        return Subjects(tuple(function for function in built_in.values() if function), notes=chosen)
    units, headers, notes = _units(request)
    compiler = Compiler(sides[0], {unit.language for unit in (*units, *headers)}, runner, cache)
    dialects = Dialects(runner)
    readable = [(unit, dialects.of(unit, compiler)) for unit in (*units, *headers)]
    sources = Sources(readable)
    functions = []
    for name in names:
        if found := sources.find(name):
            function, passed_over = found
            if passed_over:
                notes.append(f"searching {function.signature}; --function '{passed_over[0]}' takes another overload")
        elif fallback := built_in[name]:
            function = fallback
            notes.append(f"the sources do not define {name}, so it is taken from the math library")
        else:
            raise sources.absence(name)
        functions.append(function)
    used = global_variables(functions, readable)
    return Subjects(tuple(replace(key, variables=names) for key, names in used.items()), tuple(units), tuple(notes))


def _units(request: Request) -> tuple[list[Unit], list[Unit], list[str]]:
    headers = [name for name in request.sources if Path(name).suffix in _HEADERS]
    names: Sequence[str] = [name for name in request.sources if name not in headers]
    notes = []
    for name in names:
        if (request.folder / name).exists() and SUFFIXES.get(Path(name).suffix) in (None, Language.FORTRAN):
            raise CielError(
                f"{name} is not a C, C++, CUDA or HIP source or header. To search other code, build it into an object "
                "or a library, add that to the configuration, and name a C file that declares the function"
            )
    if names or not headers:
        text = request.configurations[0].text
        try:
            job = make_job(request.folder, {"bad": text, "sources": names, "args": []}, sides=("bad",))
        except CielError as error:
            if names:  # the advice after the semicolon is about whole programs
                raise CielError(str(error).removesuffix("; a program's own arguments go after --")) from None
            raise CielError(f"{_unnamed(request)} ({str(error).partition(';')[0]})") from None
        if not job.sources:
            raise CielError(_unnamed(request))
        names = [name for name in job.sources if SUFFIXES[Path(name).suffix] is not Language.FORTRAN]
        if not names:
            raise CielError(_unnamed(request))
        notes = [job.chosen] * bool(job.chosen)
    return [_unit(request, name) for name in names], [_unit(request, name) for name in headers], notes


def _unnamed(request: Request) -> str:
    name = next(name for name in request.functions if not library_function(name, request.configurations))
    return f"{name} is not a function of the math library; name the source that defines it"


def _unit(request: Request, name: str) -> Unit:
    path, sides = request.folder / name, request.configurations
    if not path.is_file():
        raise CielError(f"the source {name} does not exist")
    if path.stat().st_size > SOURCE_LIMIT:
        raise CielError(f"{name} is larger than the limit of {SOURCE_LIMIT >> 20} MiB for a source file")
    text = path.read_bytes()
    language = _header_language(path, text, sides) if path.suffix in _HEADERS else language_of(path, text)
    named = [side.language for side in sides if side.language and side.language.has_kernels]
    return Unit(name, name, request.folder, named[-1] if named and not language.has_kernels else language)


def _header_language(path: Path, text: bytes, sides: Sequence[Configuration]) -> Language:
    code, language = _COMMENT.sub(b"", text), _HEADERS[path.suffix]
    if b"<hip/" in code:
        return Language.HIP
    on_gpu = any(side.device is not Device.HOST for side in sides)
    if b"__device__" in code and (on_gpu or b"__CUDACC__" not in code):
        return Language.CUDA
    return Language.CXX if language is Language.C and _CXX.search(code) else language
