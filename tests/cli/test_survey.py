"""`cutpoints survey` and `fit-each`, on simulated staff surveys."""

from pathlib import Path

import numpy as np
import pandas as pd
import pyreadstat
import pytest

import cutpoints as cp

EXPORTS = Path(__file__).parents[1] / "awkward" / "exports"
AGREE = ["Strongly disagree", "Disagree", "Neither agree nor disagree", "Agree", "Strongly agree"]


@pytest.fixture
def staff():
    rng = np.random.default_rng(1)
    team = np.repeat(["Legal", "Finance", "Sales", "Works"], [2, 30, 130, 138])
    trait = rng.normal(size=300) + (team == "Sales")
    items = {
        f"a_{k}": 1.0 + np.digitize(sign * 2 * trait + rng.logistic(size=300), [-2, -0.5, 1, 2.5])
        for k, sign in enumerate([1, 1, -1, 1], 1)
    }
    return pd.DataFrame({"team": team, "w": rng.uniform(0.5, 9, 300)} | items)


@pytest.fixture
def surveyed(run):
    def command(data, options=""):
        data.to_csv("staff.csv", index=False)
        return run(f"survey staff.csv -o page.html --json {options}").json

    return command


def items(found):
    return {item["item"]: item for each in found["batteries"] for item in each["items"]}


def sizes(item, by="team"):
    return {row["group"]: row["n"] for row in item["by"][by]["groups"]}


@pytest.mark.parametrize("name", ["staff_qualtrics.csv", "staff_google_forms.csv"])
def test_exports_need_no_help(run, name):
    found = run(f"survey '{EXPORTS / name}' --by department -o page.html --json").json
    battery, _, recommend = found["batteries"]
    assert [len(each["items"]) for each in found["batteries"]] == [5, 1, 1]
    assert [item["reversed"] for item in battery["items"]] == [False] * 4 + [True]
    assert "another company" in battery["items"][-1]["question"]
    scores = cp.read(EXPORTS / name).filter(regex="^Q5$|0-10").iloc[:, 0]
    expected = 100 * ((scores >= 9).mean() - (scores <= 6).mean())
    assert recommend["items"][0]["net_promoter"] == pytest.approx(expected)
    assert "Legal" not in str(found) + Path("page.html").read_text(encoding="utf-8")


def test_figures_are_those_of_a_plain_calculation(surveyed, staff):
    found = surveyed(staff, "--by team --weights w")
    sales = staff[staff["team"] == "Sales"]
    for name, favourable in (("a_1", sales["a_1"] > 3), ("a_3", sales["a_3"] < 3)):
        row = items(found)[name]["by"]["team"]["groups"][0]
        assert (row["group"], row["n"]) == ("Sales", 130)
        assert row["favourable"] == pytest.approx(np.average(favourable, weights=sales["w"]))
    pooled = staff.replace("Legal", "Finance")
    test = cp.shares(pooled, "a_1", "team", scores="mean", weights="w", small_sample=False)
    p = items(found)["a_1"]["by"]["team"]["p_value"]
    assert p == pytest.approx(test.test().table["p_value"].iloc[0], rel=1e-6, abs=0)
    keyed = staff.filter(like="a_") * [1, 1, -1, 1]
    alpha = 4 / 3 * (1 - keyed.var().sum() / keyed.sum(axis=1).var())
    assert surveyed(staff)["batteries"][0]["alpha"] == pytest.approx(alpha)
    assert len(found["differences"]) == 4


def test_the_headline_names_the_surest_group_and_not_the_most_extreme(surveyed, staff):
    staff.loc[:4, ["team", "a_1"]] = "Few", 1
    surveyed(staff[["team", "a_1"]], "--by team")
    assert "favourable in “Sales”, and" in Path("page.html").read_text(encoding="utf-8")


def test_groups_are_large_and_add_up_to_the_total(surveyed, staff):
    staff.loc[35:161, "a_2"] = np.nan  # Three of Sales answered.
    staff.loc[299, "team"] = None
    staff.loc[4:, "a_4"] = np.nan
    found = items(surveyed(staff, "--by team"))
    assert sizes(found["a_1"]) == {"Sales": 130, "Works": 137, "Finance + smaller groups": 33}
    assert sizes(found["a_2"]) == {"Finance": 30, "Works": 137, "Smaller groups together": 6}
    assert "a_4" not in found
    assert sizes(items(surveyed(staff, "--by team --min-group 1"))["a_1"])["Legal"] == 2


def test_swapping_answers_within_a_pool_changes_nothing(surveyed, staff):
    first, page = surveyed(staff, "--by team"), Path("page.html").read_bytes()
    staff["team"] = [*staff["team"][:32][::-1], *staff["team"][32:]]
    assert surveyed(staff, "--by team") == first
    assert Path("page.html").read_bytes() == page


def test_a_second_grouping_that_singles_someone_out_is_withheld(surveyed, staff):
    staff["site"] = np.where((staff["team"] == "Sales") | (staff.index == 299), "Leeds", "York")
    staff["shift"] = ["day", "night"] * 150
    found = surveyed(staff, "--by team,site,shift")
    assert list(items(found)["a_1"]["by"]) == ["team", "shift"]
    assert "no figures by “site”" in found["notes"][0]


def test_counts_are_people(surveyed, staff):
    assert sizes(items(surveyed(staff.assign(n=3), "--by team --counts n"))["a_1"])["Legal"] == 6


def test_a_small_subset_is_refused_and_a_small_remainder_pointed_out(run, surveyed, staff):
    assert "Do not share" in surveyed(staff, "--where \"team != 'Legal'\"")["notes"][-1]
    assert "--min-group" in run("survey staff.csv --json --where \"team == 'Legal'\"").error()


def test_odd_columns_are_listed_and_their_options_bring_them_in(surveyed, staff):
    staff["mood"] = ["grim", "meh", "jolly"] * 100
    staff["children"] = [0, 1, 2, 3, 4] * 60
    staff["comment"] = [f"secret {row}" for row in range(300)]
    found = surveyed(staff.assign(blank=None, day="2026-01-05"))
    left_out = {each["column"]: each["option"] for each in found["left_out"]}
    assert list(left_out) == ["team", "w", "mood", "children", "comment", "blank", "day"]
    assert "--levels mood=" in left_out["mood"] and "--include children" in left_out["children"]
    assert "secret" not in Path("page.html").read_text(encoding="utf-8")
    again = items(surveyed(staff, "--levels mood=grim,meh,jolly --include children --skip a_1"))
    assert sorted(again) == ["a_2", "a_3", "a_4", "children", "mood"]


def test_neighbours_on_different_numbered_scales_stay_apart(surveyed):
    data = pd.DataFrame({"Q1": [1, 2, 3, 4] * 35, "Q2": [1, 2, 3, 4, 5] * 28})
    assert [len(each["levels"]) for each in surveyed(data)["batteries"]] == [4, 5]


def test_a_labelled_file_that_codes_agreement_as_one(run, staff):
    staff["team"] = pd.factorize(staff["team"])[0] + 1
    staff.loc[:9, "a_1"] = 9
    scale = dict(enumerate(AGREE[::-1], 1)) | {9: "Don't know"}
    labels = dict.fromkeys(staff.filter(like="a_"), scale)
    labels["team"] = dict(enumerate(["Legal", "Finance", "Sales", "Works"], 1))
    pyreadstat.write_sav(staff, "staff.sav", variable_value_labels=labels)
    found = run("survey staff.sav --json").json
    assert [each["levels"] for each in found["batteries"]] == [AGREE]
    assert items(found)["a_1"]["favourable"] == pytest.approx((staff["a_1"][10:] < 3).mean())


def test_a_known_wording_overrules_codes_that_are_out_of_order(run):
    labels = {"y": dict(zip([1, 2, 6, 3, 4], AGREE, strict=True))}
    data = pd.DataFrame({"y": [1, 2, 3, 4, 6, 6] * 5})
    pyreadstat.write_sav(data, "edited.sav", variable_value_labels=labels)
    assert items(run("survey edited.sav --json").json)["y"]["favourable"] == pytest.approx(1 / 3)


def test_text_stays_text(surveyed, staff):
    names = {f"a_{k}": f'Rate <u>this</u> [<script>"{k}</script>]' for k in (1, 2, 3, 4)}
    staff = staff.replace("Sales", "<img src=x>").rename(columns=names)
    surveyed(staff.assign(**{"<u>odd": "x"}), "--by team --title '<u>'")
    page = Path("page.html").read_text(encoding="utf-8")
    assert "&lt;img src=x&gt;" in page
    assert not any(tag in page for tag in ("<script", "<img", "<u>"))


def test_the_model_report_is_the_same_whoever_in_a_pool_is_the_small_group(run, staff):
    pages = []
    for team in (staff["team"], [*staff["team"][:32][::-1], *staff["team"][32:]]):
        staff.assign(team=team).to_csv("staff.csv", index=False)
        assert run("fit staff.csv 'a_1 ~ team' --report page.html --seed 1").status == 0
        pages.append(Path("page.html").read_text(encoding="utf-8"))
    assert "Legal" not in pages[0] and "Finance + smaller groups" in pages[0]
    assert pages[0] == pages[1]


def test_fit_each(run, staff):
    staff.to_csv("staff.csv", index=False)
    found = run("fit-each staff.csv 'a_* ~ w' --adjust fdr --plot items.svg --json").json
    expected = cp.fit_each("a_* ~ w", staff, adjust="fdr").tidy()["p_adjusted"]
    assert [row["p_adjusted"] for row in found["table"]] == pytest.approx(list(expected))
    assert Path("items.svg").exists()
