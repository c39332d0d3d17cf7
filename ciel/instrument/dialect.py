"""The arguments with which libclang reads a unit as one side's compiler does."""

import os
import re
from dataclasses import dataclass
from pathlib import Path

from ciel import portable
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

    def flags(self, device: bool = False, toolkit: bool = False) -> list[str] | None:
        """With `toolkit`, by NVIDIA's own headers, which are slow to read; None when there are none."""
        if not self.language.has_kernels:
            return ["-x", "c" if self.is_c else "c++", *self.arguments] if not toolkit else None
        is_hip = self.language is Language.HIP
        if not toolkit:
            return [*portable.parse_flags(is_hip, device), *self.arguments]
        if not (folder := toolkit_folder()):
            return None
        return [
            *("-x", "cuda", f"--cuda-path={folder}", "--cuda-gpu-arch=sm_90", "-nocudalib"),
            *("--cuda-device-only" if device else "--cuda-host-only", "-Xclang", "-target-sdk-version=13.0"),
            *("-isystem", str(folder / "include"), "-isystem", str(folder / "include" / "cccl")),
            *("-idirafter", str(STUB_HEADERS), *(portable.nvcc_hip_flags() if is_hip else ()), *self.arguments),
        ]


class Dialects:
    def __init__(self, runner: Runner) -> None:
        self._runner = runner
        self._searched: Memo[list[str]] = Memo()

    def of(self, unit: Unit, compiler: Compiler) -> Dialect:
        configuration = compiler.configuration
        is_c = unit.language is Language.C and not configuration.compiles_c_as_cxx
        arguments, definitions, included = ["-std=gnu17" if is_c else "-std=gnu++17", *_LENIENT], [], []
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
            elif word in ("-fopenmp", "-qopenmp", "-fopenmp=libomp", "-fopenmp=libgomp"):
                definitions.append("-D_OPENMP=201511")  # the flag itself would hide the bodies of directives
            elif _DEFINING.fullmatch(word) and not unit.language.has_kernels:
                arguments.append(word)
        if compiler.device and not unit.language.has_kernels:
            arguments += portable.include_flags()
        arguments += [*definitions, *self._system_folders(compiler, is_c)]
        on_gpu = unit.language.has_kernels and compiler.device is not Device.HOST
        return Dialect(is_c, tuple(arguments), frozenset(definitions), unit.language, on_gpu, tuple(included))

    def _system_folders(self, compiler: Compiler, is_c: bool) -> list[str]:
        """The compiler's own search path, so that libclang reads the same C++ library. Only its built-in headers, which
        are written for that compiler alone, yield to clang's."""
        program = compiler.family.runtime_compiler or str(compiler.configuration.compiler)

        def ask() -> list[str]:
            command = [program, "-x", "c" if is_c else "c++", "-E", "-v", os.devnull]
            said = self._runner.run(command, env={**compiler.configuration.env, "LC_ALL": "C"}, timeout=60).errors
            listed = said.partition("<...> search starts here:")[2].partition("End of search list")[0]
            flags = []
            for folder in (os.path.realpath(line.strip()) for line in listed.strip().splitlines()):
                if Path(folder, "stdarg.h").exists() and Path(folder, "float.h").exists():
                    flags += ["-isystem", str(built_in_headers()), "-idirafter", folder]
                else:
                    flags += ["-isystem", folder]
            return ["-nostdlibinc", *flags] if flags else []

        return self._searched.get((program, is_c), ask)
