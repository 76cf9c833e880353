"""Whatever is printed or drawn from doubtful draws says so, once."""

import numpy as np
import pandas as pd
import pytest
from matplotlib.figure import Figure
from matplotlib.text import Text

import cutpoints as cp
from cutpoints.plot.drawing.canvas import figure_of

pytestmark = pytest.mark.filterwarnings("ignore::cutpoints.CutpointsWarning")

CAUTION = "Do not rely on these draws"
PEOPLE = ({"x": 1.0, "side": "a"}, {"x": 0.0, "side": "b"})


@pytest.fixture(scope="module")
def data():
    rng = np.random.default_rng(0)
    table = pd.DataFrame({"x": rng.normal(size=200), "side": rng.choice(["a", "b"], 200)})
    table["town"] = rng.integers(0, 10, 200)
    for name, mean in {"y": table["x"] + table["town"] / 4 - 1, "vignette": 0.3}.items():
        table[name] = np.digitize(mean + rng.normal(size=200), [-0.5, 0.5]) + 1
    return table


@pytest.fixture(scope="module")
def doubtful(data):
    model = cp.Chopit("y ~ x + side", data, vignettes=["vignette"], thresholds="~ side")
    return model.sample(draws=20, chains=2, seed=1)


def words_of(figure):
    return " ".join(" ".join(text.get_text() for text in figure.findobj(Text)).split())


@pytest.mark.parametrize(
    ("name", "given"),
    [
        ("versus", PEOPLE),
        ("marginal_effects", ()),
        ("contrast", ("x", 0, 1)),
        ("average_probabilities", ()),
        ("classification", ()),
        ("predictive_check", ()),
        ("pseudo_r2", ()),
        ("loo", ()),
        ("naive", ()),
        ("adjusted_shares", ("side",)),
        ("split_gap", ("side",)),
    ],
)
def test_what_is_printed_carries_it(doubtful, name, given):
    result = getattr(doubtful, name)(*given)

    for text in (" ".join(repr(result).split()), result._repr_html_()):
        assert text.replace(f"Naive model: {CAUTION}", "").count(CAUTION) == 1


def test_the_posterior_itself_carries_it(doubtful):
    assert doubtful.caution.startswith(CAUTION) and repr(doubtful).count(CAUTION) == 1


def test_a_comparison_names_each_doubtful_model(doubtful):
    text = " ".join(repr(cp.compare(one=doubtful, two=doubtful)).split())

    assert f"one: {CAUTION}" in text and f"two: {CAUTION}" in text


@pytest.mark.parametrize(
    ("name", "given"),
    [("effects", ("x",)), ("versus", PEOPLE), ("trace", ("x",)), ("qq", ()), ("adjusted", ())],
)
def test_what_is_drawn_carries_it(doubtful, name, given):
    assert words_of(figure_of(getattr(doubtful.plot, name), *given)).count(CAUTION) == 1


def test_on_the_users_axes_it_stands_below_the_other_small_print(doubtful):
    ax = doubtful.plot.qq(ax=Figure().subplots())
    ax.figure.draw_without_rendering()
    note, caution = ax.texts

    assert caution.get_text().startswith(CAUTION)
    assert caution.get_window_extent().y1 <= note.get_window_extent().y0


def test_a_picture_of_marginal_effects_says_how_groups_were_treated(data):
    fit = cp.Ordinal("y ~ x + (1 | town)", data).fit()
    said = {
        groups: words_of(figure_of(fit.plot.marginal_effects, groups=groups))
        for groups in ("population", "known")
    }

    assert "known groups of 'town'" in said["known"]
    assert "'town'" in said["population"] and "known groups" not in said["population"]
    assert CAUTION not in said["known"]
