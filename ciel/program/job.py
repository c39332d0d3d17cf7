"""What the user asked for, after the command line, `ciel.toml` and the defaults are merged."""

from dataclasses import dataclass, field
from pathlib import Path

from ciel.oracle import Rules
from ciel.program.discover import find_sources
from ciel.program.launchers import GRACE, names_srun, shared_scratch
from ciel.program.side import Side
from ciel.toolchain.process import Runner
from ciel.toolchain.unit import Language


@dataclass(frozen=True)
class Job:
    folder: Path
    """Absolute. Every relative name below, and every name in a result, starts here."""
    sides: tuple[Side, ...]
    """The good side and then the bad one, or one alone."""
    sources: tuple[str, ...] = ()
    """Empty when the sides have builds of their own."""
    args: tuple[str, ...] = ()
    stdin: Path | None = None
    test: str | None = None
    """A shell command that judges a run, in place of the comparison."""
    rules: Rules = field(default_factory=Rules)
    files: tuple[str, ...] = ()
    """Glob patterns. When given, only sites in these files are searched."""
    functions: tuple[str, ...] = ()
    promote: str | None = None
    explain: bool = True
    patch: bool = False
    timeout: float | None = None
    budget: float | None = None
    rounds: float | None = None
    """The bound of the search, where one round is building and running both sides once. None is the default bound."""
    precise: bool = True
    """Whether to judge the output against a run in higher precision."""
    jobs: int | None = None
    expected: Path | None = None
    """Output saved on another machine, which takes the place of the good side. `sides` then has only the bad one."""
    chosen: str = ""
    """What Ciel chose by itself, as a sentence for the user."""

    def runner(self) -> Runner:
        if any(side.run and names_srun(self.folder, side.run) for side in self.sides):
            return Runner(self.jobs, shared_scratch(self.folder), GRACE)
        return Runner(self.jobs)

    @property
    def good(self) -> Side:
        return self.sides[0]

    @property
    def bad(self) -> Side:
        return self.sides[-1]

    @property
    def main_file(self) -> str | None:
        """The first source; for a project, the file that describes its build, or else any source."""
        if self.sources:
            return self.sources[0]
        builds = ("CMakeLists.txt", "GNUmakefile", "makefile", "Makefile", "meson.build", "ciel.toml")
        paths = [*(self.folder / name for name in builds), *find_sources(self.folder)]
        return next((path.name for path in paths if path.is_file()), None)

    @property
    def kernel_language(self) -> Language | None:
        """`-x cu` on one side says that the sources hold kernels, which is then true for the other side too."""
        named = (side.configuration.language for side in reversed(self.sides))
        return next((language for language in named if language and language.has_kernels), None)
