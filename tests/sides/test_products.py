"""Everything that a run produces is its result."""

import pytest

import ciel
from ciel.errors import CielError

HEAD = "#include <stdio.h>\n#include <stdlib.h>\n#include <time.h>\n#include <unistd.h>\n"


def compare(write, body, **settings):
    folder = write("main.c", f"{HEAD}int main(void) {{\n{body}\n}}\n")
    return ciel.compare("gcc -DN=1", "gcc -DN=2", folder=folder, **settings)


def places(result):
    return [difference.where for difference in result.differences]


def test_a_result_on_standard_error_is_isolated(write):
    body = r"""int main(void) {
        volatile double big = 1e16, one = 1;
        double b = big, lost = (b + one) - b;
        fprintf(stderr, "[pid %d] starting\n", getpid());
        fprintf(stderr, "lost %.2f\n", lost); puts("done");
    }"""
    for name, compiler in (("main.c", "gcc"), ("main.cpp", "g++")):
        folder = write(name, HEAD + body)
        result = ciel.isolate(f"{compiler} -O0", f"{compiler} -Ofast", sources=[name], folder=folder, explain=False)
        assert (result.verdict, [culprit.line for culprit in result.culprits]) == ("isolated", [7])
        assert [(item.where, item.kind) for item in result.varying] == [("stderr", "pid")]


BOTH = r"""puts("sum 1.5"); fprintf(stderr, "warning %d\n", N);
fprintf(fopen("a.txt", "w"), "same\n"); fprintf(fopen("b.txt", "w"), "value %d\n", N);"""


@pytest.mark.parametrize(
    ("settings", "expected"),
    [
        ({}, ["stderr", "b.txt"]),
        ({"outputs": ["a.txt"]}, ["stderr"]),
        ({"only": ["sum"]}, []),
        ({"only": ["warning"]}, ["stderr"]),
        ({"ignore": ["warning", "b"]}, ["b.txt"]),
        ({"ignore": ["warning", r"b\.txt"]}, []),
        ({"test": "grep sum; echo $$ >&2"}, []),
    ],
)
def test_what_narrows_the_result(write, settings, expected):
    result = compare(write, BOTH, **settings)
    assert (result.verdict, places(result)) == ("different" if expected else "consistent", expected)


def test_a_file_that_only_one_side_writes(write):
    assert places(compare(write, 'if (N == 2) fopen("failed", "w");')) == ["failed"]


def test_files_named_after_the_process_or_the_time(write):
    body = r"""char name[99];
    sprintf(name, "log.%d", getpid()); fprintf(fopen(name, "w"), "wrote %s\n", name);
    sprintf(name, "at-%ld", time(0)); fprintf(fopen(name, "w"), "%d\n", N);"""
    (place,) = places(compare(write, body))
    assert place.startswith("at-")


def test_a_file_that_changes_by_itself_hides_no_difference_and_allows_no_agreement(write):
    body = 'int junk[2] = {0, getpid()}; fwrite(junk, 4, 2, fopen("dump", "w")); printf("%d\\n", VALUE);'
    result = compare(write, body.replace("VALUE", "N"))
    assert (result.verdict, places(result)) == ("different", ["stdout"])
    assert "dump" in result.warnings[0]
    assert compare(write, body.replace("VALUE", "1")).verdict == "unstable"


def test_a_large_file_is_compared_whole(write):
    body = 'FILE *f = fopen("big", "w"); fseek(f, 20 << 20, 0); fputc(N, f); fseek(f, 40 << 20, 0); fputc(0, f);'
    assert places(compare(write, body)) == ["big"]


def test_a_configurations_variables_reach_the_run(write):
    folder = write("main.c", HEAD + 'int main(void) { puts(getenv("OMP_NUM_THREADS")); }')
    result = ciel.compare("OMP_NUM_THREADS=1 gcc", "OMP_NUM_THREADS=2 gcc", folder=folder)
    assert [(difference.good, difference.bad) for difference in result.differences] == [("1", "2")]


def test_decimal_commas(write):
    assert compare(write, 'puts(N == 1 ? "x = 1,999999999" : "x = 2,000000001");', rtol=1e-6).verdict == "consistent"
    with pytest.raises(CielError, match="ambiguous"):
        compare(write, 'puts(N == 1 ? "1,999999999" : "2,000000001");', rtol=1e-6)
