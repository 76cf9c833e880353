import numpy as np
import pandas as pd
import pytest
from scipy.stats import false_discovery_control

import cutpoints as cp
from cutpoints.plot.drawing import canvas


@pytest.fixture
def data():
    rng = np.random.default_rng(1)
    x, group = rng.normal(size=300), rng.choice(["a", "b"], 300)
    items = {
        f"q {k}": np.digitize(0.15 * k * x + rng.logistic(size=300), [-1, 0, 1]) + 1.0
        for k in range(4)
    }
    items["q 1"][:40] = np.nan
    return pd.DataFrame(items | {"x": x, "group": group, "w": rng.uniform(1, 3, 300)})


def test_each_row_is_that_of_the_item_fitted_alone(data):
    table = cp.fit_each("q* ~ x + group", data, link="probit", weights="w").tidy()
    alone = cp.Ordinal("`q 1` ~ x + group", data, link="probit", weights="w").fit().tidy()
    own = table[table["item"] == "q 1"].set_index("term")
    columns = ["estimate", "se", "low", "high", "p_value"]
    np.testing.assert_allclose(own[columns], alone.loc[["x", "group[T.b]"], columns])
    assert list(own["n"]) == [260, 260]


def test_the_whole_table_is_one_family(data):
    holm, fdr, none = (
        cp.fit_each("q* ~ x + group", data, adjust=how).tidy() for how in ("holm", "fdr", "none")
    )
    p = holm["p_value"].to_numpy()
    by_definition = [min(1, max(q * (p >= q).sum() for q in p[p <= own])) for own in p]
    np.testing.assert_allclose(holm["p_adjusted"], by_definition)
    np.testing.assert_allclose(fdr["p_adjusted"], false_discovery_control(p))
    np.testing.assert_allclose(none["p_adjusted"], p)


def test_an_item_that_fails_is_reported_and_stops_nothing(data):
    with pytest.warns(cp.CutpointsWarning, match="'q flat': Not fitted"):
        found = cp.fit_each("q* ~ x", data.assign(**{"q flat": 1}))
    assert (len(found.fits), list(found.failed)) == (4, ["q flat"])
    assert "Not fitted" in str(found)


def test_imputations_are_pooled(data):
    pooled = cp.fit_each("q* ~ x", [data, data.assign(x=data["x"][::-1].to_numpy())])
    assert "fmi" in pooled.tidy()


@pytest.mark.parametrize(
    ("formula", "options", "message"),
    [("q*", {}, "no predictors"), ("q* ~ z", {}, "'z'"), ("q* ~ x", {"adjust": "bh"}, "adjust")],
)
def test_refusals(data, formula, options, message):
    with pytest.raises(cp.CutpointsError, match=message):
        cp.fit_each(formula, data, **options)


def test_the_picture_has_the_estimates_under_their_labels(data):
    labels = {f"q {k}": f"How good is it? [${k} to $9]" for k in range(4)}
    found = cp.fit_each("q* ~ x + group", data, labels=labels)
    first = canvas.figure_of(found.plot).axes[0]
    dots = first.collections[1].get_offsets()[:, 0]
    np.testing.assert_allclose(dots, found.tidy().query("term == 'x'")["estimate"])
    assert first.get_yticklabels()[2].get_text() == "$2 to $9"
