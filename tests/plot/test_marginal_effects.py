import numpy as np
import pandas as pd
import pytest
from matplotlib.figure import Figure

import cutpoints as cp
from cutpoints.plot.drawing.canvas import as_svg


@pytest.fixture(scope="module")
def fit():
    rng = np.random.default_rng(0)
    people = pd.DataFrame({"x": rng.normal(size=300), "pay": rng.choice(["$1-$5", "$6-$9"], 300)})
    data = cp.simulate(people, coef={"x": 1}, cutpoints=[-1, 1], seed=1)
    return cp.Ordinal("answer ~ x * pay", data).fit()


def test_points_and_bars_are_the_tables_in_percentage_points(fit):
    ax = fit.plot.marginal_effects("x", by="pay", ax=Figure().subplots())
    table = fit.marginal_effects("x", by="pay").tidy()
    points = np.concatenate([line.get_xdata() for line in ax.lines[1:]])
    bars = np.concatenate([np.array(bars.get_segments())[..., 0] for bars in ax.collections])
    assert points == pytest.approx(100 * table["estimate"])
    assert bars == pytest.approx(100 * table[["low", "high"]].to_numpy())
    assert ">$1-$5<" in as_svg(ax.figure)


def test_each_term_has_a_panel(fit):
    axes = fit.plot.marginal_effects(ax=Figure(figsize=(8, 3)).subplots(1, 2))
    assert [ax.get_title() for ax in axes] == ["x", "pay[T.$6-$9]"]


def test_too_many_series_are_refused(fit):
    with pytest.raises(cp.CutpointsError, match="Name fewer"):
        fit.plot.marginal_effects("pay", at={"x": range(20)})
