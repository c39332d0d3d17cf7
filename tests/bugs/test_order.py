import pytest

from ciel.bugs.checks import find_bug
from ciel.source.parse import parse

CLANG = pytest.mark.needs("clang-22")
PRELUDE = """#include <stdio.h>
static double state = 1;
static double draw(void) { return state *= 3; }
static int turn(void) { static int n; return n++; }
static double ratio(double a, double b) { return a / b; }
#define LESS(a, b) (-(a) + (b))
#define DRAW() draw()
#ifdef __cplusplus
struct Point { double x, y; Point(double x, double y) : x(x), y(y) {} };
static Point operator-(const Point &a, const Point &b) { return Point(a.x - b.x, a.y - b.y); }
static Point anywhere() { double x = draw(); return Point(x, 0); }
#endif
int main(void) { double r, a[2] = {0, 0}, harmless[2] = {draw(), draw()}; harmless[turn() & turn()] = ratio(1, draw());
"""
LINE = PRELUDE.count("\n") + 1


def program(statement):
    return f'{PRELUDE}{statement}\nprintf("%g %g\\n", r, a[0]); }}'


@CLANG
@pytest.mark.parametrize(
    ("suffix", "statement"),
    [
        ("c", "r = state * 2 + draw(); r += state + draw();"),
        ("c", "r = LESS(draw(), draw());"),
        ("c", "r = ratio(DRAW(), DRAW());"),
        ("c", "double b[2] = {1, -draw() + draw()}; r = b[1];"),
        ("cpp", "Point p(draw(), draw()); r = p.x;"),
        ("cpp", "r = (new Point(draw(), draw()))->x;"),
        ("cpp", "r = (anywhere() - anywhere()).x;"),
    ],
)
def test_names_the_expression(differing, suffix, statement):
    baseline = differing({f"main.{suffix}": program(statement)}, "gcc -O0", "clang-22 -O0")
    assert [(item.kind, item.line) for item in find_bug(baseline, settled=True)] == [("evaluation-order", LINE)]


@CLANG
def test_the_operands_of_an_operator_are_no_culprit(isolated):
    result = isolated({"main.c": program("r = -draw() + draw();")}, "gcc -O0", "clang-22 -O0")
    assert (result.verdict, result.culprits) == ("not-floating-point", ())
    assert "the operands of `-draw() + draw()`" in result.evidence[0].detail


def test_an_order_that_a_flag_changes(differing):
    baseline = differing(
        {"main.c": program("r = -(draw() - draw());")},
        bad="gcc -O2 -ffast-math",
    )
    assert [(item.kind, item.line) for item in find_bug(baseline, settled=True)] == [("evaluation-order", LINE)]


def test_a_repair_that_only_stops_regrouping_is_no_evidence(differing):
    text = """#include <stdio.h>
    static int calls; static volatile double big = 1e17;
    static double counted(double x) { calls++; return x; }
    int main(void) { double x = big; printf("%g\\n", (counted(x) + 1) - counted(x)); }"""
    assert find_bug(differing({"main.c": text}, bad="gcc -O2 -ffast-math"), settled=True) == ()


@pytest.mark.parametrize(
    ("expression", "is_open"),
    [
        ("draw() * draw()", True),
        ("state * draw()", True),
        ("p[i] * p[i++]", True),
        ("x * elsewhere(&x)", True),
        ("x * draw()", False),
        ("p[0] = p[1] = x * x", False),
        ("square(x) * square(state)", False),
        ("state * rand()", False),
        ("draw() && x * draw()", False),
    ],
)
def test_a_site_knows_whether_its_order_is_open(tmp_path, expression, is_open):
    (tmp_path / "a.c").write_text(f"""#include <stdlib.h>
    double state, elsewhere(double *);
    static double draw(void) {{ return state += 1; }}
    static double square(double x) {{ double y = x; y *= x; return y; }}
    void f(double x, double *p, int i) {{ state = {expression}; }}""")
    sites = parse(tmp_path / "a.c", ["-x", "c"], tmp_path, True).sites
    assert {site.unsequenced for site in sites if site.function == "f"} == {is_open}
