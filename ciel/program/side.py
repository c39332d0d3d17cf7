"""A side: one way to build and run the program, as the user described it."""

from dataclasses import dataclass, replace
from pathlib import Path
from typing import Self

from ciel.toolchain.configuration import Configuration


@dataclass(frozen=True)
class Side:
    """With neither `build` nor `compile_commands`, Ciel compiles the job's sources itself."""

    name: str
    """`good` or `bad`. The only side of a job is its bad one."""
    configuration: Configuration
    """Its compiler, flags and environment, and the target that they give."""
    build: str | None = None
    """A shell command that builds the project."""
    compile_commands: Path | None = None
    run: str | None = None
    """A shell command that runs the program, or for named sources a launcher; the job's `args` are appended to it."""
    own: Configuration | None = None
    """Set where the project's own compilers and flags are kept: the leading one of them, which `configuration` is
    too unless an experiment has changed it. Until the side is built, both only hold its environment, and
    have the build command as their text."""

    @property
    def identity(self) -> str:
        """Two sides with the same one are built and run in the same way."""
        return repr((self.configuration.identity, self.build, self.compile_commands, self.run))

    @property
    def awaits_compilers(self) -> bool:
        """Whether only its build can tell its configuration."""
        return self.own is not None and self.own.text == self.build

    def has_commands_of(self, other: Self) -> bool:
        """Whether the two would be the same side under one configuration."""
        return (self.build, self.run, self.own is None) == (other.build, other.run, other.own is None)

    def under(self, configuration: Configuration) -> Self:
        """The same side with another compiler or other flags."""
        keeps_own = self.own is not None and self.own.compiler == configuration.compiler
        return replace(self, configuration=configuration, own=self.own if keeps_own else None)
