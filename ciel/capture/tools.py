"""Doing a project's compilations and links under one configuration."""

import dataclasses
import json
import re
import shlex
from collections.abc import Callable, Collection, Iterable, Sequence
from pathlib import Path
from typing import TypeVar

from ciel.capture import per_file, spelling
from ciel.capture.command import Command, Dialect
from ciel.capture.options import Kind, Option
from ciel.capture.own import OwnCompilers
from ciel.errors import BuildError, CielError
from ciel.program.job import Job
from ciel.program.side import Side
from ciel.toolchain.cache import Cache
from ciel.toolchain.compiler import Compiler
from ciel.toolchain.configuration import Configuration
from ciel.toolchain.families import FORTRAN_MEANING, GCC, Device
from ciel.toolchain.fortran import driver_for
from ciel.toolchain.memo import Memo
from ciel.toolchain.natives import host_compiler
from ciel.toolchain.process import BUILD_TIMEOUT, Runner
from ciel.toolchain.unit import SUFFIXES, Language, Unit, language_of

T = TypeVar("T")

_UNKNOWN_FLAG = re.compile(
    r"(?:unrecognized (?:command.line )?option|unknown (?:argument|option|switch)|unsupported option):? "
    r"['\u2018]?(-[^'\u2019\s]+)",
    re.IGNORECASE,
)
_CHANGES_MEANING = r"-f(openmp|openacc|(un)?signed-char|short-(enums|wchar)|pack-struct.*)"
_OPTIONAL = (Kind.HOST, Kind.LINK, Kind.NVCC, Kind.REPLACED, Kind.MACHINE)
_NEEDS_MACHINE = re.compile(r"target specific option|target feature|needs isa|#error|_mm\d*_|__m\d+")
_NAMED_LANGUAGES = {"cu": Language.CUDA, **{language.value: language for language in Language}}
_NAMED_LANGUAGES |= dict.fromkeys(("f77", "f95", "f77-cpp-input", "f95-cpp-input"), Language.FORTRAN)


class Tools:
    """`kernels` are the kernel languages among the project's files, which need not all be built."""

    def __init__(self, job: Job, side: Side, kernels: Collection[Language], runner: Runner, cache: Cache) -> None:
        self.configuration, self.runner, self.cache = side.configuration, runner, cache
        self.own = OwnCompilers(side.own, side.configuration) if side.own else None
        """None where the configuration replaces the project's compilers."""
        self._refused: dict[str, frozenset[str]] = dict.fromkeys(("compile", "fortran", "link"), frozenset())
        self._side = _anchored(side.configuration, job.folder)
        self._kernels = set(kernels)
        self._named_kernels = job.kernel_language
        self._compilers: Memo[Compiler] = Memo()
        self._folder = job.folder
        self._usual: dict[str, list[str]] = {}
        self._tuning: dict[Path, tuple[str, str, list[Option]]] = {}
        """For each object its source, its language, and the project's tuning flags."""

    def recall(self, build: str) -> None:
        """Take what an earlier run of this build command showed about the project's usual flags."""
        key = "usual flags", self._folder, build
        if not self.own and key in self.runner.shared:
            self._usual = json.loads(self.runner.shared.get(key, bytes))

    def learn(self, build: str, objects: Iterable[Path]) -> bool:
        """Note the usual flags among the objects of the program. True if some of these have flags of their own
        that were not kept, so that the build must be repeated."""
        if self._usual or self.own:
            return False
        made = [self._tuning[path] for path in objects]
        files: dict[str, list[list[str]]] = {}
        for _, language, options in made:
            files.setdefault(language, []).append([option.text for option in options])
        usual = {language: sorted(per_file.usual_flags(flags)) for language, flags in files.items()}
        self.runner.shared.get(("usual flags", self._folder, build), json.dumps(usual).encode)
        return any(per_file.own_flags(options, usual[language], self._side) for _, language, options in made)

    def notes(self) -> list[str]:
        """Says which sources kept flags of their own."""
        sources: dict[str, set[str]] = {}
        for name, language, options in self._tuning.values():
            if own := self._own(options, language):
                sources.setdefault(" ".join(option.text for option in own), set()).add(Path(name).name)
        return [
            f"Kept after the configuration's flags, for {', '.join(sorted(names)[:6])}"
            f"{' and others' if len(names) > 6 else ''} alone: the project's {flags}"
            for flags, names in sorted(sources.items())
        ]

    def _own(self, tuning: Collection[Option], language: str) -> list[Option]:
        return per_file.own_flags(tuning, self._usual[language], self._side) if language in self._usual else []

    @property
    def refused(self) -> frozenset[str]:
        """Flags that a compilation went without, because its compiler does not know them."""
        return self._refused["compile"] | self._refused["fortran"]

    @property
    def may_link_device_code(self) -> bool:
        return bool(self._kernels if self.own else self.configuration.family.relocatable)

    def configuration_of(self, command: Command) -> Configuration:
        return self.own.of(command) if self.own else self._side

    def link_configuration(self, command: Command, languages: Collection[Language]) -> Configuration:
        return self.own.of_link(command, languages) if self.own else self._side

    def language(self, command: Command, source: Option, text: bytes) -> Language:
        name, given = source.words
        language = _NAMED_LANGUAGES.get(given, Language.OTHER) if given else language_of(Path(name), text)
        if language is Language.C and not given and command.dialect is Dialect.CXX:
            return Language.CXX
        if language is Language.CXX and command.dialect is Dialect.HIPCC and not given:
            return Language.HIP
        return self._named_kernels or language if language is Language.CXX else language

    def replaced(self, command: Command, made: Path | None = None) -> list[Option]:
        """The flags that give way to the configuration, in the command that made the object `made` if given."""
        own = self._own(self._tuning[made][2], self._tuning[made][1]) if made else []
        kinds, side = (Kind.REPLACED, Kind.MACHINE), self.configuration_of(command)
        found = (o for o in command.options if o.kind in kinds or spelling.is_overruled(o, side))
        return [option for option in found if option not in own]

    def compile(
        self, command: Command, source: Option, language: Language, extra: Sequence[str] = ()
    ) -> tuple[Unit, Compiler, Path]:
        """The unit as it was compiled, without a key; what compiled it; and its object."""
        name, given = source.words
        if language.has_kernels:
            self._kernels.add(language)
        side = self.configuration_of(command)
        options = self._kept(command, on_host=bool(self._kernels) and not self.own and side.device is Device.HOST)
        step = "fortran" if language is Language.FORTRAN else "compile"
        named = ("-x", given) if given and language in (Language.FORTRAN, Language.OTHER) else ()

        def chosen() -> Compiler:
            """Anew for each attempt, since Fortran's may have refused a flag of the configuration."""
            if step == "fortran":
                return self.compiler(self._fortran(side), ())
            return self._compiler_for(side, name, language, command.dialect)

        def attempt(options: Sequence[Option]) -> tuple[Unit, Compiler, Path]:
            compiler = chosen()
            flags = spelling.compile_flags(options, language, compiler.configuration)
            unit = Unit("", name, command.cwd, language, (*flags, *named))
            made = compiler.compile(unit, extra=extra)
            self._tuning[made] = name, group, tuning
            return unit, compiler, made

        group, tuning = "fortran" if step == "fortran" else language.value, per_file.tuning(command)
        options = spelling.in_vocabulary([*options, *self._own(tuning, group)], chosen().configuration)
        try:
            return self._leniently(attempt, options, step, side)
        except BuildError as error:
            if not (machine := command.of(Kind.MACHINE)) or not _NEEDS_MACHINE.search(error.errors):
                raise
            options += spelling.in_vocabulary(machine, chosen().configuration)
            return self._leniently(attempt, options, step, side)

    def link_options(self, command: Command, languages: Collection[Language]) -> list[Option]:
        own_runtime = any(language.has_kernels for language in languages)
        return self._kept(command, on_host=own_runtime and not self.own and self._side.device is Device.HOST)

    def link_languages(self, command: Command, languages: Iterable[Language]) -> frozenset[Language]:
        """Those of a link's objects, and those whose libraries the project's command would bring."""
        found = set(languages)
        if command.dialect in (Dialect.CXX, Dialect.NVCC, Dialect.HIPCC):
            found.add(Language.CXX)
        names_runtime = any(spelling.is_gpu_runtime(o, command.cwd) for o in command.of(Kind.LIBRARY, Kind.FILE))
        if command.dialect in (Dialect.NVCC, Dialect.HIPCC) or (names_runtime and not self.own):
            found |= self._kernels
        return frozenset(found)

    def link(
        self,
        side: Configuration,
        options: Sequence[Option],
        languages: Collection[Language],
        fortran: bool,
        output: Path,
        cwd: Path,
        extra: Sequence[str],
    ) -> None:
        libraries = []
        if fortran and "gfortran" in (driver := self._fortran(side)).compiler.name:
            libraries = [f"-L{self._fortran_libraries(driver)}", "-lgfortran"]
        elif fortran:
            side = driver

        def attempt(options: Sequence[Option]) -> None:
            words = spelling.link_words(options, side, output.parent)
            self.compiler(side, languages).link([*words, *libraries], output, cwd, extra)

        self._leniently(attempt, spelling.in_vocabulary(options, side, is_link=True), "link", side)

    def compiler(self, configuration: Configuration, languages: Collection[Language]) -> Compiler:
        key = configuration.compiler, configuration.flags, configuration.language, frozenset(languages)
        return self._compilers.get(key, lambda: Compiler(configuration, languages, self.runner, self.cache))

    def tool(self, name: str) -> str:
        """The program of binutils for the side's target."""
        return self.compiler(self.own.latest if self.own else self._side, ()).tool(name)

    def call(self, command: Sequence[str | Path], cwd: Path | None = None) -> str:
        finished = self.runner.run(command, cwd=cwd, timeout=BUILD_TIMEOUT)
        if not finished.ok:
            raise BuildError(f"{command[0]} {finished.describe()}", finished.errors)
        return finished.stdout.decode(errors="surrogateescape")

    def _kept(self, command: Command, on_host: bool) -> list[Option]:
        replaced = set(self.replaced(command))
        kept = (option for option in command.options if option not in replaced and option.kind is not Kind.IGNORED)
        return [option for option in kept if not (on_host and spelling.is_gpu_runtime(option, command.cwd))]

    def _leniently(
        self, attempt: Callable[[Sequence[Option]], T], options: Sequence[Option], step: str, side: Configuration
    ) -> T:
        """The project chose its flags for another compiler, so those that this one refuses are left out, unless
        they change what the program means."""
        optional = {option.words[0] for option in options if option.kind in _OPTIONAL}
        if step == "fortran":
            optional |= set(self._fortran(side).flags)
            optional = {flag for flag in optional if not re.fullmatch(FORTRAN_MEANING, flag)}
        optional = {flag for flag in optional if not re.fullmatch(_CHANGES_MEANING, flag)}
        while True:
            refused = self._refused[step]
            try:
                return attempt([option for option in options if option.words[0] not in refused])
            except BuildError as error:
                if not (unknown := optional.intersection(_UNKNOWN_FLAG.findall(error.errors)) - refused):
                    raise
                self._refused[step] |= unknown

    def _compiler_for(self, side: Configuration, name: str, language: Language, dialect: Dialect) -> Compiler:
        if side.is_fortran and side.family.name != GCC.name:  # only gcc's Fortran driver compiles C as well
            side = self._beside(side, side.sibling(0) or Path(host_compiler()))
        if language is Language.OTHER:
            side = Configuration.parse(host_compiler()) if side.family.host_prefix else side
            return self.compiler(dataclasses.replace(side, language=None), ())
        if language is Language.C and side.compiles_c_as_cxx:
            flags = tuple(flag for flag in side.flags if not flag.startswith("-std="))
            side = dataclasses.replace(side, flags=flags, language=language)
        elif not language.has_kernels and SUFFIXES.get(Path(name).suffix) is not language:
            side = dataclasses.replace(side, language=language)
        if self.own and side.device is Device.HOST:  # the project gave it what it needs to call the GPU's runtime
            return self.compiler(side, {language})
        implied = {Dialect.NVCC: {Language.CUDA}, Dialect.HIPCC: {Language.HIP}}.get(dialect, set())
        return self.compiler(side, {language, *(self._kernels or implied)})

    def _fortran(self, side: Configuration) -> Configuration:
        if side.is_fortran:
            return side
        fortran = self._beside(side, driver_for(side))
        if self.compiler(side, ()).is_cross and not self.compiler(fortran, ()).is_cross:
            raise CielError(
                f"the project has Fortran, and no Fortran compiler for the target of {side.text!r} is installed"
            )
        return fortran

    def _beside(self, side: Configuration, compiler: Path) -> Configuration:
        """The side with a compiler for another language."""
        family = Configuration.parse(shlex.quote(str(compiler))).family
        flags = tuple(flag for flag in spelling.shared_flags(side, family) if flag not in self._refused["fortran"])
        return dataclasses.replace(side, compiler=compiler, flags=flags, family=family, language=None)

    def _fortran_libraries(self, driver: Configuration) -> Path:
        command = (str(driver.compiler), "-print-file-name=libgfortran.so")
        return Path(self.runner.shared.get(command, lambda: self.call(command).encode()).decode().strip()).parent


def _anchored(configuration: Configuration, folder: Path) -> Configuration:
    """The user's relative paths start in their folder, wherever the build runs the compiler."""
    flags = list(configuration.flags)
    for n, flag in enumerate(flags):
        if re.match(r"-[IL][^/]", flag):
            flags[n] = f"{flag[:2]}{folder / flag[2:]}"
        elif n and flags[n - 1] in ("-I", "-L", "-isystem", "-iquote", "-include") and (folder / flag).exists():
            flags[n] = str(folder / flag)
    return dataclasses.replace(configuration, flags=tuple(flags))
