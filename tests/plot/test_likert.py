import html
from itertools import combinations

import numpy as np
import pandas as pd
import pytest
from matplotlib.figure import Figure

from cutpoints import plot
from cutpoints.errors import CutpointsError
from cutpoints.plot.drawing import canvas

SCALE = ["Strongly disagree", "Disagree", "Neutral", "Agree", "Strongly agree"]


def draw(data, items="q", **options):
    return plot.likert(data, items, ax=canvas.offscreen_axes(), **options)


def edges(ax, row=0):
    """Return where a row's segments meet, checking that they do."""
    bars = [level[row] for level in ax.containers]
    ends = [bar.get_x() + bar.get_width() for bar in bars]
    assert [bar.get_x() for bar in bars[1:]] == pytest.approx(ends[:-1])
    return pytest.approx([bars[0].get_x(), *ends])


def texts(artists):
    return [artist.get_text().replace("\n", " ") for artist in artists]


def test_the_neutral_answer_straddles_zero():
    ax = draw({"q": np.repeat(SCALE, [2, 4, 6, 5, 3])})

    assert edges(ax) == [-45, -35, -15, 15, 40, 55]
    assert texts(ax.get_legend().get_texts()) == SCALE
    assert texts(ax.child_axes[0].get_yticklabels()) == ["n = 20"]
    assert not any("-" in text or "−" in text for text in texts(ax.get_xticklabels()))


@pytest.mark.parametrize("count", range(2, 12))
def test_a_flat_scale_of_any_length_is_symmetric_with_distinct_colours(count):
    ax = draw({"q": range(1, count + 1)})

    assert edges(ax) == np.linspace(-50, 50, count + 1)
    assert len({level[0].get_facecolor() for level in ax.containers}) == count


def test_non_answers_and_unused_levels_leave_the_centre_alone():
    ax = draw({"q": [*SCALE[1:], "Don't know", "Don't know"]})

    assert edges(ax) == [-37.5, -12.5, 12.5, 37.5, 62.5]
    assert "Left out: “Don't know” (2)." in texts(ax.texts)


def test_counts_and_weights_size_the_bars():
    data = {"q": [1, 2, 3], "n": [10, 20, 20]}
    counted, weighted = draw(data, counts="n", percent=False), draw(data, weights="n")

    assert edges(counted) == [-20, -10, 10, 30]
    assert edges(weighted) == [-40, -20, 20, 60]
    assert texts(counted.child_axes[0].get_yticklabels()) == ["n = 50"]
    assert texts(weighted.child_axes[0].get_yticklabels()) == ["n = 3"]


def test_bars_line_up_with_their_labels_from_the_top():
    data = {"q": [1, 2, 2, None], "r": [1, 1, 1, 1], "g": ["x", "y", "y", "z"]}
    ax = draw(data, ["q", "r"], by="g")
    centres = [bar.get_center()[1] for bar in ax.containers[0]]

    assert texts(ax.get_yticklabels()) == ["x", "y", "z"] * 2
    assert ax.yaxis_inverted() and centres == sorted(centres)
    assert centres == pytest.approx(ax.get_yticks())
    assert centres == pytest.approx(ax.child_axes[0].get_yticks())
    assert [edges(ax, row) for row in range(3)] == [[-100, 0, 0], [0, 0, 100], [0, 0, 0]]


def test_a_numeric_group_is_binned():
    ax = draw({"q": np.arange(52) % 5 + 1, "age": np.arange(18, 70)}, by="age")

    assert texts(ax.get_yticklabels()) == ["18–29", "30–39", "40–49", "50–59", "60–69"]


def test_question_text_labels_the_picture():
    data = pd.DataFrame({"q": [1, 2, 3], "r": [1, 2, 3]})
    data.attrs["labels"] = {
        "q": "How much do you trust: doctors",
        "r": "How much do you trust: dogs",
    }
    both = draw(data, ["q", "r"])

    assert draw(data).get_title() == "How much do you trust: doctors"
    assert both.get_title() == "How much do you trust"
    assert texts(both.get_yticklabels()) == ["doctors", "dogs"]


def test_users_text_is_saved_as_typed():
    levels = ["_none", "$1 to $2", r"$\oops$"]
    data = pd.DataFrame({"$q$": levels, "$g$": ["$10 to $20", "<b>", "_x"]})
    svg = html.unescape(canvas.as_svg(draw(data, "$q$", by="$g$", levels=levels).figure))

    for text in [*levels, *data.columns, *data["$g$"]]:
        assert f">{text}</text>" in svg


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("by", [None, "g"])
def test_long_labels_neither_overlap_nor_leave_the_figure(by):
    levels = [f"An answer with a long wording, number {k}" for k in range(7)]
    names = [f"{k} " + "a question that goes on and on " * k for k in range(1, 7)]
    data = pd.DataFrame(dict.fromkeys(names, levels)).assign(g=["A long group name " * 3] * 7)
    ax = draw(data, names, by=by, levels=levels)
    ax.figure.draw_without_rendering()
    labels = [*ax.get_yticklabels(), ax.xaxis.label, *ax.get_legend().get_texts(), *ax.texts]
    boxes = [label.get_window_extent() for label in labels]

    assert not any(one.overlaps(other) for one, other in combinations(boxes, 2))
    assert all(ax.figure.bbox.contains(*corner) for box in boxes for corner in box.corners())


def test_a_users_figure_keeps_its_size_and_shows_everything():
    ax = Figure(figsize=(5, 3)).subplots()

    assert plot.likert({"q": [*SCALE, "Refused"]}, "q", ax=ax) is ax
    assert all(ax.figure.bbox.contains(*corner) for corner in ax.get_tightbbox().corners())
    assert ax.figure.get_size_inches().tolist() == [5, 3]


def test_too_many_bars_are_refused():
    with pytest.raises(CutpointsError, match="400 bars"):
        draw({"q": [1, 2] * 200, "id": [f"p{k}" for k in range(400)]}, by="id")
