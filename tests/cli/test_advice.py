"""Advice on the command line is given in flags."""

import pytest

from cutpoints.cli.advice import in_flags


@pytest.mark.parametrize(
    ("python", "shell"),
    [
        ("Use form='exponential', or robust=True.", "Use --form exponential, or --robust."),
        ("Try vignette_scale='fixed' or cluster=.", "Try --vignette-scale fixed or --cluster."),
        ("The model's test_terms() or center().", "The model's --show terms or center()."),
        ("Name them (levels=, or --levels).", None),
        ("Column 'by=3' has 'brant()'. Give --missing scale=99.", None),
    ],
)
def test_options_become_flags_and_the_users_text_stays(python, shell):
    assert in_flags(python) == (shell or python)


def test_an_error_from_the_library(run, survey):
    assert "--show effects" in run("fit survey.csv 'y ~ age' --link probit --show odds-ratios").err
