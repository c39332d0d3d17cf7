import pytest

import ciel

HEAD = "#include <math.h>\n#include <stdio.h>\n#include <stdlib.h>\n"
CANCELLING = HEAD + """int main(int argc, char **argv) {
    double big = atof(argv[1]), small = atof(argv[2]);
    printf("%.17g\\n", small * 3);
    printf("%.17g\\n", (big + small) - big);
}
"""  # fmt: skip
FAST = "gcc -O3 -ffast-math"


def isolate(folder, *args, good="gcc -O0", bad=FAST, **settings):
    return ciel.isolate(good, bad, args=args, folder=folder, explain=False, **settings)


def lines(result):
    assert result.verdict == "isolated", result
    return sorted({culprit.line for culprit in result.culprits})


@pytest.mark.parametrize("name", ["main.c", "main.cpp"])
@pytest.mark.parametrize(
    "save",
    [
        lambda text: text.replace("\n", "\r\n").encode(),
        lambda text: text.encode("utf-8-sig"),
        lambda text: text.replace("    printf", "/*é*/printf").encode("latin-1"),
    ],
    ids=["crlf", "bom", "latin-1"],
)
def test_files_as_people_save_them(write, name, save):
    write("input.txt", "1e20\r\n1\r\n".encode("utf-8-sig"))
    result = ciel.isolate("gcc -O0", FAST, folder=write(name, save(CANCELLING)), explain=False)
    (culprit,) = result.culprits
    assert (culprit.file, culprit.line, culprit.expression) == (name, 7, "big + small")
    assert culprit.source[0][culprit.column - 1 : culprit.end_column] == culprit.expression


def test_a_sum_that_another_sum_shares_a_loop_with_is_told_apart(write):
    folder = write(
        "main.c",
        HEAD
        + """int main(int argc, char **argv) {
            int n = atoi(argv[1]);
            float *x = malloc(n * sizeof *x), *w = malloc(n * sizeof *w), count = 0, total = 0;
            for (int i = 0; i < n; i++) x[i] = atof(argv[2 + i % 3]), w[i] = i % 4;
            for (int i = 0; i < n; i++) {
                count += w[i];
                total += x[i];
            }
            printf("%.9g %.9g\\n", count, total);
        }""",
    )
    result = isolate(folder, "1000", "0.1", "0.37", "1.9")
    assert lines(result) == [10]
    assert not result.warnings


def test_a_neighbour_of_a_vectorised_call_is_not_blamed(write):
    folder = write(
        "main.c",
        HEAD
        + """double x[64], y[64], z[64];
        int main(int argc, char **argv) {
            int n = atoi(argv[1]);
            double step = atof(argv[2]);
            for (int i = 0; i < n; i++) x[i] = step * i;
            for (int i = 0; i < n; i++) {
                double ratio = 1.5 / (x[i] + 1);
                y[i] = exp(ratio);
            }
            for (int i = 0; i < n; i++) printf("%.17g\\n", y[i]);
        }""",
    )
    assert lines(isolate(folder, "64", "0.0831")) == [11]


def test_the_order_of_a_parallel_sum_is_beyond_exact_promotion(write):
    folder = write(
        "main.c",
        HEAD
        + """int main(int argc, char **argv) {
            float step = atof(argv[1]), sum = 0;
            #pragma omp parallel for reduction(+ : sum) num_threads(2) schedule(static)
            for (int i = 0; i < 5000; i++)
                sum += step / (i + 1);
            printf("%.9g\\n", sum);
        }""",
    )
    for promote, used in ((None, "reproducible"), ("wide", "wide")):
        result = isolate(folder, "0.013", bad="gcc -O0 -fopenmp", promote=promote)
        assert (lines(result), result.promotion) == ([8], used)
    assert isolate(folder, "0.013", bad="gcc -O0 -fopenmp", promote="exact").verdict == "unresolved"


@pytest.mark.parametrize(("failure", "ending"), [("abort();", "crashed"), ("for (;;) getenv(argv[0]);", "timed-out")])
def test_a_bad_side_that_alone_fails_is_isolated(write, failure, ending):
    source = HEAD + f'int main(int argc, char **argv) {{\n if (!isnan(atof(argv[1]))) {{ {failure} }}\n puts("ok"); }}'
    result = isolate(write("main.c", source), "nan", timeout=3)
    assert (lines(result), result.bad.ending) == ([5], ending)


def test_code_that_only_one_side_compiles_is_searched(write):
    source = CANCELLING.replace(
        "(big + small) - big", "\n#ifdef __FAST_MATH__\n(big + small) - big\n#else\n0.0\n#endif\n"
    )
    assert lines(isolate(write("main.c", source), "1e20", "1")) == [9]


def test_a_site_that_does_not_compile_when_promoted_is_listed(write):
    source = CANCELLING.replace("small * 3", "(bits[i++].n *= small, 0.0)").replace(
        "double big", "struct { int n : 5; } bits[1] = {{3}}; int i = 0; double big"
    )
    result = isolate(write("main.c", source), "1e20", "1")
    assert lines(result) == [7]
    assert [(item.line, item.expression) for item in result.left_out] == [(6, "bits[i++].n *= small")]


def test_a_program_that_cannot_be_packed_is_built_plainly(write):
    source = CANCELLING.replace("int main", 'int said = puts("start"), one = 1; int main').replace("* 3", "* ::one")
    assert lines(isolate(write("main.cpp", source), "1e20", "1")) == [7]


def test_a_changing_result_is_unstable(write):
    scrambled = "(double)(getpid() * 2654435761u)"  # large process ids in a row would be only a small noise
    source = CANCELLING.replace("small * 3", scrambled).replace("int main", "int getpid(void); int main")
    result = isolate(write("main.c", source.replace("(big + small) - big", "big")), "1e20", "1")
    assert (result.verdict, result.culprits) == ("unstable", ())
    assert "disagrees with itself" in result.reason


def test_nans_of_either_sign_agree(write):
    folder = write("main.c", HEAD + 'int main(void) { printf("%g\\n", SIGN NAN); }')
    assert isolate(folder, good="gcc -DSIGN=+", bad="gcc -DSIGN=-").verdict == "consistent"


def test_a_tolerance_and_filters_narrow_the_question(write):
    folder = write("main.c", CANCELLING)
    assert isolate(folder, "1e20", "1.5", atol=2).verdict == "consistent"
    assert lines(isolate(folder, "1e20", "1", functions="ma*", files="*.c")) == [7]
    with pytest.raises(ciel.CielError, match="--function"):
        isolate(folder, "1e20", "1", functions="other")


def test_files_standard_input_and_a_test_script(write):
    write("numbers", "1e20 1")
    write("out.txt", "the user's own")
    folder = write(
        "main.c",
        HEAD
        + """int main(void) {
            double big, small;
            FILE *out = fopen("out.txt", "w");
            if (scanf("%lf %lf", &big, &small) == 2) fprintf(out, "%g\\n", (big + small) - big);
        }""",
    )
    assert lines(isolate(folder, stdin="numbers", outputs="out.txt")) == [7]
    assert lines(isolate(folder, stdin="numbers", test="grep -qx 0 out.txt")) == [7]
    with pytest.raises(ciel.CielError, match="does not pass the test"):
        isolate(folder, stdin="numbers", test="grep -qx 7 out.txt")
    assert lines(isolate(folder, stdin="numbers")) == [7]
    assert (folder / "out.txt").read_text() == "the user's own"


TWO_CANCELLATIONS = HEAD + """int main(int argc, char **argv) {
    double big = atof(argv[1]), small = atof(argv[2]), other = atof(argv[3]);
    printf("first %g\\n", (big + small) - big);
    printf("second %g\\n", (big + other) - big);
}
"""  # fmt: skip


def test_an_edited_test_script_is_not_answered_from_the_cache(write):
    folder = write("main.c", TWO_CANCELLATIONS)
    write("check.sh", "test $(grep -c ' 0$') = 2")
    assert lines(isolate(folder, "1e20", "1", "2", test="sh check.sh")) == [6, 7]
    write("check.sh", "grep -q 'second 0'")
    assert lines(isolate(folder, "1e20", "1", "2", test="sh check.sh")) == [7]


def test_a_test_script_alone_judges(write):
    folder = write("main.c", TWO_CANCELLATIONS)
    result = isolate(folder, "1e20", "1", "2", test="grep -q 'second 0'", only="first", outputs="absent.txt")
    assert lines(result) == [7]
    assert [(item.where, item.good, item.bad) for item in result.differences] == [("test", "passes", "fails")]
    assert result.bad.status == 0
    assert "--only, --output" in result.warnings[0]
    with pytest.raises(ciel.CielError, match="cannot judge the bad side"):
        isolate(folder, "1e20", "1", "2", test="grep -q 'second 0' || exit 125")


def test_a_file_filter_may_be_any_path_to_the_file(write):
    folder = write("main.c", CANCELLING)
    for pattern in (f"{folder}/main.c", f"../{folder.name}/*.c", str(folder), "."):
        assert lines(isolate(folder, "1e20", "1", files=pattern)) == [7]
    with pytest.raises(ciel.CielError, match=r"some in main\.c"):
        isolate(folder, "1e20", "1", files="other.c", functions="main")


def test_a_culprit_whose_error_another_cancels_is_no_bystander(write):
    folder = write(
        "main.c",
        HEAD
        + """int main(int argc, char **argv) {
            double big = atof(argv[1]), small = atof(argv[2]), huge = atof(argv[3]);
            volatile double first = (big + small) - big;
            volatile double second = (huge + small) - huge;
            printf("%g\\n%g\\n", first, first - second);
        }""",
    )
    result = isolate(folder, "1e20", "1", "1e30")
    assert lines(result) == [6, 7]
    assert not result.warnings


def test_a_second_search_takes_its_trials_from_the_cache_and_confirms_afresh(write):
    folder = write("main.c", CANCELLING.replace("* 3", "/ 5 + sin(small)"))
    first, second = isolate(folder, "1e20", "1"), isolate(folder, "1e20", "1")
    assert first.culprits == second.culprits
    assert second.stats.cached > first.stats.cached
    assert 4 <= second.stats.builds < first.stats.builds
    write("main.c", "\n" + "/* moved */\n" + CANCELLING)
    assert lines(isolate(folder, "1e20", "1")) == [8]


@pytest.mark.needs("nvcc")
def test_device_flags_with_no_kernel_are_warned_of(write):
    result = ciel.compare("gcc -O0", "nvcc --use_fast_math", args=["1e20", "1"], folder=write("main.c", CANCELLING))
    assert result.verdict == "consistent"
    assert "--use_fast_math" in result.warnings[0]
    assert "no kernel" in result.warnings[0]


@pytest.mark.parametrize("compiler", ["gcc", pytest.param("clang-22", marks=pytest.mark.needs("clang-22"))])
def test_a_header_that_a_flag_includes_is_searched_and_keeps_its_name(write, compiler):
    write("lost.h", "static double lost(double big, double small) { return (big + small) - big; }\n")
    write("name.h", "static const char name[] = __FILE__;\n")
    source = '#include "name.h"\n' + CANCELLING.replace("(big + small) - big", "lost(big, small)")
    folder = write("main.c", source.replace("double big", "puts(name); double big"))
    result = isolate(folder, "1e20", "1", good=f"{compiler} -include lost.h", bad=f"{compiler} -include lost.h -Ofast")
    assert [(culprit.file, culprit.line) for culprit in result.culprits] == [("lost.h", 1)]


def test_sites_that_only_stop_inlining_are_not_blamed(write, fma):
    source = HEAD + """static void slope(const double *s, double *d) {
    d[0] = 10 * (s[1] - s[0]);
    d[1] = s[0] * (28 - s[2]) - s[1];
    d[2] = s[0] * s[1] - 8.0 / 3 * s[2];
}
int main(int argc, char **argv) {
    double s[3] = {1, 1, argc}, h = argc > 1 ? atof(argv[1]) : 0.01, k[4][3], t[3];
    for (int n = 0; n < 5000; n++) {
        slope(s, k[0]);
        for (int i = 0; i < 3; i++) t[i] = s[i] + h / 2 * k[0][i];
        slope(t, k[1]);
        for (int i = 0; i < 3; i++) t[i] = s[i] + h / 2 * k[1][i];
        slope(t, k[2]);
        for (int i = 0; i < 3; i++) t[i] = s[i] + h * k[2][i];
        slope(t, k[3]);
        for (int i = 0; i < 3; i++) s[i] += h / 6 * (k[0][i] + 2 * k[1][i] + 2 * k[2][i] + k[3][i]);
    }
    printf("%.4f %.4f %.4f\\n", s[0], s[1], s[2]);
}
"""  # fmt: skip
    result = isolate(write("main.c", source), bad="gcc -O3 -mfma")
    # One FMA has its product on line 5 and its sum on line 19, which is where the machine code points.
    assert sorted(culprit.line for culprit in result.culprits) == [6, 7, 13, 15, 17, 19, 19]


def test_a_difference_of_products_is_one_culprit(write, fma):
    source = """extern "C" int printf(const char *, ...);
struct Ring { double outer, inner, area = outer * outer - inner * inner; };
int main(int argc, char **) {
    volatile double r = 0.1, n = 10;
    printf("%g %g\\n", Ring{r, r}.area, r * n - argc);
}
"""
    result = isolate(write("main.cpp", source), bad="g++ -O2 -mfma")
    assert [culprit.expression for culprit in result.culprits] == ["outer * outer - inner * inner", "r * n - argc"]
