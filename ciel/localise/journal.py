"""Keeps the runs of trials in the cache, so that a search that was cut short goes on from where it was."""

import marshal
import os
import sys
from pathlib import Path

from ciel.instrument.builder import Instrumenter
from ciel.oracle import Observation
from ciel.promote.promotion import NATIVE, Strength
from ciel.search import Trial
from ciel.sides.baseline import Baseline
from ciel.sides.built import BuiltSide
from ciel.toolchain.cache import digest
from ciel.toolchain.natives import native_digest
from ciel.toolchain.process import Ending, Finished


class Journal:
    """A key covers the job, the compilers and the text that was read. What it cannot cover, such as a data file or a
    library, shows in the plain runs: stored trials are used only while both sides still do what they did then.
    A test's judgements show too little for that, since an edited script may pass and fail the same two plain runs."""

    def __init__(self, baseline: Baseline, instrument: Instrumenter) -> None:
        self._cache, self._catalogue, self._context = baseline.context.cache, instrument.catalogue, baseline.context
        job = baseline.context.job
        readings = [
            item.parsed for side in (baseline.good, baseline.bad) for item in instrument.readings[side].values()
        ]
        texts = {(name, file.text) for parsed in readings for name, file in parsed.files.items()}
        key = digest(
            sys.version,
            native_digest(NATIVE),
            *(path.read_bytes() for path in sorted(NATIVE.parent.glob("*.py"))),
            repr([(side.configuration.identity, side.build, side.run) for side in job.sides]),
            repr((job.sources, job.args, job.test, job.rules)),
            *(name + digest(text.encode("latin-1")) for name, text in sorted(texts)),
            *(_source_digest(unit.source) for unit in baseline.bad.build.units),
        )
        plain = baseline.good_run, baseline.bad_run
        stored = None if job.test else self._cache.get(key)
        token, *runs = marshal.loads(stored) if stored else ("",)
        if not runs or not all(baseline.repeats(now, _loaded(then)) for now, then in zip(plain, runs, strict=True)):
            token = os.urandom(16).hex()
            self._cache.put(key, marshal.dumps((token, *map(_stored, plain))))
        self._token: str = token

    def _key(self, side: BuiltSide, trial: Trial, strength: Strength, packed: bool) -> str:
        sites = sorted(self._catalogue.sites[number].key for number in trial)
        return digest(self._token, repr((side.name, strength.value, packed, sites)))

    def get(self, side: BuiltSide, trial: Trial, strength: Strength, packed: bool) -> Observation | None:
        stored = self._cache.get(self._key(side, trial, strength, packed))
        if stored:
            self._context.count(cached=1)
        return _loaded(stored) if stored else None

    def put(self, side: BuiltSide, trial: Trial, strength: Strength, packed: bool, observation: Observation) -> None:
        if observation.run.ending is Ending.EXITED:  # a time-out or a kill may have been the machine's doing
            self._cache.put(self._key(side, trial, strength, packed), _stored(observation))


def _source_digest(path: Path) -> str:
    return digest(path.read_bytes()) if path.is_file() else ""


def _stored(observation: Observation) -> bytes:
    run = observation.run
    return marshal.dumps((run.ending.value, run.status, run.stdout, run.seconds, dict(observation.files)))


def _loaded(data: bytes) -> Observation:
    ending, status, stdout, seconds, files = marshal.loads(data)
    return Observation(Finished(Ending(ending), status, stdout, b"", seconds), files)
