import pytest


@pytest.mark.parametrize(
    "source",
    [
        "static double last; double f(double x) { last = 0.5 * last + x * x; return last; }",
        "double f(double x) { static double first = -1; if (first < 0) first = x * x; return first; }",
    ],
    ids=["poisoned by an earlier call", "cached from the first"],
)
def test_state_does_not_hide_what_a_first_call_gives(hunt, write, source):
    found = hunt("--config 'gcc -O2' f.c --function f --method random --budget 2", write("f.c", source))
    assert abs(found.inputs("+inf")[0]) == 2.0**512
    assert "nan" not in found.kinds()
