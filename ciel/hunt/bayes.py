"""Bayesian optimisation of the result toward one kind, within one box of the inputs, after Xscope."""

import enum
import itertools
import math
from dataclasses import dataclass

import numpy as np

from ciel.hunt.function import Ints, Reals
from ciel.hunt.outcomes import WORST, Kind, scores
from ciel.hunt.probe import Probe
from ciel.hunt.space import Axis, Space

_CUTS = (1e-100, 1e-10, 0.1, 1.0, 10.0, 1e10, 1e100, math.inf)
_LENGTH_SCALES = (0.03, 0.15, 0.6)
_CANDIDATES = 384
_REMEMBERED = 64
_NOISE = 1e-6
_ERF = np.vectorize(math.erf, otypes=[float])


class Sampling(enum.Enum):
    EXPONENT = "exponent"
    VALUE = "value"


class Split(enum.Enum):
    WHOLE = "whole"
    TWO = "two"
    MANY = "many"


class Acquisition(enum.Enum):
    EXPECTED_IMPROVEMENT = "ei"
    CONFIDENCE_BOUND = "ucb"
    PROBABILITY_OF_IMPROVEMENT = "pi"


@dataclass(frozen=True)
class Model:
    sampling: Sampling = Sampling.EXPONENT
    split: Split = Split.MANY
    acquisition: Acquisition = Acquisition.EXPECTED_IMPROVEMENT


def pieces(axis: Axis, split: Split) -> list[Axis]:
    if split is Split.WHOLE:
        return [axis]
    spans = list(itertools.pairwise((0.0, *(_CUTS if split is Split.MANY else _CUTS[-1:]))))
    found = (axis.between(*ends) for low, high in spans for ends in ((low, high), (-high, -low)))
    return [piece for piece in found if piece and piece.low < piece.high] or [axis]


def boxes(space: Space, split: Split, random: np.random.Generator, most: int) -> list[tuple[Axis, ...]]:
    """Every combination of the arguments' pieces in a random order, or `most` of them if there are more."""
    choices = [pieces(axis, split) for axis in space.axes]
    if math.prod(map(len, choices)) > most:
        return [tuple(some[random.integers(len(some))] for some in choices) for _ in range(most)]
    every = list(itertools.product(*choices))
    return [every[n] for n in random.permutation(len(every))]


class Regression:
    """A Gaussian process with a fixed Matern 5/2 kernel (Rasmussen and Williams, algorithm 2.1). The products are
    `einsum`s, since a BLAS would start threads that only spin on matrices as small as these."""

    def __init__(self, places: Reals, heights: Reals, length: float) -> None:
        self._places, self._length = places, length
        factor = np.linalg.cholesky(self._kernel(places) + _NOISE * np.eye(len(places)))
        self._inverse = np.linalg.inv(factor)
        self._whitened = np.einsum("ij,j", self._inverse, heights)
        misfit = (self._whitened**2).sum() + len(places) * math.log(2 * math.pi)
        self.log_likelihood = float(-misfit / 2 - np.log(factor.diagonal()).sum())

    def predict(self, candidates: Reals) -> tuple[Reals, Reals]:
        """The mean and the standard deviation at each."""
        weights = np.einsum("ij,cj->ci", self._inverse, self._kernel(candidates))
        return np.einsum("ci,i", weights, self._whitened), np.sqrt(np.maximum(1 - (weights**2).sum(axis=1), 0))

    def _kernel(self, others: Reals) -> Reals:
        distance = np.linalg.norm(others[:, None] - self._places, axis=2) * math.sqrt(5) / self._length
        return np.asarray((1 + distance + distance**2 / 3) * np.exp(-distance))


class Optimiser:
    """The model sees the box as a unit cube, and `outcomes.scores`, which are logarithmic in the result."""

    def __init__(
        self, probe: Probe, random: np.random.Generator, model: Model, aim: Kind | None, box: tuple[Axis, ...]
    ) -> None:
        self.aim = aim
        self._probe, self._random, self._model, self._box = probe, random, model, box
        self._places, self._scores = np.empty((0, len(box))), np.empty(0, np.int64)
        self._steps, self._length = 0, _LENGTH_SCALES[1]

    def best(self, count: int) -> Ints:
        order = np.argsort(self._scores, kind="stable")[:count]
        return self._points(self._places[order[self._scores[order] < WORST]])

    def step(self) -> None:
        """Evaluate the place that the model finds most promising; a few at random while it has nothing to go by."""
        if len(np.unique(self._scores)) < 2:
            places = self._random.random((4 + len(self._box), len(self._box)))
        else:
            places = self._propose()
        values = scores(self._probe(self._points(places)), self.aim)
        self._places = np.concatenate([self._places, places])[-_REMEMBERED:]
        self._scores = np.concatenate([self._scores, values])[-_REMEMBERED:]

    def _points(self, places: Reals) -> Ints:
        spread = Axis.by_value if self._model.sampling is Sampling.VALUE else Axis.by_exponent
        return np.stack([spread(axis, places[:, n]) for n, axis in enumerate(self._box)], axis=1)

    def _propose(self) -> Reals:
        usable = self._scores < WORST
        heights = self._scores.astype(np.float64)
        heights -= heights[usable].min()
        heights[~usable] = 1.5 * heights[usable].max() + 1
        heights = (heights - heights.mean()) / (heights.std() or 1)
        lengths = _LENGTH_SCALES if self._steps % 8 == 0 else (self._length,)
        fits = {length: Regression(self._places, heights, length * math.sqrt(len(self._box))) for length in lengths}
        self._length = max(fits, key=lambda length: fits[length].log_likelihood)
        self._steps += 1
        candidates = self._random.random((_CANDIDATES, len(self._box)))
        near = candidates[: _CANDIDATES // 3]
        near[:] = self._places[heights.argmin()] + (near - 0.5) * 10 ** self._random.uniform(-5, 0, (len(near), 1))
        candidates = candidates.clip(0, 1)
        mean, deviation = fits[self._length].predict(candidates)
        merits = merit(self._model.acquisition, heights.min() - mean, np.maximum(deviation, 1e-12))
        return candidates[[int(merits.argmax())]]


def merit(acquisition: Acquisition, gain: Reals, deviation: Reals) -> Reals:
    """`gain` is how far the model's mean lies below the best score so far."""
    if acquisition is Acquisition.CONFIDENCE_BOUND:
        return gain + 2.5 * deviation
    margin = (gain - 0.001) / deviation
    probability = np.asarray(0.5 + 0.5 * _ERF(margin / math.sqrt(2)))
    if acquisition is Acquisition.PROBABILITY_OF_IMPROVEMENT:
        return probability
    return np.asarray(deviation * (margin * probability + np.exp(-0.5 * margin**2) / math.sqrt(2 * math.pi)))
