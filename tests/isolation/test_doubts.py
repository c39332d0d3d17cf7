from dataclasses import replace

import pytest

from ciel.isolation.doubts import RULES, Facts, doubts
from ciel.source.model import Conversion, Form, Format, Site


def site(form, operation, conversion=None):
    return Site("a.c", (0, 1), form, operation, Format.DOUBLE, (), (0, 1), conversion=conversion)


SUM, SINE = site(Form.BINARY, "add"), site(Form.CALL, "sin")
TRUNCATION = site(Form.CONVERSION, "d_to_i", Conversion(Format.DOUBLE, Format.INTEGER))
NARROWING = site(Form.CONVERSION, "d_to_f", Conversion(Format.DOUBLE, Format.FLOAT))
DOUBTFUL = {
    "uninitialised": Facts(culprits=[SUM], poisoned=False),
    "out of bounds": Facts(culprits=[SUM], in_bounds=False),
    "poisoning": Facts(culprits=[SUM], kept_output=False),
    "to an integer": Facts(culprits=[SUM, TRUNCATION]),
    "no flag": Facts(culprits=[SUM], flags_allow_changes=False),
    "unspecified order": Facts(culprits=[replace(SUM, unsequenced=True)]),
    "grossly": Facts(culprits=[SUM], in_bounds=None, is_gross=True),
    "does not reach": Facts(culprits=[SUM], has_bystanders=True),
    "crashed": Facts(culprits=[SUM], bad_side_ended=False),
}


@pytest.mark.parametrize("words", DOUBTFUL)
def test_each_rule_holds_alone(words):
    (name,) = doubts(DOUBTFUL[words])
    assert words in name


def test_every_rule_has_an_example():
    assert {name for facts in DOUBTFUL.values() for name in doubts(facts)} == set(RULES)


@pytest.mark.parametrize(
    "facts",
    [
        Facts(culprits=[SUM, NARROWING]),
        Facts(culprits=[SINE], flags_allow_changes=False),
        Facts(culprits=[SUM], flags_allow_changes=False, promoted_exactly=False),
        Facts(culprits=[SUM], is_gross=True),
        Facts(culprits=[SUM], in_bounds=None, is_gross=True, meets_exceptions=True),
    ],
)
def test_arithmetic_explains_these(facts):
    assert not list(doubts(facts))
