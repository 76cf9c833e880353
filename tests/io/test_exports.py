"""Files as survey tools and statistics programs export them. All are simulated."""

import shutil
import struct
from pathlib import Path

import numpy as np
import openpyxl
import pandas as pd
import pyreadstat
import pytest

import cutpoints as cp
from cutpoints.data.partitions import read_folder
from cutpoints.errors import DataError
from cutpoints.values.labels import value_codes

FILES = Path(__file__).parents[1] / "awkward" / "exports"


@pytest.fixture
def read_text(tmp_path):
    def read(text, encoding="utf-8"):
        (tmp_path / "survey.csv").write_bytes(text.encode(encoding))
        return cp.read(tmp_path / "survey.csv")

    return read


def notes(frame):
    return " ".join(frame.attrs["reading"])


def test_qualtrics_import_ids_in_single_quotes():
    frame = cp.read(FILES / "qualtrics_single_quotes.csv")
    assert (len(frame), frame.Q1.dtype.kind) == (40, "i")
    assert frame.attrs["labels"]["Q1"] == "How fair is it?"


@pytest.mark.parametrize(
    "top",
    [
        "V1,V8,Q1,Q2\nResponseID,StartDate,Fair?,Fair?",
        "ResponseId,StartDate,Q1,Q2\nAntwort-ID,Startdatum,Fair?,2024",
    ],
)
def test_qualtrics_with_two_header_rows(read_text, top):
    frame = read_text(f"{top}\nR_1,2016-07-20,Agree,Agree\nR_2,2016-07-21,Neutral,Agree\n")
    assert frame.Q1.tolist() == ["Agree", "Neutral"]
    assert frame.attrs["labels"]["Q1"] == "Fair?"


@pytest.mark.parametrize(
    ("top", "trial", "real"),
    [
        ("ResponseId,Status,Q1\nResponse ID,Response Type,Fair?", "Survey Preview", "IP Address"),
        ("ResponseId,Status,Q1\nResponse ID,Response Type,Fair?", 2, 0),
        ("V1,V7,Q1\nResponseID,Status,Fair?", 1, 0),
        ("ResponseId,Status,Q1", "Survey Test", "IP Address"),
        ("ResponseId,DistributionChannel,Q1", "preview", "anonymous"),
    ],
)
def test_previews_are_left_out_and_counted(read_text, top, trial, real):
    frame = read_text(f"{top}\nR_1,{trial},1\nR_2,{real},2\nR_3,{trial},3\nR_4,{real},4\n")
    assert frame.Q1.to_dict() == {0: 2, 1: 4}
    assert "Previews and tests were left out: 2." in notes(frame)
    assert read_text(f"{top}\nR_1,{trial},1\nR_2,{trial},2\n").Q1.tolist() == [1, 2]


def test_previews_in_an_spss_export(tmp_path):
    pyreadstat.write_sav(
        pd.DataFrame({"Status": [1.0, 0, 0], "Q1": [1.0, 2, 3]}),
        tmp_path / "survey.sav",
        column_labels={"Status": "Response Type"},
        variable_value_labels={"Status": {0: "IP Address", 1: "Survey Preview"}},
    )
    assert cp.read(tmp_path / "survey.sav").Q1.tolist() == [2, 3]


@pytest.mark.parametrize("top", ["ResponseId,Status", "ResponseId,Status\nResponse ID,Married?"])
def test_a_status_of_the_users_own_drops_nobody(read_text, top):
    assert len(read_text(f"{top}\nR_1,1\nR_2,0\nR_3,Test\n")) == 3


def test_surveymonkey_grids():
    wide = cp.read(FILES / "surveymonkey_wide_matrix.csv")
    pd.testing.assert_frame_equal(wide, cp.read(FILES / "surveymonkey_wide_matrix.csv", header=1))
    assert list(wide)[:3] == ["RespondentID", "The service is fair", "Rate us - Food"]
    grids = cp.read(FILES / "surveymonkey_matrix_only.csv")
    assert list(grids)[-3:] == ["Rate us - Price", "Rate the room - Bed", "Rate the room - View"]
    assert len(wide) == len(grids) == 40


WORDS = "Agree,Agree,Neutral,Agree\nNeutral,Agree,Agree,Neutral\nAgree,Neutral,Agree,Agree\n"
WITH_ID = "11,Agree,Agree,Neutral\n12,Neutral,Agree,Agree\n13,Agree,Neutral,Agree\n"
TWO_ROWS = {
    "no id": ("Sex,Rate,,\nResponse,A,B,C\n" + WORDS, "Sex|Rate - A|Rate - B|Rate - C"),
    "no id or grid": ("A,B,C,D\n" + "Antwort," * 3 + "Antwort\n" + WORDS, "A|B|C|D"),
    "any language": ("Id,Nem,Íz,\n,Válasz,A,B\n" + WITH_ID, "Id|Nem|Íz - A|Íz - B"),
    "no grid": ("Id,A,B,C\n,Válasz,Válasz,Szöveg\n" + WITH_ID, "Id|A|B|C"),
    "a grid of one": ("Id,A,B,C\n,Response,Food,Response\n" + WITH_ID, "Id|A|B - Food|C"),
    "other": ("Id,A,,B\n,Response,Other,Response\n" + WITH_ID, "Id|A|A - Other|B"),
    "repeated items": ("Old,,New,\nA,B,A,B\n" + WORDS, "Old - A|Old - B|New - A|New - B"),
    "numbered items": ("Id,Rank,,\n,1,2,3\n" + WITH_ID, "Id|Rank - 1|Rank - 2|Rank - 3"),
    "ticked boxes": (
        "Id,Uses,\n,Bus,Car\n11,Bus,\n12,Bus,Car\n13,,Car\n",
        "Id|Uses - Bus|Uses - Car",
    ),
    "under a title": ("Wave 2\n\nId,Rate,,\n,A,B,C\n" + WITH_ID, "Id|Rate - A|Rate - B|Rate - C"),
    "one question": ("A,\nResponse,Other\nAgree,\nNeutral,x\nAgree,\n", "A|A - Other"),
    "one row, ticks": ("id,b,c\n,Bus,Car\n12,Bus,\n13,,Car\n", "id|b|c"),
    "one row, a name missing": ("a,,c,d\n" + WORDS, "a|column_2|c|d"),
    "one row, an id missing": ("id,b,c,d\n" + WITH_ID[2:], "id|b|c|d"),
}


@pytest.mark.parametrize(("text", "names"), TWO_ROWS.values(), ids=TWO_ROWS)
def test_questions_over_their_items(read_text, text, names):
    frame = read_text(text)
    assert ("|".join(frame), len(frame)) == (names, 3)


def test_repeated_names_are_numbered(read_text):
    frame = cp.read(FILES / "repeated_question.csv")
    assert list(frame) == ["The system is fair_1", "The system is fair_2", "age"]
    assert frame.attrs["labels"]["The system is fair_2"] == "The system is fair"
    assert list(read_text("q,q_1,q\n1,2,3\n")) == ["q_2", "q_1", "q_3"]


def test_lines_quoted_whole():
    with pytest.raises(DataError, match=r"whole line is in quotation marks.*semicolons"):
        cp.read(FILES / "whole_line_quoted.csv")
    assert cp.read(FILES / "whole_line_quoted.csv", separator=",").shape[1] == 1


def test_merged_cells_fill_their_rows():
    teams = cp.read(FILES / "merged_cells.xlsx").team
    assert teams.value_counts().tolist() == [50] * 4


def test_merged_cells_in_an_offset_table_with_a_header_and_a_footer(tmp_path):
    book = openpyxl.Workbook()
    rows = [["team", "Rate us"], [None, "Food", "Bed"], ["A", 1, 2], [None, 3], ["B", 5, 4]]
    for row in [[], *rows, ["Source: simulated"]]:
        book.active.append([None, *row])
    for cells in ("B2:B3", "C2:D2", "B4:B5", "C5:D5", "B7:D7"):
        book.active.merge_cells(cells)
    book.save(tmp_path / "survey.xlsx")
    assert cp.read(tmp_path / "survey.xlsx").to_dict("list") == {
        "team": ["A", "A", "B"],
        "Rate us - Food": [1, 3, 5],
        "Rate us - Bed": [2, 3, 4],
    }


def test_a_stray_cell_does_not_choose_the_sheet():
    assert cp.read(FILES / "stray_cell.xlsx").shape == (200, 2)


def test_one_impossible_date():
    frame = cp.read(FILES / "mistyped_year.sav")
    assert (len(frame), frame.born.count()) == (40, 39)
    assert "Impossible dates are missing values in 'born'" in notes(frame)


@pytest.mark.parametrize(
    ("kind", "formats", "units"),
    [
        ("sav", ["EDATE10", "DATETIME20", "TIME8"], [13_797_216_000, 13_797_219_600, 90]),
        ("dta", ["%td", "%tc", "%tcHH:MM:SS"], [21_915, 1_893_459_600_000, 90_000]),
    ],
)
def test_dates_and_times(tmp_path, kind, formats, units):
    path, names = tmp_path / f"survey.{kind}", ["day", "moment", "span"]
    raw = pd.DataFrame([units, [1e30] * 3, [np.nan] * 3], columns=names)
    getattr(pyreadstat, f"write_{kind}")(
        raw, path, variable_format=dict(zip(names, formats, strict=True))
    )
    frame = cp.read(path)
    expected = [pd.Timestamp("2020-01-01"), pd.Timestamp("2020-01-01 01:00"), pd.Timedelta("90s")]
    assert frame.iloc[0].tolist() == expected
    assert frame.count().tolist() == [1, 1, 1]


def test_a_weight_that_is_switched_on_needs_a_choice():
    frame = cp.read(FILES / "weight_switched_on.sav")
    with pytest.raises(DataError, match=r"weighted by 'w'.*weights='w'.*counts='w'"):
        cp.Ordinal("y ~ g", frame).fit()
    assert cp.Ordinal("y ~ g", frame, counts="w").fit().coef["g"] == pytest.approx(np.log(4))
    del frame.attrs["weight"]
    assert cp.Ordinal("y ~ g", frame).fit().coef["g"] == pytest.approx(0, abs=1e-6)


def test_the_weight_is_found_behind_long_texts(tmp_path):
    path = tmp_path / "survey.sav"
    frame = pd.DataFrame({"y": [1.0], "town": ["x" * 20], "w": [2.0], "z": [3.0]})
    pyreadstat.write_sav(frame, path, column_labels={"y": "Fair?"}, missing_ranges={"y": [8, 9]})
    assert "weight" not in cp.read(path).attrs
    raw = path.read_bytes()
    path.write_bytes(raw[:76] + struct.pack("=i", 5) + raw[80:])  # The text takes three records.
    assert cp.read(path).attrs["weight"] == "w"


@pytest.mark.parametrize("stem", ["", "A"])
def test_labelled_text_in_spss_keeps_its_codes_and_its_reference_level(tmp_path, stem):
    labels = {f"{stem}1": "wenig", f"{stem}2": "etwas", f"{stem}10": "viel"}
    frame = pd.DataFrame({"y": [*labels, ""]})
    pyreadstat.write_sav(frame, tmp_path / "survey.sav", variable_value_labels={"y": labels})
    y = cp.read(tmp_path / "survey.sav").y
    assert value_codes(y) == {"wenig": 1, "etwas": 2, "viel": 10}
    assert (list(y.cat.categories), y.cat.codes.tolist()) == (
        ["etwas", "viel", "wenig"],
        [2, 0, 1, -1],
    )


def test_parquet_categoricals_of_numbers(tmp_path):
    frame = cp.read(FILES / "numeric_categoricals.parquet")
    fit = cp.Ordinal("y ~ x + region", frame, levels=[5, 4, 3, 2, 1]).fit()
    assert list(fit.coef.index) == ["x", "region[T.2]", "region[T.3]", "region[T.4]"]
    with pytest.raises(DataError, match=r"Parquet does not keep the order.*levels="):
        cp.Ordinal("y ~ x", frame).fit()
    pd.DataFrame({"g": pd.Categorical([1, None, 2])}).to_parquet(tmp_path / "gaps.parquet")
    assert list(map(str, cp.read(tmp_path / "gaps.parquet").g.cat.categories)) == ["1", "2"]


def test_a_folder_has_the_same_categoricals_as_a_file(tmp_path):
    pytest.importorskip("dask")
    shutil.copy(FILES / "numeric_categoricals.parquet", tmp_path)
    with pytest.raises(DataError, match="Parquet does not keep the order"):
        cp.Ordinal("y ~ x", read_folder(tmp_path)).fit()
    folder, file = (
        cp.Ordinal("y ~ x + region", data, levels=[5, 4, 3, 2, 1]).fit().coef
        for data in (read_folder(tmp_path), cp.read(FILES / "numeric_categoricals.parquet"))
    )
    pd.testing.assert_series_equal(folder, file)


def test_an_old_stata_file_takes_pythons_names_for_encodings(tmp_path):
    path = tmp_path / "survey.dta"
    pd.DataFrame({"town": ["Peña"]}).to_stata(path, version=114, write_index=False)
    assert cp.read(path, encoding="latin-1").town[0] == "Peña"
    assert "encoding=" in notes(cp.read(path))
    pd.DataFrame({"town": ["Peña"]}).to_stata(path, version=118, write_index=False)
    assert not notes(cp.read(path))


def test_japanese_and_chinese_encodings(read_text):
    assert "札幌" in set(cp.read(FILES / "enc_shift_jis.csv").region)
    assert list(read_text("满意度,地区\n" + "满意,北京\n不满意,上海\n" * 9, "gbk")) == [
        "满意度",
        "地区",
    ]


@pytest.mark.parametrize(
    ("name", "encoding", "word"),
    [("enc_cp1250.csv", "cp1250", "Łódź"), ("enc_cp1251_names.csv", "cp1251", "оценка")],
)
def test_an_encoding_that_cannot_be_told_is_asked_for(name, encoding, word):
    assert "encoding=" in notes(cp.read(FILES / name))
    assert word in cp.read(FILES / name, encoding=encoding).to_csv()
    with pytest.raises(DataError, match="encoding=") as caught:
        cp.read(FILES / name, encoding="utf-8")
    assert "\\x" not in str(caught.value)


def test_numeric_previews_are_left_out_in_any_language(tmp_path):
    head = "StartDate,Status,Q1\nFecha de inicio,Tipo de respuesta,Trato\n"
    rows = "".join(f"2024-01-1{day},{int(day < 2)},{day % 5}\n" for day in range(10))
    (tmp_path / "a.csv").write_text(head + rows)
    assert list(cp.read(tmp_path / "a.csv").Status) == [0] * 8


def test_question_texts_over_worded_answers_are_no_respondent(tmp_path):
    (tmp_path / "a.csv").write_text("Q1,Q2\nIs it fair?,Which team?\n" + "Yes,north\nNo,east\n" * 5)
    frame = cp.read(tmp_path / "a.csv")
    assert (len(frame), frame.attrs["labels"]["Q2"]) == (10, "Which team?")


def test_parquet_holds_no_trace_of_the_order_of_numeric_categories():
    rising, falling = (
        pd.DataFrame({"y": pd.Categorical([2, 3, 1], order, ordered=True)}).to_parquet()
        for order in ([1, 2, 3], [3, 2, 1])
    )
    assert rising == falling  # Once this fails, the reader can stop asking for the levels.
