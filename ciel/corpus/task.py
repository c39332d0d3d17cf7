"""One evaluation: a program, an input and two configurations."""

import re
from collections.abc import Generator, Iterable, Mapping
from dataclasses import dataclass
from typing import NamedTuple, Protocol

from ciel.envelope import Document, wrapped
from ciel.toolchain.cache import digest

DIFFERING = {"different", "isolated", "rounding", "unresolved", "not-floating-point"}
"""The verdicts under which the sides' results differ."""

Toolchain = Mapping[str, str]
"""What results depend on besides the programs: each configuration's compiler version, Ciel's version, the GPU."""


class Key(NamedTuple):
    """Names a result. Results are listed in the order of their keys."""

    name: str
    input: str
    good: str
    bad: str


@dataclass(frozen=True)
class Method:
    """How each program is evaluated."""

    isolate: bool = True
    explain: bool = True
    promote: str | None = None
    timeout: float | None = None
    budget: float = 600
    stdin: str = ""
    """What every program reads, unless its `ciel.toml` names a file. Each character is a byte."""

    @property
    def limit(self) -> float:
        """Seconds after which an evaluation is killed: the budget bounds the search, but not a parser that hangs."""
        return min(2 * self.budget + 4 * (self.timeout or 0) + 30, 1e8)

    @property
    def settings(self) -> dict[str, str]:
        """The choices whose results must not be mixed."""
        work = "--no-isolate" if not self.isolate else "isolate and explain" if self.explain else "--no-explain"
        if self.promote:
            work += f" --promote {self.promote}"
        if self.stdin:
            work += f", with the standard input {digest(self.stdin)[:12]}"
        return {"the method": work}


@dataclass(frozen=True)
class Task:
    """`program` is relative to the corpus. `digest` covers its files and its input."""

    key: Key
    program: str
    digest: str
    needs_gpu: bool


@dataclass(frozen=True)
class Demand:
    """The configurations of the tasks that need a GPU, and of those that do not."""

    with_gpu: frozenset[str]
    without_gpu: frozenset[str]


class Backend(Protocol):
    """Where tasks run."""

    def toolchain(self, demand: Demand) -> Toolchain:
        """Raises `CielError` when nothing could run, or when machines disagree."""

    def results(self, tasks: Iterable[Task], count: int) -> Generator[tuple[Task, Document], None, None]:
        """As they finish. Only a few of the `count` tasks are taken ahead."""

    def probe(self, task: Task, suffix: str) -> Document:
        """Evaluate an empty program in place of the task's."""


def failure(message: str) -> Document:
    return wrapped({"verdict": "error", "culprits": [], "error": message})


def gist(error: str) -> str:
    """An error in one line. Where it goes on to quote a tool, that is the tool's first complaint."""
    first, *quoted = error.split("\n")
    if not first.endswith(":") or not quoted:
        return first
    complaints = (line for line in quoted if re.search(r"\b[Ee]rror\b|undefined reference", line))
    return f"{first} {next(complaints, quoted[0]).strip()}"
