import csv
import io
import json
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from cutpoints.data.missing import blank_codes
from cutpoints.data.predictors import as_predictor
from cutpoints.errors import DataError
from cutpoints.io import read

CLEAN = "y,x,town\n1,0.5,Peña\n3,-1250.25,Zürich\n2,,None\n2,7,Peña\n"
EXPECTED = pd.DataFrame(
    {"y": [1, 3, 2, 2], "x": [0.5, -1250.25, np.nan, 7], "town": ["Peña", "Zürich", "None", "Peña"]}
)
NAMES, BODY = CLEAN.split("\n", 1)
SEMICOLONS = CLEAN.replace(",", ";")
SAME = {
    "clean": CLEAN,
    "windows line ends": CLEAN.replace("\n", "\r\n"),
    "mac line ends": CLEAN.replace("\n", "\r"),
    "tabs": CLEAN.replace(",", "\t"),
    "decimal commas": SEMICOLONS.replace(".", ","),
    "thousands points": SEMICOLONS.replace(".", ",").replace("1250", "1.250"),
    "thousands spaces": SEMICOLONS.replace(".", ",").replace("1250", "1\xa0250"),
    "thousands commas": CLEAN.replace("-1250.25", '"-1,250.25"'),
    "typographic minus": CLEAN.replace("-", "−"),
    "separator hint": "sep=;\n" + SEMICOLONS,
    "padding": CLEAN.replace(",", ", ").replace("Peña", '"Peña"'),
    "trailing separators": CLEAN.replace("\n", ",\n"),
    "trailing separators in the body": NAMES + "\n" + BODY.replace("\n", ",\n"),
    "blank rows": CLEAN.replace("Zürich\n", "Zürich\n\n  \n,,\n") + ",,\n\n",
    "title": "Staff survey\n\n" + CLEAN,
    "padded title": "Staff survey,,\n,,\n" + CLEAN,
    "export details": "Exported,2024-01-31\nBy,Kim\n" + CLEAN,
    "group names": "Answers,,Place\n" + CLEAN,
    "units": f"{NAMES}\n-,EUR,\n{BODY}",
    "question texts": f"{NAMES}\nHow good?,How much?,Where?\n{BODY}",
    "totals": CLEAN + "8,-1242.75,Total\n",
    "marks for no value": CLEAN.replace(",,", ",n/a,"),
}


@pytest.fixture
def saved(tmp_path):
    def save(text, name="survey.csv", encoding="utf-8"):
        (tmp_path / name).write_bytes(text.encode(encoding))
        return tmp_path / name

    return save


@pytest.mark.parametrize("text", SAME.values(), ids=SAME)
def test_files_as_people_save_them(saved, text):
    pd.testing.assert_frame_equal(read(saved(text)), EXPECTED)


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "utf-16-le", "cp1252"])
def test_encodings(saved, encoding):
    pd.testing.assert_frame_equal(read(saved(CLEAN, encoding=encoding)), EXPECTED)


@pytest.mark.parametrize("encoding", ["utf-8", "cp1252"])
def test_what_comes_late_in_a_long_file_counts(saved, encoding):
    frame = read(saved("a,b,c\n" + "1,2,x\n" * 300_000 + "2.6,refused,Peña\n", encoding=encoding))
    assert frame.iloc[-1].tolist() == [2.6, "refused", "Peña"]


def test_options(saved):
    path = saved("a:b\nгод:x\n2:1.250\n", encoding="cp1251")
    frame = read(path, separator=":", decimal=",", encoding="cp1251", header=2)
    assert frame.to_dict("list") == {"год": [2], "x": [1250]}
    assert read(saved("1,2\n3,4\n"), header=False).to_dict("list") == {
        "column_1": [1, 3],
        "column_2": [2, 4],
    }


def test_aligned_columns_and_row_names_from_r(saved):
    aligned = read(saved('  y   x  g\n  1  0.5  "a b"\n 10  2.0  c \n', "survey.dat"))
    assert aligned.to_dict("list") == {"y": [1, 10], "x": [0.5, 2], "g": ["a b", "c"]}
    from_r = read(saved('"y" "g"\n"1" 4 "a"\n"2" 5 NA\n', "survey.txt"))
    assert (from_r.y.tolist(), from_r.g.isna().tolist()) == ([4, 5], [False, True])


def test_one_column_is_not_split(saved):
    frame = read(saved("answer\nStrongly agree\nNot at all\n", "survey.txt"))
    assert frame.answer.tolist() == ["Strongly agree", "Not at all"]


def test_qualtrics_export(saved, tmp_path):
    ids = ",".join(['"{""ImportId"":""QID""}"'] * 3)
    text = f'ResponseId,Q1,Q2\nResponse ID,"How\nuseful?",Tick all\n{ids}\nR_1,4,"1,3"\nR_2,5,2\n'
    frame = read(saved(text))
    assert frame.to_dict("list") == {"ResponseId": ["R_1", "R_2"], "Q1": [4, 5], "Q2": ["1,3", "2"]}
    assert frame.attrs["labels"]["Q1"] == "How useful?"
    assert json.loads(json.dumps(frame.attrs)) == frame.attrs
    frame.to_parquet(tmp_path / "copy.parquet")
    assert read(tmp_path / "copy.parquet").attrs["labels"] == frame.attrs["labels"]


def test_surveymonkey_export(saved):
    frame = read(
        saved("Respondent ID,Age,Rate us,\n,Response,Food,Service\n11,30,1,2\n12,40,2,3\n")
    )
    assert list(frame) == ["Respondent ID", "Age", "Rate us - Food", "Rate us - Service"]
    assert len(frame) == 2


@pytest.mark.parametrize(
    "text",
    [
        "y,age\nAgree,refused\nNeutral,31\nDisagree,45\n",
        "y,age\nDon't know,Refused\n1,31\n2,45\n",
        "y,age\n\nAgree,28\nNeutral,31\nDisagree,45\n",
        "loss,age\nSome,28\nNone,31\nTotal,45\n",
        ",y\n0,3\n1,4\n2,5\n",
        "id,2023,2024\n1,3,4\n2,4,5\n3,5,5\n",
    ],
)
def test_respondents_are_not_taken_for_headers_or_totals(saved, text):
    frame = read(saved(text))
    assert len(frame) == 3
    assert frame.columns[-1] == text.split("\n")[0].split(",")[-1]


def test_na_is_missing_except_among_country_codes(saved):
    frame = read(saved("country,sex,ok\nNA,NA,NA\nZA,F,TRUE\nBW,M,false\n"))
    assert frame.iloc[0].isna().tolist() == [False, True, True]
    assert frame.ok.tolist()[1:] == [True, False]


def test_long_identifiers_keep_every_digit(saved):
    frame = read(saved("id,y\n12345678901234567891,1\n12345678901234567892,2\n"))
    assert frame.id.nunique() == 2


def test_other_columns_settle_the_decimal_mark(saved):
    assert read(saved("a;b\n1.250;0,5\n980;1\n")).a.tolist() == [1250, 980]
    assert read(saved("a\tb\n1.250\t1.000,5\n980\t1\n")).a.tolist() == [1250, 980]
    assert read(saved("a;b\n1.250;0.5\n980;1\n")).a.tolist() == [1.25, 980]
    assert read(saved('a,b\n"$1,250",0.5\n$980,1\n')).a.tolist() == [1250, 980]
    with pytest.raises(DataError, match="decimal="):
        as_predictor(read(saved('a,b\n"1,250",1\n980,2\n')).a)


def test_numbers_among_words_follow_the_files_decimal_mark(saved):
    frame = read(saved("a;b;c\n1.250;0,5;1,5\n980;1;2\nrefused;2;refused\n"))
    for name, numbers in [("a", [1250, 980, np.nan]), ("c", [1.5, 2, np.nan])]:
        np.testing.assert_array_equal(as_predictor(blank_codes(frame[name], "refused")), numbers)


LONG = "a,b\n" + "1,x\n" * 200


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("a,b\n1,2\n3\n5,6\n", "Line 3 has 1 field where 2"),
        ('a,b\n1,"two\nlines"\n\n3,4,5\n5,6\n', "Line 5 has 3 fields"),
        ("a,b\n1,2,5\n3,4,5\n", "Line 2 has 3 fields"),
        (LONG + "3\n", "Line 202 has 1 field"),
        ('a,b\n1,x\n2,"open\n3,y\n', "Line 3 opens a quot"),
        (LONG + '2,"open\n3,y\n4,"again\n5,z\n', "Line 202 opens a quot"),
        ("1,2\n3,4\n", "header="),
        ("a;b\n1.250;1\n980;2\n", "1.250.*decimal="),
        ("a,b\n", "no rows"),
        ("", "empty"),
    ],
)
def test_malformed_and_ambiguous_files_name_the_cause(saved, text, words):
    with pytest.raises(DataError, match=f"survey.csv.*{words}"):
        read(saved(text))


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ({"encoding": "utf-8"}, "not utf-8 text"),
        ({"encoding": "klingon"}, "not known"),
        ({"header": 0}, "Count from 1"),
        ({"header": 40}, "Line 40"),
        ({"sheet": 1}, "does not apply"),
        ({"separator": "::"}, "one mark"),
        ({"decimal": ";"}, "decimal mark"),
    ],
)
def test_bad_options(saved, options, words):
    with pytest.raises(DataError, match=words):
        read(saved(CLEAN, encoding="cp1252"), **options)


def test_a_path_is_one_local_file(saved, tmp_path):
    saved("y\n1\n", "w1.csv")
    assert read(saved("y\n=1+1\n", "w[1].CSV")).y.item() == "=1+1"
    for path, words in [
        (tmp_path / "w2.csv", "Did you mean 'w1.csv'"),
        (tmp_path, "folder"),
        ((tmp_path / "w1.csv").as_uri(), "address"),
        (saved("", "a.docx"), "extension"),
    ]:
        with pytest.raises(DataError, match=words):
            read(path)


def test_a_small_csv_loads_nothing_slow(saved):
    code = (
        "import sys; from cutpoints.io import read; read(sys.argv[1]);"
        "print({'pyreadstat', 'python_calamine', 'matplotlib', 'scipy.stats'} & set(sys.modules))"
    )
    result = subprocess.run([sys.executable, "-c", code, saved(CLEAN)], capture_output=True)
    assert result.stdout.strip() == b"set()"


WORDS = st.text(alphabet="bcé日 ,;\t|\"'\n=<", max_size=6).map("q{}z".format)
ROWS = st.tuples(st.integers(-(10**9), 10**9), st.floats(-1e12, 1e12), WORDS)


@given(
    st.lists(ROWS, max_size=12),
    st.sampled_from([(",", "."), (";", ","), (";", "."), ("\t", ","), ("\t", "."), ("|", ".")]),
    st.sampled_from(["utf-8", "utf-8-sig", "utf-16"]),
    st.sampled_from(["\n", "\r\n"]),
    st.sampled_from([csv.QUOTE_MINIMAL, csv.QUOTE_ALL]),
    st.sampled_from([[], [["Wave 2"], []]]),
)
def test_whatever_is_written_is_read_back(
    tmp_path_factory, rows, marks, encoding, end, quoting, title
):
    rows = [*rows, (1, 0.5, "qz")]
    stream = io.StringIO()
    writer = csv.writer(stream, delimiter=marks[0], lineterminator=end, quoting=quoting)
    writer.writerows([*title, ["n", "x", "text"]])
    writer.writerows((n, repr(x).replace(".", marks[1]), text) for n, x, text in rows)
    path = tmp_path_factory.mktemp("written") / "survey.csv"
    path.write_bytes(stream.getvalue().encode(encoding))
    assert list(read(path).itertuples(index=False, name=None)) == rows


@given(st.binary(max_size=40) | st.text('a1,;.-"\n\r \té', max_size=40).map(str.encode))
def test_any_bytes_give_a_table_or_a_clear_error(tmp_path_factory, content):
    path = tmp_path_factory.mktemp("junk") / "survey.txt"
    path.write_bytes(content)
    try:
        assert len(read(path)) > 0
    except DataError as error:
        assert "survey.txt" in str(error)


def test_ticked_choices_in_a_tab_export_are_not_decimals(saved):
    frame = read(saved("ResponseId\tQ1\nResponse ID\tTick all\nR_1\t1,3\nR_2\t2\n", "survey.tsv"))
    assert frame.Q1.tolist() == ["1,3", "2"]
