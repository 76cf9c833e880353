import multiprocessing
import operator
from concurrent.futures import ProcessPoolExecutor

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest

import cutpoints as cp

LEVELS = ["seed", "bud", "flower", "fruit"]
SOILS = ["sand", "clay", "loam"]
FORMULA = "answer ~ center(age) + soil"


@pytest.fixture(scope="module")
def plants():
    rng = np.random.default_rng(0)
    rows = {
        "age": rng.normal(40, 10, 300),
        "soil": pd.Categorical(rng.choice(SOILS, 300), SOILS),
        "n": rng.integers(1, 4, 300),
    }
    coef = {"age": 0.05, "soil[T.clay]": 0.6}
    return cp.simulate(pd.DataFrame(rows), coef=coef, cutpoints=[1, 2, 3], levels=LEVELS, seed=1)


@pytest.fixture(scope="module")
def fit(plants):
    return cp.Ordinal(FORMULA, plants, scale="~ age").fit()


@pytest.fixture(scope="module")
def posterior(plants):
    return cp.Ordinal(FORMULA, plants).sample(seed=1)


@pytest.fixture(scope="module")
def me():
    return pytest.importorskip("marginaleffects")


def assert_same(theirs, ours, tolerance=1e-4):
    theirs = pd.DataFrame(theirs.to_dict(as_series=False)).set_index("group").loc[LEVELS]
    assert list(theirs["estimate"]) == pytest.approx(list(ours["estimate"]), rel=tolerance)
    assert list(theirs["std_error"]) == pytest.approx(list(ours["se"]), rel=10 * tolerance)


def test_marginaleffects_agrees_on_slopes_and_factors(me, fit):
    # With its default step, the package's nested differences leave 1% of noise in the errors.
    slopes = me.avg_slopes(fit.to_marginaleffects(), eps_vcov=1e-6)
    ours = fit.marginal_effects().tidy()
    assert_same(slopes.filter(pl.col("term") == "age"), ours[:4])
    assert_same(slopes.filter(pl.col("contrast") == "clay - sand"), ours[4:8])


def test_marginaleffects_agrees_on_predictions_and_contrasts(me, fit):
    from marginaleffects.datagrid import datagrid

    model, person = fit.to_marginaleffects(), {"age": 30.0, "soil": "loam"}
    grid = datagrid(model=model, **person)
    assert_same(me.predictions(model, newdata=grid), fit.predict_intervals(person), 1e-6)
    by_soil = me.avg_predictions(model, by=["soil", "group"]).filter(pl.col("soil") == "sand")
    assert_same(by_soil, fit.average_probabilities(by="soil").tidy()[:4], 1e-6)
    theirs = me.avg_comparisons(model, variables={"soil": ["clay", "loam"]})
    assert_same(theirs, fit.contrast("soil", "clay", "loam").tidy())
    assert me.hypotheses(model)["std_error"].to_numpy() == pytest.approx(fit.se, rel=1e-5)


def test_marginaleffects_with_counts_weights_and_spacing(me, plants):
    counted = cp.Ordinal(FORMULA, plants, counts="n", spacing="equidistant").fit()
    theirs = me.avg_predictions(counted.to_marginaleffects())
    assert_same(theirs, counted.average_probabilities().tidy(), 1e-6)
    weighted = cp.Ordinal(FORMULA, plants, weights="n").fit()
    with pytest.warns(cp.CutpointsWarning, match="wts='n'"):
        model = weighted.to_marginaleffects()
    assert_same(me.avg_predictions(model, wts="n"), weighted.average_probabilities().tidy(), 1e-6)


def test_marginaleffects_takes_a_posterior_and_refuses_infinite_estimates(me, plants, posterior):
    theirs = me.avg_predictions(posterior.to_marginaleffects()).sort("group")
    ours = posterior.average_probabilities().tidy().sort_values("answer")
    assert theirs["estimate"].to_numpy() == pytest.approx(ours["estimate"], abs=0.003)
    assert theirs["std_error"].to_numpy() == pytest.approx(ours["se"], rel=0.05)
    data = plants.assign(answer=plants["answer"].mask(plants["soil"] == "loam", "fruit"))
    with pytest.warns(cp.CutpointsWarning, match="Separation"):
        separated = cp.Ordinal(FORMULA, data).fit()
    with pytest.raises(cp.CutpointsError, match="infinite estimates"):
        separated.to_marginaleffects()


def test_marginaleffects_with_vignettes_and_awkward_names(me, plants):
    options = {"cutpoints": [1, 2, 3], "levels": LEVELS, "vignettes": {"u": 1.5, "v": 2.5}}
    data = cp.simulate(plants[["age", "n"]], coef={"age": 0.05}, seed=1, **options)
    data = data.rename(columns={"age": "my age"})
    data.loc[:20, "answer"] = None
    fit = cp.Chopit("answer ~ `my age` + C(n)", data, vignettes=["u", "v"]).fit()
    theirs = me.avg_comparisons(fit.to_marginaleffects(question="u"), variables={"n": ["1", "3"]})
    assert_same(theirs, fit.contrast("n", 1, 3, question="u").tidy())


def test_maketables_writes_latex_and_word(plants, fit, posterior, tmp_path):
    maketables, docx = pytest.importorskip("maketables"), pytest.importorskip("docx")
    survey = cp.Ordinal(FORMULA, plants, weights="n").fit()
    table = maketables.ETable([fit, posterior, survey], coef_fmt="b:.3f* \n (se:.3f)")
    table.save(type="docx", file_name=str(tmp_path / "table.docx"), show=False)
    rows = docx.Document(tmp_path / "table.docx").tables[0].rows
    cells = {row.cells[0].text: [cell.text.strip() for cell in row.cells[1:]] for row in rows}
    latex = table.make(type="tex")
    for place, result in enumerate([fit, posterior, survey]):
        for text in (f"{result.params['seed|bud']:.3f}", f"({result.se['seed|bud']:.3f})"):
            assert text in latex
            assert text in cells["seed|bud"][place]
    assert ["*" in cell for cell in cells["center(age)"]] == [True, False, True]
    assert cells["Observations"] == ["300"] * 3
    assert cells["Log-likelihood"] == [f"{fit.loglik:.3f}", "-", "-"]


def as_polars(frame):
    columns = {name: frame[name].tolist() for name in frame}
    return pl.DataFrame(
        columns, schema_overrides={"answer": pl.Enum(LEVELS), "soil": pl.Enum(SOILS)}
    )


def as_arrow_backed(frame):
    return pa.Table.from_pandas(frame).to_pandas(types_mapper=pd.ArrowDtype)


@pytest.mark.parametrize("convert", [as_polars, pa.Table.from_pandas, as_arrow_backed])
def test_polars_and_arrow_keep_their_category_order(plants, fit, convert):
    other = cp.Ordinal(FORMULA, convert(plants), scale="~ age").fit()
    assert other.levels == LEVELS
    pd.testing.assert_frame_equal(other.tidy(), fit.tidy())
    pd.testing.assert_frame_equal(other.predict(convert(plants[:5])), fit.predict(plants[:5]))
    pd.testing.assert_frame_equal(
        other.marginal_effects(by="n").tidy(), fit.marginal_effects(by="n").tidy()
    )


def test_notebooks_show_users_text_as_text(plants):
    markup = "<b>sand</b> & co"
    data = plants.assign(
        soil=plants["soil"].cat.rename_categories({"clay": markup}),
        answer=plants["answer"].cat.rename_categories({"bud": markup}),
    )
    model = cp.Ordinal(FORMULA, data)
    fit = model.fit()
    shown = [model, fit, model.sample(seed=1), fit.marginal_effects(by="soil")]
    for result in [*shown, fit.contrast("soil", "sand", markup), fit.average_probabilities()]:
        html = result._repr_html_()
        assert "&lt;b&gt;sand&lt;/b&gt; &amp; co" in html
        assert "<b>" not in html


def test_results_work_in_another_process(plants, fit, posterior):
    model = cp.Ordinal("answer ~ bs(age, df=4) + soil", plants)
    effects = operator.methodcaller("marginal_effects")
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
        reduced = pool.submit(model.fit, bias_reduction=True).result()
        for result in (fit, posterior, reduced):
            returned = pool.submit(effects, result).result()
            pd.testing.assert_frame_equal(returned.tidy(), effects(result).tidy())


def test_marginaleffects_with_several_factors_and_rows_of_any_type(me, plants):
    data = plants.assign(light=["sun", "shade"] * 150)
    fit = cp.Ordinal("answer ~ age + soil + light + C(n)", data).fit()
    ours = fit.contrast("light", "shade", "sun").tidy()
    rows = pl.from_pandas(data.drop(columns="answer").astype({"n": str}))
    as_categories = rows.with_columns(pl.col("light", "n").cast(pl.Categorical))
    for newdata in (None, as_categories):
        slopes = me.avg_slopes(fit.to_marginaleffects(), newdata=newdata)
        assert_same(slopes.filter(pl.col("contrast") == "sun - shade"), ours)


def test_the_covariance_of_very_many_cut_points_is_refused_before_it_is_built():
    rng = np.random.default_rng(0)
    data = pd.DataFrame({"x": rng.normal(size=10_001), "y": rng.normal(size=10_001)})
    with pytest.raises(cp.ModelError, match="limit is 10,000 parameters"):
        _ = cp.Ordinal("y ~ x", data).fit().vcov
    fit = cp.Ordinal("y ~ x", data[:600]).fit()
    assert np.sqrt(np.diag(fit.vcov)) == pytest.approx(fit.se)
    assert np.allclose(fit.vcov, fit.vcov.T)
