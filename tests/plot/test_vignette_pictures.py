import pickle

import numpy as np
import pandas as pd
import pytest

import cutpoints as cp
from cutpoints.plot.drawing import canvas

LEVELS = ["low", "$1 to $2", "high"]


@pytest.fixture(scope="module")
def data():
    people = pd.DataFrame({"g": ["east", "north"] * 200, "x": np.linspace(-2, 2, 400)})
    return cp.simulate(
        people,
        coef={"x": 0.5},
        thresholds={"g[T.north]": [1, 0]},
        cutpoints=[-0.5, 0.5],
        vignettes={"b": 1, "a": 0},
        levels=LEVELS,
        seed=1,
    )


@pytest.fixture(scope="module")
def fit(data):
    return cp.Chopit("answer ~ g + x", data, vignettes=["b", "a"], levels=LEVELS).fit()


def widths(ax):
    return np.array([[bar.get_width() for bar in level] for level in ax.containers]).T


def test_people_are_cut_at_their_own_thresholds(fit):
    people = [{"g": "east", "x": 0}, {"g": "north", "x": 1}]
    ax = fit.plot.thresholds(*people, latent=0.0, ax=canvas.offscreen_axes())
    starts = np.array([[bar.get_x() for bar in level] for level in ax.containers[1:]]).T
    marks = [line.get_xdata()[0] for line in ax.lines]

    np.testing.assert_allclose(starts, fit.thresholds(people))
    np.testing.assert_allclose(marks, [*fit.params[["vignette[a]", "vignette[b]"]], 0, 0])
    answers = [text.get_text() for text in ax.child_axes[0].get_yticklabels()]
    assert answers == ["→ $1 to $2", "→ low"]
    assert "$1 to $2" in canvas.as_svg(pickle.loads(pickle.dumps(ax.figure)))


def test_groups_get_their_mean_cut_points_and_a_level_that_they_dispute(fit, data):
    ax = fit.plot.thresholds(ax=canvas.offscreen_axes())
    starts = np.array([[bar.get_x() for bar in level] for level in ax.containers[1:]]).T

    np.testing.assert_allclose(starts, fit.thresholds().groupby(data["g"]).mean())
    assert len({text.get_text() for text in ax.child_axes[0].get_yticklabels()}) == 2


def test_vignettes_are_drawn_from_the_lowest(fit, data):
    ax = fit.plot.vignettes("g", ax=canvas.offscreen_axes())
    shares = [pd.crosstab(data["g"], data[name], normalize="index")[LEVELS] for name in "ab"]

    np.testing.assert_allclose(widths(ax), 100 * pd.concat(shares))


def test_the_reference_group_has_the_same_bar_before_and_after(fit):
    ax = fit.plot.adjusted("g", "north", ax=canvas.offscreen_axes())
    shares = fit.adjusted_shares("g", "north")

    np.testing.assert_allclose(widths(ax), 100 * np.vstack([shares.own, shares.adjusted]))
    np.testing.assert_allclose(widths(ax)[1], widths(ax)[3])


def test_pictures_without_meaning_are_refused(fit):
    plain = fit.naive().result.plot
    for picture in (plain.thresholds, plain.vignettes, plain.adjusted):
        with pytest.raises(cp.ModelError, match="vignettes"):
            picture()
    with pytest.raises(cp.ModelError, match="either people"):
        fit.plot.thresholds({"g": "east"}, by="g")
