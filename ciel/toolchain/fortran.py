"""What compiling Fortran takes beyond compiling C: the form of its lines, its preprocessor, and its module files."""

import os
import re
import shutil
from collections.abc import Iterable, Iterator, Mapping, Sequence
from concurrent.futures import Future
from dataclasses import dataclass
from pathlib import Path

from ciel.errors import BuildError, CielError
from ciel.toolchain.cache import Cache, digest
from ciel.toolchain.configuration import Configuration
from ciel.toolchain.families import GCC
from ciel.toolchain.natives import host_compiler
from ciel.toolchain.process import BUILD_TIMEOUT, Finished, Runner
from ciel.toolchain.sandbox import READ, Sandbox, files_in, in_layer, run_contained
from ciel.toolchain.unit import Unit

_FIXED_SUFFIXES = (".f", ".for", ".ftn", ".fpp", ".f77")
_MODULE = re.compile(rb"^[ \t]*(?:module|submodule[ \t]*\(.*\))[ \t]*([\w$]+)[ \t]*(?:[!;\r]|$)", re.I | re.M)
_MODULE_FLAGS = {"gcc": "-J", "clang": "-J", "amdclang": "-J", "cray": "-J"}
_MODULE_FOLDER = re.compile(r"-J|-module(-dir)?")
_FOR_C = {
    r"-ftrivial-auto-var-init=pattern": "-finit-real=nan -finit-integer=-16843010 -finit-derived",
    r"-fsanitize=address,bounds": "-fsanitize=address -fcheck=bounds",
}
"""What gfortran has in place of flags for C that Ciel adds."""


@dataclass(frozen=True)
class Module:
    """One of Ciel's own. What uses it can be compiled while its object still is."""

    interface: Path
    _compiling: Future[Path]

    @property
    def object(self) -> Path:
        """Raises `BuildError`."""
        return self._compiling.result()


@dataclass(frozen=True)
class Modules:
    """Where one compilation's module files go. Those of a rebuild are thrown away, since other compilations are
    reading the plain build's."""

    layers: Sequence[Path] = ()
    """Layers of the view that hold those to read, and so hide any stale ones in the user's folder. With none, they are
    where the project's own build put them."""
    kept_in: Path | None = None
    """The first layer; with no layers, a plain folder."""


def run_with_modules(
    runner: Runner, command: Sequence[str | Path], cwd: Path, env: Mapping[str, str], modules: Modules
) -> Finished:
    # A project is built in the scratch folder, and the module files of its plain build must stay as they are.
    is_copy = cwd.is_relative_to(runner.scratch)
    with Sandbox(runner, cwd, modules.layers, covers_scratch=is_copy) as sandbox:
        finished = sandbox.run(command, env, timeout=BUILD_TIMEOUT)
        runner.read.update(name for name in sandbox.records()[READ] if not Path(name).is_relative_to(runner.scratch))
        for name in list(files_in(sandbox.top)):
            if name.is_relative_to(runner.scratch) and not name.suffix.endswith("mod") and name.parent.is_dir():
                in_layer(sandbox.top, name).replace(name)
            elif modules.kept_in:
                in_layer(modules.kept_in, name).parent.mkdir(parents=True, exist_ok=True)
                in_layer(sandbox.top, name).replace(in_layer(modules.kept_in, name))
        return finished


def driver_for(configuration: Configuration) -> Path:
    """The Fortran compiler that goes with a configuration."""
    found = configuration.compiler if configuration.is_fortran else configuration.sibling(2) or shutil.which("gfortran")
    if not found:
        raise CielError(f"the program has Fortran sources, and {configuration.text!r} has no Fortran; install gfortran")
    return Path(found)


def _last(flags: Iterable[str], pattern: str) -> re.Match[str] | None:
    return next(filter(None, (re.fullmatch(pattern, flag) for flag in reversed(list(flags)))), None)


def is_fixed_form(unit: Unit, flags: Sequence[str]) -> bool:
    chosen = _last(flags, r"-f(fixed|free)-form|-M?(fixed|free)|(f77|f95)(-cpp-input)?")
    if chosen and not chosen[0].startswith("f95"):
        return "free" not in chosen[0]
    return unit.source.suffix.lower() in _FIXED_SUFFIXES


def line_width(is_fixed: bool, flags: Sequence[str]) -> int | None:
    """The last column that counts, if there is one."""
    chosen = _last(flags, rf"-f{'fixed' if is_fixed else 'free'}-line-length[-=](\w+)|-extend.source|-Mextend")
    if not chosen:
        return 72 if is_fixed else None
    given = chosen[1] or "132"
    return (int(given) or None) if given.isdigit() else None


def default_real(flags: Sequence[str]) -> int:
    """The size of a plain real, in bytes."""
    chosen = _last(flags, r"-f(?:default-real|real-4-real)-(\d+)|-r(8|16)")
    return int(chosen[1] or chosen[2]) if chosen else 4


def changes_kinds(flags: Sequence[str]) -> bool:
    return _last(flags, r"-f(default-real|real-\d+-real)-\d+|-r(8|16)") is not None


def include_folders(unit: Unit, flags: Sequence[str]) -> list[Path]:
    following = [*flags[1:], ""]
    return [unit.cwd / (flag[2:] or value) for flag, value in zip(flags, following, strict=False) if flag[:2] == "-I"]


def preprocessed(unit: Unit, configuration: Configuration, runner: Runner) -> str | None:
    """With its line markers. None if the compiler does not preprocess this unit.

    Other compilers than gfortran reformat what they print, so gcc's preprocessor is given their macros."""
    flags, suffix = [*configuration.flags, *unit.flags], unit.source.suffix
    chosen = _last(flags, r"-(no)?[cf]pp|-Mpreprocess|f\d\d-cpp-input")
    by_default = suffix != suffix.lower() or suffix == ".fpp" or configuration.family.name == "clang"
    if not (not chosen[1] if chosen else by_default):
        return None
    if suffix.islower() and not chosen and not re.search(rb"^\s*#", unit.source.read_bytes(), re.M):
        return None

    def output(*command: str | Path) -> bytes:
        finished = run_contained(runner, command, cwd=unit.cwd, env=configuration.env, timeout=BUILD_TIMEOUT)
        if not finished.ok:
            raise BuildError(f"{configuration.text!r} cannot preprocess {unit.spelled}", finished.errors)
        return finished.stdout

    if configuration.family.name == GCC.name:
        return output(configuration.compiler, *flags, "-cpp", "-E", unit.source).decode("latin-1")
    empty = runner.folder("macros") / "empty.F90"
    empty.touch()
    macros = empty.with_name("macros.h")
    listed = output(configuration.compiler, *flags, "-E", "-dM", empty)
    macros.write_bytes(b"\n".join(re.findall(rb"#define (?!__(?:FILE|LINE|DATE|TIME|COUNTER)).*", listed)) + b"\n")
    options = ["-E", "-w", "-traditional-cpp", "-undef", "-nostdinc", "-imacros", str(macros)]
    options += [f"-I{folder}" for folder in include_folders(unit, flags)]
    return output(host_compiler(("gcc", "cc")), *options, "-x", "c", unit.source).decode("latin-1")


def defined_modules(text: bytes) -> list[str]:
    """The names of the modules and submodules of a source, found without reading it whole."""
    return [name.decode().lower() for name in _MODULE.findall(text)]


def module_files(unit: Unit, text: bytes) -> list[Path]:
    """Those that compiling `unit`, whose source is `text`, has written."""
    folder = unit.cwd
    for flag, following in zip(unit.flags, [*unit.flags[1:], ""], strict=False):
        if found := _MODULE_FOLDER.match(flag):
            folder = unit.cwd / (flag[found.end() :].removeprefix("=") or following)
    patterns = (pattern for name in defined_modules(text) for pattern in (f"{name}.*mod", f"*[-@]{name}.*mod"))
    return [path for pattern in patterns for path in folder.glob(pattern)]


def other_name(module: Path) -> Path | None:
    """A submodule's file under other compilers: gfortran writes `parent@child.smod`, and flang `parent-child.mod`."""
    if "@" in module.stem:
        return module.with_name(module.stem.replace("@", "-") + ".mod")
    return module.with_name(module.stem.replace("-", "@") + ".smod") if "-" in module.stem else None


def writing_modules(command: Sequence[str], configuration: Configuration, folder: Path) -> list[str]:
    """The command with its module files going to `folder`. Where they went before, they are still looked for."""
    kept = []
    for word in command:
        found = _MODULE_FOLDER.match(word)
        kept.append(f"-I{word[found.end() :]}" if found else word)
    flag = _MODULE_FLAGS.get(configuration.family.name, "-J" if configuration.family.name == "gcc-like" else "-module")
    return [kept[0], f"-I{folder}", *kept[1:], flag, str(folder)]


def in_fortran(flags: Iterable[str]) -> Iterator[str]:
    for flag in flags:
        yield from _FOR_C[flag].split() if flag in _FOR_C else [flag]


def build_module(
    name: str, text: str, driver: Configuration, flags: Sequence[str], runner: Runner, cache: Cache
) -> Module:
    """`text` defines the module `name`. Only the compiler that made a module file can read it. Raises `BuildError`."""
    folder = runner.folder("module")
    interface, made = folder / f"{name}.mod", folder / f"{name}.o"
    command = [str(driver.compiler), *flags, "-w", "-O1", "-fPIC", "-c", f"{name}.f90"]
    key = digest(*command, text, driver.version(runner), os.uname().machine)
    files = {digest(key, path.name): path for path in (interface, made)}
    stored = {path: cache.get(own) for own, path in files.items()}
    if all(stored.values()):
        for path, data in stored.items():
            path.write_bytes(data or b"")
        return Module(interface, runner.start(lambda: made))

    def compiled(place: Path, *more: str) -> Path:
        (place / f"{name}.f90").write_text(text)
        finished = runner.run([*command, *more], cwd=place, env=driver.env, timeout=BUILD_TIMEOUT)
        if not finished.ok or not (place / interface.name).exists():
            raise BuildError(f"{driver.compiler} cannot compile Ciel's own module {name}", finished.errors)
        return place / interface.name

    def whole() -> Path:
        compiled(folder)
        for own, path in files.items():
            cache.put(own, path.read_bytes())
        return made

    compiling = runner.start(whole)
    if driver.family.name == GCC.name and runner.jobs > 1:  # the interface alone takes a tenth of the time
        return Module(compiled(runner.folder("interface"), "-fsyntax-only"), compiling)
    compiling.result()
    return Module(interface, compiling)
