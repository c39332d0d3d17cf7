"""A difference that is made in a third party's header is laid to the project's line."""

import shutil
from pathlib import Path

import pytest

import ciel
from ciel.report import markdown, sarif, terminal

LIBRARY = Path(__file__).with_name("programs") / "lib"
START = """\
#include "tiny.h"
extern "C" int printf(const char *, ...);
typedef tiny::Vector<float> Vector;
static void fill(Vector &v, int first) { for (int i = 0; i < v.size(); i++) v[i] = 1.0f / (i + first); }
static void show(const Vector &v) { for (int i = 0; i < v.size(); i++) printf("%a\\n", v[i]); }
"""
FUSING = "-O2 -mfma -DTINY_NO_SIMD"


def isolated(write, body, bad, include=None, **options):
    folder = write("main.cpp", START + body)
    include = include or f"-isystem '{LIBRARY}'"
    result = ciel.isolate(f"g++ -O2 {include}", f"g++ {bad} {include}", ["main.cpp"], folder=folder, **options)
    assert (result.verdict, result.confirmed, result.warnings) == ("isolated", True, ()), result
    return result


def blamed(result):
    return sorted((culprit.expression, culprit.cause) for culprit in result.culprits)


def test_of_two_calls_of_one_function_the_one_that_matters_is_named(write, fma):
    body = """
    int main(int count, char **) {
        Vector ones(64), thirds(1024);
        for (int i = 0; i < 64; i++) ones[i] = count;
        fill(thirds, count);
        printf("%a\\n", ones.sum());
        printf("%a\\n", thirds.sum());
    }"""
    result = isolated(write, body, "-O2 -mavx")
    assert blamed(result) == [("thirds.sum()", "reassociation")]
    (culprit,) = result.culprits
    assert [(Path(frame.file).name, frame.line) for frame in culprit.via] == [("main.cpp", 12), ("tiny.h", 39)]
    assert (result.flags.avoid, result.flags.avoid_side) == (("-DTINY_NO_SIMD",), "both")
    assert "tiny.h:39" in terminal.render(result)
    assert "tiny.h:39" in markdown.render(result)
    (flow,) = sarif.log(result)["runs"][0]["results"][0]["codeFlows"]
    assert len(flow["threadFlows"][0]["locations"]) == 2


def test_updates_hidden_state_and_own_arithmetic_are_named_and_what_passes_them_on_is_not(write, fma):
    body = """
    int main(int count, char **) {
        Vector x(64), y(64);
        fill(x, count), fill(y, count + 2);
        y += 0.7f * x;
        for (int i = 0; i < 64; i++) x[i] = x[i] * 0.9f + y[i];
        const tiny::Smoother smoother(x, 0.3f);
        for (int i = 0; i < 64; i++) y[i] = smoother.at(i);
        Vector doubled = 2.0f * y;
        show(doubled);
        printf("%a\\n", doubled.sum());
        tiny::Point p = {0.1f * count, 0.2f}, u = {0.7f, 0.11f};
        for (int i = 0; i < 30; i++) {
            p = p + 0.37f * (u + p);
            printf("%a %a\\n", p.x, p.y);
        }
    }"""
    found = ["p + 0.37f * (u + p)", "smoother(x, 0.3f)", "x[i] * 0.9f + y[i]", "y += 0.7f * x"]
    result = isolated(write, body, FUSING)
    assert blamed(result) == [(expression, "contraction") for expression in found]
    assert not any("digits" in culprit.explanation.evidence for culprit in result.culprits)
    assert result.flags.avoid == ("-ffp-contract=off",)


def test_a_call_that_only_passes_on_what_its_callback_gives_is_not_blamed(write, fma):
    body = """
    int main(int count, char **) {
        float x[40], step = 0.1f + count / 70.0f;
        for (int i = 0; i < 40; i++) {
            float scaled = step * i;
            x[i] = scaled - 2.1f;
        }
        for (int n = 3; n < 40; n++) printf("%a\\n", tiny::tabulate([&](int i) { return x[i]; }, n));
    }"""
    result = isolated(write, body, FUSING, explain=False)
    (culprit,) = result.culprits
    assert culprit.line in (10, 11) and result.promotion == "exact"


def test_a_vendored_library_is_not_the_projects_and_is_never_patched(write, fma):
    shutil.copytree(LIBRARY, write("main.cpp", "") / "third_party" / "tiny")
    body = "int main(int count, char **) { Vector x(64), y(64); fill(x, count), fill(y, 3); y += 0.7f * x; show(y); }"
    result = isolated(write, body, FUSING, "-Ithird_party/tiny", patch=True)
    assert blamed(result) == [("y += 0.7f * x", "contraction")]
    assert result.culprits[0].via[-1].file == "third_party/tiny/tiny.h"
    assert result.patch.text is None


@pytest.mark.skipif(not Path("/usr/include/eigen3").is_dir(), reason="Eigen is not installed")
def test_a_sum_in_eigen(write, fma):
    text = """
        #include <Eigen/Core>
        #include <cstdio>
        int main(int count, char **) {
            Eigen::VectorXf v(1000 * count);
            for (int i = 0; i < v.size(); i++) v[i] = 1.0f / (i + 1);
            std::printf("%a\\n", v.sum());
        }"""
    good, bad = (f"g++ -O0 {flag} -I/usr/include/eigen3" for flag in ("", "-mavx"))
    result = ciel.isolate(good, bad, ["sum.cpp"], folder=write("sum.cpp", text), explain=False)
    (culprit,) = result.culprits
    assert (culprit.file, culprit.expression) == ("sum.cpp", "v.sum()")
    assert any(frame.file.endswith("Eigen/src/Core/Redux.h") for frame in culprit.via)
