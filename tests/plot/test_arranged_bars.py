"""Likert bars sorted, totalled, banded and coloured."""

import pandas as pd
import pytest
from matplotlib.colors import to_hex

import cutpoints as cp
from cutpoints.plot.drawing import canvas

SURVEY = pd.DataFrame(
    {
        "p": [1, 2, 3, 3, 1, 3],
        "q": [3, 3, 3, 3, 2, 1],
        "nps": [1, 6, 7, 8, 9, 10],
        "age": [20, 29, 30, 44, 45, 999],
        "team": list("aaabbb"),
        "w": [1, 1, 2, 1, 1, 2],
    }
)


def bars(items, **options):
    return cp.plot.likert(SURVEY, items, ax=canvas.offscreen_axes(), **options)


def rows(ax):
    return [tick.get_text() for tick in ax.get_yticklabels()]


def test_weighted_totals_with_an_overall_row_and_sorted_groups():
    ax = bars("p", by="team", weights="w", overall=True, totals=True, sort=True)
    assert rows(ax) == ["Overall", "b", "a"]
    assert list(map(rows, ax.child_axes)) == [["62%", "75%", "50%"], ["n = 6", "n = 3", "n = 3"]]


def test_items_are_sorted_by_agreement_however_it_is_coded():
    assert rows(bars(["p", "q"], sort=True)) == ["q", "p"]
    down = {item: {1: "Agree", 2: "Neutral", 3: "Disagree"} for item in "pq"}
    assert rows(bars(["q", "p"], sort=True, labels=down)) == ["p", "q"]
    assert rows(bars(["p", "q"], at_least=2).child_axes[0]) == ["67%", "83%"]


def test_bands_of_a_group_and_of_the_answers():
    bands = {"age": [30, 45], "nps": [7, 9]}
    ax = bars(
        "nps", by="age", bands=bands, missing={"age": [999]}, subset="age > 20", percent=False
    )
    assert rows(ax) == ["under 30", "30 to 44", "45 and over"]
    assert [each.get_label() for each in ax.containers] == ["under 7", "7 to 8", "9 and over"]
    assert [list(each.datavalues) for each in ax.containers] == [[1, 0, 0], [0, 2, 0], [0, 0, 1]]


@pytest.mark.parametrize(
    ("question", "subset", "lowest"),
    [
        ("Would you recommend us?", None, "0"),
        ("Rate us", "nps > 1", "0"),
        ("Rate us", None, "1"),
        ("From 1 to 10, would you recommend us?", "nps > 1", "1"),
    ],
)
def test_a_scale_up_to_ten_keeps_an_unused_zero(question, subset, lowest):
    data = SURVEY.query(subset) if subset else SURVEY
    ax = cp.plot.likert(data, "nps", labels={"nps": question}, ax=canvas.offscreen_axes())
    assert ax.containers[0].get_label() == lowest


def test_a_title_and_colours():
    ax = bars("p", title="Trust", colours=["red", "white", "#000080"])
    assert (ax.get_title(), to_hex(ax.containers[2][0].get_facecolor())) == ("Trust", "#000080")


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"overall": True}, "stands above groups"),
        ({"colours": ["red"]}, "each of the 3 answers"),
        ({"bands": {"age": [30]}}, "neither an item nor"),
        ({"by": "age", "bands": {"age": [45, 30]}}, "rising numbers"),
        ({"by": "team", "bands": {"team": [1]}}, "does not hold numbers"),
    ],
)
def test_refusals(options, message):
    with pytest.raises(cp.ModelError, match=message):
        bars("p", **options)


def widths(data, **options):
    ax = cp.plot.likert(data, "p", percent=False, ax=canvas.offscreen_axes(), **options)
    return [sum(bar.get_width() for bar in bars) for bars in ax.containers]


def test_imputed_tables_are_averaged_and_not_added_up():
    tables = [SURVEY.assign(imp=1), SURVEY.assign(imp=2, p=[1, 2, 3, 2, 1, 3])]
    assert widths(tables) == pytest.approx([2, 1.5, 2.5])
    assert widths(pd.concat(tables), imputation="imp") == pytest.approx([2, 1.5, 2.5])


def test_replicate_weights_leave_the_bars_alone():
    data = SURVEY.assign(r1=SURVEY["w"] * [2, 0, 2, 0, 2, 0], r2=SURVEY["w"] * [0, 2, 0, 2, 0, 2])
    replicates = cp.Replicates(["r1", "r2"], "jk1")
    assert widths(data, weights="w", replicates=replicates) == widths(data, weights="w")
