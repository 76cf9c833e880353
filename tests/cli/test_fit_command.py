"""`fit` and `compare` give the library's numbers, and refuse what they would have to ignore."""

import shlex
from pathlib import Path
from typing import get_args

import pandas as pd
import pytest
from statsmodels.miscmodels.ordinal_model import OrderedModel

import cutpoints as cp
from cutpoints import choices
from cutpoints.analysis.vignettes.ranks.distribution import METHODS
from cutpoints.cli.advice import in_flags
from cutpoints.cli.analyses import ANALYSES, Showing
from cutpoints.likelihood.links import LINKS
from cutpoints.likelihood.thresholds import FORMS

FORMULA = "y ~ age + sex"
FIT = f"fit survey.csv '{FORMULA}'"
CHOPIT = f"{FIT} --vignettes low,high"
MULTILEVEL = f"fit survey.csv '{FORMULA} + (1 | town)'"
DOCS = Path(__file__).parents[2] / "docs" / "command-line.md"


def assert_same(printed, result):
    assert printed["nobs"] == result.nobs
    for name in ("coef", "cutpoints", "params", "se"):
        assert printed[name] == pytest.approx(getattr(result, name).to_dict(), rel=1e-9)


def test_json_agrees_with_statsmodels(run, survey):
    done = run("fit survey.csv 'y ~ age' --json")
    peer = OrderedModel(survey["y"], survey[["age"]], distr="logit").fit(method="newton", disp=0)
    assert done.err == ""
    assert done.json["loglik"] == pytest.approx(peer.llf, abs=1e-6)
    assert done.json["coef"]["age"] == pytest.approx(peer.params["age"], rel=1e-4)
    assert done.json["se"]["age"] == pytest.approx(peer.bse["age"], rel=1e-3)


@pytest.mark.parametrize(
    ("flags", "model", "fitting"),
    [
        ("--link cloglog --scale '~ sex'", {"link": "cloglog", "scale": "~ sex"}, {}),
        ("--spacing equidistant --robust", {"spacing": "equidistant"}, {"robust": True}),
        ("--thresholds weight --form linear", {"thresholds": "~ weight", "form": "linear"}, {}),
        ("--offset weight --bias-reduction", {"offset": "weight"}, {"bias_reduction": True}),
        ("--counts people", {"counts": "people"}, {}),
        ("--levels 4,3 --levels 2,1", {"levels": [4, 3, 2, 1]}, {}),
        (
            "--weights weight --cluster town --strata region --fpc towns",
            {"weights": "weight", "cluster": "town", "strata": "region", "fpc": "towns"},
            {},
        ),
        (
            "--vignettes low --vignettes high --vignette-scale each --form amended",
            {"vignettes": ["low", "high"], "vignette_scale": "each", "form": "amended"},
            {},
        ),
        (
            "--vignettes low,high --vignette-means low~sex --first-cut age --scale sex",
            {
                "vignettes": ["low", "high"],
                "vignette_means": {"low": "~ sex"},
                "first_cut": "age",
                "scale": "sex",
            },
            {},
        ),
    ],
)  # fmt: skip
def test_options_reach_the_model(run, survey, flags, model, fitting):
    kind = cp.Chopit if "vignettes" in model else cp.Ordinal
    assert_same(run(f"{FIT} {flags} --json").json, kind(FORMULA, survey, **model).fit(**fitting))


def test_options_reach_the_sampler(run, survey):
    flags = "--bayes --draws 800 --chains 2 --prior-sd 2 --seed 0 --method independence"
    printed = run(f"{FIT} {flags} --show loo --json").json
    posterior = cp.Ordinal(FORMULA, survey).sample(
        draws=800, chains=2, prior=cp.NormalPrior(2), seed=0, method="independence"
    )
    assert_same(printed, posterior)
    assert printed["seed"] == 0 and "loglik" not in printed
    assert printed["analyses"]["loo"]["elpd"] == pytest.approx(posterior.loo().elpd)


@pytest.mark.parametrize(
    ("flags", "priors"),
    [
        (
            "--prior-sd age=0.1 --prior-mean age=-0.01",
            ["Dirichlet(1)", "N(-0.01, 0.1)", "N(0, 2.5)"],
        ),
        ("--prior-sd 3,sex=2", ["Dirichlet(1)", "N(0, 3)", "N(0, 2)"]),
        (
            "--prior-sd 3 --prior-mean -1 --prior-cutpoints 9",
            ["N(0, 9), sorted", "N(-1, 3)", "N(-1, 3)"],
        ),
    ],
)
def test_priors_reach_the_sampler(run, survey, flags, priors):
    rows = run(f"{FIT} --bayes --seed 1 {flags} --json").json["table"]
    assert [rows[place]["prior"] for place in (2, 0, 1)] == priors


def test_every_choice_offered_is_one_that_the_library_has():
    assert set(get_args(choices.Link)) == set(LINKS)
    assert set(get_args(choices.Form)) == set(FORMS)
    assert set(get_args(choices.ShareOut)) == set(METHODS)


@pytest.mark.parametrize(
    "flags",
    [
        "--missing -9,98 --missing age=999,-1",
        "--missing -9 --missing=98 --missing AGE=999 --missing age=-1",
        "--missing y=-9,98,age=999,-1",
    ],
)
def test_missing_codes(run, survey, flags):
    coded = survey.copy()
    coded.loc[[0, 1], "y"], coded.loc[[2, 3], "age"] = [-9, 98], [999, -1]
    coded.rename(columns=str.title).to_csv("survey.csv", index=False)
    assert_same(run(f"{FIT} {flags} --json").json, cp.Ordinal(FORMULA, survey[4:]).fit())


def test_plain_codes_cover_the_vignettes_beside_named_ones(run, survey):
    survey.assign(low=survey["low"].mask(survey.index < 9, 98)).to_csv("survey.csv", index=False)
    blank = survey.assign(low=survey["low"].mask(survey.index < 9))
    expected = cp.Chopit(FORMULA, blank, vignettes=["low", "high"]).fit()
    assert_same(run(f"{CHOPIT} --missing 98 --missing age=999 --json").json, expected)


def test_labels_with_commas_and_signs(run, survey):
    levels = ["[north]", "Yes, a little", "=1+1", "<b>$10 to $20</b>"]
    worded = survey.assign(y=[levels[y - 1] for y in survey["y"]])
    worded.loc[[0, 1], "y"] = ["NA=gone", "9 = Refused"]
    worded.to_csv("survey.csv", index=False)
    typed = shlex.quote(",".join(level.replace(",", r"\,") for level in levels))
    line = rf"{FIT} --levels {typed} --missing 'NA\=gone,9 = Refused'"
    printed = run(f"{line} --json").json
    assert printed["levels"] == levels
    assert printed["loglik"] == pytest.approx(cp.Ordinal(FORMULA, survey[2:]).fit().loglik)
    text = run(line).out
    assert all(level in text for level in levels)


def test_reading_options(run, survey):
    expected = cp.Ordinal("y ~ weight", survey).fit().loglik
    data = survey[["y", "weight"]].rename(columns={"weight": "вес"})
    data.to_csv("a.txt", sep="|", decimal=",", encoding="cp1251", index=False)
    flags = "--separator '|' --decimal , --encoding cp1251 --header 1"
    assert run(f"fit a.txt 'y ~ вес' {flags} --json").json["loglik"] == pytest.approx(expected)
    with pd.ExcelWriter("b.xlsx") as book:
        data[:400].to_excel(book, sheet_name="pilot", index=False, header=False)
        data.to_excel(book, sheet_name="main", index=False, header=False)
    printed = run("fit b.xlsx 'column_1 ~ column_2' --sheet main --header false --json").json
    assert printed["loglik"] == pytest.approx(expected)


def test_separation_is_strict_json_with_one_plain_note(run, survey):
    survey.assign(y=survey["y"].mask(survey["sex"] == "m", 4)).to_csv("survey.csv", index=False)
    done = run(f"{FIT} --json")
    assert done.json["coef"]["sex[T.m]"] == "Infinity" and done.json["se"]["sex[T.m]"] is None
    assert done.err.splitlines() == [f"Note: {note}" for note in done.json["notes"]]
    assert "separation" in done.err.lower()


SHOWN = {
    f"{FIT} --confidence 0.8 --by sex --at age=30,60 --terms age --bins 5 --test wald --seed 2 "
    "--versus age=30,sex=m age=28,sex=f --contrast sex=f --contrast sex=m": (
        lambda data: cp.Ordinal(FORMULA, data).fit(),
        {
            "intervals": lambda fit: fit.tidy(0.8),
            "odds-ratios": lambda fit: fit.odds_ratios(0.8),
            "terms": lambda fit: fit.test_terms("wald"),
            "profile": lambda fit: fit.profile_intervals("age", 0.8),
            "brant": lambda fit: fit.brant(),
            "parallel": lambda fit: fit.test_parallel(),
            "scale": lambda fit: fit.test_scale(),
            "goodness": lambda fit: fit.goodness_of_fit(5),
            "r2": lambda fit: fit.pseudo_r2(0.8),
            "effects": lambda fit: fit.marginal_effects("age", **AVERAGED),
            "probabilities": lambda fit: fit.average_probabilities(**AVERAGED),
            "contrast": lambda fit: fit.contrast("sex", "f", "m", **AVERAGED),
            "versus": lambda fit: fit.versus(
                {"age": 30, "sex": "m"}, {"age": 28, "sex": "f"}, level=0.8
            ),
            "classification": lambda fit: fit.classification(),
            "check": lambda fit: fit.predictive_check("sex", level=0.8, seed=2),
        },
    ),
    f"{FIT} --pairwise sex --control m --adjust none --compare probability --at-least 3 "
    "--hypothesis 'age = sex[T.m], 1|2 = 0'": (
        lambda data: cp.Ordinal(FORMULA, data).fit(),
        {
            "pairwise": lambda fit: fit.pairwise("sex", adjust="none", control="m", at_least=3),
            "effects": lambda fit: fit.marginal_effects(at_least=3),
            "hypothesis": lambda fit: fit.test("age = sex[T.m], 1|2 = 0"),
            "convergence": lambda fit: fit.convergence(),
        },
    ),
    f"{CHOPIT} --by sex --reference m --information opg --p-values chi2 --kind B --best 1 "
    "--bootstrap 0 --sensitivity sex": (
        lambda data: cp.Chopit(FORMULA, data, vignettes=["low", "high"]).fit(),
        {
            "assumptions": lambda fit: fit.test_assumptions("opg", p_values="chi2"),
            "choose-vignettes": lambda fit: fit.choose_vignettes(
                information="opg", p_values="chi2"
            ),
            "sensitivity": lambda fit: fit.sensitivity("sex"),
            "reporting": lambda fit: fit.test_reporting(),
            "naive": lambda fit: fit.naive(),
            "adjusted": lambda fit: fit.adjusted_shares("sex", "m"),
            "gap": lambda fit: fit.split_gap("sex", reference="m"),
            "league": lambda fit: fit.league("sex", "m"),
            "levels": lambda fit: fit.latent_level(by="sex"),
            "probabilities": lambda fit: fit.average_probabilities(by="sex", reference="m"),
            "order": lambda fit: fit.vignette_order(),
            "ranks": lambda fit: fit.ranks(kind="B").distribution("sex"),
            "health": lambda fit: fit.health_index(best=1, by="sex", bootstrap=0),
        },
    ),
    f"{MULTILEVEL} --quadrature 1 --groups population --grouping town": (
        lambda data: cp.Ordinal(f"{FORMULA} + (1 | town)", data).fit(quadrature=1),
        {
            "groups": lambda fit: fit.group_effects(),
            "icc": lambda fit: fit.icc(),
            "variances": lambda fit: fit.test_variances(),
            "effects": lambda fit: fit.marginal_effects(groups="population"),
        },
    ),
}
AVERAGED = {"by": "sex", "at": {"age": [30, 60]}, "level": 0.8}


@pytest.mark.parametrize("line", SHOWN, ids=["plain", "questions", "vignettes", "multilevel"])
def test_analyses_are_the_librarys(run, survey, line):
    model, methods = SHOWN[line]
    fit, line = model(survey), f"{line} --show {','.join(methods)}"
    printed, text = run(f"{line} --json").json["analyses"], run(line).out
    assert list(printed) == list(methods) and text.startswith(str(fit))
    for name, method in methods.items():
        expected = method(fit)
        if not isinstance(expected, pd.DataFrame):
            with in_flags([]):
                assert name == "contrast" or str(expected) in text
            expected = expected.tidy()
        numbers = expected.select_dtypes(float)
        found = pd.DataFrame(printed[name]["table"])[numbers.columns].to_numpy(float)
        assert numbers.size and found == pytest.approx(numbers.to_numpy(), nan_ok=True), name


def test_every_analysis_is_tested_and_documented():
    assert {"loo"}.union(*(methods for _, methods in SHOWN.values())) == set(ANALYSES)
    page = DOCS.read_text(encoding="utf-8")
    assert all(f"| `{name}` |" in page and name in Showing.__doc__ for name in ANALYSES)


@pytest.mark.parametrize(
    ("flags", "words"),
    [
        ("--draws 100", "--draws applies only with --bayes"),
        ("--prior-sd 1", "--prior-sd applies only with --bayes"),
        ("--bayes --prior-sd x=wide", "--prior-sd takes one number"),
        ("--bayes --prior-mean x=1", "--prior-mean needs a --prior-sd for 'x'"),
        ("--bayes --prior-cutpoints 5", "goes with one --prior-sd"),
        ("--seed 0", "--seed applies only"),
        ("--bayes --robust", "--robust does not apply with --bayes"),
        ("--vignettes low --vignette-means sex", "one formula for each vignette"),
        ("--vignette-scale each", "only with --vignettes"),
        ("--first-cut age", "--first-cut applies only with --vignettes"),
        ("--form linear", "only with --thresholds"),
        ("--by sex --show brant", "--by applies only with --show effects"),
        ("--show effects --groups new", "--groups applies only to a formula with group"),
        ("--show loo", "Add --bayes"),
        ("--show brant --bayes", "Leave out --bayes"),
        ("--show brent", "Did you mean 'brant'?"),
        ("--show health", "needs --best"),
        ("--show r2 --confidence 95", "between 0 and 1"),
        ("--versus age=3,sex=f", "two settings"),
        ("--versus 3 4", "COLUMN=VALUE"),
        ("--title Hello", "only with --report"),
        ("--focus age", "only with --report"),
        ("--report a.html --focus agee", "(--focus). Did you mean 'age'?"),
        ("--scheduler somewhere", "only to a folder"),
        ("--sheet 1", "does not apply to a .csv"),
        ("--header 0", "counted from 1"),
        ("--missing agee=9", "Did you mean 'age'?"),
        ("--missing --json", "needs a value"),
        ("--levels 1,,2", "empty item"),
        ("--levels 1 2", "commas between"),
        ("--link probt", "probit"),
        ("--link logit --link probit", "multiple times"),
        ("--bayse", "--bayes"),
        ("--show icc --json", "needs group effects"),
    ],
)
def test_refusals(run, survey, flags, words):
    assert words in run(f"{FIT} {flags}").error()


def test_a_folder_of_parquet_files(run, survey):
    pytest.importorskip("dask.dataframe")
    Path("parts").mkdir()
    survey[:200].to_parquet("parts/a.parquet", index=False)
    survey[200:].to_parquet("parts/b.parquet", index=False)
    printed = run(f"fit parts '{FORMULA}' --missing age=30 --json").json
    expected = cp.Ordinal(FORMULA, survey[survey["age"] != 30]).fit()
    assert printed["coef"] == pytest.approx(expected.coef.to_dict(), abs=1e-7)
    assert printed["nobs"] == expected.nobs
    assert "does not apply to a folder" in run(f"fit parts '{FORMULA}' --decimal ,").error()
    assert "not a folder" in run(f"fit parts '{FORMULA}' --report a.html").error()


def test_compare_uses_the_rows_that_all_models_share(run, survey):
    survey.assign(age=survey["age"].mask(survey.index < 20)).to_csv("survey.csv", index=False)
    done = run(f"compare survey.csv 'y ~ sex' '{FORMULA}' --link probit --json")
    small, large = (cp.Ordinal(f, survey[20:], link="probit").fit() for f in ("y ~ sex", FORMULA))
    assert "left out of all: 20." in done.err
    assert done.json["table"][1]["statistic"] == pytest.approx(2 * (large.loglik - small.loglik))
    assert_same(done.json["results"][0], small)
    assert "two or more" in run("compare survey.csv 'y ~ sex'").error()
