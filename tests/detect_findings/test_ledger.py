"""Which origins matter, with lists of numbers in the place of a framework's tensors."""

import math
from dataclasses import replace
from math import inf, nan

import pytest

from ciel.detect.findings import find
from native_detectors.python.agent.ledger import MINUS, Call, Ledger, Memory, Reading
from native_detectors.python.agent.operators import Operator
from native_detectors.python.agent.places import Line, Site
from native_detectors.python.report import Birth, Tensors
from native_detectors.record import Activity, Caller, Event, Finding, Kind, Role

UNSCALE = "_amp_foreach_non_finite_check_and_unscale_"


def tensor(*values):
    reading = Reading(Memory(), "float", (len(values),))
    reading.set(*((nan, nan) if any(map(math.isnan, values)) else (min(values), max(values))))
    return reading


class Program:
    """Each call is on a line of its own."""

    def __init__(self):
        self.ledger, self.line = Ledger(), 0

    def __call__(self, name, *inputs, gives=None, literal=0, backward=None):
        self.line += 1
        site = Site(self.line, Operator(name, is_elementwise=name != "mm"), Line(line=self.line, backward=backward))
        outputs = [tensor(*gives)] if gives else []
        self.ledger.calls.append(Call(site, inputs, outputs, self.line, literal))
        return outputs[0] if outputs else None

    def findings(self):
        self.ledger.settle()
        origins = [origin.to_json(self.ledger.scaler_has_stepped) for origin in self.ledger.origins.values()]
        return [(item["key"], item["kinds"][0], *dict(item["fates"])) for item in origins if not item["left_out"]]


@pytest.fixture
def run():
    return Program()


def test_a_mask_is_no_origin_but_a_row_of_it_is(run):
    scores = run("masked_fill", tensor(1, 2), gives=(1, -inf), literal=MINUS)
    run("_softmax", run("mul", scores, gives=(2, -inf)), gives=(1, 0))
    assert run.findings() == []
    run("_softmax", scores, gives=(1, nan))
    assert run.findings() == [(4, "nan", "held")]


def test_the_negative_of_a_bound_is_a_bound(run):
    run("neg", tensor(inf), gives=(-inf,))
    assert run.findings() == []


def test_an_overflow_beside_a_mask_is_found(run):
    run("exp", run("masked_fill", tensor(1, 99), gives=(99, -inf), literal=MINUS), gives=(0, inf))
    assert run.findings() == [(2, "+inf", "held")]


def test_the_infinity_is_blamed_for_the_nan_that_it_becomes(run):
    product = run("mul", run("div", tensor(1), tensor(0, 2), gives=(inf, 0.5)), tensor(0), gives=(nan, 0))
    run("_local_scalar_dense", run("sum", product, gives=(nan,)))
    assert run.findings() == [(1, "division-by-zero", "became-nan", "read")]


@pytest.mark.parametrize(("user", "findings"), [("where", []), ("rsqrt", [(1, "+inf", "made-finite")])])
def test_a_value_that_vanishes_matters_unless_it_was_left_out(run, user, findings):
    run(user, run("mul", tensor(1e30), gives=(inf,)), gives=(0,))
    assert run.findings() == findings


def test_a_test_for_nans_does_not_use_one_up(run):
    loss = run("sqrt", tensor(-1), gives=(nan,))
    run("ne", run("abs", loss, gives=(nan,)))
    assert run.findings() == [(1, "nan", "held")]
    run("nan_to_num", loss, gives=(0,))
    assert run.findings() == []


def test_memory_that_nothing_wrote_is_blamed_where_it_was_allocated(run):
    weight = tensor(nan, 0)
    weight.memory.unwritten = Site(77, Operator("empty"), Line(line=77))
    run("mm", weight, tensor(1), gives=(nan,))
    assert run.findings() == [(77, "nan", "first-used", "held")]


@pytest.mark.parametrize(
    ("maker", "scale", "recovers", "matters"),
    [("mm", 1024, True, False), ("mm", 1024, False, True), ("mm", 1, True, True), ("rsqrt", 1024, True, True)],
)
def test_a_scaler_excuses_only_an_overflow_that_a_smaller_scale_cures(run, maker, scale, recovers, matters):
    run(UNSCALE, run(maker, tensor(0, 6e4), gives=(inf,), backward="linear"), tensor(1), gives=(inf,))
    run("_amp_update_scale_", tensor(scale), tensor(1), gives=(scale / 2,))
    if recovers:
        run(UNSCALE, tensor(1), tensor(1), gives=(1,))
    assert bool(run.findings()) == matters


def caller(activity, line=5):
    return Caller(file="train.py", line=line, activity=activity, operation=None if activity == "program" else "op")


GRAPH = caller(Activity.GRAPH)


def in_kernel(*callers, kind=Kind.NAN):
    return Event(kind=kind, role=Role.ORIGIN, format="float", count=1, operation="fma", kernel="k", callers=callers)


def passing(*callers):
    return replace(in_kernel(*callers), role=Role.PROPAGATION)


IN_TORCH = replace(passing(caller(Activity.PROGRAM)), kernel=None, module="/lib/libtorch_cpu.so")


def nan_at_line_2(left_out):
    finding = Finding(kind=Kind.NAN, kinds=(Kind.NAN,), file="train.py", line=2, left_out=left_out)
    return Birth(0, caller(Activity.OPERATOR, 2), finding, False)


@pytest.mark.parametrize(
    ("event", "tensors", "lines"),
    [
        (in_kernel(caller(Activity.OPERATOR)), Tensors(), []),
        (in_kernel(caller(Activity.OPERATOR)), Tensors(doubts={caller(Activity.OPERATOR): 10**18}), [5]),
        (in_kernel(caller(Activity.OPERATOR)), Tensors(doubts={caller(Activity.OPERATOR, 9): 0}), []),
        (passing(caller(Activity.OPERATOR)), Tensors(), []),
        (passing(caller(Activity.OPERATOR)), Tensors(doubts={caller(Activity.OPERATOR): 0}), [5]),
        (passing(caller(Activity.PROGRAM)), Tensors(births=[nan_at_line_2("discarded")]), [5]),
        (passing(caller(Activity.PROGRAM)), Tensors(births=[nan_at_line_2(None)]), [2]),
        (replace(in_kernel(caller(Activity.PROGRAM)), kernel=None, module="/lib/libcuda.so.580"), Tensors(), []),
        (replace(in_kernel(caller(Activity.PROGRAM)), kernel=None, module="/lib/libcusolver.so"), Tensors(), [5]),
        (in_kernel(caller(Activity.OPERATOR), caller(Activity.PROGRAM, 9)), Tensors(), [9]),
        (in_kernel(caller(Activity.OPERATOR), Caller()), Tensors(), [None]),
        (in_kernel(), Tensors(), [None]),
        (in_kernel(caller(Activity.OPERATOR), kind=Kind.POSITIVE_INFINITY), Tensors(), [5]),
        (in_kernel(caller(Activity.MATH_FUNCTION), kind=Kind.POSITIVE_INFINITY), Tensors(), []),
        (IN_TORCH, Tensors(), [5]),
        (IN_TORCH, Tensors(has_frameworks=True), []),
        (replace(IN_TORCH, role=Role.ORIGIN), Tensors(has_frameworks=True), [5]),
        (in_kernel(GRAPH), Tensors(), []),
        (in_kernel(GRAPH, kind=Kind.POSITIVE_INFINITY), Tensors(), [5]),
        (in_kernel(GRAPH, kind=Kind.POSITIVE_INFINITY), Tensors(judged_graphs={GRAPH}), []),
        (replace(in_kernel(caller(Activity.PROGRAM)), file="kernels.py", line=30), Tensors(), [30]),
        (replace(in_kernel(caller(Activity.PROGRAM)), file="kernels.cu", line=30), Tensors(), [5]),
    ],
)
def test_an_event_in_a_kernel_counts_unless_every_launch_is_accounted_for(event, tensors, lines):
    assert [finding.line for finding in find([event], tensors)] == lines
