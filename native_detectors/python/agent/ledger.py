"""Follows NaNs and infinities from tensor to tensor, whatever the framework and the device.

A framework takes a `Reading` of each operand and result: its least and greatest element, computed on the tensor's own
device and left there. The calls are noted in order, and settled in batches, so the device is waited for once a batch.

A result that is not finite, from operands that are, has its `Origin` at that call. The origin matters unless every
tensor that held its value was used up by an operator that left the value out, as `where` does.
"""

import itertools
import math
import time
from collections.abc import Callable, Iterable, Sequence
from typing import Any, NamedTuple

from .places import Site

NAN, PLUS, MINUS = 1, 2, 4
INFINITE = PLUS | MINUS
_KINDS = {NAN: "nan", PLUS: "+inf", MINUS: "-inf"}
_SHOWN_TENSORS = 4
_SAVED = ("cause", "format", "count", "operands", "detail", "may_divide", "on_gpu")


def kinds_of(low: float, high: float) -> int:
    """A NaN hides the infinities beside it."""
    if low != low or high != high:
        return NAN
    return (PLUS if high == math.inf else 0) | (MINUS if low == -math.inf else 0)


class Origin:
    """All the births at one site. The cause is `computed`, `uninitialised`, `literal` or `input`."""

    def __init__(self, site: Site, cause: str, kinds: int, born: int, result: "Reading") -> None:
        self.site, self.cause, self.kinds, self.born, self.format = site, cause, kinds, born, result.format
        self.on_gpu = result.on_gpu
        self.count = self.held = 0
        """`held` counts the tensors with its value that nothing has used."""
        self.operands: list[str] = []
        self.detail: str | None = None
        self.divides = self.may_divide = self.defeats_scaler = False
        self.fates: dict[str, Site] = {}
        self.is_mask = cause in ("literal", "input") and not kinds & NAN

    def left_out(self, scaler_has_stepped: bool) -> str | None:
        """Why it does not matter."""
        if self.is_mask:
            return None if "read" in self.fates else "mask"
        if "scaler" in self.fates:
            is_harmless = scaler_has_stepped and not self.defeats_scaler and "parameter" not in self.fates
            return "scaler" if is_harmless else None
        return None if self.held or self.fates.keys() & {"read", "made-finite", "parameter"} else "discarded"

    def to_json(self, scaler_has_stepped: bool) -> dict[str, Any]:
        is_last_seen = self.held and "read" not in self.fates
        kinds = [name for kind, name in _KINDS.items() if self.kinds & kind]
        return {
            "key": self.site.key,
            "time": self.born,
            "kinds": ["division-by-zero", *kinds] if self.divides else kinds,
            "fates": [(fate, site.key) for fate, site in self.fates.items() if fate != "held" or is_last_seen],
            "left_out": self.left_out(scaler_has_stepped),
            **{name: getattr(self, name) for name in _SAVED},
        }


Sources = frozenset[Origin]


class Cargo:
    """What one write left in a tensor's memory."""

    def __init__(self, kinds: int, sources: Sources, is_held: bool) -> None:
        self.kinds, self.sources, self.is_held = kinds, sources, is_held
        for origin in sources:
            origin.held += is_held

    def use(self) -> None:
        for origin in self.sources:
            origin.held -= self.is_held
        self.is_held = False


class Memory:
    """What is known of the memory behind a tensor and its views."""

    __slots__ = ("cargo", "is_parameter", "unwritten")

    def __init__(self) -> None:
        self.cargo: Sequence[Cargo] = ()
        self.unwritten: Site | None = None
        """Where it was allocated, until something has filled it."""
        self.is_parameter = False


class Reading:
    __slots__ = ("format", "high", "is_ours", "is_whole", "kinds", "low", "memory", "on_gpu", "shape")

    def __init__(self, memory: Memory, form: str, shape: Sequence[int], is_whole: bool = True) -> None:
        self.memory, self.format, self.shape, self.is_whole = memory, form, shape, is_whole
        self.kinds, self.low, self.high, self.on_gpu = 0, 0.0, 0.0, False
        self.is_ours = True
        """Whether only watched operators can have written its memory."""

    def set(self, low: float, high: float) -> None:
        self.kinds, self.low, self.high = kinds_of(low, high), low, high

    @property
    def is_scalar(self) -> bool:
        return math.prod(self.shape) == 1

    def __str__(self) -> str:
        values = f"{self.low:.6g}" if self.low == self.high else f"{self.low:.6g} to {self.high:.6g}"
        return f"{self.format}[{', '.join(map(str, self.shape))}] {'with nan' if self.kinds & NAN else values}"


class Call(NamedTuple):
    site: Site
    inputs: Sequence[Reading]
    outputs: Sequence[Reading]
    time: int
    literal: int = 0
    """The kinds among its arguments that are plain numbers."""
    is_replayed: bool = False
    """Its results are only steps inside a compiled graph."""
    inverse_deviation: Reading | None = None
    """What a normalisation multiplied by."""
    integer_inputs: Sequence[Memory] = ()
    """Integers are not read. What a conversion made of a NaN is taken to be in all that is computed from them."""
    integer_outputs: Sequence[Memory] = ()


class Ledger:
    def __init__(self) -> None:
        self.calls: list[Call] = []
        self.fetchers: list[Callable[[], Iterable[Call]]] = []
        """Each fills in one framework's readings, and gives the later calls that it has noted itself."""
        self.origins: dict[tuple[int, str, bool], Origin] = {}
        self.scaler_has_stepped = False
        self._caught: set[Origin] = set()
        """By the loss scaler, since it last chose a scale."""
        self.settled = time.monotonic_ns()

    def settle(self) -> None:
        now, calls, self.calls = time.monotonic_ns(), self.calls, []
        for call in itertools.chain(calls, *(fetch() for fetch in self.fetchers)):
            self.enter(call)
        self.settled = now

    def enter(self, call: Call) -> None:
        """Its readings must have been fetched."""
        operator = call.site.operator
        carried = [item for reading in call.inputs for item in self.cargo_of(reading, call)]
        if call.literal and call.outputs:
            origin = self._origin(call, call.site, "literal", call.literal, call.outputs[0])
            carried.append(Cargo(call.literal, frozenset([origin]), is_held=False))
        if operator.unscales:
            self._unscale(call, carried)
        if operator.rescales:
            # Only here is the scale seen: a fused optimiser has its gradients tested with a scale of 1.
            for origin in self._caught:
                origin.defeats_scaler |= call.inputs[0].high <= 1
            self._caught.clear()
        if call.integer_inputs or call.integer_outputs:
            self._follow_integers(call, carried)
        if operator.takes_magnitude and carried:
            # Tests for infinity begin with it, so it passes on the very same cargo, which counts as used only once.
            self.write(call.outputs[0], carried)
            return
        for reading in call.outputs:
            self.write(reading, [self._result(call, carried, reading)] if reading.kinds else ())
        if carried and not operator.tests:
            self._use(call, carried)
        if call.inverse_deviation and call.inverse_deviation.low == 0 and not carried:
            origin = self._computed(call, PLUS, call.inverse_deviation)
            origin.detail = "the variance overflowed, so the normalised values are zeros"
            origin.fates.setdefault("made-finite", call.site)

    def cargo_of(self, reading: Reading, call: Call) -> Sequence[Cargo]:
        """What explains an operand."""
        memory = reading.memory
        if not reading.kinds:
            if reading.is_whole and memory.cargo:
                for item in memory.cargo:
                    item.use()
                memory.cargo = ()
            return ()
        found = [item for item in memory.cargo if item.kinds & reading.kinds]
        if not found and not reading.kinds & NAN:
            found = list(memory.cargo)
        if not found:
            unwritten = memory.unwritten if reading.is_ours else None
            cause = "uninitialised" if unwritten else "literal" if reading.is_scalar else "input"
            origin = self._origin(call, unwritten or call.site, cause, reading.kinds, reading)
            origin.operands = [str(reading)]
            if unwritten:
                origin.fates.setdefault("first-used", call.site)
            found = [Cargo(reading.kinds, frozenset([origin]), is_held=False)]
            memory.cargo = [*memory.cargo, *found]
        return found

    def write(self, reading: Reading, cargo: Sequence[Cargo]) -> None:
        memory = reading.memory
        if reading.is_whole:
            memory.cargo = cargo
        elif cargo:
            # A loop that fills a tensor row by row must not make the list grow.
            known = {(item.kinds, item.sources): item for item in memory.cargo}
            for item in cargo:
                if earlier := known.get((item.kinds, item.sources)):
                    earlier.use()
                known[item.kinds, item.sources] = item
            memory.cargo = list(known.values())

    def held(self, call: Call, reading: Reading, sources: Sources) -> Cargo:
        """The cargo of a result. A placeholder, or memory that is being filled, matters only once it is used."""
        is_filled = reading.memory.unwritten and all(origin.cause == "uninitialised" for origin in sources)
        is_placeholder = call.literal and all(
            origin.site is call.site and origin.cause == "literal" for origin in sources
        )
        is_held = not (call.is_replayed or is_filled or is_placeholder)
        for origin in sources if is_held else ():
            origin.fates.pop("held", None)
            origin.fates["held"] = call.site
            if reading.memory.is_parameter:
                origin.fates.setdefault("parameter", call.site)
        return Cargo(reading.kinds, sources, is_held)

    def _result(self, call: Call, carried: Sequence[Cargo], result: Reading) -> Cargo:
        sources = sources_of(item for item in carried if item.kinds & NAN)
        if not sources:
            sources = frozenset(origin for origin in sources_of(carried) if not origin.is_mask)
            for origin in sources if result.kinds & NAN else ():
                origin.fates.setdefault("became-nan", call.site)
        if not sources:
            # Masks explain an infinity of their own sign, or their mirror image, and a number in the call either sign.
            masked = INFINITE if call.literal else 0
            for item in carried:
                masked |= item.kinds
            is_mirrored = call.site.operator.may_negate and {masked, result.kinds} == {PLUS, MINUS}
            new = 0 if is_mirrored else result.kinds & ~masked
            sources = frozenset([self._computed(call, new, result)]) if new else sources_of(carried)
        # A library's NaN for bad arguments stands beside the operand in a choice, and is seldom what was chosen.
        return self.held(call, result, frozenset(item for item in sources if item.cause != "literal") or sources)

    def _use(self, call: Call, carried: Sequence[Cargo]) -> None:
        operator, survives = call.site.operator, any(reading.kinds for reading in call.outputs)
        for item in carried:
            item.use()
            is_masked = operator.ignores_minus_infinity and item.kinds == MINUS
            for origin in item.sources:
                if operator.reads:
                    if not origin.is_mask or _is_result(origin, call):
                        origin.fates.setdefault("read", call.site)
                elif not survives:
                    origin.fates.setdefault("discarded" if operator.selects or is_masked else "made-finite", call.site)

    def _follow_integers(self, call: Call, carried: list[Cargo]) -> None:
        """Takes from `carried` what a conversion passes on. A `where` after it is taken to be the guard."""
        operator, held = call.site.operator, [item for memory in call.integer_inputs for item in memory.cargo]
        if operator.converts and call.integer_outputs:
            held += carried
            carried.clear()
        passes = call.integer_outputs and operator.passes_to_integers
        for item in held if not operator.tests else ():
            item.use()
            for origin in item.sources if not passes else ():
                origin.fates.setdefault("discarded" if operator.name == "where" else "made-finite", call.site)
        sources = frozenset(origin for origin in sources_of(held) if passes and not origin.is_mask)
        for origin in sources:
            origin.fates.setdefault("held", call.site)
        for memory in call.integer_outputs:
            memory.cargo = [Cargo(NAN, sources, not call.is_replayed)] if sources else ()

    def _unscale(self, call: Call, carried: Sequence[Cargo]) -> None:
        """A loss scaler expects overflows in the backward pass, and answers them with a smaller scale."""
        self.scaler_has_stepped |= not carried
        for origin in sources_of(carried):
            overflowed = not origin.kinds & NAN or not origin.site.operator.is_elementwise
            if origin.cause == "computed" and origin.site.line.backward and overflowed and not origin.may_divide:
                origin.fates.setdefault("scaler", call.site)
                self._caught.add(origin)

    def _computed(self, call: Call, kinds: int, result: Reading) -> Origin:
        origin, operator = self._origin(call, call.site, "computed", kinds, result), call.site.operator
        if origin.count == 1:
            origin.operands = [_operand(reading) for reading in call.inputs[:_SHOWN_TENSORS]]
        if operator.has_pole and not kinds & NAN:
            origin.divides = origin.may_divide = True
        elif operator.divisor is not None and call.inputs and not kinds & NAN:
            divisor = call.inputs[operator.divisor]
            origin.may_divide |= divisor.low <= 0 <= divisor.high
            origin.divides |= (
                operator.name.strip("_") == "div" and len(call.inputs) > 1 and 0 in (divisor.low, divisor.high)
            )
        return origin

    def _origin(self, call: Call, site: Site, cause: str, kinds: int, result: Reading) -> Origin:
        key = (site.key, cause, bool(kinds & NAN))
        if key not in self.origins:
            self.origins[key] = Origin(site, cause, kinds, call.time, result)
        self.origins[key].count += 1
        return self.origins[key]


def sources_of(cargo: Iterable[Cargo]) -> Sources:
    return frozenset(origin for item in cargo for origin in item.sources)


def _is_result(mask: Origin, read: Call) -> bool:
    """Programs print masks, and start a minimum at infinity. But neither gives one number after some arithmetic."""
    last = mask.fates.get("held")
    return mask.cause == "input" or (read.inputs[0].is_scalar and last is not None and not last.operator.selects)


def _operand(reading: Reading) -> str:
    masks = [origin.site.line for origin in sources_of(reading.memory.cargo) if reading.kinds and origin.is_mask]
    lines = sorted({line.line for line in masks if line.line})
    return f"{reading}, from line {lines[0]}" if lines else str(reading)
