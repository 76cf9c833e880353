"""The demo, and the examples that are run on its files."""

import os
import re
from pathlib import Path

import pytest

import cutpoints as cp
from cutpoints.cli.app import EXAMPLES
from cutpoints.cli.commands import simulated

DOCS = Path(__file__).parents[2] / "docs" / "command-line.md"
WESTLAND = "country[T.Westland]"


@pytest.mark.parametrize("seed", [{}, {"seed": 11}, {"seed": 12}])
def test_adjusting_reverses_the_ranking_of_the_countries(seed):
    survey = simulated.pain(**seed)
    naive = cp.Ordinal("pain ~ age + country", survey, link="probit").fit()
    adjusted = cp.Chopit("pain ~ age + country", survey, vignettes=list(simulated.VIGNETTES)).fit()
    assert naive.tidy().loc[WESTLAND, "high"] < 0 < adjusted.tidy().loc[WESTLAND, "low"]


def test_demo_writes_labelled_reports_and_replaces_only_its_own(run, monkeypatch):
    done = run("demo --folder tour")
    assert done.status == 0 and "simulated" in done.out.splitlines()[0].lower()
    assert re.search(r"Westland has less pain.*it has\s+more", done.out, re.DOTALL)
    assert len(os.listdir("tour")) == 4
    for name in ("attitudes", "pain"):
        page = Path(f"tour/simulated-{name}.html").read_text(encoding="utf-8")
        assert "No real person gave them" in page and "<svg" in page
        assert re.search("<title>[^<]*Simulated", page)

    monkeypatch.setattr("cutpoints.api.results.Result.report", lambda *_, **__: None)
    assert run("demo --folder tour").out == done.out


@pytest.mark.parametrize("name", ["simulated-pain.html", "simulated-attitudes.csv"])
def test_demo_leaves_other_files_alone(run, name):
    Path(name).write_text("my own work")
    assert "is not as the demo wrote it" in run("demo").error()
    assert os.listdir() == [name] and Path(name).read_text() == "my own work"


def examples():
    documented = re.findall(r"```console\n(.*?)```", DOCS.read_text(encoding="utf-8"), re.DOTALL)
    lines = [line.removeprefix("cutpoints ") for line in "".join(documented).splitlines()]
    lines += [line for some in EXAMPLES.values() for line in some]
    return sorted({line for line in lines if not line.startswith("demo")})


@pytest.mark.parametrize("line", examples())
def test_examples_in_the_help_and_the_docs_run(run, line):
    simulated.attitudes().to_csv("simulated-attitudes.csv", index=False)
    simulated.pain().to_csv("simulated-pain.csv", index=False)
    done = run(line)
    assert done.status == 0 and "Note" not in done.err, done.err
    assert done.out or len(os.listdir()) > 2
    if "--report" in line:
        assert "--bayes --seed 1" in Path("honest.html").read_text(encoding="utf-8")
