"""An `#if` that gives the sides different arithmetic is blamed at its own arithmetic."""

import ciel

SUM = """
    #include <stdio.h>
    static float x[1024];
    #ifdef __AVX__
    typedef float lanes __attribute__((vector_size(32), aligned(4)));
    #else
    typedef float lanes __attribute__((vector_size(16), aligned(4)));
    #endif
    #ifdef __AVX__
    static const char *unused = "AVX";
    #endif

    int main(int count, char **words) {
        lanes sum = {0};
        float total = 0;
        for (int i = 0; i < 1024; i++) x[i] = 1.0f / (i + count);
        for (unsigned i = 0; i < sizeof x / sizeof sum; i++) sum += ((lanes *)x)[i];
        for (unsigned i = 0; i < sizeof sum / 4; i++) printf("%a\\n", total += sum[i]);
    }"""


def test_a_vector_width_that_only_a_directive_chooses_is_blamed_there(write, fma):
    result = ciel.isolate("gcc -O1", "gcc -O1 -mavx", ["sum.c"], folder=write("sum.c", SUM))
    assert (result.verdict, result.confirmed) == ("isolated", True), result
    assert [(culprit.line, culprit.cause) for culprit in result.culprits] == [(3, "reassociation")]
