"""Sees through a build that preprocesses a source in a step of its own.

    cc -Iinclude -E force.c > force.2.c
    cc -O2 -c force.2.c

The second step is given the first one's source. So lines are named as the user knows them, and the system's headers are
read under the side's own flags.
"""

import dataclasses
import os
import re
from pathlib import Path

from ciel.capture.command import Command, Dialect
from ciel.capture.options import Kind, Option
from ciel.errors import CielError
from ciel.source import lexer
from ciel.toolchain.process import BUILD_TIMEOUT, Runner
from ciel.toolchain.sandbox import run_contained

_MARKER = re.compile(rf"^{lexer.LINE_MARKER.pattern}.*\n".encode(), re.MULTILINE)
_MADE_BY_MACRO = re.compile(rb"^[ \t]+#", re.MULTILINE)
"""A directive, as `#define PARALLEL #pragma omp for` gives one. Only a second pass reads it."""
_OF_MACROS = (Kind.PREPROCESSOR, Kind.STANDARD, Kind.HOST)
"""Flags that are kept for a side, and that can define macros."""


class Preprocessed:
    def __init__(self, runner: Runner) -> None:
        self._runner = runner
        self._steps: dict[tuple[Path, bytes], Command] = {}

    def note(self, query: Command) -> None:
        """For a command that is left to the project's own compiler, and so may preprocess."""
        sources = query.of(Kind.SOURCE)
        if len(sources) == 1 and query.dialect in (Dialect.C, Dialect.CXX):
            self._steps[query.cwd, os.fsencode(sources[0].words[0])] = query

    def original(self, command: Command, source: Option, text: bytes) -> tuple[Command, Option] | None:
        """What compiles to the same as `source`, if that holds the unchanged `text` of an earlier step."""
        marker = _MARKER.match(text)
        step = self._steps.get((command.cwd, marker[2])) if marker else None
        if not step or step.dialect is not command.dialect or step.of(Kind.SOURCE) == [source]:
            return None
        needs_second_pass = _MADE_BY_MACRO.search(text) or not set(command.of(*_OF_MACROS)) <= set(step.of(*_OF_MACROS))
        if needs_second_pass or not self._gives(step, text):
            return None
        others = [option for option in command.options if option.kind not in _OF_MACROS]
        return dataclasses.replace(command, options=[*step.of(*_OF_MACROS), *others]), step.of(Kind.SOURCE)[0]

    def _gives(self, step: Command, text: bytes) -> bool:
        """The build may have passed the text through a filter, or changed a header since."""
        flags = [word for option in step.of(*_OF_MACROS) for word in option.words]
        words = [str(step.program), *flags, *step.tuning, "-E", step.of(Kind.SOURCE)[0].words[0]]
        try:
            again = run_contained(self._runner, words, cwd=step.cwd, timeout=BUILD_TIMEOUT)
        except CielError:
            return False
        return again.ok and _MARKER.sub(b"", again.stdout).split() == _MARKER.sub(b"", text).split()
