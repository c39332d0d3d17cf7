"""Properties of the host's random rounding, on seeded operands, against exact arithmetic."""

import os
import random
import re
import statistics
import subprocess
from pathlib import Path

import mpmath as mp
import pytest

from ciel.promote.promotion import HEADER, NATIVE
from ciel.rounding.plan import Plan, Role

pytestmark = pytest.mark.needs("gcc")
DIGITS = {"f": 24, "d": 53, "l": 64}
BASIC = {
    "add": lambda a, b, c: a + b,
    "sub": lambda a, b, c: a - b,
    "mul": lambda a, b, c: a * b,
    "div": lambda a, b, c: a / b,
    "fma": lambda a, b, c: a * b + c,
    "sqrt": lambda a, b, c: mp.sqrt(a),
}
ROUNDED = re.findall(r"X\((\w+)\)", (NATIVE / "operations.h").read_text().partition("wider format")[2])


@pytest.fixture(scope="module")
def evaluate(tmp_path_factory, runtime_of):
    """Gives the results of (format, operation, a, b, c), each at a site of its own unless `site` is given."""
    folder = tmp_path_factory.mktemp("operations")
    source = Path(__file__).with_name("programs") / "operations.c"
    flags = ["-O2", "-DCIEL_ROUNDS_RANDOMLY", "-include", HEADER]
    subprocess.run(["gcc", *flags, source, *runtime_of("gcc"), "-lm"], cwd=folder, check=True)

    def run(cases, seed, role=Role.RANDOM, site=None):
        (folder / "orders").write_bytes(Plan(dict.fromkeys(range(len(cases) + 1), role), seed).orders(len(cases)))
        lines = [
            f"{format} {site or n} {name} {' '.join(map(spelled, operands))}"
            for n, (format, name, *operands) in enumerate(cases, 1)
        ]
        env = {**os.environ, "CIEL_ORDERS": str(folder / "orders")}
        done = subprocess.run(folder / "a.out", input="\n".join(lines), env=env, capture_output=True, text=True)
        careful, quick = zip(*(line.split() for line in done.stdout.splitlines()), strict=True)
        assert careful == quick
        return [read(word) for word in quick]

    with mp.workprec(400):
        yield run


def spelled(value):
    mantissa, exponent = mp.mpf(value).man_exp
    return f"{'-' if value < 0 else ''}{mantissa:#x}p{exponent}"


def read(word):
    found = re.fullmatch(r"(-?)0x([0-9a-f]+)\.?([0-9a-f]*)p([-+]\d+)", word)
    if not found:
        return mp.mpf(word.replace("-nan", "nan"))
    return mp.ldexp(int(found[1] + found[2] + found[3], 16), int(found[4]) - 4 * len(found[3]))


def neighbours(value, digits):
    return {mp.fadd(value, 0, prec=digits, rounding=way) for way in "fc"}


def operand(generator, digits):
    """Often with few digits or far from 1, so that exact results and lost terms are common."""
    bits = generator.choice((digits, digits, 3, 10))
    scale = generator.choice((0, 0, 0, generator.randint(-35, 8)))
    return mp.ldexp(generator.choice((-1, 1)) * (generator.getrandbits(bits) | 1 << bits - 1), scale - bits)


def basic_cases(count):
    generator = random.Random(5)
    for _ in range(count):
        format, name = generator.choice("fdl"), generator.choice(list(BASIC))
        a, b, c = (operand(generator, DIGITS[format]) for _ in range(3))
        yield format, name, abs(a) if name == "sqrt" else a, b, c


@pytest.mark.parametrize("seed", [0, 6])
def test_a_pair_of_seeds_gives_both_neighbours_and_leaves_exact_results(evaluate, seed):
    cases = list(basic_cases(4000))
    for (format, name, *operands), *pair in zip(cases, evaluate(cases, seed), evaluate(cases, seed + 1), strict=True):
        assert set(pair) == neighbours(BASIC[name](*operands), DIGITS[format]), (format, name, operands)


def test_sites_that_are_not_chosen_round_to_nearest(evaluate):
    cases = list(basic_cases(1000))
    nearest = [mp.fadd(BASIC[name](*operands), 0, prec=DIGITS[format]) for format, name, *operands in cases]
    assert evaluate(cases, 1, Role.NEAREST) == nearest


def test_narrowing_gives_both_neighbours(evaluate):
    generator = random.Random(2)
    cases = [(to, "convert", operand(generator, DIGITS[of]), 0, 0) for to, of in ("fd", "dl") for _ in range(300)]
    for (format, _, value, *_), *pair in zip(cases, evaluate(cases, 0), evaluate(cases, 1), strict=True):
        assert set(pair) == neighbours(value, DIGITS[format])


def test_equal_operands_round_alike_at_one_site_only(evaluate):
    cases = [("d", "mul", 0.1, 0.7, 0)] * 200
    assert len(set(evaluate(cases, 0, site=1))) == 1
    apart = evaluate(cases, 0)
    assert 70 < apart.count(apart[0]) < 130


@pytest.mark.parametrize("format", "fd")
@pytest.mark.parametrize("part", [2**-20, 0.125, 0.375])
def test_a_running_sum_has_no_bias(evaluate, format, part):
    generator, step = random.Random(3), mp.ldexp(1, 1 - DIGITS[format])
    starts = [1.25 + generator.getrandbits(20) * step for _ in range(4000)]
    results = evaluate([(format, "add", start, part * step, 0) for start in starts], 0, Role.SUMMED, site=1)
    moves = [float((result - start) / step) for result, start in zip(results, starts, strict=True)]
    assert set(moves) == {-1, 0, 1}
    assert statistics.mean(moves) == pytest.approx(part, abs=0.04)


@pytest.mark.parametrize("format", "fdl")
def test_every_math_function_moves_by_one_step(evaluate, format):
    start = mp.fadd(mp.mpf(2) / 7, 0, prec=DIGITS[format])
    cases = [(format, name, start * 4 if name == "acosh" else start, 0.75, 0) for name in ROUNDED]
    runs = evaluate(cases, 0, Role.NEAREST), evaluate(cases, 0), evaluate(cases, 1)
    assert len(cases) == 32
    for case, nearest, *pair in zip(cases, *runs, strict=True):
        moves = sorted(abs(value - nearest) / mp.ldexp(1, mp.frexp(nearest)[1] - DIGITS[format]) for value in pair)
        assert moves == [0, 1], case


@pytest.mark.parametrize("format", "fdl")
def test_exact_values_of_math_functions_stay(evaluate, format):
    known = [("exp", 0, 0, 1), ("log", 1, 0, 0), ("pow", 3, 7, 2187), ("cbrt", 8, 0, 2), ("hypot", 3, 4, 5)]
    known += [("log2", 8, 0, 3), ("sinpi", 0.5, 0, 1), ("rsqrt", 4, 0, 0.5)]
    for seed in (0, 1):
        assert evaluate([(format, name, a, b, 0) for name, a, b, _ in known], seed) == [row[3] for row in known]


def test_a_function_stays_in_its_range(evaluate):
    cases = [(format, "cos", mp.ldexp(11184811, -50 + n), 0, 0) for format in "fd" for n in range(12)]
    assert max(evaluate(cases, 0) + evaluate(cases, 1)) == 1


def test_infinities_stay_and_subnormal_products_move(evaluate):
    cases = [("d", "mul", 1e300, 1e300, 0), ("d", "div", 1, 0, 0), ("f", "add", 2.0**127, 2.0**127, 0)]
    cases += [("d", "mul", 1e-160, 1.1e-160, 0)]
    runs = [evaluate(cases, seed) for seed in range(8)]
    assert all(run[:3] == [mp.inf] * 3 for run in runs)
    assert max(run[3] for run in runs) - min(run[3] for run in runs) == mp.ldexp(1, -1074)


@pytest.mark.parametrize(("format", "magic"), [("d", 1.5 * 2**52), ("d", 2.0**52), ("d", 1.5 * 2**36), ("f", 12582912)])
def test_a_constant_that_is_added_in_order_to_round_is_left_alone(evaluate, format, magic):
    cases = [(format, name, 2.375 + 2**-20, magic, 0) for name in ("add", "sub")]
    cases += [(format, "add", magic, 2.375 + 2**-20, 0)]
    assert evaluate(cases, 0) == evaluate(cases, 1) == evaluate(cases, 0, Role.NEAREST)
