"""A compiler and its flags, as typed in a shell."""

import os
import re
import shlex
import shutil
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import Self

from ciel.errors import CielError
from ciel.toolchain.families import Device, Family, family_of
from ciel.toolchain.process import Runner
from ciel.toolchain.unit import SUFFIXES, Language

_LAUNCHERS = {"env", "ccache", "sccache", "distcc"}
_REFUSED = re.compile(r"-[oScE]|-MM?|--?save-temps.*|--?keep|-fsyntax-only|--?(cubin|ptx|fatbin)")
_TAKES_A_WORD = re.compile(r"-X\w+|--\w+-options|-mllvm")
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
        flags, language = _take_language(words[1:], text)
        return cls(text, compiler, flags, family_of(compiler), tuple(environment), language)

    def has_flag(self, pattern: str) -> bool:
        return any(re.fullmatch(pattern, flag) for flag in self.flags)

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


def _refuse_variables(words: list[str], text: str) -> None:
    """A compiler passes over `-I$HOME/include` in silence. `$ORIGIN`, which no shell sets, is the linker's own."""
    for word in words:
        for match in () if word.startswith("-D") else re.finditer(r"\$(?:\{?(\w+)\}?|\([\w-]*)", word):
            if match[1] is None or match[1] in os.environ:
                raise CielError(
                    f"Ciel does not expand {match[0]} in {text!r}; write out its value, or put the configuration in "
                    "double quotes so that your shell does"
                )


def _take_language(words: list[str], text: str) -> tuple[tuple[str, ...], Language | None]:
    flags, language = [], None
    rest = iter(words)
    for word in rest:
        if _TAKES_A_WORD.fullmatch(word):
            flags += [word, next(rest, "")]
        elif _REFUSED.fullmatch(word):
            raise CielError(f"leave {word} out of {text!r}: Ciel chooses the build's steps and where its files go")
        elif Path(word).suffix in SUFFIXES and word[0] != "-" and flags[-1:] != ["-include"]:
            raise CielError(f"leave {word} out of {text!r}: a configuration is a compiler and flags; sources follow it")
        elif word.startswith("-x") and (word == "-x" or word[2:].lstrip("=") in _LANGUAGES):
            name = word[2:].lstrip("=") or next(rest, "")
            if name not in _LANGUAGES:
                raise CielError(f"-x {name} in {text!r} is not a language that Ciel reads ({', '.join(_LANGUAGES)})")
            language = _LANGUAGES[name]
        else:
            flags.append(word)
    return tuple(flags), language
