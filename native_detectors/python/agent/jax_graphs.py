"""Watches JAX, in which every operation is a compiled graph: a user's `jit`, or one of the library's own."""

import functools
import sys
import threading
import time
import weakref
from collections.abc import Callable, Sequence
from typing import Any

from .jax_replay import Replay, line_in
from .ledger import Call, Memory, Reading
from .operators import Operator
from .places import IMPORTING, OURS, Line, line_of
from .session import Session

jax: Any = sys.modules["jax"]
numpy: Any = sys.modules["numpy"]

_FORMATS = {"float16": "half", "float32": "float", "float64": "double"}
_READ = Operator("_local_scalar_dense")


class Watcher:
    def __init__(self, session: Session) -> None:
        self.session, self._thread = session, threading.local()
        self._readings: dict[int, Reading] = {}
        """By the identity of an array, which never changes."""
        self._pending: list[tuple[Reading, Any]] = []
        self._ends = jax.jit(_ends)

    @property
    def is_reading(self) -> bool:
        return getattr(self._thread, "is_reading", False)

    def execute(self, run: Callable[..., Any], *args: Any, **params: Any) -> Any:
        if getattr(self._thread, "is_inside", False) or not self.session.is_on:
            return run(*args, **params)
        begun = self._guarded(self._begin, args, params)
        if not begun:
            return run(*args, **params)
        births, outer = self.session.places.new_births.value, self.session.places.enter(begun[0].site.key)
        try:
            results = run(*args, **params)
            jax.block_until_ready(results[0])  # So that the traps of XLA's threads belong to this graph.
        finally:
            self.session.places.enter(outer)
        self._guarded(self._end, params["jaxpr"], results[0], births, *begun)
        return results

    def hand_out(self, array: Any) -> None:
        reading = self._readings.get(id(array))
        if reading and reading.kinds and self.session.is_on and not getattr(self._thread, "is_inside", False):
            self._guarded(self._hand_out, reading)

    def read(self, value: Any) -> Reading | None:
        if id(value) in self._readings:
            return self._readings[id(value)]
        is_ours = isinstance(value, jax.Array)
        array = value if is_ours else numpy.asarray(value)
        if not jax.dtypes.issubdtype(array.dtype, numpy.inexact) or not array.size:
            return None
        reading = Reading(Memory(), _FORMATS.get(array.dtype.name, array.dtype.name), array.shape)
        if is_ours:
            self._keep(value, reading)
            self._thread.is_reading = True
            try:
                self._pending.append((reading, self._ends(value)))
            finally:
                self._thread.is_reading = False
        else:
            parts = numpy.stack([array.real, array.imag]) if numpy.iscomplexobj(array) else array
            reading.set(float(parts.min()), float(parts.max()))
        return reading

    def fetch(self) -> Sequence[Call]:
        pending, self._pending = self._pending, []
        for reading, ends in pending:
            low, high, has_nan = map(float, numpy.asarray(ends))
            reading.set(numpy.nan if has_nan else low, high)
            reading.on_gpu = ends.platform() != "cpu"
        return ()

    def _keep(self, array: Any, reading: Reading) -> None:
        self._readings[id(array)] = reading
        weakref.finalize(array, self._readings.pop, id(array), None).atexit = False

    def _guarded(self, function: Callable[..., Any], *arguments: Any) -> Any:
        self._thread.is_inside = True
        outer = self.session.places.enter(OURS)
        try:
            with self.session.lock, jax.debug_nans(False), jax.debug_infs(False), jax.transfer_guard("allow"):
                return function(*arguments)
        except Exception as error:
            self.session.give_up(error)
            return None
        finally:
            self.session.places.enter(outer)
            self._thread.is_inside = False

    def _line(self) -> Line | None:
        """Outside `jit`, a backward pass runs its operations in the name of their forward lines."""
        places = self.session.places
        frame = places.calling_frame(sys._getframe(), "/jax/")
        if frame and frame.f_code.co_filename.startswith(IMPORTING):
            return None
        return line_in(places, jax._src.source_info_util.current()) or line_of(frame)

    def _hand_out(self, reading: Reading) -> None:
        site = self.session.places.site(_READ, self._line() or Line())
        self.session.add(Call(site, [reading], (), time.monotonic_ns()))

    def _begin(self, args: Sequence[Any], params: dict[str, Any]) -> tuple[Call, list[Any]] | None:
        line = self._line()
        # Among several processes a reading would be a collective, and what a mutable array takes is no result.
        if not line or jax.process_count() > 1 or any(hasattr(value, "_refs") for value in args):
            return None
        readings = [self.read(value) for value in args]
        kept = list(args)
        for index, is_donated in enumerate(params["donated_invars"]):
            if is_donated and isinstance(args[index], jax.Array):
                kept[index] = jax.numpy.copy(args[index])
                if reading := readings[index]:
                    self._keep(kept[index], reading)
        site = self.session.places.site(Operator(params["name"], is_graph=True), line)
        return Call(site, [item for item in readings if item], (), time.monotonic_ns()), kept

    def _end(self, graph: Any, results: Sequence[Any], births: int, call: Call, args: Sequence[Any]) -> None:
        readings = [None if id(value) in self._readings else self.read(value) for value in results]
        chosen = [index for index, reading in enumerate(readings) if reading]

        def replay() -> list[Reading | None] | None:
            twins = Replay(self.session, self.read).run(graph, args, call.site.line)
            return None if twins is None else [twins[index] for index in chosen]

        self.session.add_graph(call._replace(outputs=[item for item in readings if item]), graph, replay, births)


def _ends(array: Any) -> Any:
    """XLA may be set to drop a NaN from a minimum, so it is looked for by itself."""
    jnp = jax.numpy
    parts = jnp.stack([array.real, array.imag]) if jnp.iscomplexobj(array) else array
    parts = parts if parts.dtype.itemsize >= 4 else parts.astype(jnp.float32)
    return jnp.stack([parts.min(), parts.max(), jnp.isnan(parts).any().astype(parts.dtype)])


def attach(session: Session, module: Any) -> None:
    session.places.workers_launch.value = True
    pjit, array = jax._src.pjit, jax._src.array.ArrayImpl
    run, shortcut, value = pjit._pjit_call_impl_python, pjit._get_fastpath_data, array._value
    watcher = Watcher(session)
    session.ledger.fetchers.append(watcher.fetch)

    def no_shortcut(*args: Any, **kwargs: Any) -> Any:
        """With one, later calls would go from C++ straight to the device."""
        return shortcut(*args, **kwargs) if watcher.is_reading or not session.is_on else None

    def handed_out(self: Any) -> Any:
        watcher.hand_out(self)
        return value.fget(self)

    pjit._pjit_call_impl_python, pjit._get_fastpath_data = functools.partial(watcher.execute, run), no_shortcut
    array._value = property(handed_out)
