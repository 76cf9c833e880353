"""`cutpoints plot`, of answers and of models."""

import pytest

pytestmark = pytest.mark.usefixtures("survey")


@pytest.mark.parametrize(
    ("arguments", "texts"),
    [
        (
            "y --by age --bands age=40 --overall --sort --at-least 3 --title Trust",
            ["Overall", "40 and over", "In bold: the share of “3”", "Trust"],
        ),
        ("y --colours red,pink,white,#123456", ["#123456"]),
        ("'y ~ age + sex' --effect age --by sex --at-least 3", ["Probability of “3”"]),
        ("'y ~ age' --effect age --scores mean", ["Mean"]),
        (
            "'y ~ sex' 'y ~ age + sex' --names Raw,level --odds-ratios",
            ["Odds ratio", "Raw", "level"],
        ),
    ],
)
def test_options_reach_the_picture(run, tmp_path, arguments, texts):
    assert run(f"plot survey.csv {arguments} -o a.svg").status == 0
    drawing = (tmp_path / "a.svg").read_text(encoding="utf-8")
    assert [text for text in texts if text not in drawing] == []


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("y --odds-ratios", "--odds-ratios needs a formula"),
        ("y --link probit", "need a formula"),
        ("'y ~ age' --sort", "--sort applies to bars"),
        ("'y ~ age' --by sex", "only with --effect"),
        ("'y ~ age' 'y ~ sex' --effect age", "takes one formula"),
    ],
)
def test_options_that_would_do_nothing_are_refused(run, arguments, message):
    assert message in run(f"plot survey.csv {arguments} -o a.svg").err
