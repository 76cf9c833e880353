import pickle
import re

import numpy as np
import pandas as pd
import pytest
from matplotlib.text import Text

import cutpoints as cp
from cutpoints.plot.drawing.canvas import figure_of

rng = np.random.default_rng(0)
DATA = pd.DataFrame({"q9": rng.integers(0, 2, 400), "q7": rng.integers(1, 4, 400)})
DATA["q8"] = rng.normal(40, 9, 400)
for name, mean in {"q1": 0.02 * DATA["q8"], "q2": 0, "q3": 1.5}.items():
    DATA[name] = np.searchsorted([0, 1], mean + rng.normal(size=400)) + 7001
LABELS = {
    "q9": ("Country", {0: "Mexico", 1: "China"}),
    "q7": ("Team", {1: "Sales", 2: "IT", 3: "Legal"}),
    "q8": "Age",
    "q1": ("Say in government", {7001: "None", 7002: "Some", 7003: "Lots"}),
    "q2": "Moses",
    "q3": "Alison",
}
FORMULA = "q1 ~ q9 + C(q7)*q8"
FIT = cp.Ordinal(FORMULA, DATA, labels=LABELS).fit()
CHOPIT = cp.Chopit("q1 ~ q9", DATA, vignettes=["q2", "q3"], labels=LABELS).fit()
UNLABELLED = re.compile(r"\bq\d|(?<![.\d])7,?00\d")


def test_numbers_keep_their_names_and_the_table_its_own_labels():
    plain = cp.Ordinal(FORMULA, DATA).fit()
    pd.testing.assert_frame_equal(FIT.tidy(), plain.tidy())
    pd.testing.assert_frame_equal(FIT.marginal_effects().tidy(), plain.marginal_effects().tidy())
    assert not DATA.attrs and "C(q7)[T.2]:q8" in repr(plain)
    assert repr(pickle.loads(pickle.dumps(FIT))) == repr(FIT)


@pytest.mark.parametrize(
    ("make", "shown"),
    [
        (lambda: FIT, "Team: IT × Age"),
        (lambda: FIT, "Country (0 = Mexico, 1 = China)"),
        (lambda: CHOPIT, "vignette[Moses]"),
        (lambda: cp.table(FIT), "None | Some"),
        (lambda: FIT.marginal_effects(by="q9"), "Mexico"),
        (lambda: FIT.contrast("q7", 1, 3), "Team from Sales to Legal"),
        (FIT.test_terms, "Team × Age"),
        (FIT.classification, "Lots"),
        (CHOPIT.naive, "Country"),
        (lambda: CHOPIT.split_gap("q9"), "China"),
        (lambda: CHOPIT.ranks().distribution("q9"), "below Moses"),
        (CHOPIT.vignette_order, "Moses"),
        (lambda: cp.shares(DATA, "q1", ["q7", "q9"], labels=LABELS), "Legal, China"),
        (lambda: cp.shares(DATA, "q1", at_least=7002, labels=LABELS), "Some or Lots"),
        (lambda: cp.shares(DATA, "q1", "q7", labels=LABELS).test(), "Say in government"),
    ],
)
def test_printouts(make, shown):
    text = repr(make())
    assert shown in text
    assert not [line for line in text.splitlines() if UNLABELLED.search(line) and "~" not in line]


@pytest.mark.parametrize(
    ("picture", "arguments", "shown"),
    [
        (FIT.plot.coefficients, (), "Legal"),
        (FIT.plot.effects, ("q7", "q9"), "Country = China"),
        (CHOPIT.plot.thresholds, (), "Mexico"),
        (lambda: cp.plot.likert(DATA, "q1", by="q7", labels=LABELS), (), "Sales"),
    ],
)
def test_pictures(picture, arguments, shown):
    texts = [text.get_text() for text in figure_of(picture, *arguments).findobj(Text)]
    assert shown in texts and not list(filter(UNLABELLED.search, texts))


def test_the_report(tmp_path):
    page = FIT.report(tmp_path / "a.html").read_text(encoding="utf-8")
    assert "Comparing “China” with “Mexico”" in page and "[T.2]" not in page


def test_a_files_labels_are_the_default_and_yield_to_the_users():
    data = DATA.copy()
    data.attrs["labels"] = {"q8": "Years", "q9": "Where"}
    text = repr(cp.Ordinal("q1 ~ q8 + q9", data, labels={"Q9": "Country"}).fit())
    assert "Years" in text and "Country" in text and "Where" not in text


@pytest.mark.parametrize(
    ("labels", "message"),
    [
        ({"q88": "Age"}, "Did you mean 'q8'"),
        (["Age"], "by column"),
        ({"q9": ["Mexico", "China"]}, "text for each code"),
        ({"q9": {0: "a", 1: "a"}}, "same label"),
    ],
)
def test_refusals(labels, message):
    with pytest.raises(cp.CutpointsError, match=message):
        cp.Ordinal(FORMULA, DATA, labels=labels)


def test_pairwise_prints_the_labels_of_the_levels_that_it_compares():
    data = pd.DataFrame({"y": [1, 2, 3, 2, 3, 1] * 10, "arm": [0, 0, 1, 1] * 15})
    fit = cp.Ordinal("y ~ arm", data, labels={"arm": {0: "Placebo", 1: "Drug"}}).fit()
    pairs = fit.pairwise("arm")
    assert "Placebo Drug" in " ".join(str(pairs).split())
    assert pairs.tidy()[["first", "second"]].to_numpy().tolist() == [[0, 1]]
