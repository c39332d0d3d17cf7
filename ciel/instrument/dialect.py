"""The arguments with which libclang reads a unit as one side's compiler does."""

import os
import re
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Self

from ciel import portable, source
from ciel.instrument.lean import lean_flags
from ciel.source.parse import built_in_headers
from ciel.toolchain.compiler import STUB_HEADERS, Compiler, toolkit_folder
from ciel.toolchain.families import Device
from ciel.toolchain.flags import read, unwrapped
from ciel.toolchain.memo import Memo
from ciel.toolchain.process import Runner
from ciel.toolchain.unit import Language, Unit

_PATH_FLAG = re.compile(r"(-I|-isystem|-iquote|-idirafter|-include) ?(?!-pch )(.+)", re.DOTALL)
# Flags that define macros, which a source can test.
_DEFINING = re.compile(r"-O[0-3sg]?|-Ofast|-ffast-math|-ffinite-math-only|-m(arch=[\w-]+|fma|f16c|avx\w*|s?sse[\d.]*)")
_C_STANDARDS = {199901: "gnu99", 201112: "gnu11", 201710: "gnu17", 202311: "gnu23"}
_CXX_STANDARDS = {201103: "gnu++11", 201402: "gnu++14", 201703: "gnu++17", 202002: "gnu++20", 202302: "gnu++23"}
_SHIMS = Path(source.__file__).with_name("native")
_LENIENT = (
    "-ferror-limit=0",
    "-w",
    "-Wno-implicit-function-declaration",
    "-Wno-implicit-int",
    "-Wno-int-conversion",
    "-Wno-incompatible-pointer-types",
    "-Wno-c++11-narrowing",
    "-Wno-register",
    "-Wno-return-mismatch",
    "-Wno-reserved-user-defined-literal",
    "-fno-spell-checking",
)


@dataclass(frozen=True)
class Dialect:
    is_c: bool
    arguments: tuple[str, ...]
    """Everything but the language's own flags, which `host`, `device` and `with_toolkit` give."""
    definitions: frozenset[str]
    language: Language
    on_gpu: bool
    included: tuple[Path, ...]
    """What `-include` names."""
    gpu: str | None = None
    """The NVIDIA architecture that kernels are compiled for."""
    lean: tuple[str, ...] = ()
    """Flags that only make it quicker to compile."""

    def whole(self) -> Self:
        """Without the `lean` flags."""
        return replace(self, arguments=tuple(word for word in self.arguments if word not in self.lean), lean=())

    def flags(self, device: bool = False, toolkit: bool = False) -> list[str] | None:
        """With `toolkit`, by NVIDIA's own headers, which are slow to read; None when there are none."""
        if not self.language.has_kernels:
            return ["-x", "c" if self.is_c else "c++", *self.arguments] if not toolkit else None
        is_hip = self.language is Language.HIP
        folder = toolkit_folder()
        gpu = ["--no-cuda-gpu-arch=all", f"--cuda-gpu-arch={self.gpu}"] if self.gpu else []
        if not toolkit:
            return [*portable.parse_flags(is_hip, device), *gpu, *self.arguments]
        if not folder:
            return None
        return [
            *("-x", "cuda", f"--cuda-path={folder}", "--cuda-gpu-arch=sm_90", *gpu, "-nocudalib"),
            "--cuda-device-only" if device else "--cuda-host-only",
            *("-Xclang", f"-target-sdk-version={_toolkit_version(folder)}"),
            *("-include", str(STUB_HEADERS / "nvcc_builtins.h")),
            *("-isystem", str(folder / "include"), "-isystem", str(folder / "include" / "cccl")),
            *("-idirafter", str(STUB_HEADERS), *(portable.nvcc_hip_flags() if is_hip else ()), *self.arguments),
        ]


@dataclass(frozen=True)
class _System:
    """What a compiler assumes when no flag says otherwise, as flags for libclang."""

    language: list[str]
    folders: list[str]


class Dialects:
    def __init__(self, runner: Runner) -> None:
        self._runner = runner
        self._searched: Memo[_System] = Memo()

    def of(self, unit: Unit, compiler: Compiler) -> Dialect:
        configuration = compiler.configuration
        is_c = unit.language is Language.C and not configuration.compiles_c_as_cxx
        library = [] if is_c else [flag for flag in configuration.flags if flag.startswith("-stdlib=")]
        key = compiler.c_compiler, compiler.abi_flags, is_c, *library
        system = self._searched.get(key, lambda: self._ask(compiler, is_c, library))
        arguments, definitions, included = [*system.language, *_LENIENT], [], []
        for word in (
            flag.text for flag in unwrapped(read([*configuration.flags, *unit.flags], compiler.family.syntax))
        ):
            if found := _PATH_FLAG.fullmatch(word):
                flag, path = found.groups()
                is_file = flag == "-include"
                if is_file and (unit.cwd / path).exists():
                    included.append(Path(os.path.realpath(unit.cwd / path)))
                arguments += [flag, path if is_file and not (unit.cwd / path).exists() else str(unit.cwd / path)]
            elif word[:2] in ("-D", "-U"):
                definitions.append(word)
            elif word.startswith("-std="):
                arguments += [word] if ("++" in word) != is_c else []
            elif re.fullmatch(r"-[fq]i?openmp(=lib\w+)?|-mp(=.*)?", word):
                definitions.append("-D_OPENMP=201511")  # the flag itself would hide the bodies of directives
            elif _DEFINING.fullmatch(word) and not unit.language.has_kernels:
                arguments.append(word)
        if compiler.device is Device.NVIDIA and unit.language is Language.HIP:
            definitions.append(portable.NARROW_WARPS)
        if compiler.device and not unit.language.has_kernels:
            arguments += portable.include_flags()
        if compiler.device is Device.HOST:
            arguments += portable.library_flags(None if unit.language.has_kernels else toolkit_folder())
        arguments += [*definitions, *system.folders]
        on_gpu = unit.language.has_kernels and compiler.device is not Device.HOST
        gpu = compiler.gpu_architecture if on_gpu else None
        lean = lean_flags(unit, configuration.flags)
        return Dialect(
            is_c, (*arguments, *lean), frozenset(definitions), unit.language, on_gpu, tuple(included), gpu, lean
        )

    def _ask(self, compiler: Compiler, is_c: bool, library: list[str]) -> _System:
        asked = [*library, "-x", "c" if is_c else "c++", "-E", "-dM", "-v", os.devnull]
        command = [compiler.c_compiler, *compiler.abi_flags, *asked]
        said = self._runner.run(command, env={**compiler.configuration.env, "LC_ALL": "C"}, timeout=60)
        language = [_standard(said.stdout.decode(errors="replace"), is_c)]
        if compiler.target != os.uname().machine:
            language.append(f"--target={compiler.target}-linux-gnu")
        return _System(language + [flag for flag in compiler.abi_flags if flag == "-m32"], _folders(said.errors))


def _standard(macros: str, is_c: bool) -> str:
    """The flag for the standard that a compiler with these predefined macros follows. A draft counts as the next."""
    name, standards = ("__STDC_VERSION__", _C_STANDARDS) if is_c else ("__cplusplus", _CXX_STANDARDS)
    found = re.search(rf"#define {name} (\d+)", macros)
    version = int(found[1]) if found else 201703
    return "-std=" + next((flag for last, flag in standards.items() if version <= last), [*standards.values()][-1])


def _folders(said: str) -> list[str]:
    """The compiler's own search path, so that libclang reads the same C++ library. Only its built-in headers, which
    are written for that compiler alone, yield to clang's."""
    listed = said.partition("<...> search starts here:")[2].partition("End of search list")[0]
    flags = []
    for folder in (os.path.realpath(line.strip()) for line in listed.strip().splitlines()):
        if Path(folder, "stdarg.h").exists() and Path(folder, "float.h").exists():
            flags += ["-isystem", str(built_in_headers()), "-idirafter", str(_SHIMS), "-idirafter", folder]
        else:
            flags += ["-isystem", folder]
    return ["-nostdlibinc", *flags] if flags else []


def _toolkit_version(folder: Path) -> str:
    found = re.search(rb"#define CUDART_VERSION +(\d+)", (folder / "include" / "cuda_runtime_api.h").read_bytes())
    version = int(found[1]) if found else 13000
    return f"{version // 1000}.{version % 1000 // 10}"
