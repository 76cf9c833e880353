"""A quick slice of the study of known truth, and checks that the study can fail."""

from dataclasses import replace

import numpy as np
import pytest

from simulations import checks
from simulations.judging import Cell, cells_of, misses
from simulations.page import page
from simulations.running import run, run_trial, stored
from simulations.scenario import Trial
from simulations.scenarios import SCENARIOS

PLAIN = replace(SCENARIOS["Logit, n = 100"], checks=("parameters",))


def cells(scenario, repeats):
    return list(cells_of(scenario, [run_trial(scenario, number) for number in range(repeats)]))


@pytest.mark.parametrize(
    ("name", "chosen"),
    [
        ("Logit, n = 1,000", ("parameters", "averages")),
        ("Logit, n = 50", ("brant",)),
        ("Weights, strata, 100 clusters", ("parameters", "terms")),
        ("CHOPIT, n = 600", ("gaps",)),
    ],
)
def test_a_slice_meets_its_targets(name, chosen):
    found = cells(replace(SCENARIOS[name], checks=chosen), 60)
    assert {cell.check for cell in found if cell.trials == 60} == set(chosen)
    assert not misses(found)


@pytest.mark.parametrize("number", [19, 22])
def test_one_extreme_income_does_not_crash_the_test_of_scale(number):
    scenario = replace(SCENARIOS["One extreme income, n = 300"], checks=("scale",))
    assert run_trial(scenario, number)["outcomes"]["scale"]["female"]["rejects"] in (0, 1)


@pytest.mark.parametrize("model", [{"scale": "~ income"}, {"thresholds": "~ income"}])
def test_one_extreme_income_is_not_taken_for_separation(model):
    scenario = replace(SCENARIOS["One extreme income, n = 300"], model=model)
    predictors = "female + income" if "scale" in model else "female"
    assert np.isfinite(Trial(scenario, 3).estimate(predictors).se).all()


@pytest.mark.parametrize("name", checks.CHECKS)
def test_each_check_gives_outcomes(name):
    scenario = next(s for s in SCENARIOS.values() if name in s.checks and s.population.n >= 200)
    record = run_trial(replace(scenario, checks=(name,)), 0)
    assert not record["refused"] | record["crashed"]
    assert np.isfinite([v for o in record["outcomes"][name].values() for v in o.values()]).any()


@pytest.mark.parametrize(
    "name", ["Cloglog, n = 200", "Scale by sex, n = 500", "HOPIT, n = 600", "8 countries of 40"]
)
def test_true_shares_are_those_of_the_surveys(name):
    truth = SCENARIOS[name].population
    many = {key: replace(groups, count=50_000) for key, groups in truth.groups.items()}
    trial = Trial(replace(PLAIN, population=replace(truth, n=50_000, groups=many)), 0)
    seen = np.bincount(trial.data["answer"])[1:] / 50_000
    assert seen == pytest.approx(trial.shares_at(), abs=0.008)  # Four standard errors.


def test_a_false_model_misses_and_is_named():
    scenario = replace(SCENARIOS["Informative weights ignored"], wrong=False)
    found = cells(scenario, 20)
    assert {"bias", "coverage"} == {c.measure for c in misses(found) if c.name == "female"}
    text = page({"Designs": [scenario, PLAIN]}, found, {scenario.name: 20}, 0)
    assert "- **Informative weights ignored.** parameters, bias: " in text
    assert f"Not run: {PLAIN.name}" in text


def test_exact_methods_seldom_miss_and_faulty_ones_do():
    rng = np.random.default_rng(0)

    def missed(coverage, count):
        rates = rng.binomial(400, coverage, count) / 400
        return len(misses([Cell(PLAIN, "", "", "coverage", rate, 400) for rate in rates]))

    assert sum(missed(0.95, 100) > 0 for _ in range(40)) <= 4
    assert missed(0.85, 100) > 95
    assert missed(0.999, 100) > 95


def test_refusals_crashes_and_blanks_are_counted(monkeypatch):
    def blank(trial):
        yield "slope", checks.test(np.nan if trial.number % 2 else 0.5)

    monkeypatch.setitem(checks.CHECKS, "blank", blank)
    monkeypatch.setitem(checks.CHECKS, "broken", lambda trial: 1 / 0)
    found = cells(replace(PLAIN, checks=("blank", "broken", "variances")), 10)
    assert {(c.check, c.measure, c.value) for c in misses(found)} == {
        ("blank", "withheld", 0.5),
        ("broken", "crashed", 1),
        ("variances", "refused", 1),
    }


def test_a_run_resumes_unless_its_scenario_changed(tmp_path):
    first = run(PLAIN, 2, tmp_path)
    (path,) = tmp_path.iterdir()
    path.write_text(path.read_text() + '{"outco')
    resumed = run(PLAIN, 3, tmp_path)
    assert resumed[:2] == first  # With their timings, so they were not run again.
    assert resumed == stored(PLAIN, tmp_path)
    assert resumed[2]["outcomes"] == run_trial(PLAIN, 2)["outcomes"]
    changed = run(replace(PLAIN, predictors="age + income + female"), 1, tmp_path)
    assert len(changed) == 1
    assert changed[0]["outcomes"] != first[0]["outcomes"]


def test_stored_trials_outlive_a_change_of_source_only_if_kept(tmp_path, monkeypatch):
    first = run(PLAIN, 2, tmp_path)
    monkeypatch.setattr("simulations.running.code_mark", lambda: "later")
    assert run(PLAIN, 2, tmp_path, keep=True) == first
    assert stored(replace(PLAIN, predictors="age"), tmp_path) == []
    assert {record["code"] for record in run(PLAIN, 2, tmp_path)} == {"later"}
