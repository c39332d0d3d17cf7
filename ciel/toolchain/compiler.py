"""Compiling and linking under one configuration."""

import contextlib
import functools
import os
import re
import shlex
import shutil
from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import replace
from pathlib import Path

from ciel import portable
from ciel.errors import BuildError, CielError
from ciel.toolchain import cross, fortran, witness
from ciel.toolchain.arithmetic import Cause
from ciel.toolchain.cache import Cache
from ciel.toolchain.configuration import Configuration
from ciel.toolchain.families import GCC, Device
from ciel.toolchain.flags import as_typed, read, unwrapped
from ciel.toolchain.fortran import Modules
from ciel.toolchain.gpu import has_amd_gpu, nvidia_gpu
from ciel.toolchain.memo import Memo
from ciel.toolchain.natives import build_native, host_compiler, plain_name
from ciel.toolchain.process import BUILD_TIMEOUT, Runner
from ciel.toolchain.sandbox import run_contained
from ciel.toolchain.simple import QUICK_LINKER, is_simple
from ciel.toolchain.unit import Language, Unit

STUB_HEADERS = Path(__file__).with_name("native") / "stubs"
# The flags that choose an ABI, which Ciel's own objects must share with the program.
_ABI_FLAGS = r"-m(32|64|x32)|--?target[= ].*|--sysroot=.*"
_OWN_TEXT_FLAGS = r"-g.*|-masm.*|-f(profile|test-coverage|.*prefix-map|syntax-only).*"
_LOOSENING_FLAGS = (
    r"-Ofast|-m.*|-f(?!no-fast-math).*(math|fp-|signed-zeros|honor|cx-|precision|openmp|approx|complex).*"
)


def toolkit_folder() -> Path | None:
    """The CUDA toolkit, if there is one. `nvcc` on the PATH may be a script that stands elsewhere."""
    nvcc = shutil.which("nvcc")
    guesses = [os.environ.get("CUDA_HOME"), os.environ.get("CUDA_PATH"), nvcc and Path(nvcc).resolve().parents[1]]
    folders = (Path(guess) for guess in (*guesses, "/usr/local/cuda", "/opt/cuda") if guess)
    return next((folder for folder in folders if (folder / "include" / "cuda_runtime.h").exists()), None)


class Compiler:
    """Adds to a configuration what is needed to get a program, and never a flag that changes arithmetic.

    `languages` are those of the whole program: with kernels among them, plain C and C++ units may call the runtime too.
    """

    def __init__(
        self, configuration: Configuration, languages: Collection[Language], runner: Runner, cache: Cache
    ) -> None:
        self.configuration = configuration
        self.family = configuration.family
        self.languages = frozenset(languages)
        self.device = configuration.device if any(language.has_kernels for language in languages) else None
        """Where kernels run; None when the program has no CUDA or HIP source."""
        self.assembly: dict[Unit, Path] = {}
        self._runner = runner
        self._cache = cache
        self._support: Memo[Path] = Memo()
        self._modules: Memo[fortran.Module] = Memo()

    @property
    def uses_gpu(self) -> bool:
        return self.device in (Device.NVIDIA, Device.AMD)

    @functools.cached_property
    def c_compiler(self) -> str:
        """What compiles Ciel's own C files, and says what the target and its headers are."""
        if self.family.runtime_compiler:
            return self.family.runtime_compiler
        if self.configuration.is_fortran:
            return str(self.configuration.sibling(0) or host_compiler())
        return str(self.configuration.compiler)

    @functools.cached_property
    def target(self) -> str:
        """The architecture that it compiles host code for, such as `x86_64` or `aarch64`."""
        triple = re.match(r"(\w+)-", self._ask("-dumpmachine"))
        return triple[1] if triple else os.uname().machine

    def _ask(self, option: str) -> str:
        """What the compiler prints about itself."""
        command = (self.c_compiler, *self.abi_flags, option)
        said = self._runner.shared.get(
            command, lambda: self._runner.run(command, env=self.configuration.env, timeout=60).stdout
        )
        return os.fsdecode(said).strip()

    @property
    def is_cross(self) -> bool:
        return cross.is_foreign(self.target)

    @functools.cached_property
    def emulation(self) -> Mapping[str, str]:
        """The variables with which a view runs its programs. Only a cross compiler has any."""
        if not self.is_cross:
            return {}
        found = {cross.EMULATOR: cross.find_emulator(self.target), cross.SYSROOT: cross.find_sysroot(self._ask)}
        given = os.environ | self.configuration.env
        return {name: given.get(name) or str(value) for name, value in found.items() if value or given.get(name)}

    def tool(self, name: str) -> str:
        """The program of binutils, such as `ar`, that can read its objects."""
        return (self.is_cross and shutil.which(self._ask(f"-print-prog-name={name}"))) or name

    @functools.cached_property
    def gpu_architecture(self) -> str | None:
        """The NVIDIA architecture that it compiles kernels for: the last that it is given, or else its default."""
        if self.device is not Device.NVIDIA:
            return None
        flags = " ".join((*self.configuration.flags, *self.architecture_flags()))
        named = re.findall(r"\b(?:sm_|compute_|cc)(\d{2,3}a?)", flags)
        if not named and (gpu := nvidia_gpu()):
            return gpu.architecture
        if not named and self.family.host_prefix:
            command = [str(self.configuration.compiler), "--dryrun", "-x", "cu", "-c", os.devnull]
            said = self._runner.run(command, env=self.configuration.env, timeout=60)
            named = re.findall(r"-D__CUDA_ARCH__=(\d+)0", said.errors)
        return f"sm_{named[-1]}" if named else None

    def allowed_by_machine(self, on_device: bool) -> set[Cause]:
        """What its processor, or its GPU, allows with no flag."""
        if on_device and self.device is Device.AMD:
            return {Cause.CONTRACTION, Cause.FLUSH_TO_ZERO}
        return {Cause.CONTRACTION} if on_device or self.target != "x86_64" else set()

    def allowed(self, on_device: bool, unit: Unit | None = None) -> frozenset[Cause]:
        """What it may do to the arithmetic of device code, or else of host code, with the flags of `unit` if given."""
        flags = [*self.configuration.parsed, *read(unit.flags if unit else (), self.family.syntax)]
        return self.family.allowed(flags, on_device, self.allowed_by_machine(on_device))

    @property
    def may_change_arithmetic(self) -> bool:
        """False only where basic operations are known to be IEEE's: gcc or clang on x86-64, with no flag for more."""
        has_own_gpu_code = self.uses_gpu or self.family.runtime_compiler is not None
        return has_own_gpu_code or bool(self.allowed(False)) or self.configuration.has_flag(_LOOSENING_FLAGS)

    @property
    def strict_flags(self) -> tuple[str, ...]:
        """Flags for the host compiler that give IEEE arithmetic when they follow the configuration's."""
        if not self.may_change_arithmetic:
            return ()
        flags, steps = list(unwrapped(self.configuration.parsed)), self.family.arithmetic_of(on_device=False).strict
        return tuple(word for step in steps if step.applies(flags) for word in step.added.split())

    @property
    def uses_openmp(self) -> bool:
        return self.configuration.has_flag(r"-[fq]i?openmp.*|-mp(=.*)?|-h omp")

    def require_emulator(self, run: str | None) -> None:
        """The command `run` may bring its own."""
        is_named = cross.EMULATOR in self.emulation or "qemu" in (run or "")
        if self.is_cross and not is_named and not cross.is_registered(self.target):
            raise CielError(
                f"{self.configuration.text!r} compiles for {self.target}, and this machine is {os.uname().machine}. "
                f"Install qemu-{cross.qemu_name(self.target)} (the package qemu-user), with which Ciel runs such "
                "programs, or run Ciel on that machine with --expect and this one's output"
            )

    def require_gpu(self) -> None:
        if (self.device is Device.NVIDIA and not nvidia_gpu()) or (self.device is Device.AMD and not has_amd_gpu()):
            raise CielError(
                f"{self.configuration.text!r} runs kernels on an {self.device.value} GPU, and none is available here "
                "(no device, no driver, or it is hidden from this process). Use a machine with a GPU, or a host "
                "compiler such as 'gcc -O2', which runs the kernels on the CPU"
            )

    def compile(
        self, unit: Unit, source: Path | None = None, extra: Sequence[str] = (), modules: Modules | None = None
    ) -> Path:
        """A new object for `unit`, from `source` in place of its own file if given. Raises `BuildError`."""
        output = self._runner.folder("object") / "unit.o"
        name = str(source) if source else f"./{unit.spelled}" if unit.spelled[0] in "-@" else unit.spelled
        command = [*self._driver(unit.language), *unit.flags, *extra]
        if unit.unforced:
            command = _without_includes(command, lambda name: Path(name).name in unit.unforced)
        summary = f"{self.configuration.text!r} cannot compile {unit.spelled}"
        if unit.language is Language.FORTRAN:
            command = [*self._driver(unit.language), *unit.flags, *fortran.in_fortran(extra)]
            if modules and not modules.layers:
                command = fortran.writing_modules(command, self.configuration, modules.kept_in or output.parent)
            self._call([*command, "-c", name, "-o", output], unit.cwd, summary, modules)
        elif unit.language.has_kernels and self.device is Device.HOST:
            text = output.with_suffix(".ii")
            flags = [*portable.host_flags(unit.language is Language.HIP), *portable.library_flags(toolkit_folder())]
            self._call([*command, *flags, "-x", "c++", "-E", name, "-o", text], unit.cwd, summary)
            code, needed = portable.prepare(text.read_bytes(), unit.cwd, is_clang=self.family.name != GCC.name)
            text.write_bytes(code)
            command += needed
            # Preprocessed text already holds what `-include` brings.
            self._call([*_without_includes(command, lambda name: True), "-c", text, "-o", output], unit.cwd, summary)
            text.unlink()
        else:
            self._call([*command, *self._language_flags(unit), "-c", name, "-o", output], unit.cwd, summary)
        return output

    def compile_by_assembly(self, unit: Unit) -> Path:
        """As `compile`. If that gives the same object, it goes by a text with line tables, kept in `assembly`."""
        flags = (*self.configuration.flags, *unit.flags)
        is_plain = self.family.name == GCC.name and is_simple(self.family, self.languages, flags)
        if is_plain and not self.configuration.has_flag(_OWN_TEXT_FLAGS):
            with contextlib.suppress(CielError):  # an error is shown as the usual command gives it
                text = self.compile(unit, extra=["-g1", "-S"])
                output = text.with_name("assembled.o")
                self._call([*self._driver(unit.language), "-c", "-x", "assembler", text, "-o", output], unit.cwd, "")
                self._call([self.tool("objcopy"), "--remove-section=.debug_*", output], unit.cwd, "")
                self.assembly[unit] = text
                return output
        return self.compile(unit)

    def link(self, inputs: Sequence[str | Path], output: Path, cwd: Path, extra: Sequence[str] = ()) -> None:
        """Link `inputs` (objects, libraries and linker flags, in order) into `output`. Raises `BuildError`."""
        compiler, *flags = self._driver(None)
        command = [
            compiler,
            *inputs,
            *self._support_objects(),
            *flags,
            *extra,
            *self.libraries(),
            *self._witnessed(),
            "-o",
            output,
        ]
        summary, refusal = f"{self.configuration.text!r} cannot link the program", (QUICK_LINKER, compiler)
        is_quick = self._runner.links_quickly and refusal not in self._runner.shared and not self.is_cross
        if is_quick and is_simple(self.family, self.languages, [*self.configuration.flags, *extra]):
            try:
                self._call([*command, QUICK_LINKER], cwd, summary)
            except BuildError:
                self._call(command, cwd, summary)
                self._runner.shared.get(refusal, bytes)
        else:
            self._call(command, cwd, summary)

    def support_object(self, source: Path, *flags: str) -> Path:
        """One of Ciel's own C files, compiled with none of the configuration's arithmetic flags, and cached."""
        return self._support.get((source, flags), lambda: self._build_support(source, flags))

    @property
    def support_level(self) -> str:
        """For a support object that is right at any level, and slow to optimise."""
        return "-O0" if self._runner.has_brief_runs else "-O2"

    def support_library(self, source: Path, *flags: str) -> Path:
        """One of Ciel's own C files as a library for its target, by a path that can stand in LD_PRELOAD."""

        def build() -> Path:
            options, compiler = [*self.abi_flags, "-shared", "-fPIC", *flags], Path(shutil.which(self.c_compiler) or "")
            made = build_native(
                "own.so", [source], options, self._runner, self._cache, compiler, self.configuration.env
            )
            return plain_name(made.parent) / made.name

        return self._support.get(("library", source, flags), build)

    def fortran_module(self, name: str, text: Callable[[bool], str], *extra: str) -> fortran.Module:
        """One of Ciel's own, compiled as `support_object` is. `text` is told whether there are reals of kind 16."""

        def build() -> fortran.Module:
            driver = Configuration.parse(shlex.quote(str(fortran.driver_for(self.configuration))))
            driver = replace(driver, environment=self.configuration.environment)
            steps = driver.family.arithmetic.strict
            flags = [*self.abi_flags, *(word for step in steps if step.when is None for word in step.added.split())]
            source = text(driver.family.name == GCC.name)
            return fortran.build_module(name, source, driver, [*flags, *extra], self._runner, self._cache)

        return self._modules.get(name, build)

    def _build_support(self, source: Path, flags: tuple[str, ...]) -> Path:
        configuration = self.configuration
        if self.c_compiler != str(configuration.compiler):
            configuration = Configuration.parse(shlex.quote(self.c_compiler))
        steps = configuration.family.arithmetic.strict  # some compilers are fast unasked
        strict = [word for step in steps if step.when is None for word in step.added.split()]
        options = [*self.abi_flags, *strict, "-c", "-fPIC", *(flags or ["-O1"])]
        return build_native(
            f"{source.stem}.o",
            [source],
            options,
            self._runner,
            self._cache,
            configuration.compiler,
            self.configuration.env,
        )

    @property
    def abi_flags(self) -> tuple[str, ...]:
        own = [] if self.family.runtime_compiler else self.configuration.parsed
        return as_typed(flag for flag in own if flag.matches(_ABI_FLAGS))

    def _support_objects(self) -> list[Path]:
        if self.device is Device.HOST:
            return [self.support_object(portable.RUNTIME)]
        return [self.support_object(witness.SOURCE)] if self.device is Device.NVIDIA else []

    def _driver(self, language: Language | None) -> list[str]:
        """The compiler and the user's flags, less a `-std` that is meant for the program's other language."""
        is_c = language is Language.C and not self.configuration.compiles_c_as_cxx
        other_standard = r"-std=.*\+\+.*" if is_c else r"-std=[^+]*"
        if Language.FORTRAN in (language, *self.languages):
            other_standard = (
                r"-std=(c|gnu[+\d]).*" if language is Language.FORTRAN else f"{other_standard}|-std=(f.*|legacy)"
            )
        flags = as_typed(flag for flag in self.configuration.parsed if not (language and flag.matches(other_standard)))
        always = () if self.configuration.is_fortran else self.family.always
        return [str(self.configuration.compiler), *flags, *always, *self.architecture_flags()]

    def architecture_flags(self) -> list[str]:
        """What names this machine's GPU, unless the configuration names one."""
        template = self.family.architecture_flag
        if self.device is not Device.NVIDIA or not template:
            return []
        if self.configuration.has_flag(self.family.architecture_named) or not (gpu := nvidia_gpu()):
            return []
        return [template.format(gpu.architecture)]

    def _toolkit(self) -> Path | None:
        if self.device is not Device.NVIDIA or not self.family.needs_toolkit_path:
            return None
        named = [flag.partition("=")[2] for flag in self.configuration.flags if flag.startswith("--cuda-path=")]
        return Path(named[-1]) if named else toolkit_folder()

    def _language_flags(self, unit: Unit) -> list[str]:
        flags = []
        if self.device is Device.HOST:
            flags += [*portable.include_flags(), *portable.library_flags(toolkit_folder())]
        if self.device is Device.NVIDIA and Language.HIP in self.languages:
            flags += portable.nvcc_hip_flags()
        if toolkit := self._toolkit():
            flags += [f"--cuda-path={toolkit}", "-isystem", str(toolkit / "include")]
            flags += ["-isystem", str(toolkit / "include" / "cccl"), "-idirafter", str(STUB_HEADERS)]
        if unit.language.has_kernels:
            flags += self.family.language_flags[unit.language]
        elif self.configuration.language in (Language.C, Language.CXX):
            flags += ["-x", self.configuration.language.value]
        return flags

    def _witnessed(self) -> list[str]:
        wrapped = witness.WRAPPED if self.device is Device.NVIDIA else ()
        return [word for name in wrapped for word in ("-Xlinker", f"--wrap={name}")]

    def libraries(self) -> list[str]:
        """Those that its languages need."""
        libraries = []
        if toolkit := self._toolkit():
            libraries += [
                f"-L{toolkit / 'lib64'}",
                f"-L{toolkit / 'lib'}",
            ]
        if self.uses_gpu:
            libraries += self.family.device_libraries
        if Language.FORTRAN in self.languages and self.family.name == GCC.name and not self.configuration.is_fortran:
            libraries.append("-lgfortran")
        if self.languages - {Language.C, Language.FORTRAN, Language.OTHER} and not self.configuration.compiles_c_as_cxx:
            libraries.append("-lc++" if self.configuration.has_flag(r"-stdlib=libc\+\+") else "-lstdc++")
        return [*libraries, "-lm"]

    def _call(self, command: Sequence[str | Path], cwd: Path, summary: str, modules: Modules | None = None) -> None:
        env = self.configuration.env
        if modules and modules.layers:
            finished = fortran.run_with_modules(self._runner, command, cwd, env, modules)
        else:
            finished = run_contained(self._runner, command, cwd=cwd, env=env, timeout=BUILD_TIMEOUT)
        if finished.ok:
            return
        errors = finished.errors + finished.stdout.decode(errors="replace")
        if self.device is Device.HOST and (missing := portable.name_missing(errors)):
            summary += f". {missing.rstrip('.')}"
        raise BuildError(summary if errors.strip() else f"{summary}: it {finished.describe()}", errors)


def _without_includes(command: list[str], is_dropped: Callable[[str], bool]) -> list[str]:
    flags = (n for n, word in enumerate(command[:-1]) if word in ("-include", "--pre-include"))
    dropped = {n + step for n in flags if is_dropped(command[n + 1]) for step in (0, 1)}
    return [word for n, word in enumerate(command) if n not in dropped]
