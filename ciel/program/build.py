"""One side of a program, built plainly once and ready to be rebuilt in part."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Protocol

from ciel.program.workspace import Workspace
from ciel.toolchain.compiler import Compiler
from ciel.toolchain.unit import Unit


@dataclass(frozen=True)
class Program:
    """Something that can be run, any number of times and from several threads, in a view of the workspace."""

    command: tuple[str, ...]
    overlay: Mapping[str, Path] = field(default_factory=dict)
    """Files that a run must find in place of the workspace's own, by names that are absolute or start in its folder."""
    env: Mapping[str, str] = field(default_factory=dict)
    products: Path | None = None
    """The folder that holds only what this link made, to be removed when the program is no longer needed."""


class Build(Protocol):
    """Making one builds it plainly, and raises `BuildError` when that fails. Every method is thread-safe."""

    compiler: Compiler
    root: Path
    """Where this side's compiler sees the user's folder."""
    units: Sequence[Unit]
    """The compilations that end up in what is run."""
    objects: Mapping[str, Path]
    """The plain object of each unit, by its key."""
    link_flags: Sequence[str]
    """What the project adds to its links."""
    plain: Program
    workspace: Workspace
    notes: Sequence[str]
    """What the user should know about how it was built, such as the flags that were replaced."""

    def compiler_of(self, unit: Unit) -> Compiler:
        """It is another than `compiler` where that does not know the unit's language."""

    def compile(
        self, unit: Unit, source: Path | None = None, extra: Sequence[str] = (), modules: Path | None = None
    ) -> Path:
        """A new object for `unit`, from `source` in place of its own file if given. Raises `BuildError`.

        Fortran's module files are thrown away, unless the folder `modules` is to keep them for later compilations."""

    def link(self, replaced: Mapping[str, Path], added: Sequence[Path] = (), extra: Sequence[str] = ()) -> Program:
        """The program with the objects of some units replaced. Each executable or shared library that is linked
        anew also gets the objects `added` and the flags `extra`. Raises `BuildError`."""
