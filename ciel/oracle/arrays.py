"""Compares raw floating-point files and .npy files, element by element."""

import io
import math
import tokenize
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Literal, NamedTuple

import numpy as np
from numpy.lib import format as npy

from ciel.oracle import noise
from ciel.oracle.binary import Bytes
from ciel.oracle.comparer import Comparer
from ciel.oracle.records import LISTED, Findings, Mismatch, Noisy, Number
from ciel.oracle.rules import Rules
from ciel.oracle.table import Array, Changes, OpaqueTable, Table
from ciel.oracle.tally import NEAR_ZERO, UNRELATED, Tally

_CHUNK = 1 << 16
_FILL = 1e19


class _Contents(NamedTuple):
    layout: str
    values: Array
    """Flat, in the file's order. A complex element is two values."""
    per_element: int = 1
    shape: tuple[int, ...] = ()
    order: Literal["C", "F"] = "C"

    @property
    def kind(self) -> tuple[object, ...]:
        """All of the layout but the lengths."""
        return self.values.dtype, self.per_element, len(self.shape), self.order

    def indexed(self, flat: Array) -> Array:
        """A view of an array like `values` by subscripts, and last by the part of an element."""
        if self.order == "C":
            return flat.reshape(*self.shape, self.per_element)
        return np.moveaxis(flat.reshape(self.per_element, *self.shape, order="F"), 0, -1)

    def subscript(self, element: int) -> str:
        """As numpy writes it: `[3, 0]`, from 0. Empty for a scalar."""
        return str(list(map(int, np.unravel_index(element, self.shape, self.order)))) if self.shape else ""


class _Gaps(NamedTuple):
    """The differing values of one chunk. The measures mean something only where `finite` is set."""

    position: Array
    finite: Array
    absolute: Array
    relative: Array
    ulps: Array
    size: Array

    def where(self, kept: Array) -> "_Gaps":
        return _Gaps(*(column[kept] for column in self))


def _load(data: bytes, given: str | None) -> _Contents | None:
    """A view of the numbers, or None if the file is not an array of plain numbers. Nothing is ever unpickled."""
    if not data.startswith(npy.MAGIC_PREFIX):
        raw = np.dtype("f4" if given == "f32" else "f8")
        if given is None or len(data) % raw.itemsize:
            return None
        return _Contents(
            f"{len(data) // raw.itemsize} values", np.frombuffer(data, raw), 1, (len(data) // raw.itemsize,)
        )
    stream = io.BytesIO(data)
    try:
        read = npy.read_array_header_1_0 if npy.read_magic(stream) == (1, 0) else npy.read_array_header_2_0
        shape, fortran, dtype = read(stream)
    except (ValueError, TypeError, SyntaxError, RecursionError, tokenize.TokenError):
        return None
    if dtype.kind not in "fciub" or math.prod(shape) * dtype.itemsize != len(data) - stream.tell():
        return None
    layout = f"{dtype.name} array of shape {shape}" + (" in Fortran order" if fortran else "")
    per_element = 2 if dtype.kind == "c" else 1
    if dtype.kind == "c":
        dtype = np.dtype(f"{dtype.byteorder}f{dtype.itemsize // 2}")
    return _Contents(
        layout, np.frombuffer(memoryview(data)[stream.tell() :], dtype), per_element, shape, "F" if fortran else "C"
    )


def _ulps(x: Array, y: Array, relative: Array) -> Array:
    if x.dtype.itemsize > 8:
        return np.asarray(np.ceil(np.nan_to_num(relative) * 2.0**53), np.uint64)
    p, q = (np.abs(side).view(f"u{x.dtype.itemsize}").astype(np.uint64) for side in (x, y))
    return np.where(np.signbit(x) == np.signbit(y), np.maximum(p, q) - np.minimum(p, q), p + q)


def _gaps(a: Array, b: Array) -> Iterator[_Gaps]:
    for start in range(0, len(a), _CHUNK):
        x, y = a[start : start + _CHUNK], b[start : start + _CHUNK]
        real = x.dtype.kind == "f"
        with np.errstate(all="ignore"):
            differs = x != y
            if real:
                differs = (differs | (np.signbit(x) != np.signbit(y))) & ~(np.isnan(x) & np.isnan(y))
            position = np.flatnonzero(differs)
            if not len(position):
                continue
            x, y = x[position], y[position]
            wide = np.promote_types(x.dtype, np.float64)
            p, q = x.astype(wide), y.astype(wide)
            absolute, size = np.abs(p - q), np.maximum(np.abs(p), np.abs(q))
            relative = np.where(size > 0, np.where(np.isinf(absolute), np.abs(p / size - q / size), absolute / size), 0)
            ulps = _ulps(x, y, relative) if real else np.zeros(len(x), np.uint64)
            finite = np.isfinite(p) & np.isfinite(q) & real
        yield _Gaps(position + start, finite, absolute, relative, ulps, size)


def _tolerated(rules: Rules, gaps: _Gaps) -> Array:
    within = np.zeros(len(gaps.position), bool)
    for limit, measure in ((rules.rtol, gaps.relative), (rules.atol, gaps.absolute)):
        if limit:
            within |= measure <= limit
    if rules.ulps:
        within |= gaps.ulps <= np.uint64(min(rules.ulps, 2**64 - 1))
    return np.asarray(within & gaps.finite)


@dataclass(frozen=True)
class Arrays:
    rules: Rules
    given: str | None
    variable: str = ""
    """Its name, if it is one of many in a file."""
    allowed: Array | None = None
    """The allowance for noise in each value."""
    shared: float = 0.0
    """The relative allowance for noise in all of them."""

    def mismatches(self, a: bytes, b: bytes, slack: float = 1) -> Iterator[Mismatch]:
        if a == b:
            return
        x, y = _load(a, self.given), _load(b, self.given)
        if x is None or y is None:
            yield from Bytes().mismatches(a, b)
        elif x.layout != y.layout:
            name = f"{self.variable}: " if self.variable else ""
            yield Mismatch(0, 0, f"({name}{x.layout})", f"({name}{y.layout})")
        else:
            for gaps in self._unexcused(x.values, y.values, slack):
                for position in map(int, gaps.position):
                    element, part = divmod(position, x.per_element)
                    lead = self.lead(x, element)
                    good, bad = lead + str(x.values[position]), lead + str(y.values[position])
                    yield Mismatch(element + 1, part, good, bad, (len(lead), len(good)), (len(lead), len(bad)))

    def lead(self, contents: _Contents, element: int) -> str:
        """What is shown before a value."""
        return f"{self.variable}{contents.subscript(element)} = " if self.variable else ""

    def measure(self, a: bytes, b: bytes, tally: Tally) -> None:
        x, y = _load(a, self.given), _load(b, self.given)
        if x is None or y is None:
            Bytes().measure(a, b, tally)
        elif x.layout != y.layout:
            tally.add(None)
        else:
            for gaps in self._unexcused(x.values, y.values, 1):
                tally.count += len(gaps.position)
                tally.numeric &= bool(gaps.finite.all())
                if gaps.finite.any():
                    gaps = gaps.where(gaps.finite)
                    tally.ulps = max(tally.ulps, int(gaps.ulps.max()))
                    add_gaps(tally, gaps.absolute, gaps.relative, gaps.size)

    def table(self, data: bytes) -> Table:
        contents = _load(data, self.given)
        return _ArrayTable(data, contents, self) if contents else OpaqueTable(data)

    def _unexcused(self, a: Array, b: Array, slack: float) -> Iterator[_Gaps]:
        for gaps in _gaps(a, b):
            excused = _tolerated(self.rules, gaps)
            if self.allowed is not None and len(self.allowed) == len(a):
                allowed = np.maximum(self.allowed[gaps.position], self.shared * np.nan_to_num(gaps.size))
                excused |= (allowed > 0) & (gaps.absolute / slack <= allowed) & np.isfinite(gaps.size)
                excused |= np.isinf(self.allowed[gaps.position])
            yield gaps.where(~excused)


class _ArrayTable:
    def __init__(self, data: bytes, contents: _Contents, arrays: Arrays) -> None:
        self._header = data[: len(data) - contents.values.nbytes]
        self._contents, self._given, self._variable = contents, arrays.given, arrays.variable
        self.values = np.asarray(contents.values, float)
        self.columns = np.zeros(len(self.values), np.uint8)

    def changes(self, other: bytes) -> Changes:
        values = self._like(other)
        if values is None:
            return Changes.all_lost(len(self.values))
        found = [Changes.none()[:3]]
        for gaps in _gaps(self._contents.values, values):
            amounts = np.where(np.isfinite(gaps.size), np.maximum(gaps.absolute, math.ulp(0.0)), np.inf).astype(float)
            found.append((gaps.position, amounts, np.where(gaps.finite, amounts / np.maximum(gaps.ulps, 1), 1)))
        positions, amounts, steps = map(np.concatenate, zip(*found, strict=True))
        return Changes(positions, amounts, steps, False)

    def overlaid(self, other: bytes) -> tuple[bytes, Array] | None:
        ours, theirs = self._contents, _load(other, self._given)
        if theirs and theirs.layout == ours.layout:
            return None
        values, is_absent = ours.values.copy(), np.ones(len(ours.values), bool)
        if theirs and theirs.kind == ours.kind:
            both = tuple(slice(min(sizes)) for sizes in zip(ours.shape, theirs.shape, strict=True))
            ours.indexed(values)[both] = theirs.indexed(theirs.values)[both]
            ours.indexed(is_absent)[both] = False
        return self._header + values.tobytes(), np.flatnonzero(is_absent)

    def numbers(self, where: str, positions: Sequence[int]) -> Iterator[Number]:
        for position in positions:
            element, part = divmod(position, self._contents.per_element)
            label, text = self._variable + self._contents.subscript(element), str(self._contents.values[position])
            yield Number(where, element + 1, part, position, label, text, self._variable)

    def texts(self, other: bytes, positions: Sequence[int]) -> Sequence[str | None]:
        values = self._like(other)
        return [None if values is None else str(values[position]) for position in positions]

    def digits(self, text: str) -> int:
        dtype = self._contents.values.dtype
        return {2: 5, 4: 9, 8: 17}.get(dtype.itemsize, 21) if dtype.kind == "f" else len(text.lstrip("-"))

    def allowing(self, comparer: Comparer, allowances: Array) -> Comparer:
        assert isinstance(comparer, Arrays)
        if comparer.allowed is not None and len(comparer.allowed) == len(allowances):
            allowances = np.maximum(allowances, comparer.allowed)
        return replace(comparer, allowed=allowances)

    def _like(self, other: bytes) -> Array | None:
        contents = _load(other, self._given)
        return contents.values if contents and contents.layout == self._contents.layout else None


def add_gaps(tally: Tally, absolute: Array, relative: Array, size: Array) -> None:
    """`Tally.add` for many, but for their count and their ulps."""
    tally.absolute = max(tally.absolute, float(absolute.max(initial=0)))
    around_zero = (size < NEAR_ZERO) & (relative > UNRELATED)
    tally.around_zero = max(tally.around_zero, float(absolute[around_zero].max(initial=0)))
    exponents = np.frexp(absolute)[1]
    for exponent in np.unique(exponents):
        alike = exponents == exponent
        tally.add_relative(float(absolute[alike].max()), float(relative[alike].max()))


def survey(where: str, plain: Arrays, sides: Mapping[str, Sequence[bytes]]) -> tuple[Arrays, Findings]:
    """Gives `plain` its allowances for noise."""
    findings, rules, given = Findings(), plain.rules, plain.given
    spreads: Array | None = None
    medians = []
    for side, runs in sides.items():
        if all(data == runs[0] for data in runs):
            continue
        loaded = [contents for data in runs if (contents := _load(data, given))]
        if len(loaded) < len(runs) or len({contents.layout for contents in loaded}) > 1:
            findings.unstable = (
                f"The {side} side disagrees with itself: {where} changes between runs, and is not an array of numbers "
                "with one shape. Check its format."
            )
            break
        first = loaded[0]
        if spreads is None or len(spreads) != len(first.values):
            spreads = np.zeros(len(first.values))
        scale = largest(first.values)
        for gaps in _ranges([contents.values for contents in loaded]):
            if not np.isfinite(gaps.size).all():
                element = int(gaps.position[~np.isfinite(gaps.size)][0]) // first.per_element + 1
                findings.unstable = (
                    f"The {side} side disagrees with itself: element {element} of {where} is infinite or NaN in "
                    "only some runs. Look for a race or an uninitialised variable."
                )
                return plain, findings
            loud = ~_tolerated(rules, gaps)
            small = gaps.absolute <= noise.SMALL * np.maximum(gaps.size, scale)
            listed = range(min(len(loud), LISTED) if len(findings.noisy) < LISTED else 0)
            worst = (int(np.where(among, gaps.relative, -1).argmax()) for among in (loud, loud & ~small))
            for index in sorted({*listed, *worst}):
                position = int(gaps.position[index])
                element = position // first.per_element
                text = plain.lead(first, element) + str(first.values[position])
                noisy = Noisy(where, element + 1, text, side, float(gaps.absolute[index]), float(gaps.relative[index]))
                findings.note(noisy)
                if loud[index]:
                    findings.weigh(noisy, bool(small[index]))
            gaps = gaps.where(loud)
            spreads[gaps.position] = np.maximum(spreads[gaps.position], gaps.absolute)
            if gaps.finite.any():
                medians.append(float(np.median(gaps.relative)))
    if spreads is None or not (count := int(np.count_nonzero(spreads))):
        return plain, findings
    margin = noise.margin(count)
    shared = noise.shared_spread(float(np.median(medians)), count, len(spreads)) if medians else 0.0
    spreads *= margin
    return replace(plain, allowed=spreads, shared=margin * shared), findings


def largest(values: Array) -> float:
    """The size against which an array's noise is judged. Fill values such as NetCDF's 1e37 are no part of it."""
    sizes = np.abs(values[:: max(len(values) // _CHUNK, 1)].astype(float))
    return float(sizes[sizes < _FILL].max(initial=0))


def _ranges(runs: Sequence[Array]) -> Iterator[_Gaps]:
    """The gaps between the least and the largest value of each element."""
    for start in range(0, len(runs[0]), _CHUNK):
        stack = np.stack([values[start : start + _CHUNK] for values in runs])
        with np.errstate(all="ignore"):
            # `fmin` skips a NaN and `max` keeps it, so a NaN in only some runs shows as a gap.
            low, high = np.fmin.reduce(stack), stack.max(axis=0)
        for gaps in _gaps(low, high):
            yield gaps._replace(position=gaps.position + start)
