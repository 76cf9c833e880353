import re
import warnings

import numpy as np
import pandas as pd
import pytest
from simulated import MULTILEVEL, SINGLE_LEVEL, model, survey
from support import MEXCHN_VIGNETTES, mexchn

import cutpoints as cp
from cutpoints.api.methods import checks
from cutpoints.report import fitted
from cutpoints.report.parts import Picture
from cutpoints.report.sections.vignettes import gap_sentence
from cutpoints.report.sentences import Span

KINDS = list(SINGLE_LEVEL | MULTILEVEL)


def test_a_posterior_has_its_pictures_and_no_id_twice(drawn):
    page = drawn(
        model("plain").sample(draws=300, seed=1), versus=tuple(survey().iloc[k] for k in (0, 1))
    )

    assert {
        "The answers",
        "Coefficients",
        "Answers by x",
        "The two people",
        "Trace of the chains",
        "Predictive check",
        "Residuals against the fitted mean",
    } <= set(page.pictures)
    assert "Leave-one-out" in page.text and "not shown" not in page.text
    ids = re.findall(r' id="([^"]*)"', page.html)
    assert len(ids) == len(set(ids))
    assert set(re.findall(r'(?:href="#|url\(#)([\w-]+)', page.html)) <= set(ids)


def test_the_printed_call_writes_the_same_page(drawn, tmp_path, monkeypatch):
    data = survey(150)
    page = drawn(cp.Ordinal("answer ~ x", data).fit(), about="Simulated.", focus="x", versus=(
        data.iloc[0], {"x": 2}))  # fmt: skip
    monkeypatch.chdir(tmp_path)
    exec(page.call, {"data": data})

    assert (tmp_path / "report.html").read_text(encoding="utf-8") == page.html


@pytest.mark.parametrize("kind", [k for k in KINDS if k not in ("slope", "nested", "crossed")][::2])
def test_the_text_of_each_family(written, kind):
    page = written(model(kind, survey(250)).fit(), seed=1)

    assert re.search(r"\d% against \d|no clear diff", page.items("findings")[0])
    assert len(page.unfolded.texts('class="figure">(.*?)</span>')) > 1
    assert not re.search(r"\w=|\(\)|\[T\.|~", page.unfolded.text)
    assert not re.search(r"\b(nan|None)\b", page.text)


@pytest.mark.slow
@pytest.mark.parametrize("sampled", [False, True])
@pytest.mark.parametrize("kind", KINDS)
def test_every_kind_of_model(drawn, kind, sampled):
    chosen = model(kind, survey(250))
    page = drawn(chosen.sample(draws=100, chains=2, seed=1) if sampled else chosen.fit())

    assert {"Residuals against the fitted mean", "Q-Q plot of the residuals"} & {*page.pictures}
    assert len(page.unfolded.text.split()) < 900
    assert ("Trace of the chains" in page.pictures) == sampled
    assert ('id="groups"' in page.html) == (kind in MULTILEVEL)
    assert not re.search(r"\b(nan|None)\b", page.text)


def test_a_reversal_needs_both_gaps_to_be_clear():
    up, down, doubtful = Span(1, 0.5, 1.5), Span(-1, -1.5, -0.5), Span(-0.2, -0.5, 0.1)

    assert "reverses" in gap_sentence("b", "a", up, up, down)
    assert "no longer clear" in gap_sentence("b", "a", up, up, doubtful)
    assert "reverses" not in gap_sentence("b", "a", doubtful, down, up)


def test_china_and_mexico_reverse_and_the_failed_assumptions_come_first(written):
    chopit = cp.Chopit(
        "xsayself ~ china + age", mexchn(), vignettes=MEXCHN_VIGNETTES[::2], missing=[0]
    )
    page = written(fit := chopit.fit())

    assert "reverses" in page.items("findings")[0]
    shares = fit.average_probabilities(at={"china": [0, 1]}, reference="pooled", at_least=4).tidy()
    assert (
        "{:.0%} against {:.0%} would answer".format(*shares["estimate"])
        in page.items("findings")[0]
    )
    assert "Do the vignettes work" in page.texts('class="alarm".*?>(.*?)</p>')[0]
    assert any("contradict an assumption" in caution for caution in page.items("cautions"))
    assert {
        "Answers to the vignettes",
        "Ranks among the vignettes",
        "Cut points side by side",
        "Raw against adjusted answers",
    } <= set(page.pictures)
    for heading in ("Order of the", "before and after", "Does reporting", "Choosing vignettes"):
        assert any(heading in each for each in page.texts("<h3>(.*?)</h3>"))


@pytest.mark.parametrize("spread", [1, 3])
def test_a_verdict_follows_the_truth(written, spread):
    rng = np.random.default_rng(3)
    group = rng.integers(0, 2, 1500)
    latent = group + rng.logistic(size=1500) * spread**group
    data = {"y": np.digitize(latent, [-1, 0, 1, 2]), "wide": group}
    page = written(cp.Ordinal("y ~ wide", data).fit(), seed=1)

    assert ("Problem found" in page.text) == (spread > 1)
    assert any("changes with “wide”" in each for each in page.items("cautions")) == (spread > 1)
    assert ("failed." in page.html[: page.html.index("<figure")]) == (spread > 1)
    assert ("Q-Q plot of the residuals" in page.pictures) == (spread > 1)


def test_separation_gives_a_caution_and_no_number(written):
    data = survey().assign(top=lambda d: 1.0 * ((d["answer"] == 4) & (d["x"] > 1)))
    with pytest.warns(cp.CutpointsWarning):
        fit = cp.Ordinal("answer ~ top + age", data).fit()
    page = written(fit)

    assert fit.notes[0] in page.text and "bias_reduction" not in page.unfolded.text
    assert "never gave some of the answers" in page.items("cautions")[0]
    assert "reliable number on “top”" in page.items("findings")[-1]


def test_poor_draws_and_identifiers(drawn, monkeypatch):
    data = survey(120)
    data = data.assign(who=[f"secret{k % 12}" for k in range(120)])
    data.index = [f"secret-row{k}" for k in range(120)]
    posterior = cp.Ordinal("answer ~ x + (1 | who)", data).sample(draws=40, chains=2, seed=1)
    monkeypatch.setattr("cutpoints.analysis.compare.loo.highest_reliable_k", lambda _: -5)
    page = drawn(posterior, versus=(data.iloc[0], data.iloc[1]))

    assert "secret" in repr(posterior.loo()) and "secret" not in page.html
    assert "Effects of who" in page.pictures
    assert page.items("cautions")[0].endswith("do not rely on these figures.")
    assert {"Posterior densities", "Autocorrelation of the chains"} <= set(page.pictures)


def test_what_is_slow_is_left_out_and_says_so(written, monkeypatch):
    fit = model("plain").fit()
    monkeypatch.setattr(fitted, "_ALLOWANCE", 0)
    monkeypatch.setattr("cutpoints.fitting.maximum_likelihood.find_optimum", pytest.fail)
    page = written(fit)

    assert "run test_scale()" in page.text and "Wald tests" in page.text
    assert sum(each.endswith("Not checked") for each in page.items("verdicts")) == 3


def test_many_predictors_and_levels_are_chosen_from(written):
    rng = np.random.default_rng(1)
    data = pd.DataFrame(rng.standard_normal((1500, 10))).add_prefix("x")
    data["town"] = [f"t{k % 40}" for k in range(1500)]
    latent = data["x9"] + 2 * (data["town"] == "t1") + rng.logistic(size=1500)
    data["y"] = np.digitize(latent, [-1, 1])
    page = written(cp.Ordinal(f"y ~ {' + '.join(data.columns[:-1])}", data).fit())

    assert "x9" in page.items("findings")[0]
    assert "8 of 11 predictors" in page.text and "12 commonest of 40 groups" in page.text


def test_an_unexpected_error_is_raised_and_leaves_no_file(written, monkeypatch, tmp_path):
    monkeypatch.setattr(checks, "goodness_of_fit", lambda _: int("a bug"))
    with pytest.raises(ValueError, match="a bug"):
        written(model("plain").fit())

    assert not list(tmp_path.iterdir())


def test_warnings_of_the_analyses_open_the_page(written, monkeypatch):
    def noisy(maximum, real=checks.goodness_of_fit):
        warnings.warn("Ours.", cp.CutpointsWarning, stacklevel=1)
        warnings.warn("Theirs.", FutureWarning, stacklevel=1)
        return real(maximum)

    monkeypatch.setattr(checks, "goodness_of_fit", noisy)
    with pytest.warns(FutureWarning):
        page = written(model("plain").fit())

    assert "Ours." in page.items("cautions") and "Theirs." not in page.text


@pytest.mark.parametrize("versus", [{"x": 1}, ({"x": 1}, {"x": "many"})])
def test_a_bad_pair_is_refused(written, versus):
    with pytest.raises(cp.CutpointsError, match=r"two people|'x'"):
        written(model("plain").fit(), versus=versus)


def test_people_may_be_described_in_part(written):
    fit, pair = model("plain").fit(), ({"x": 1}, {"x": 2})

    assert "versus=[{'x': 1}, {'x': 2}]" in written(fit, versus=pair).call


def test_a_command_takes_the_place_of_the_call(written):
    command = 'cutpoints fit a.csv "y ~ 1" > <out>'
    assert written(model("no predictors").fit(), command=command).call == command


def test_renaming_ids_leaves_labels_alone():
    label = '<text> id="a" url(#a)</text>'
    picture = Picture("", "", f'<g id="a"/><g id="b"/><use href="#a"/>{label}')

    assert picture.inline("p-") == f'<g id="p-a"/><g/><use href="#p-a"/>{label}'
