"""What exported files need from the command line."""

import shutil
from pathlib import Path

import pytest

FILES = Path(__file__).parents[1] / "awkward" / "exports"


@pytest.fixture(autouse=True)
def exports(tmp_path):
    shutil.copytree(FILES, tmp_path, dirs_exist_ok=True)


def test_a_question_with_a_comma_is_drawn(run):
    name = "Overall, the course was useful"
    outcome = run(f"plot comma_in_question.csv '{name}' --missing '{name}=Neutral' -o bars.svg")
    assert outcome.status == 0, outcome.err
    picture = Path("bars.svg").read_text(encoding="utf-8")
    assert "Strongly agree" in picture and "“Neutral” (8)" in picture


def test_names_with_commas_stay_whole_in_lists_and_settings(run, survey):
    survey.rename(columns={"age": "age, years", "low": "low, Ana"}).to_csv(
        "commas.csv", index=False
    )
    line = (
        "fit {} 'y ~ `{age}` + sex' --vignettes '{low},high' --contrast 'sex=f,{age}=30' '{age}=60'"
    )
    plain = run(line.format("survey.csv --json", age="age", low="low")).json
    commas = run(line.format("commas.csv --json", age="age, years", low="low, Ana")).json
    assert commas["loglik"] == pytest.approx(plain["loglik"])
    assert "contrast" in commas["analyses"]


def test_a_files_own_weight_is_used_or_switched_off(run):
    line = "fit weight_switched_on.sav 'y ~ g'"
    assert "--weights none" in run(line).error()
    assert "1.386" in run(f"{line} --counts w").out
    unweighted = run(f"{line} --weights none")
    assert unweighted.status == 0 and "1.386" not in unweighted.out


def test_a_garbled_name_asks_for_the_encoding(run):
    line = "fit enc_cp1251_names.csv 'оценка ~ возраст'"
    assert "--encoding" in run(line).error()
    assert run(f"{line} --encoding cp1251").status == 0
