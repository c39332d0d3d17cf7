import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from ciel.errors import CielError
from ciel.toolchain.cache import Cache
from ciel.toolchain.process import Runner
from ciel.trace.lattice import concepts
from ciel.trace.streams import Outcome, Sign, Streams


class TwoWayStreams(Streams):
    """With the tool's commands that make a trace from a list of blocks, and give the blocks back."""

    def pack(self, blocks):
        folder = self._runner.folder("stream")
        np.asarray(blocks, np.uint32).tofile(folder / "blocks")
        self._call("pack", folder / "blocks", folder / "trace")
        return folder / "trace"

    def unpack(self, trace):
        output = self._runner.folder("stream") / "blocks"
        self._call("unpack", trace, output)
        return np.fromfile(output, np.uint32)

    def unfold(self, folded):
        output = self._runner.folder("stream") / "trace"
        self._call("unfold", folded.top, folded.bodies, output)
        return output


@pytest.fixture(scope="module")
def streams():
    with Runner() as runner:
        yield TwoWayStreams(runner, Cache())


def joined(parts):
    return [block for part in parts for block in part]


blocks = st.integers(1, 5) | st.integers(1, 2**32 - 1)
traces = st.recursive(
    st.lists(blocks, max_size=8),
    lambda inner: (
        st.lists(inner, max_size=4).map(joined)
        | st.tuples(inner, st.integers(2, 60)).map(lambda loop: (loop[0] * loop[1])[:60_000])
    ),
    max_leaves=12,
)


def nested(folded, body=None):
    return [(item.turns, nested(folded, item.what)) if item.turns else item.what for item in folded.items(body)]


def expanded(items):
    return joined(item[0] * expanded(item[1]) if isinstance(item, tuple) else [item] for item in items)


@given(traces)
@settings(max_examples=80)
def test_folding_then_unfolding_gives_any_trace_back(streams, trace):
    folded = streams.fold(streams.pack(trace))
    assert streams.unpack(streams.unfold(folded)).tolist() == trace
    assert expanded(nested(folded)) == trace


def test_a_trace_longer_than_the_folding_window_comes_back(streams):
    trace = np.random.default_rng(1).integers(1, 7, 1_500_000, np.uint32)
    assert np.array_equal(streams.unpack(streams.unfold(streams.fold(streams.pack(trace)))), trace)


def test_loops_fold_into_their_nest(streams):
    trace = streams.pack([1, *([2, *[3, 4, 5] * 7000, 6] * 50), 7])
    assert nested(streams.fold(trace)) == [1, (50, [2, (7000, [3, 4, 5]), 6]), 7]
    assert trace.stat().st_size < 2000


def test_edges_are_counted_past_the_first_table(streams):
    edges = streams.count(streams.pack([*range(1, 9001)] * 2))
    assert (len(edges), edges[0, 1], edges[8999, 9000], edges[9000, 1]) == (9001, (1, 0), (2, 8999), (1, 9000))


@given(*[st.lists(st.integers(1, 3), max_size=30).map(lambda head: [1] * 200 + head)] * 2)
@settings(max_examples=40)
def test_comparison_finds_the_first_unequal_outcome(streams, good, bad):
    signs = [[Sign(1, 0, Outcome.YES), Sign(2, 0, Outcome.NO)]]
    (found,) = streams.compare([streams.pack(good), streams.pack(bad)], [signs, signs], [None])
    events = [[(time, block) for time, block in enumerate(trace, 1) if block != 3] for trace in (good, bad)]
    unequal = [(n, a[0], b[0]) for n, (a, b) in enumerate(zip(*events, strict=False), 1) if a[1] != b[1]]
    first, second = (tally.mismatch for tally in found.sides)
    assert (second.evaluation, first.time, second.time) == (*unequal, (0, 0, 0))[0]
    assert found.sides[1].totals == (bad.count(2), bad.count(1), 0)


@pytest.mark.parametrize("data", [b"\x02\x02", b"\x02\x05\x09\x00", b"\xff" * 20, b"\x02\xff\xff\x7f\x01\x00"])
def test_a_damaged_trace_is_refused(streams, tmp_path, data):
    (tmp_path / "trace").write_bytes(data)
    with pytest.raises(CielError, match="damaged"):
        streams.count(tmp_path / "trace")


@given(st.lists(st.frozensets(st.sampled_from("abcde"), min_size=1), max_size=7))
def test_concepts_are_closed_and_linked_to_their_nearest_parents(rows):
    found = concepts([(str(n), sorted(row)) for n, row in enumerate(rows)])
    intents = [frozenset(concept.attributes) for concept in found]
    assert set(rows) | {a & b for a in intents for b in intents} == set(intents)
    for concept, intent in zip(found, intents, strict=True):
        assert concept.functions == tuple(str(n) for n, row in enumerate(rows) if intent <= row)
        assert frozenset.intersection(*(rows[int(name)] for name in concept.functions)) == intent
        above = [other for other in intents if other < intent]
        assert {intents[n] for n in concept.parents} == {a for a in above if not any(a < b for b in above)}
