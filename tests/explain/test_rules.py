"""Each rule that names a cause, on a case written by hand. No compiler runs."""

import ast
import itertools
import math
import struct
from dataclasses import replace

import pytest

from ciel.explain import causes, likeness, numbers, reasoning
from ciel.explain.evidence import Case, View
from ciel.explain.groups import Group, Leaf, Step, recovers_error, walk
from ciel.explain.partings import Which, partings
from ciel.explain.watching import Record
from ciel.source.model import Form, Format, Site
from ciel.toolchain.arithmetic import Cause

NAMES = {ast.Add: "add", ast.Sub: "sub", ast.Mult: "mul", ast.Div: "div"}
INF, NAN, TINY = math.inf, math.nan, 1e-310
ONE_UP = math.nextafter(1, 2)
LOOP = {"accumulates": True, "regions": (("loop", 0),)}


def value(x, kind=Format.DOUBLE):
    """A number in a list is one that the compiler knew."""
    if isinstance(x, list):
        return replace(value(x[0], kind), constant=True)
    data = struct.pack({"d": "<d", "f": "<f", "cd": "<2d"}[kind.value], *[x.real, x.imag][: len(kind.value)])
    return numbers.decode(kind, int.from_bytes(data, "little"))


def group_of(text, kind=Format.DOUBLE, **marks):
    """The outermost operation is the culprit."""

    def node(tree):
        span = tree.col_offset, tree.end_col_offset
        if isinstance(tree, ast.Name):
            return Leaf(span, tree.id)
        if isinstance(tree, ast.Call):
            form, name, operands = Form.CALL, tree.func.id.strip("_"), tree.args
        else:
            form, name, operands = Form.BINARY, NAMES[type(tree.op)], (tree.left, tree.right)
        return Step(Site("a.c", span, form, name, kind, (), span, **marks), tuple(map(node, operands)))

    root = node(ast.parse(text, mode="eval").body)
    return Group(root.site, root, tuple(item for item in walk(root) if isinstance(item, Leaf)))


def side(result=None, allows="", code="", gpu=False):
    return result, frozenset(map(Cause, allows.split())), gpu, tuple(filter(None, code.split("|")))


def case(text, operands, good, bad, kind=Format.DOUBLE, marks=None, fixed_by=None, rounding=0, **facts):
    group, views = group_of(text, kind, **marks or {}), []
    for name, (result, allows, gpu, code) in zip(Which, (good, bad), strict=False):
        leaves = tuple(value(x, kind) for x in operands)
        records = [] if result is None else [Record(leaves, value(result, kind), False, gpu, rounding)]
        views.append(View(name, allows, gpu, code, records))
    return Case(
        group.culprit,
        text,
        group,
        *views,
        lambda name, cause: "-flag" if f"{name} {cause.value}" == fixed_by else None,
        **facts,
    )


def in_float(*args, **facts):
    return case(*args, Format.FLOAT, **facts)


def parted(rule, case):
    (parting,) = partings(case.group, case.good.records, case.bad.records, False)
    return rule(case, parting)


SIN = "call sin@PLT"
# The rule, the cause and the side that it must give, and a case.
WITH_A_PARTING = [
    ("nan_bits", "nan-bits both", case("a + b", [NAN, 1], side(NAN), side(-NAN), shows_bits=True)),
    ("flushed", "flush-to-zero bad", case("a * b", [TINY, 2], side(2 * TINY), side(0, "flush-to-zero"))),
    ("opposite_zeros", "signed-zero bad", case("a + b", [-0.0, 0], side(0), side(-0.0, "signed-zero"))),
    ("assumed_finite", "finite-math bad", case("isnan(a)", [NAN], side(1), side(0, "finite-math"))),
    ("estimated", "approx-function bad", in_float("sqrt(a)", [4], side(2), side(1.9999, "", "rsqrtss %xmm0"))),
    ("replayed", "contraction bad", case("a * b - c", [0.1, 10, 1], side(0), side(2**-54, "contraction"))),
    ("replayed", "contraction good", case("a * b - c", [0.1, 10, 1], side(2**-54, "contraction"), side(0))),
    ("replayed", "reassociation bad", case("a + b - c", [1, 1e17, 1e17], side(0), side(1, "reassociation"))),
    ("replayed", "reciprocal bad", case("a / b", [49, 49], side(1), side(49 * (1 / 49), "reciprocal"))),
    ("replayed", "excess-precision bad", case("a * b / c", [1e200] * 3, side(INF), side(1e200, "excess-precision"))),
    ("replayed", "contraction bad", case("a * b - c", [0.1, 10, 1], side(0), side([2**-54]))),
    ("rounding_mode", "rounding-mode bad", case("a + b", [1, 1e-30], side(ONE_UP), side([1]), rounding=4)),
    ("folded", "constant-folding bad", case("sin(a)", [2], side(1), side([ONE_UP]))),
    ("other_routine", "math-library bad", case("sin(a)", [2], side(1, "", SIN), side(ONE_UP, "", "call sincos"))),
    (
        "call_replaced",
        "approx-function bad",
        case("sin(a)", [2], side(1, "", SIN), side(2, "approx-function", "mulsd")),
    ),
    ("same_call", "math-library both", case("sin(a)", [2], side(1, "", SIN), side(ONE_UP, "", SIN))),
    ("device_function", "math-library both", case("sin(a)", [2], side(1), side(ONE_UP, gpu=True))),
    (
        "complex_formula",
        "complex-range bad",
        case("a / b", [1e200j, 1e200j], side(1), side(complex(NAN, NAN), "complex-range"), Format.COMPLEX_DOUBLE),
    ),
]
OTHERS = [
    ("vectorised", "math-library bad", case("sin(a)", [], side(), side(code="call _ZGVbN2v_sin"))),
    ("vectorised", "reassociation bad", case("a + b", [], side(), side(code="addpd"), marks=LOOP, openmp=True)),
    ("flush_foreseen", "flush-to-zero bad", case("a * b", [TINY, 2], side(2 * TINY), side(None, "flush-to-zero"))),
    ("estimate", "reciprocal bad", in_float("a / b", [], side(code="divss"), side(code="rcpps"))),
    ("folded_test", "finite-math bad", case("isnan(a)", [NAN], side(1), side(None, "finite-math"))),
    (
        "complex_call",
        "complex-range bad",
        case("a * b", [], side(code="call __muldc3"), side(None, "complex-range"), Format.COMPLEX_DOUBLE),
    ),
    (
        "openmp_reduction",
        "reassociation both",
        case("a + b", [], side(), side(), marks=LOOP, openmp=True, needs_wide=True),
    ),
    ("only_allowance", "contraction bad", case("a + b", [], side(), side(None, "contraction", "vfmadd132sd"))),
    ("only_allowance", "excess-precision bad", case("a + b", [], side(), side(None, "excess-precision", "faddp"))),
    (
        "fixed_by_a_flag",
        "reassociation bad",
        case("a + b", [], side(), side(None, "reassociation"), fixed_by="bad reassociation"),
    ),
    ("division_replaced", "reciprocal bad", case("a / b", [], side(code="divsd"), side(None, "reciprocal", "mulsd"))),
    (
        "identity",
        "approx-function bad",
        case(
            "sin(a)",
            [],
            side(code=SIN),
            side(None, "approx-function"),
            fixed_by="bad approx-function",
        ),
    ),
    ("builtin", "constant-folding bad", in_float("sin(a)", [], side(), side(), fixed_by="bad constant-folding")),
    (
        "mode_ignored",
        "rounding-mode bad",
        case("a + b", [1, 0], side(1), side(), fixed_by="bad rounding-mode", rounding=4),
    ),
    ("nan_of_a_gpu", "nan-bits both", case("a - b", [INF, INF], side(NAN), side(gpu=True), shows_bits=True)),
]
TABLES = reasoning.FOR_ARITHMETIC, reasoning.FOR_HOST_FUNCTIONS, reasoning.FOR_DEVICE_FUNCTIONS, reasoning.FOR_COMPLEX


def named(finding):
    return f"{finding.cause.value} {finding.side}"


@pytest.mark.parametrize(("rule", "expected", "case"), WITH_A_PARTING, ids=[row[0] for row in WITH_A_PARTING])
def test_a_rule_explains_a_parting(rule, expected, case):
    finding = next(parted(getattr(reasoning, rule), case))
    assert named(finding) == expected
    assert causes.decide(case).evidence == finding.evidence


@pytest.mark.parametrize(("rule", "expected", "case"), OTHERS, ids=[row[0] for row in OTHERS])
def test_a_rule_needs_no_parting(rule, expected, case):
    finding = next(getattr(causes, rule)(case))
    assert named(finding) == expected
    assert causes.decide(case).evidence == finding.evidence


def test_every_rule_has_a_case():
    rules = {rule.__name__ for rule in itertools.chain(*TABLES, causes.WITHOUT_A_PARTING)}
    assert rules <= {row[0] for row in WITH_A_PARTING + OTHERS}


@pytest.mark.parametrize(
    ("text", "expected"),
    [("(s + y) - s - y", True), ("(x + big) - big", True), ("k * a - (k * a - a)", True), ("a * b - c * a", False)],
)
def test_code_that_is_written_for_its_rounding(text, expected):
    assert recovers_error(group_of(text)) is expected


def test_the_fmas_inside_a_gpus_function_are_not_contraction():
    good = side(1, "", "fma.rn.f32 %f1;|ex2.approx.ftz.f32 %f2;|add.rn.f32 %f3;", gpu=True)
    fast = "contraction flush-to-zero approx-function reciprocal"
    fusing, parted = (side(1, fast, f"ex2.approx.ftz.f32 %f2;|{code}", True) for code in ("fma.rn.ftz.f32 %f3;", ""))
    assert named(causes.decide(in_float("a + b", [1, 0], good, fusing))) == "contraction bad"
    assert causes.decide(in_float("a + b", [1, 0], good, parted)).cause is Cause.UNKNOWN


def gpu_pow(*evaluations, **facts):
    """Each evaluation is an operand, and the good and bad results; None where a side did not meet that operand."""
    fast = "contraction flush-to-zero approx-function reciprocal"
    one = in_float("pow(a, b)", [], side(gpu=True), side(None, fast, "lg2.approx.ftz.f32 %f1;", True), **facts)

    def with_records(view, column):
        rows = [
            [value(x, Format.FLOAT) for x in (row[0], 20, row[column])]
            for row in evaluations
            if row[column] is not None
        ]
        return replace(view, records=[Record((a, b), result, False, True) for a, b, result in rows])

    return replace(one, good=with_records(one.good, 1), bad=with_records(one.bad, 2))


def test_the_parting_that_matters_gives_the_cause():
    flushed, estimated = (0.0111, 0.0111**20, 0), (0.9, 0.9**20, 0.9**20 * (1 + 1e-6))
    unpaired = causes.decide(gpu_pow((0.0111, 0.0111**20, None), (0.0112, None, 0), (-0.9, None, NAN), effect=0.28))
    assert (named(unpaired), unpaired.parting.bad.is_nan) == ("approx-function bad", True)
    assert Cause.FLUSH_TO_ZERO in unpaired.also
    assert named(causes.decide(gpu_pow(flushed, estimated, effect=1e-6))) == "approx-function bad"
    assert named(causes.decide(gpu_pow(estimated, flushed, effect=1.0))) == "flush-to-zero bad"


def test_an_estimate_that_both_sides_use_is_no_cause():
    good, bad = side(1, "", "cos.approx.f32 %f1;", True), side(1, "approx-function", "cos.approx.ftz.f32 %f1;", True)
    intrinsic, function = in_float("__cos(a)", [0], good, bad), in_float("cos(a)", [0], good, bad)
    assert (causes.decide(intrinsic).cause, likeness.same_code(intrinsic)) == (Cause.UNKNOWN, True)
    assert (causes.decide(function).cause, likeness.same_code(function)) == (Cause.APPROX_FUNCTION, False)


@pytest.mark.parametrize(
    "case",
    [
        case("a + b", [1, 2], side(3), side(4, "contraction reassociation")),
        case("a + b", [1, 2], side(3), side(3, "finite-math"), fixed_by="bad finite-math"),
    ],
    ids=["no way gives the value", "a flag helps, but its cause is not possible"],
)
def test_the_cause_is_unknown_without_evidence(case):
    assert causes.decide(case).cause is Cause.UNKNOWN
