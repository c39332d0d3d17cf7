"""Random programs, with random subsets of their sites promoted."""

import re
import zlib

from hypothesis import HealthCheck, Phase, given, settings
from hypothesis import strategies as st

from ciel.instrument.copies import copy_unit
from ciel.promote.promotion import Strength, promotion_edits

LEAVES = st.sampled_from(["f", "g", "d", "e", "l", "i", "v[1]", "*p", "0.1f", "3", "-0.0", "1e-40f", "1e300", "THIRD"])
SHAPES = ["({} + {})", "({} -\n{})", "{} * {}", "{} / ({} + 0.f)", "(-({}))", "(float)({})", "({} < {})", "({} != {})"]
SHAPES += [
    "({} ? {} : {})",
    "sqrt({})",
    "fabsf({})",
    "SUM({}, {})",
    "SQUARE({}\n)",
    "!({})",
    "tick({})",
    "isnan(1.f * {})",
]
EXPRESSIONS = st.recursive(LEAVES, lambda e: st.builds(str.format, st.sampled_from(SHAPES), e, e, e), max_leaves=6)
FORMS = ["f = {};", "d += {};", "g *= {};", "l -= {};", "v[n++ % 2] /= {};", "if ({}) e--; else *p = {};", "show({});"]
FORMS += ["{{ float t = {}, u[] = {{t, {}}}; show(t++ * u[1]); }}"]
STATEMENTS = st.builds(str.format, st.sampled_from(FORMS), EXPRESSIONS, EXPRESSIONS)
PROGRAM = """#include <math.h>
#include <stdio.h>
#define THIRD 1.0 / 3
#define SUM(a, b) a + b
#define SQUARE(a) ((a) * (a))
static void show(long double x) { printf("%%La\\n", x); }
static double tick(double x) { static int calls; return x + (++calls < 0); }
int main(void) {
%s
}
"""
BLOCK = """{ float f = 0.3f, g = -1e-39f, v[] = {7, 1e30f}, *p = &g; double d = 1.1, e = 0;
long double l = 0.7L; int i = 1, n = 0;
%s
show(f), show(g), show(d), show(e), show(l), show(v[0]), show(v[1]), show(__LINE__); }"""
PROGRAMS = st.lists(st.lists(STATEMENTS, min_size=2, max_size=4), min_size=6, max_size=6).map(
    lambda blocks: PROGRAM % "\n".join(BLOCK % "\n".join(block) for block in blocks)
)


@settings(max_examples=10, phases=[Phase.generate], suppress_health_check=list(HealthCheck))
@given(text=PROGRAMS, seed=st.integers(0, 99), suffix=st.sampled_from([".c", ".cpp"]))
def test_exact_promotion_changes_no_output_and_moves_no_line(bench, tmp_path_factory, text, seed, suffix):
    def choose(number, site):
        return zlib.crc32(f"{seed} {number}".encode()) % 3

    source = tmp_path_factory.mktemp("random") / f"main{suffix}"
    source.write_text(text.replace("show(v[0])", "/* mark */ show(v[0])"))
    built = bench(source, "gcc -O0 -w")
    assert built.run("exact", choose=choose) == built.run()
    numbers = {site: n for n, site in enumerate(built.parsed.sites, 1) if choose(n, site)}
    for strength in Strength:
        rewritten = copy_unit(
            built.parsed, promotion_edits(built.parsed, numbers, strength), {source.name: source.name}
        )
        assert marked_lines(re.split(r"#line 1 .*\n", rewritten.files[rewritten.main])[1]) == marked_lines(
            source.read_text()
        )


def marked_lines(text):
    return [number for number, line in enumerate(text.split("\n")) if "/* mark */" in line]
