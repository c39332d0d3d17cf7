"""Lines in which a side only describes itself."""

import re
import shlex
from dataclasses import replace

import ciel
from ciel.isolation.banners import find_banners
from ciel.program.request import make_job
from ciel.sides.baseline import measure
from ciel.sides.comparison import first_result
from ciel.sides.context import Context

PROGRAM = r"""#include <stdio.h>
#include <stdlib.h>
int main(int count, char **words) {
    double big = 1e16 * count, lost = (big + count) - big;
    printf("Running on %s thread(s)\n", getenv("WORKERS"));
#ifdef __OPTIMIZE__
    puts("build: fast");
#else
    puts("build: checked");
#endif
    printf("lost %.1f\n", lost);
    if (count > 1) printf("check %s\nsteps %d\n", lost == count ? "FAILED" : "PASSED", lost == count ? 7 : 1);
}
"""


def test_the_search_passes_over_them(write):
    folder = write("main.c", PROGRAM)
    result = ciel.isolate("WORKERS=1 gcc -O0", "WORKERS=4 gcc -Ofast", folder=folder, explain=False)
    assert (result.verdict, [culprit.line for culprit in result.culprits]) == ("isolated", [4])
    assert [item.line for item in result.differences] == [3]
    assert "'build: checked' against 'build: fast'" in result.warnings[0]


def test_nothing_is_searched_if_they_are_all_that_differs(write):
    sides, folder = ("WORKERS=1 gcc", "WORKERS=4 gcc"), write("main.c", PROGRAM)
    result = ciel.isolate(*sides, folder=folder)
    assert (result.verdict, result.stats.trials) == ("unresolved", 0)
    _, pattern = shlex.split(re.search(r"--ignore '.*?'", result.reason)[0])
    assert ciel.compare(*sides, folder=folder, ignore=[pattern]).verdict == "consistent"


def test_a_result_in_words_or_a_count_is_none(write):
    job = make_job(write("main.c", PROGRAM), {"good": "WORKERS=1 gcc", "bad": "WORKERS=1 gcc -Ofast", "args": "a b"})
    with job.runner() as runner:
        banners = find_banners(measure(Context(job, runner)))
    assert banners.lines == [("build: checked", "build: fast")]
    left = first_result(banners.baseline)
    assert [item.line for item in left.differences] == [3, 4, 5]
    advised = banners.with_advice(replace(left, verdict="unresolved"))
    assert advised.reason.endswith("leave them out with --ignore 'check PASSED|check FAILED'.")
