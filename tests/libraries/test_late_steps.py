"""Calls into headers that are only found once promotion has failed."""

from pathlib import Path

import ciel

INCLUDE = f"-isystem '{Path(__file__).with_name('programs') / 'lib'}'"


def isolated(folder, compiler, source):
    result = ciel.isolate(f"{compiler} -O2 {INCLUDE}", f"{compiler} -O2 -mfma {INCLUDE}", [source], folder=folder)
    assert (result.verdict, result.confirmed, result.warnings) == ("isolated", True, ()), result
    return sorted((item.line, item.cause, item.via[-1].function) for item in result.culprits)


def test_calls_in_c_that_return_a_float_or_write_through_a_pointer(write, fma):
    text = """
        #include <ease.h>
        int printf(const char *, ...);
        int main(int count, char **words) {
            float x[64], y[64];
            for (int i = 0; i < 64; i++) x[i] = 1.0f / (i + count), y[i] = 1.0f / (i + 3);
            ease_blend(64 * count, 0.7f, x, y);
            for (int i = 0; i < 64; i++) printf("%a\\n", y[i]);
            for (int i = 0; i < 64; i++) printf("%a\\n", ease_curve(i / (63.0f + count)));
        }"""
    found = isolated(write("main.c", text), "gcc", "main.c")
    assert found == [(6, "contraction", "ease_blend"), (8, "contraction", "ease_mix")]


def test_calls_in_two_statements_that_are_fused_with_each_other(write, fma):
    text = """
        #include <tiny.h>
        extern "C" int printf(const char *, ...);
        int main(int count, char **) {
            tiny::Point p = {0.1f * count, 0.2f}, u = {0.7f, 0.11f * count};
            for (int i = 0; i < 30; i++) {
                tiny::Point push = 0.37f * p;
                p = u + push;
                printf("%a %a\\n", p.x, p.y);
            }
        }"""
    ((line, cause, function),) = isolated(write("main.cpp", text), "g++", "main.cpp")
    assert (line, function) in ((6, "tiny::operator*"), (7, "tiny::operator+")) and cause == "contraction"
