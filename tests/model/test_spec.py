"""The specification is plain data, and has the one list of a model's options."""

import inspect
from dataclasses import fields

import pytest
from simulated import VIGNETTES, survey

import cutpoints as cp
from cutpoints.model.spec import RESPONDENT_EFFECT, ModelSpec, Question


def test_the_public_classes_take_exactly_the_options_of_the_specification():
    names = [each.name for each in fields(ModelSpec)]
    taken = {
        name
        for model in (cp.Ordinal, cp.Chopit, cp.Graded)
        for name in inspect.signature(model).parameters
    }
    assert taken - {"formula", "data", "vignettes", "person_shift"} == set(
        names[names.index("random") + 1 :]
    )


def test_questions_know_their_roles_and_whose_cut_points_they_use():
    spec = ModelSpec.parse("a + b ~ x + (1 | g)", vignettes=["v"])
    assert spec.questions == {
        "a": Question("self", "a"),
        "b": Question("self", "b"),
        "v": Question("vignette", "a"),
    }
    assert spec.random == (RESPONDENT_EFFECT, *spec.groups)
    assert [(term.name, term.in_cuts) for term in spec.groups] == [("g", False), ("g", True)]
    with pytest.raises(cp.ModelError, match="name a column twice"):
        ModelSpec.parse("a ~ x", vignettes=["v", "a"])


def test_the_call_keeps_what_was_given_and_no_defaults():
    model = cp.Chopit("answer ~ x", survey(), vignettes=VIGNETTES[0], link="probit", thresholds="x")
    assert model._problem.spec.call == ("Chopit", {"vignettes": [VIGNETTES[0]], "thresholds": "x"})
