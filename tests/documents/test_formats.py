"""Saved files are read back by other programs, which must find the same text and numbers."""

import re
import shutil
import subprocess
import sys
from html.parser import HTMLParser

import pandas as pd
import pytest
import simulated
from markdown_it import MarkdownIt

import cutpoints as cp
from cutpoints.display import Heading, Printable
from cutpoints.documents import FORMATS, markdown

DATA = simulated.survey()
MARKUP = [
    *("=1+1", "+SUM(A1)", "@me", "#N/A", "-2-3", r"\input{x}", "50% & $5_a #1 ^ {b} ~"),
    *("[1] a|b", "*bold* `c`", "<b>x</b> &amp;", "[a](b) ![c](d)", "1. first", "--- a -- b"),
    *("www.example.org", "http://example.org", "# no", "> no", "ends in \\", "Größe ≥ 5 χ²"),
]
SCRIPTS = ["Согласен", "非常同意", "Συμφωνώ", "نمی\u200cدانم"]
CONTROL = "a\x00b\x1bc\nd\re\u202ef\ufffe\ud800g"


class Titled(Printable):
    def __init__(self, title, table):
        self.title, self.table = title, table

    def blocks(self):
        return [Heading(self.title), self.table]


class Everywhere(Titled):
    """Puts each text in a heading, a paragraph, a header, a row's label and a cell."""

    def blocks(self):
        return [
            block
            for text in self.table
            for block in (
                Heading(text),
                text,
                pd.DataFrame([[text]], *[pd.Index([text], dtype=object)] * 2, dtype=object),
            )
        ]


class Page(HTMLParser):
    def __init__(self, html):
        super().__init__()
        self.texts, self.tags = [], set()
        self.feed(html.split("<body>")[-1])

    def handle_starttag(self, tag, attrs):
        self.tags.add(tag)

    def handle_data(self, data):
        self.texts += filter(None, [data.strip()])


def texts_in(path):
    if path.suffix == ".docx":
        body = pytest.importorskip("docx").Document(path).element.body
        return body.xpath(".//w:t/text()")
    if path.suffix == ".xlsx":
        sheet = pytest.importorskip("openpyxl").load_workbook(path).active
        cells = [cell for row in sheet for cell in row if cell.value is not None]
        assert {cell.data_type for cell in cells} <= {"s", "n"}
        return [cell.value for cell in cells]
    text = path.read_text(encoding="utf-8")
    if path.suffix == ".md":
        text = MarkdownIt().enable(["table", "strikethrough"]).render(text)
    page = Page(text)
    assert page.tags <= {
        "h3",
        "p",
        "div",
        "table",
        "thead",
        "tbody",
        "tr",
        "th",
        "td",
        "em",
        "strong",
    }
    return page.texts


def saved(result, path):
    if library := {".docx": "docx", ".xlsx": "openpyxl"}.get(path.suffix):
        pytest.importorskip(library)
    return result.save(path)


@pytest.mark.parametrize("suffix", [".docx", ".xlsx", ".html", ".md"])
def test_text_stays_text(suffix, tmp_path):
    path = saved(Everywhere("", [*MARKUP, *SCRIPTS, CONTROL]), tmp_path / f"a{suffix}")
    expected = [*MARKUP, *SCRIPTS, "a b c d e f  g"]
    assert texts_in(path) == [text for text in expected for _ in range(5)]


@pytest.mark.parametrize("suffix", [".docx", ".xlsx", ".html", ".md"])
def test_labels_in_a_table_of_models_stay_text(suffix, tmp_path):
    data = DATA.assign(g=[MARKUP[row % len(MARKUP)] for row in range(len(DATA))])
    table = cp.table(**{"=A1": cp.Ordinal("answer ~ g", data).fit()}, title="<i>")
    assert {*MARKUP, "=A1", "<i>", "ref."} <= set(texts_in(saved(table, tmp_path / f"a{suffix}")))


def test_latex_is_escaped(tmp_path):
    texts = [r"\input{x} 5% a_b", "[a]|*--<", "χ² Συμφωνώ é", CONTROL]
    found = Everywhere("", texts).save(tmp_path / "a.tex").read_text(encoding="utf-8")
    assert found.count(r"\textbackslash{}input\{x\} 5\% a\_b") == 5
    assert found.count(r"{[}a]\textbar{}{*}-{}-\ensuremath{<}") == 5
    assert found.count(r"\ensuremath{\chi}² Συμφωνώ é") == found.count("a b c d e f  g") == 5
    assert "LuaLaTeX" in found


@pytest.mark.skipif(not shutil.which("pdflatex"), reason="needs pdflatex")
def test_latex_compiles_within_the_page(tmp_path):
    chopit = simulated.model("chopit", DATA).fit()
    Everywhere("", MARKUP).save(tmp_path / "a.tex")
    cp.table(chopit, simulated.model("scale", DATA).fit()).save(tmp_path / "b.tex")
    cp.Ordinal("answer ~ x", DATA).sample(seed=1).save(tmp_path / "c.tex")
    packages = (tmp_path / "a.tex").read_text(encoding="utf-8").split()[2].rstrip(".")
    inputs = r"\begin{document}\input{a}\input{b}\input{c}\end{document}"
    (tmp_path / "paper.tex").write_text(r"\documentclass{article}" + packages + inputs)
    command = ["pdflatex", "-interaction=nonstopmode", "-no-shell-escape", "paper"]
    done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, errors="replace")
    assert done.returncode == 0 and "Overfull" not in done.stdout, done.stdout


def test_excel_holds_unrounded_numbers(tmp_path):
    fit = cp.Ordinal("answer ~ x", DATA).fit()
    path = saved(cp.table(fit), tmp_path / "a.xlsx")
    sheet = sys.modules["openpyxl"].load_workbook(path).active
    estimate, error = sheet["B4"], sheet["B5"]
    assert [estimate.value, error.value] == pytest.approx([fit.coef["x"], fit.se["x"]], rel=1e-14)
    assert [estimate.number_format, error.number_format] == [r"0.000\*\*\*", r"\(0.000\)"]


def test_a_long_table_is_saved_whole_with_its_caution(tmp_path):
    long = Titled("Long", pd.DataFrame({"n": range(1000, 1300)}))
    long._caution = "Do not rely on it."
    assert "more rows" in str(long)
    found = texts_in(long.save(tmp_path / "a.md"))
    assert found[3:-1:2] == [f"{n:,}" for n in range(1000, 1300)] and found[-1] == long.caution


@pytest.mark.parametrize("suffix", FORMATS)
def test_every_kind_of_analysis_saves(suffix, tmp_path):
    chopit = simulated.model("chopit", DATA).fit()
    for result in (
        chopit,
        chopit.marginal_effects(),
        chopit.adjusted_shares("country"),
        chopit.split_gap("country", "B", "A"),
        chopit.test_reporting(),
        cp.describe(DATA),
    ):
        path = saved(result, tmp_path / f"a{suffix}")
        found = path.read_text(encoding="utf-8") if suffix == ".tex" else texts_in(path)
        assert re.findall(r"[a-z]{4,}", str(result))[-1] in str(found)
        assert all(number in str(found) for number in re.findall(r"0\.\d+", str(result))) or (
            suffix == ".xlsx"  # It holds them unrounded.
        )


def test_a_failure_leaves_the_old_file(tmp_path, monkeypatch):
    def half(parts, path):
        path.write_text("half")
        raise OSError(28, "No space left on device")

    (old := tmp_path / "a.md").write_text("old")
    monkeypatch.setattr(markdown, "write", half)
    with pytest.raises(cp.CutpointsError, match="No space left"):
        cp.describe(DATA).save(old)
    assert list(tmp_path.iterdir()) == [old] and old.read_text() == "old"


def test_refusals_name_the_way_out(tmp_path, monkeypatch):
    wide = Titled("Wide", pd.DataFrame([range(70)]))
    with pytest.raises(cp.CutpointsError, match=r"one of \.tex, \.docx"):
        wide.save(tmp_path / "a.pdf")
    with pytest.raises(cp.CutpointsError, match="Word allows 63"):
        saved(wide, tmp_path / "a.docx")
    monkeypatch.delitem(sys.modules, "cutpoints.documents.word")
    monkeypatch.setitem(sys.modules, "docx", None)
    with pytest.raises(cp.CutpointsError, match=r"cutpoints\[office\]"):
        wide.save(tmp_path / "a.docx")
    assert not list(tmp_path.iterdir())
