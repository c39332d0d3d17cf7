"""A compiler and its flags, as typed in a shell."""

import contextlib
import functools
import os
import re
import shlex
import shutil
from collections.abc import Iterable
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Self

from ciel.errors import CielError
from ciel.toolchain.families import FAMILIES, OTHER, ROCM, Device, Family, driver_name, family_behind_wrapper, family_of
from ciel.toolchain.flags import LEVEL, Flag, as_typed, level_of, read, unwrapped
from ciel.toolchain.gpu import has_amd_gpu
from ciel.toolchain.process import Runner
from ciel.toolchain.unit import SUFFIXES, Language

_LAUNCHERS = {"env", "ccache", "sccache", "distcc"}
_REFUSED = r"-[oScE]|-o .*|-MM?|--?save-temps.*|-keep|-fsyntax-only|-(cubin|ptx|fatbin)"
_ALL_DRIVERS = [row for family in FAMILIES for row in family.drivers]
_FOR_AMD = r"--(offload-arch|cuda-gpu-arch|amdgpu-target)=(gfx|amdgcn).*|--(rocm|hip)-(path=.*|link)"
_LANGUAGES = {"c": Language.C, "c++": Language.CXX, "cu": Language.CUDA, "cuda": Language.CUDA, "hip": Language.HIP}


@dataclass(frozen=True)
class Configuration:
    text: str
    compiler: Path
    flags: tuple[str, ...]
    family: Family
    environment: tuple[tuple[str, str], ...] = ()
    language: Language | None = None
    """What `-x` names. The flag is not among `flags`, because it would also apply to objects at the link."""

    @classmethod
    def parse(cls, text: str, folder: Path | None = None) -> Self:
        """A compiler given by a relative path is looked for in `folder`."""
        try:
            words = shlex.split(text)
        except ValueError as error:
            raise CielError(f"cannot read the configuration {text!r}: {str(error).lower()}") from None
        _refuse_variables(words, text)
        environment = []
        while words and (words[0] in _LAUNCHERS or re.match(r"\w+=", words[0])):
            name, equals, value = words.pop(0).partition("=")
            if equals:
                environment.append((name, value))
        if not words or words[0].startswith("-"):
            raise CielError(f"the configuration {text!r} names no compiler; write it like 'gcc -O2'")
        name = os.path.expanduser(words[0])  # noqa: PTH111 (Path would drop a leading ./)
        found = shutil.which(str((folder or Path()).absolute() / name) if "/" in name else name)
        if not found:
            versions = (f"{name}-{version}" for version in range(40, 4, -1))
            hint = next((f"{other} is installed" for other in versions if shutil.which(other)), None)
            raise CielError(
                f"the compiler {words[0]!r} of {text!r} was not found; install it, or give its full path "
                f"({hint or '`ciel doctor` lists the compilers found'})"
            )
        compiler = Path(found).absolute()
        family = family_of(compiler)
        if family is OTHER:
            family = _ask_family(compiler, compiler.stat().st_mtime_ns, tuple(environment))
        try:
            flags, language = _take_language(read(words[1:], family.syntax, folder or Path()), text)
        except (OSError, ValueError) as error:
            raise CielError(f"cannot read the flags of {text!r}: {error}") from None
        configuration = cls(text, compiler, flags, family, tuple(environment), language)
        return replace(configuration, family=ROCM) if configuration._asks_for_amd() else configuration

    def _asks_for_amd(self) -> bool:
        """Any clang is ROCm's compiler once it is told to build for an AMD GPU."""
        if self.family.name != "clang" or self.has_flag("--(cuda-gpu-arch|offload-arch)=sm_.*|--cuda-path.*"):
            return False
        if self.has_flag("--offload-arch=native") and has_amd_gpu():
            return True
        return self.language is Language.HIP or self.has_flag(_FOR_AMD)

    @functools.cached_property
    def parsed(self) -> tuple[Flag, ...]:
        return tuple(read(self.flags, self.family.syntax))

    @property
    def level(self) -> int:
        """How much it optimises, from 0."""
        levels = [flag for flag in self.flags if re.fullmatch(LEVEL, flag)]
        return level_of(levels[-1:] or (["-O3"] if self.family.optimises_unasked else []))

    def has_flag(self, pattern: str) -> bool:
        """Whether a flag matches in its usual spelling, or one that a wrapper such as `-Xcompiler` passes on."""
        return any(flag.matches(pattern) for flag in (*self.parsed, *unwrapped(self.parsed)))

    def with_flags(self, flags: Iterable[Flag]) -> Self:
        """The same compiler with other flags, and a text that says so."""
        words = shlex.split(self.text)
        first_flag = next((n for n, word in enumerate(words) if word.startswith(("-", "@"))), len(words))
        language = ["-x", self.language.value] if self.language else []
        if language == ["-x", "cuda"] and self.family.host_prefix:
            language = ["-x", "cu"]
        typed = as_typed(flags)
        return replace(self, text=shlex.join([*words[:first_flag], *language, *typed]), flags=typed)

    @property
    def device(self) -> Device:
        """Where this configuration runs kernels."""
        switch = self.family.device_switch
        if switch is None or self.has_flag(switch) or self.language is Language.CUDA:
            return self.family.device
        return Device.HOST

    @property
    def compiles_c_as_cxx(self) -> bool:
        return self.language is Language.CXX or bool(re.search(r"\+\+|cxx|icpx|icpc|CC", self.compiler.name))

    @property
    def is_fortran(self) -> bool:
        name = driver_name(self.compiler.name)
        return name.startswith(("mpif", "mpiif")) or any(name == row.split()[2] for row in _ALL_DRIVERS)

    def sibling(self, column: int) -> Path | None:
        """The installed compiler beside this one for C (0), C++ (1) or Fortran (2), of the same target and version."""
        name, own = self.compiler.name, driver_name(self.compiler.name)
        before, _, after = name.rpartition(own)
        for other in (row.split()[column] for row in _ALL_DRIVERS if own in row.split()):
            for spelled in (other, f"{other}-new"):
                if found := shutil.which(self.compiler.with_name(before + spelled + after)):
                    return Path(found)
        return None

    def needs_gpu(self, suffixes: Iterable[str]) -> bool:
        """Whether a program of sources with these suffixes would run on a GPU."""
        languages = {self.language, *map(SUFFIXES.get, suffixes)}
        return self.device is not Device.HOST and not languages.isdisjoint((Language.CUDA, Language.HIP))

    @property
    def env(self) -> dict[str, str]:
        defaults = {name: value for name, value in self.family.environment.items() if name not in os.environ}
        return defaults | dict(self.environment)

    @property
    def identity(self) -> str:
        """Changes when the flags change or the compiler is replaced."""
        status = self.compiler.stat()
        return repr((str(self.compiler), status.st_size, status.st_mtime_ns, self.flags, self.env, self.language))

    def version(self, runner: Runner) -> str:
        """The line of `--version` that holds the version."""
        finished = runner.run([self.compiler, "--version"], env=self.env, timeout=60)
        lines = (finished.stdout + finished.stderr).decode(errors="replace").splitlines()
        return next((line.strip() for line in lines if re.search(r"\d+\.\d+", line)), "unknown version")


@functools.cache
def _ask_family(compiler: Path, changed: int, environment: tuple[tuple[str, str], ...]) -> Family:
    """The name of a wrapper, such as `mpicc` or Cray's `cc`, does not say whose compiler it starts."""
    with contextlib.suppress(CielError, OSError), Runner(1) as runner:
        said = runner.run([compiler, "--version"], env=dict(environment), timeout=60)
        return family_behind_wrapper((said.stdout + said.stderr).decode(errors="replace"))
    return OTHER


def _refuse_variables(words: list[str], text: str) -> None:
    """A compiler passes over `-I$HOME/include` in silence. `$ORIGIN`, which no shell sets, is the linker's own."""
    for word in words:
        for match in () if word.startswith("-D") else re.finditer(r"\$(?:\{?(\w+)\}?|\([\w-]*)", word):
            if match[1] is None or match[1] in os.environ:
                raise CielError(
                    f"Ciel does not expand {match[0]} in {text!r}; write out its value, or put the configuration in "
                    "double quotes so that your shell does"
                )


def _take_language(flags: list[Flag], text: str) -> tuple[tuple[str, ...], Language | None]:
    language = None
    for flag in flags:
        word = flag.words[0]
        if flag.matches(_REFUSED):
            raise CielError(f"leave {word} out of {text!r}: Ciel chooses the build's steps and where its files go")
        if Path(word).suffix in SUFFIXES and word[0] != "-":
            raise CielError(f"leave {word} out of {text!r}: a configuration is a compiler and flags; sources follow it")
        if flag.plain[0] == "-x" and not (language := _LANGUAGES.get(flag.plain[-1])):
            raise CielError(f"{flag.text} in {text!r} is not a language that Ciel reads ({', '.join(_LANGUAGES)})")
    return as_typed(flag for flag in flags if flag.plain[0] != "-x"), language
