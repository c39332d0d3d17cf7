"""Keeps the runs of trials in the cache, so that a search that was cut short goes on from where it was.

A stored run is used only while all that it could depend on is as it was. Its key covers the job, the compilers, the
sources and the environment. With it goes a list of the files that builds and runs had looked for, and their states.
"""

import marshal
import os
import re
import sys
from pathlib import Path

from ciel.instrument.builder import Instrumenter
from ciel.oracle import Observation
from ciel.program.build import Build
from ciel.promote.promotion import NATIVE, Strength
from ciel.search import Trial
from ciel.sides.baseline import Baseline
from ciel.sides.built import BuiltSide
from ciel.toolchain.cache import digest
from ciel.toolchain.memo import Memo
from ciel.toolchain.natives import native_digest
from ciel.toolchain.process import Ending, Finished

_LARGEST = 16 << 20
_SHELL_STATE = frozenset({"_", "OLDPWD", "SHLVL", "COLUMNS", "LINES", "SSH_CLIENT", "SSH_CONNECTION", "SSH_TTY"})


class Journal:
    """What no file shows, such as a graphics driver or a server, shows in the plain runs: stored trials are used only
    while both sides still do what they did then. A test's judgements show too little for that."""

    def __init__(self, baseline: Baseline, instrument: Instrumenter) -> None:
        self._cache, self._catalogue, self._context = baseline.context.cache, instrument.catalogue, baseline.context
        self._current: Memo[bool] = Memo()
        job, sides = baseline.context.job, (baseline.good, baseline.bad)
        readings = [item.parsed for side in sides for item in instrument.readings[side].values()]
        texts = {(name, file.text) for parsed in readings for name, file in parsed.files.items()}
        key = digest(
            sys.version,
            repr(os.uname()),
            native_digest(NATIVE),
            *(path.read_bytes() for path in sorted(NATIVE.parent.glob("*.py"))),
            repr([side.spec.identity for side in sides]),
            repr((job.folder, job.sources, job.args, job.stdin, job.test, job.rules)),
            repr(sorted(item for item in os.environ.items() if item[0] not in _SHELL_STATE)),
            *(name + digest(text.encode("latin-1")) for name, text in sorted(texts)),
            *(self._recipe(side.build) for side in sides),
        )
        plain = baseline.good_run, baseline.bad_run
        stored = None if job.test else self._cache.get(key)
        token, *runs = marshal.loads(stored) if stored else ("",)
        if not runs or not all(baseline.repeats(now, _loaded(then)) for now, then in zip(plain, runs, strict=True)):
            token = os.urandom(16).hex()
            self._cache.put(key, marshal.dumps((token, *map(_stored, plain))))
        self._token: str = token
        self._context.runner.notes_reads = False  # trials are built from the files that the plain builds read
        for side in sides:
            side.build.workspace.inputs.add({*self._context.runner.read, *([str(job.stdin)] if job.stdin else [])})

    def _recipe(self, build: Build) -> str:
        """Without the scratch folders, whose names are new each time."""
        units = sorted((unit.key, unit.flags, build.compiler_of(unit).configuration.identity) for unit in build.units)
        words = repr((units, build.link_flags))
        words = re.sub(rf"{re.escape(str(self._context.runner.scratch))}/[\w-]+", "", words)
        return digest(words, *sorted(_source_digest(unit.source) for unit in build.units))

    def _key(self, side: BuiltSide, trial: Trial, strength: Strength, packed: bool) -> str:
        sites = sorted(self._catalogue.sites[number].key for number in trial)
        return digest(self._token, repr((side.name, strength.value, packed, sites)))

    def get(self, side: BuiltSide, trial: Trial, strength: Strength, packed: bool) -> Observation | None:
        stored = self._cache.get(self._key(side, trial, strength, packed))
        if not stored:
            return None
        inputs, run = marshal.loads(stored)
        if not self._current.get((side.name, inputs), lambda: self._is_current(side, inputs)):
            return None
        self._context.count(cached=1)
        return _loaded(run)

    def _is_current(self, side: BuiltSide, inputs: str) -> bool:
        states = self._cache.get(inputs)
        return states is not None and side.build.workspace.inputs.are_still(marshal.loads(states))

    def put(self, side: BuiltSide, trial: Trial, strength: Strength, packed: bool, observation: Observation) -> None:
        run = _stored(observation)
        # A time-out or a kill may have been the machine's doing.
        if observation.run.ending is not Ending.EXITED or len(run) > _LARGEST:
            return
        states = marshal.dumps(side.build.workspace.inputs.states())
        inputs = digest(states)
        if self._cache.get(inputs) is None:
            self._cache.put(inputs, states)
        self._cache.put(self._key(side, trial, strength, packed), marshal.dumps((inputs, run)))


def _source_digest(path: Path) -> str:
    return digest(path.read_bytes()) if path.is_file() else ""


def _stored(observation: Observation) -> bytes:
    run = observation.run
    return marshal.dumps((run.ending.value, run.status, run.stdout, run.stderr, run.seconds, dict(observation.files)))


def _loaded(data: bytes) -> Observation:
    ending, status, stdout, stderr, seconds, files = marshal.loads(data)
    return Observation(Finished(Ending(ending), status, stdout, stderr, seconds), files)
