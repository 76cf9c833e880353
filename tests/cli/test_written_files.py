"""Tables and pictures: what they hold, and that no input or half a file is ever at stake."""

import csv
import io
import os
from pathlib import Path

import pandas as pd
import pytest

import cutpoints as cp

PREDICT = "predict survey.csv 'y ~ age + sex'"


def rows(text):
    return list(csv.DictReader(io.StringIO(text)))


def test_predictions_keep_each_rows_identity(run, survey):
    Path("new.csv").write_text("Wave 2\n\nid;age;sex\n007;30,5;M\n008;999;f\n010;60;f\n")
    done = run(f"{PREDICT} new.csv --missing age=999")
    people = pd.DataFrame({"age": [30.5, 60], "sex": ["m", "f"]})
    expected = cp.Ordinal("y ~ age + sex", survey).fit().predict(people)
    first, blank, last = rows(done.out)
    assert [(row["row"], row["id"]) for row in (first, blank, last)] == [
        ("1", "007"), ("2", "008"), ("3", "010"),
    ]  # fmt: skip
    assert [float(row["P(2)"]) for row in (first, last)] == pytest.approx(expected[2].tolist())
    assert blank["P(2)"] == "" and "left blank" in done.err


def test_intervals_for_a_file_of_another_kind(run, survey):
    new = survey[5:8].rename_axis("person").set_axis(pd.Index([9, 9, 2], name="person"))
    new.to_parquet("new.parquet")
    flags = "--separator , --intervals --confidence 0.8 --keep person -o out.csv"
    done = run(f"{PREDICT} new.parquet {flags}")
    assert (done.status, done.out) == (0, "")
    written = pd.read_csv("out.csv")
    expected = cp.Ordinal("y ~ age + sex", survey).fit().predict_intervals(survey[5:8], level=0.8)
    assert written["person"].tolist() == [9, 9, 2] and "age" not in written
    for ours, theirs in {"P": "estimate", "se": "se", "low": "low", "high": "high"}.items():
        assert written[f"{ours}(3)"].tolist() == pytest.approx(
            expected[theirs].xs(3, level="answer").tolist()
        )


def test_text_never_becomes_a_formula_and_numbers_stay_numbers(run, survey):
    notes = ["=1+1", "+A1", "-2+3", "@SUM(A1)", "-5", "-0.5e3", 'a, "b"', "größe"]
    new = pd.DataFrame({"age": -3.5, "sex": "f", "=name": notes, "row": "mine"})
    new.to_csv("new.csv", index=False)
    written = rows(run(f"{PREDICT} new.csv").out)
    assert [row["'=name"] for row in written] == [f"'{note}" for note in notes[:4]] + notes[4:]
    assert {(row["age"], row["row"]) for row in written} == {("-3.5", "mine")}
    assert written[-1]["row_"] == "8"


def test_predict_refuses(run, survey):
    Path("new.csv").write_text("age,sex\n30,x\n")
    assert "'x', which the model has not seen" in run(f"{PREDICT} new.csv -o out.csv").error()
    assert "only with --intervals" in run(f"{PREDICT} new.csv --confidence 0.9").error()
    assert "does not apply" in run(f"{PREDICT} new.csv --sheet 1").error()
    assert sorted(os.listdir()) == ["new.csv", "survey.csv"]


@pytest.mark.parametrize("name", ["new.csv", "./sub/../survey.csv", "soft.csv", "hard.csv"])
def test_an_input_is_never_overwritten(run, survey, name):
    before = Path("survey.csv").read_bytes()
    Path("new.csv").write_bytes(before)
    Path("sub").mkdir()
    Path("soft.csv").symlink_to("survey.csv")
    Path("hard.csv").hardlink_to("survey.csv")
    assert "would overwrite the input" in run(f"{PREDICT} new.csv -o {name}").error()
    assert Path("survey.csv").read_bytes() == Path("new.csv").read_bytes() == before


@pytest.mark.parametrize(
    ("name", "words"),
    [
        ("nowhere/a.html", "does not exist"),
        (".", "is a folder"),
        ("other.xlsx", "must end in .html"),
        ("link.html", "would overwrite the input"),
    ],
)
def test_the_report_path_is_checked_before_the_model(run, survey, name, words):
    Path("link.html").symlink_to("survey.csv")
    assert words in run(f"fit survey.csv 'y ~ absent' --report {name}").error()


def test_an_interrupted_write_leaves_the_old_file(run, survey, monkeypatch):
    def interrupted(table, stream):
        stream.write(b"half")
        raise KeyboardInterrupt

    monkeypatch.setattr("pyarrow.csv.write_csv", interrupted)
    Path("out.csv").write_text("old")
    assert run(f"{PREDICT} survey.csv -o out.csv") == (130, "", "Interrupted.\n")
    assert Path("out.csv").read_text() == "old"
    assert sorted(os.listdir()) == ["out.csv", "survey.csv"]


@pytest.mark.parametrize(
    ("kind", "start"), [("png", b"\x89PNG"), ("PDF", b"%PDF"), ("svg", b"<svg")]
)
def test_plot(run, survey, kind, start):
    assert run(f"plot survey.csv y low,high --by sex --neutral 2,3 -o a.{kind}").status == 0
    picture = Path(f"a.{kind}").read_bytes()
    assert picture.startswith(start)
    assert kind != "svg" or f"n = {(survey['sex'] == 'f').sum()}".encode() in picture


def test_rank(run, survey):
    survey.loc[1, "low"] = 98
    survey.to_csv("survey.csv", index=False)
    flags = "--missing 98 --by sex --method omit --subsets -o ranks.csv --keep age --plot a.svg"
    printed = run(f"rank survey.csv y --vignettes low,high {flags} --json").json
    expected = cp.rank(survey, "y", ["low", "high"], missing=[98])
    shares = expected.distribution("sex", method="omit").tidy()["share"].tolist()
    assert [row["share"] for row in printed["ranks"]["table"]] == pytest.approx(shares)
    assert printed["order"]["nobs"] == 499 and len(printed["subsets"]["table"]) == 3
    written = pd.read_csv("ranks.csv")
    assert written["age"].equals(survey["age"]) and Path("a.svg").exists()
    assert written["rank_high"].dropna().to_dict() == expected.intervals["high"].to_dict()
    assert "needs a self-assessment" in run("rank survey.csv --vignettes low,high --by sex").error()


def test_describe(run):
    Path("a.csv").write_text("q;w\n1;0,5\n2;1,5\n3;2\n99;3\n")
    printed = run("describe a.csv --json").json
    assert printed["rows"] == 4 and printed["columns"][0]["suspects"] == [99]
    assert run("describe a.csv") == (0, f"{cp.describe(cp.read('a.csv'))}\n", "")


@pytest.mark.parametrize("path", ["nowhere/a.html", "."])
def test_a_path_that_cannot_be_written_is_a_misused_option(run, survey, path):
    done = run(f"fit survey.csv 'y ~ age' --report {path}")
    assert done.status == 2 and "--report" in done.error()
