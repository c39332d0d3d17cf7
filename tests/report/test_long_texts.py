import pytest

from ciel import result as r
from ciel.isolation.reproducer import reproducers
from ciel.report import reasons, spread_plot


def test_a_long_number_keeps_its_exponent():
    precise = "-7.672884196721820038167294342201785184E-0002"
    number = r.Number(
        where="stdout", line=1, value="-7.67E-002", spread=1e-3, digits=1, printed_digits=3, precise=precise
    )
    assert spread_plot.marks(number)[-1].text == "-7.6728841967218200381672943422017E-0002"


def test_a_long_operand_shows_that_it_is_cut():
    operand = r.Operand(name="x", text="d_equ[kk] - cells[ii + jj * nx].speeds[kk]", type="float", value="0x1p+0")
    parting = r.Parting(formula="x", operands=(operand,), type="float", good="0x1p+0", bad="0x1p+1", ulps=1)
    assert reasons.values(parting)[0].name == "x: d_equ[kk] - cells[ii + jj * nx].speed..."


@pytest.mark.parametrize(
    ("cause", "basis", "why"),
    [("library", "given", "outside the expression"), ("reduction-order", "order", "whole sum")],
)
def test_no_reproducer_is_tried_for_a_call_or_an_order(cause, basis, why):
    parting = r.Parting(formula="ddot_(&n, x)", operands=(), type="double", good="0x1p+0", bad="0x1p+1", ulps=1)
    culprit = r.Culprit(
        **{"file": "a.c", "line": 1, "column": 1, "end_line": 1, "end_column": 9, "function": "main"},
        **{"expression": parting.formula, "operations": ("call",), "source": (), "cause": cause},
        explanation=r.Explanation(evidence="", basis=basis, parting=parting),
    )
    (found,) = reproducers([culprit], None)
    assert not found.text
    assert why in found.note
