"""The coordinator: plans the tasks, hands the missing ones to a backend, and stores what comes back."""

import bisect
import contextlib
import itertools
import re
import shlex
import sys
from collections import Counter
from collections.abc import Callable, Collection, Iterable, Iterator
from dataclasses import dataclass, replace
from pathlib import Path

from ciel.corpus import outside
from ciel.corpus.programs import Corpus, display_name
from ciel.corpus.store import Store
from ciel.corpus.task import Backend, Demand, Key, Task, Toolchain
from ciel.envelope import Document
from ciel.errors import CielError
from ciel.toolchain.cache import cache_folder, digest
from ciel.toolchain.configuration import Configuration
from ciel.toolchain.families import family_of
from ciel.toolchain.unit import SUFFIXES

Pair = tuple[str, str]
"""A good and a bad configuration."""

_ERRORS_BEFORE_PROBE = 8
_RETRIED = ("error", "unresolved", "unstable")


@dataclass(frozen=True)
class Shard:
    """Every `count`th program in the order of their names, from the `number`th."""

    number: int = 1
    count: int = 1


class Plan:
    """What a run has to cover."""

    def __init__(self, corpus: Corpus, pairs: Iterable[Pair], shard: Shard) -> None:
        self.corpus, self.pairs, self.shard = corpus, tuple(pairs), shard
        self._programs = corpus.programs[shard.number - 1 :: shard.count]
        self._others = sorted(
            display_name(name) for place, name in enumerate(corpus.programs) if place % shard.count + 1 != shard.number
        )
        self._outlines = {text: outline(text) for pair in self.pairs for text in pair}
        self.kinds = {suffixes for program in self._programs if (suffixes := self._suffixes(program))}
        """Each set of suffixes that some program's sources have."""

    def in_other_shard(self, name: str) -> bool:
        place = bisect.bisect_left(self._others, name)
        return self._others[place : place + 1] == [name]

    def demand(self) -> Demand:
        groups: dict[bool, set[str]] = {True: set(), False: set()}
        for suffixes in self.kinds:
            for pair in self.pairs:
                groups[self.needs_gpu(pair, suffixes)].update(pair)
        groups[False] |= self._outlines.keys() - groups[True]
        return Demand(frozenset(groups[True]), frozenset(groups[False]))

    def tasks(self) -> Iterator[Task]:
        headers = self.corpus.digest(self.corpus.headers)
        for program in self._programs:
            try:
                inputs = self.corpus.inputs(program)
                named = outside.fingerprint(self.corpus.texts(program), self.corpus.root / program)
            except (CielError, OSError):
                inputs, named = {"": "unreadable"}, []
            suffixes = self._suffixes(program)
            for name, content in inputs.items():
                for pair in self.pairs:
                    key = Key(display_name(program), name, *pair)
                    flagged = outside.fingerprint(pair, self.corpus.root / program)
                    yield Task(key, program, digest(headers, content, *named, *flagged), self.needs_gpu(pair, suffixes))

    def _suffixes(self, program: str) -> frozenset[str]:
        try:
            return self.corpus.suffixes(program).intersection(SUFFIXES)
        except (CielError, OSError):
            return frozenset()  # its evaluation reports the fault

    def default_store(self, toolchain: Toolchain) -> Path:
        """Named for all that must not be mixed, so a compiler's upgrade starts a new store and leaves the old."""
        identity = digest(
            str(self.corpus.root), repr((sorted(self.pairs), sorted(toolchain.items()))), outside.machine()
        )
        stem = re.sub(r"[^\w.-]", "_", self.corpus.root.name, flags=re.ASCII)[:40]
        shard = f"-{self.shard.number}of{self.shard.count}" if self.shard.count > 1 else ""
        folder = cache_folder() / "corpus"
        folder.mkdir(parents=True, exist_ok=True)
        return folder / f"{stem}-{identity[:12]}{shard}.sqlite"

    def needs_gpu(self, pair: Pair, suffixes: Collection[str]) -> bool:
        return any(self._outlines[text].needs_gpu(suffixes) for text in pair)


def outline(text: str) -> Configuration:
    """A configuration whose compiler need not be on this machine: a cluster's login node may have none."""
    try:
        return Configuration.parse(text)
    except CielError:
        with contextlib.suppress(CielError, ValueError):
            words = shlex.split(text)
            *launchers, name = itertools.takewhile(lambda word: not word.startswith("-"), words)
            stand_in = Configuration.parse(shlex.join([*launchers, sys.executable, *words[len(launchers) + 1 :]]))
            return replace(stand_in, text=text, compiler=Path(name), family=family_of(Path(name)))
        raise


def anchored(text: str) -> str:
    """With a compiler's relative path made absolute, as each program is built in a folder of its own."""
    if display_name(text) != text:
        raise CielError(f"the configuration {text!r} is not valid UTF-8; rename the file that it mentions")
    compiler = outline(text).compiler
    words = shlex.split(text)
    for place, word in enumerate(words):
        if "/" in word and not word.startswith("/") and Path(word).absolute() == compiler:
            return shlex.join([*words[:place], str(compiler), *words[place + 1 :]])
    return text


def evaluate(
    plan: Plan, backend: Backend, store: Store, retry: bool, tell: Callable[[str], None]
) -> Iterator[tuple[int, int, Document]]:
    """Yields each new result once it is stored, after how many results there are and how many there will be."""
    if changed := store.plan(plan.tasks(), plan.in_other_shard):
        tell(f"{changed} of the stored results are from programs that have since changed, and are set aside")
    store.cover([(plan.shard.number, plan.shard.count)])
    unproven = {pair for pair in plan.pairs if not store.has_answer(*pair)}
    for pair in plan.pairs:
        # Where nothing has ever worked, the fault was more likely the machine's than the programs'.
        store.forget(_RETRIED if retry else ("error",) if pair in unproven else (), *pair)
    done, pending = store.count(pending=False), store.count(pending=True)
    total = done + pending
    tell(f"{pending} to evaluate, {done} already in {store.label}")
    errors: Counter[Pair] = Counter()
    with contextlib.closing(backend.results(store.pending(), pending)) as results:
        for task, result in results:
            done += 1
            yield done, total, store.record(task, result)
            pair = task.key.good, task.key.bad
            if result["verdict"] != "error":
                unproven.discard(pair)
            elif pair in unproven:
                errors[pair] += 1
                if errors[pair] == _ERRORS_BEFORE_PROBE:
                    _probe(plan, backend, pair)


def _probe(plan: Plan, backend: Backend, pair: Pair) -> None:
    """Tell a row of bad programs from a configuration that nothing can be built with, such as a misspelt flag."""
    for suffix in sorted(frozenset().union(*plan.kinds)) or [".c"]:
        result = backend.probe(Task(Key("empty", "", *pair), "empty", "", plan.needs_gpu(pair, [suffix])), suffix)
        if result["verdict"] != "error":
            return
    raise CielError(f"even an empty program fails with {pair[0]!r} against {pair[1]!r}: {result['error']}")
