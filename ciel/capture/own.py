"""A side with no configuration of the user's, which is built by the project's own compilers and flags.

Each command of the build then has a configuration of its own: its compiler, and the flags that a configuration would
replace. One of them leads, and stands for the side in reports. An experiment with flags changes that one, and the same
change is made to every command: `cc -O3` to `cc -O3 -ffp-contract=off` adds the flag to each compilation and link.
"""

import shlex
import shutil
from collections import Counter
from collections.abc import Collection, Sequence
from dataclasses import replace

from ciel.capture import spelling
from ciel.capture.command import Command
from ciel.toolchain.compiler import Compiler
from ciel.toolchain.configuration import Configuration
from ciel.toolchain.families import GCC, Device
from ciel.toolchain.flags import LEVEL, Flag, as_typed, read
from ciel.toolchain.memo import Memo
from ciel.toolchain.unit import Language


class OwnCompilers:
    """`leading` is the project's leading configuration, and `wanted` what an experiment has made of it."""

    def __init__(self, leading: Configuration, wanted: Configuration) -> None:
        self._leading, self._wanted = leading, wanted
        self._known: Memo[Configuration] = Memo()
        self.latest = wanted
        """That of the last command."""
        self._for_kernels: Configuration | None = None

    def of(self, command: Command) -> Configuration:
        assert command.program
        program = command.program
        name = program.name if shutil.which(program.name) == str(program) else str(program)
        variables = [f"{variable}={shlex.quote(value)}" for variable, value in self._wanted.environment]
        text = " ".join([*variables, shlex.join([name, *command.tuning])])
        self.latest = configuration = self._known.get(text, lambda: self._changed(Configuration.parse(text)))
        if configuration.device is not Device.HOST:
            self._for_kernels = configuration
        return configuration

    def of_link(self, command: Command, languages: Collection[Language]) -> Configuration:
        """Ciel links device code with the program, and not in a step before, which takes the kernels' compiler."""
        own, kernels = self.of(command), self._for_kernels
        if not kernels or own.device is not Device.HOST or not any(language.has_kernels for language in languages):
            return own
        added = read(kernels.family.for_host(*own.flags), kernels.family.syntax)
        return kernels.with_flags([*kernels.parsed, *added])

    def _changed(self, own: Configuration) -> Configuration:
        leading, wanted = self._leading, self._wanted
        if wanted.parsed == leading.parsed:
            return own
        if own.parsed == leading.parsed and own.family is leading.family:
            return own.with_flags(wanted.parsed)
        dropped = [flag for flag in leading.parsed if flag not in wanted.parsed]
        kept = [flag for flag in own.parsed if flag not in dropped]
        if dropped and len(kept) == len(own.parsed):
            return own  # what is added takes the place of flags that this command never had
        return own.with_flags([*kept, *self._added_for(own)])

    def _added_for(self, own: Configuration) -> list[Flag]:
        added = [flag for flag in self._wanted.parsed if flag not in self._leading.parsed]
        if own.family is self._wanted.family:
            return added
        words = spelling.shared_flags(replace(self._wanted, flags=as_typed(added)), own.family)
        return read(own.family.for_host(*words), own.family.syntax)


def leading_configuration(compilers: Sequence[Compiler]) -> Configuration:
    """Of the compilers of a program's units, the one whose side it is most like: that of its kernels, or a Fortran
    compiler that no other can stand in for, or else the one that may do most to arithmetic, and then the commonest."""
    counts = Counter(compiler.configuration.text for compiler in compilers)

    def rank(compiler: Compiler) -> tuple[object, ...]:
        configuration = compiler.configuration
        is_other_fortran = configuration.is_fortran and configuration.family.name != GCC.name
        levels = [flag.text for flag in configuration.parsed if flag.matches(LEVEL)]
        is_optimised = bool(levels) and levels[-1] != "-O0"
        freedom = len(compiler.allowed(compiler.uses_gpu)) if is_optimised else 0
        language = configuration.is_fortran, configuration.compiles_c_as_cxx
        ties = language, is_optimised, -len(configuration.flags), configuration.text
        return compiler.uses_gpu, is_other_fortran, freedom, counts[configuration.text], ties

    return Configuration.parse(max(compilers, key=rank).configuration.text)
