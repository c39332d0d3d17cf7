"""Runs of a side under other flags. Each is made once, and those on a GPU are rationed."""

import threading
from collections.abc import Sequence
from dataclasses import replace

from ciel.errors import BuildError, CielError
from ciel.instrument.lean import LEAN, lean_flags
from ciel.oracle import Observation
from ciel.sides.baseline import Baseline
from ciel.sides.built import BuiltSide, build_side
from ciel.toolchain.configuration import Configuration
from ciel.toolchain.flags import Flag

_GPU_STARTS = 3


class Variants:
    def __init__(self, baseline: Baseline) -> None:
        self._baseline, self._context = baseline, baseline.context
        self._lock, self._starts = threading.Lock(), _GPU_STARTS

    def may_start(self, side: BuiltSide) -> bool:
        """Takes one of the starts of a GPU program, if the side needs one."""
        with self._lock:
            self._starts -= side.build.compiler.uses_gpu
            return self._starts >= 0 or not side.build.compiler.uses_gpu

    def agrees(self, side: BuiltSide, flags: Sequence[Flag]) -> bool | None:
        """Whether `side`, with these flags in place of its own, agrees with the other. None if it could not be run."""
        baseline = self._baseline
        if (run := self.run(side, flags)) is None:
            return None
        return baseline.agree(baseline.good_run, run) if side is baseline.bad else baseline.agree(run, baseline.bad_run)

    def run(self, side: BuiltSide, flags: Sequence[Flag]) -> Observation | None:
        key = Variants, side, tuple(flags)  # shared by every search of the job
        run: Observation | None = self._context.shared.get(key, lambda: self._run(side, flags))
        return run

    def _run(self, side: BuiltSide, flags: Sequence[Flag]) -> Observation | None:
        baseline, configuration = self._baseline, side.build.compiler.configuration
        for known in (baseline.good, baseline.bad):
            if known is not side and not known.spec.has_commands_of(side.spec):
                continue
            other = known.build.compiler.configuration
            is_alike = (other.compiler, other.env, other.language) == (
                configuration.compiler,
                configuration.env,
                configuration.language,
            )
            if is_alike and other.parsed == tuple(flags):
                return baseline.plain_run(known)
        if not self.may_start(side):
            return None
        try:
            variant = self._built(side, configuration.with_flags(flags))
            return variant.run_once(variant.build.plain, baseline.timeout(side))
        except CielError:
            return None

    def _built(self, side: BuiltSide, configuration: Configuration) -> BuiltSide:
        if self._context.job.sources and all(lean_flags(unit, configuration.flags) for unit in side.build.units):
            lean = replace(configuration, flags=(*configuration.flags, LEAN))
            try:
                return build_side(self._context, side.spec.under(lean))
            except BuildError as error:
                if not any(unit.spelled in error.errors for unit in side.build.units):  # a flag was refused
                    raise
        return build_side(self._context, side.spec.under(configuration))
