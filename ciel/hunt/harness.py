"""Writes and builds the programs that call the function. They include its source, so it may be static."""

import os
import shlex
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from ciel.errors import BuildError, CielError
from ciel.hunt.function import Function, Scalar
from ciel.result import Flags
from ciel.toolchain.compiler import Compiler
from ciel.toolchain.configuration import Configuration
from ciel.toolchain.process import Runner
from ciel.toolchain.unit import Language, Unit

_NATIVE = Path(__file__).with_name("native")
_SUFFIXES = {Language.C: ".c", Language.CXX: ".cpp", Language.CUDA: ".cu", Language.HIP: ".hip"}
_RENAMED_MAIN = "ciel_users_main"


@dataclass(frozen=True)
class Harness:
    """For functions that share their source and the place where they run."""

    functions: tuple[Function, ...]
    others: tuple[Unit, ...]
    """What is compiled apart and linked in."""
    folder: Path

    @property
    def languages(self) -> set[Language]:
        return {self.functions[0].language, *(unit.language for unit in self.others)}

    def adapted(self, configuration: Configuration) -> Configuration:
        """Sets the user's `main` aside, and drops what only it needs, which may not be among the sources."""
        added = (word for flag in self._added(configuration) for word in flag)
        return replace(configuration, flags=(*configuration.flags, *added))

    def as_typed(self, flags: Flags, sides: Iterable[Configuration]) -> Flags:
        """What was found for the adapted sides, without what `adapted` added."""
        added = {separator.join(flag) for side in sides for flag in self._added(side) for separator in " ="}

        def without(text: str) -> str:
            for flag in sorted(added, key=len, reverse=True):
                before, found, after = f" {text} ".rpartition(f" {flag} ")
                text = f"{before} {after}".strip() if found else text
            return text

        def words(given: Sequence[str]) -> tuple[str, ...]:
            return tuple(shlex.split(without(shlex.join(given))))

        trigger, avoid = flags.trigger_configuration, flags.avoid_configuration
        return replace(
            flags,
            trigger=flags.trigger and words(flags.trigger),
            trigger_configuration=trigger and without(trigger),
            avoid_without=words(flags.avoid_without),
            avoid_configuration=avoid and "; ".join(map(without, avoid.split("; "))),
        )

    def _added(self, configuration: Configuration) -> list[list[str]]:
        if not self.functions[0].source:
            return [["-w"]]
        sections = [configuration.family.for_host("-ffunction-sections"), ["-Xlinker", "--gc-sections"]]
        return [["-w"], *sections, *[[f"-Dmain={_RENAMED_MAIN}"]] * bool(self.others)]

    def launches(self, compiler: Compiler) -> bool:
        """On the host a device function is called directly, where a crash costs one call and not the batch."""
        return self.functions[0].on_device and compiler.uses_gpu

    def build_server(self, compiler: Compiler, runner: Runner) -> Path:
        first = self.functions[0]
        tail = "kernel.h" if self.launches(compiler) else "direct.h"
        path = self._write(runner, {"LINKAGE": "CIEL_HUNT_EXPORT"}, [tail])
        server = runner.start(lambda: compiler.support_object(_NATIVE / "server.c", "-O1", "-std=gnu99"))
        name = os.path.relpath(first.source, self.folder) if first.source else "calls of the math library"

        def compile_unit(unit: Unit) -> Path:
            return compiler.compile(unit, None if unit in self.others else path)

        objects = runner.map(compile_unit, [Unit(str(path), name, self.folder, first.language), *self.others])
        output = path.with_name("ciel-hunt")
        try:
            compiler.link([*objects, server.result()], output, self.folder, ["-Xlinker", "--wrap=exit"])
        except BuildError as error:
            if first.source and "undefined" in error.errors:
                raise CielError(f"{error}\nName every source that {first.name} needs.") from None
            raise
        return output

    def write_replay(self, runner: Runner) -> Path:
        """The source of a program that calls the one function on the inputs in its arguments."""
        (function,) = self.functions
        macros = {"LINKAGE": "static", "ARITY": str(len(function.parameters))}
        macros["GIVES_FLOAT"] = str(int(function.result is Scalar.FLOAT))
        return self._write(runner, macros, ["kernel.h"] * function.on_device + ["replay.h"])

    def _write(self, runner: Runner, macros: dict[str, str], tail: Sequence[str]) -> Path:
        first = self.functions[0]
        macros = macros | ({"ON_DEVICE": "1"} if first.on_device else {})
        lines = [
            *self._subject(),
            *(f"#define CIEL_HUNT_{name} {value}" for name, value in macros.items()),
            _native("slot.h"),
            "CIEL_HUNT_CALLER void ciel_hunt_call(int ciel_which, const ciel_slot *ciel_in, ciel_slot *ciel_out) {",
            *(f"if (ciel_which == {n}) {{ {_call(function)}; return; }}" for n, function in enumerate(self.functions)),
            "}",
            *map(_native, tail),
        ]
        path = runner.folder("hunt") / f"ciel-hunt{_SUFFIXES[first.language]}"
        path.write_bytes(os.fsencode("\n".join(lines)))
        return path

    def _subject(self) -> list[str]:
        first = self.functions[0]
        if not first.source:
            return [_native("library.h")]
        if set(str(first.source)) & set('"\n\r'):
            raise CielError(f"C cannot include {str(first.source)!r}; rename it to hold no double quote or line break")
        lines = ["#undef main", f"#define main {_RENAMED_MAIN}", f'#include "{first.source}"', "#undef main"]
        if first.language is Language.C and not self.others:  # C emits no code for an `inline` function without this
            declarations = (f"extern __typeof__({function.name}) {function.name};" for function in self.functions)
            lines += ["#ifndef __cplusplus", *declarations, "#endif"]
        return lines


def _native(name: str) -> str:
    return (_NATIVE / name).read_text()


def _call(function: Function) -> str:
    arguments = (
        f"{f'({p.spelled})' * (p.scalar is Scalar.INTEGER)}ciel_in[{n}].ciel_{p.scalar.value}"
        for n, p in enumerate(function.parameters)
    )
    return f"ciel_out->ciel_{function.result.value} = {function.name}({', '.join(arguments)})"
