from ciel.report.accuracy import telling
from ciel.result import Number


def number(line, digits, beyond=False):
    return Number(where="stdout", line=line, value="1", spread=1.0, digits=digits, printed_digits=17, beyond=beyond)


def test_residuals_do_not_hide_the_result():
    numbers = [number(1, 17), number(2, 14), number(3, 0), number(4, 0), number(5, 0)]
    assert [item.line for item in telling(numbers, 3)] == [3, 4, 2]


def test_nothing_displaces_a_number_beyond_the_spread():
    numbers = [number(1, 14), *(number(line, 3, beyond=True) for line in (2, 3, 4))]
    assert [item.line for item in telling(numbers, 3)] == [2, 3, 4]
