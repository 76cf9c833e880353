import numpy as np
import pandas as pd
import pytest

from cutpoints import plot
from cutpoints.api.ranks import rank, vignette_order
from cutpoints.errors import CutpointsError
from cutpoints.plot.drawing import canvas


def test_each_pair_has_its_shares_in_its_own_cell():
    data = {"a": [2, 2, 2, 1], "b": [1, 1, 2, 2], "c": [3, 3, 3, 2]}
    ax = plot.vignette_order(vignette_order(data, ["a", "b", "c"]), ax=canvas.offscreen_axes())
    *parts, frames = ax.containers
    widths = np.array([[bar.get_width() for bar in part] for part in parts]).T
    rows, columns = ax.get_yticklabels(), ax.get_xticklabels()

    def cell(bar):
        x, y = bar.get_center()
        return rows[round(y)].get_text() + columns[round(x)].get_text()

    assert [cell(bar) for bar in parts[0]] == ["ab", "ac", "bc"]
    np.testing.assert_allclose(
        widths / widths[0].sum(), [[0.25, 0.25, 0.5], [1, 0, 0], [0.75, 0.25, 0]]
    )
    assert [cell(bar) for bar in frames] == ["ab"]
    assert "b < a < c" in ax.texts[-1].get_text().replace("\n", " ")


def ranked(groups):
    data = pd.DataFrame({"own": [1, 2, 3, 3], "a": 2})
    data = pd.concat([data.assign(g=f"_{k}") for k in range(groups)] + [data[:1].assign(g="z")])
    return rank(data, "own", ["a"])


def test_few_groups_stand_side_by_side():
    ax = plot.ranks(ranked(1).distribution("g"), ax=canvas.offscreen_axes())
    first, second = ax.containers

    assert [bar.get_height() for bar in first] == [0.25, 0.25, 0.5]
    assert [bar.get_height() for bar in second] == [1, 0, 0]
    assert [bar.get_x() for bar in second] == pytest.approx([1, 2, 3])
    assert [text.get_text() for text in ax.get_legend().get_texts()] == ["_0 (n = 4)", "z (n = 1)"]
    assert ax.get_xticklabels()[1].get_text() == "2\nsame as a"


def test_many_groups_are_stacked():
    ax = plot.ranks(ranked(5).distribution("g"), ax=canvas.offscreen_axes())
    spans = [(part[0].get_x(), part[0].get_width()) for part in ax.containers]

    assert spans == [(0, 0.25), (0.25, 0.25), (0.5, 0.5)]
    assert ax.containers[0][5].get_width() == 1


def test_the_wrong_result_is_explained():
    with pytest.raises(CutpointsError, match="distribution"):
        plot.ranks(ranked(1))
    with pytest.raises(CutpointsError, match="vignette_order"):
        plot.vignette_order(ranked(1))
