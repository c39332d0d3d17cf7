import pytest

from ciel.instrument.copies import copy_unit
from ciel.promote.promotion import Strength, promotion_edits

C_DECLARATIONS = """#include <assert.h>
#include <math.h>
#include <sys/param.h>
typedef float real;
struct cell { real v[2]; double w; };
#define SQUARE(x) ((x) * (x))
#define SUM(a, b) a + b
#define CALL(f, ...) f(__VA_ARGS__)
#define NAMED SQUARE
"""
IN_C = {
    "p->v[0] * p[1].v[i];": ["mul p->v[0] * p[1].v[i]"],
    "i = i * 2 + sizeof(a * a);": [],
    "if (a) a++; else --d;": ["f_to_bool a", "add a++", "sub --d"],
    "for (; d;) d /= a;": ["d_to_bool d", "div d /= a", "f_to_d a"],
    "a = SQUARE(a - 1);": ["mul SQUARE(a - 1)", "sub a - 1", "sub a - 1"],
    "a = NAMED(a);": ["mul NAMED(a)"],
    "a = SUM(a, a) * 2;": ["add SUM(a, a) * 2", "mul SUM(a, a) * 2"],
    "d = CALL(pow, d, d / 2);": ["pow CALL(pow, d, d / 2)", "div d / 2"],
    "assert(d * M_PI > 1);": ["gt d * M_PI > 1", "mul d * M_PI"],
    "i = isnan(a) + fpclassify(d);": ["isnan isnan(a)", "fpclassify fpclassify(d)"],
    "d = MAX(d, 2 * d);": ["gt MAX(d, 2 * d)", "mul 2 * d", "mul 2 * d"],
    "d = i ? -0.0 : i > 1 ? -1.0 : HUGE_VAL;": ["neg -0.0", "infinity HUGE_VAL"],
    "struct cell c = {{d, a}, a}, e = {.w = a, .v[1] = d};": ["d_to_f d", "f_to_d a", "f_to_d a", "d_to_f d"],
    "i = (int)d;": ["d_to_i (int)d"],
}


@pytest.mark.parametrize("statement", IN_C)
def test_sites_in_c(read, places, statement):
    parsed = read(f"{C_DECLARATIONS}void f(real a, double d, int i, struct cell *p) {{\n{statement}\n}}")
    found = places(parsed)
    assert [f"{operation} {text}" for *_, operation, text in found] == IN_C[statement]
    for _, line, column, function, _, text in found:
        assert (line, function) == (11, "f")
        assert statement[column - 1 :].startswith(text)
    assert not parsed.left_out


IN_CXX = {
    "template <class T> T f(T a) { return a * a; } int i = f(1);": [],
    "template <class T> T f(T a) { return a * a; } int i = f(1); auto x = f(1.f);": ["f mul a * a"],
    "template <class T> struct S { T g(T a) { return a / 3; } }; template struct S<float>;": ["S::g div a / 3"],
    "struct V { float x; V operator+(V b) { return {x + b.x}; } }; V f(V a) { return a + a; }": [
        "V::operator+ add x + b.x"
    ],
    "extern double k; struct S { double a = k * 2, b; S() : b(k / 2) {} };": [" mul k * 2", "S::S div k / 2"],
    "extern double k; void f(double a = k * 2);": ["f mul k * 2"],
    "void f(double k) { [=](double x) { return x * k; }(1); }": ["f mul x * k"],
    "namespace own { double log(double); } double f(double x) { return own::log(x); }": [],
    "#include <algorithm>\nvoid f(float *v) { std::for_each(v, v + 2, [](auto &x) { x = x * 0.1; }); }": [
        "f d_to_f x * 0.1",
        "f mul x * 0.1",
    ],
}


@pytest.mark.parametrize("text", IN_CXX)
def test_sites_in_cxx(read, places, text):
    found = places(read(text, "main.cpp"))
    assert [f"{function} {operation} {written}" for *_, function, operation, written in found] == IN_CXX[text]


LEFT_OUT = {
    "static double k = 1.0 / 3;": "constant expression",
    "double f(double x) { return x *\n#if 1\n2\n#endif\n; }": "directive",
    "void f(double *x) {\n#ifdef __GNUC__\n#pragma omp atomic\n#endif\n*x += 1; }": "atomic",
    "__float128 f(__float128 x) { return x * x; }": "type",
    "#include <math.h>\ndouble f(double x) { return j0(x); }": "no promoted version",
}


@pytest.mark.parametrize("text", LEFT_OUT)
def test_what_is_left_out_is_listed(read, text):
    parsed = read(text)
    assert not parsed.sites
    assert [LEFT_OUT[text] in item.reason for item in parsed.left_out] == [True]


def test_the_headers_of_the_project_hold_sites(read, places, tmp_path):
    others = {
        "inc/a.h": '#pragma once\n#include "../b.h"\nstatic float a(float x) { return x * 2; }',
        "b.h": "#ifndef B\n#define B\nstatic float b(float x) { return x / 3; }\n#endif",
        "vendor/c.h": "static float c(float x) { return x - 1; }",
    }
    text = '#include <a.h>\n#include "../b.h"\n#include <a.h>\n#include <c.h>\n'
    parsed = read(text, "src/main.c", "-I", str(tmp_path / "inc"), "-isystem", str(tmp_path / "vendor"), others=others)
    assert places(parsed) == [("b.h", 3, 34, "b", "div", "x / 3"), ("inc/a.h", 3, 34, "a", "mul", "x * 2")]


CLEAN = "#define TWICE(x) \\\n (2 * (x))\n// é \\\n a * a\n"
CLEAN += "float f(float a)\n{ /* é */ a += TWICE(a\n/ 3);\n return a - 1; }\n"
VARIANTS = {
    "CRLF": CLEAN.replace("\n", "\r\n").encode(),
    "CR": CLEAN.replace("\n", "\r").encode(),
    "BOM": CLEAN.encode("utf-8-sig"),
    "Latin-1": CLEAN.encode("latin-1"),
    "tabs": CLEAN.replace(" return", "\treturn").encode(),
    "unended": CLEAN.rstrip().encode(),
    "splice": CLEAN.replace("(a\n/", "(a\\\n/").encode(),
}


@pytest.mark.parametrize("variant", VARIANTS)
def test_the_form_of_a_file_changes_nothing(read, places, variant):
    clean = [place[1:] for place in places(read(CLEAN))]
    assert [place[:4] for place in clean] == [
        (6, 11, "f", "add"),
        (6, 16, "f", "mul"),
        (6, 22, "f", "div"),
        (8, 9, "f", "sub"),
    ]
    found = places(read(VARIANTS[variant], "a \"b\" 'c'/main.c"))
    assert [(*place[1:5], place[5].replace("\\", "")) for place in found] == clean


LARGE = {
    "lines": ("float f(float a) {\n" + "a *= 2;\n" * 20_000 + "return a; }", 20_000),
    "terms": ("float f(float a) { return a" + " + a" * 3_000 + "; }", 3_000),
    "nest": (
        "float f(float a) {" + "if (a > 0) {" * 200 + "a = " + "(a * " * 200 + "a" + ")" * 200 + ";" + "}" * 201,
        400,
    ),
}


@pytest.mark.parametrize("shape", LARGE)
def test_large_inputs(read, shape):
    text, count = LARGE[shape]
    parsed = read(text)
    assert len(parsed.sites) == count
    edits = promotion_edits(parsed, {site: n for n, site in enumerate(parsed.sites, 1)}, Strength.WIDE)
    rewritten = copy_unit(parsed, edits, {"main.c": "m"})
    assert len(rewritten.files[rewritten.main]) < len(text) + 200 * count


@pytest.mark.parametrize("name", ["main.c", "main.cpp"])
@pytest.mark.parametrize(
    ("body", "is_short"),
    [
        ("double s = 0; for (int m = 0; m < 3; m++) s += d[m];", True),
        ("double s; int m; s = 0.0; n++; for (m = 1; m <= DIM; ++m) { if (n) s = s - d[m]; }", True),
        ("double s = 0; for (int m = 0; m < 5; m++) s += d[m];", False),
        ("double s = 0; for (int m = 0; m < n; m++) s += d[m];", False),
        ("double s = 0; for (int m = n; m < 3; m++) s += d[m];", False),
        ("double s = 0; for (int m = 0; m < 3; m--) s += d[m];", False),
        ("double s = 0; for (int m = 0; m < 3; m++) while (n--) s += d[m];", False),
        ("double s = 0; while (n--) { for (int m = 0; m < 3; m++) s += d[m]; }", False),
        ("double s = d[9], t = 0; for (int m = 0; m < 3; m++) s += d[m];", False),
        ("static double s = 0; for (int m = 0; m < 3; m++) s += d[m];", False),
    ],
)
def test_a_sum_is_short_only_if_it_starts_again_after_a_few_terms(read, name, body, is_short):
    parsed = read(f"#define DIM 3\ndouble f(const double *d, int n) {{ {body} return s; }}\n", name)
    assert [site.is_short_sum for site in parsed.sites if site.accumulates] == [is_short]
