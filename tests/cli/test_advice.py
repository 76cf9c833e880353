"""The library's advice is in Python, and the command line's is in flags."""

import ast
import html
import re
from pathlib import Path

import pandas as pd
import pytest

import cutpoints as cp
from cutpoints.cli.advice import InFlags


@pytest.mark.parametrize(
    ("python", "shell"),
    [
        ("Use form='exponential', or robust=True.", "Use --form exponential, or --robust."),
        ("With vignette_means={'a': '~ x + z'}, test.", "With --vignette-means 'a ~ x + z', test."),
        ("Try vignette_scale='fixed' or cluster=.", "Try --vignette-scale fixed or --cluster."),
        ("The model's test_terms() or center().", "The model's --show terms or center()."),
        ("Name them (levels=) or (missing=[6]).", "Name them (--levels) or (--missing 6)."),
        ("Give missing={'age': [-9, 999]}.", "Give --missing age=-9,999."),
        ("""levels=['No, never', "Can't", 'x=1']""", r'''--levels "No\, never,Can't,x\=1"'''),
        ("missing=['$5 or so']", "--missing '$5 or so'"),
        ("Use method='wald', with model.sample().", "Use --test wald, with --bayes."),
        ("groups=1 is not groups='new'.", "--bins 1 is not --groups new."),
        ("Column 'by=3' has 'brant()'. Give --missing scale=99.", None),
        ("The label 'Don't use scale=2' and the term f(x, scale=2).", None),
    ],
)
def test_options_become_flags_and_the_users_text_stays(python, shell):
    assert InFlags()(python) == (shell or python)


def strings(node):
    """Yield the strings in some code, apart from docstrings."""
    if isinstance(node, ast.Constant) and isinstance(node.value, str):
        yield node.value
    elif not (isinstance(node, ast.Expr) and isinstance(node.value, ast.Constant)):
        for child in ast.iter_child_nodes(node):
            yield from strings(child)


def test_no_string_in_the_library_has_a_flag():
    package = Path(cp.__file__).parent
    found = [
        (path.name, text)
        for path in package.rglob("*.py")
        if not path.is_relative_to(package / "cli")
        for text in strings(ast.parse(path.read_text(encoding="utf-8")))
        if re.search(r"(?<![\w-])--[a-z]|\s--$", text)
    ]
    assert not found, found


def test_an_error_from_the_library(run, survey):
    assert "--show effects" in run("fit survey.csv 'y ~ age' --link probit --show odds-ratios").err


def test_a_note_is_in_flags_wherever_it_is_shown(run, survey):
    survey.loc[:9, "age"] = 999
    survey.to_csv("survey.csv", index=False)
    printed = run("fit survey.csv 'y ~ age' --report page.html")
    (note,) = run("fit survey.csv 'y ~ age' --json").json["notes"]
    page = html.unescape(Path("page.html").read_text(encoding="utf-8"))
    for text in (" ".join(printed.out.split()), printed.err, note, page):
        assert "--missing age=999" in text and "missing={" not in text
    with pytest.warns(cp.CutpointsWarning, match=r"missing=\{'age': \[999\]\}\.$"):
        assert "--" not in str(cp.Ordinal("y ~ age", survey).fit())


def test_labels_that_look_like_python_are_shown_as_they_are(run):
    table = pd.DataFrame({"scale=2": ["best=1", "Chopit", "see brant()"] * 5})
    table.to_csv("odd.csv", index=False)
    printed = run("describe odd.csv").out
    assert "scale=2: " in printed and "--" not in printed
