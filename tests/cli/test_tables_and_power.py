"""`table`, `power` and `--save` give what the library gives."""

from pathlib import Path

import pytest

import cutpoints as cp


def test_table(run, survey):
    done = run(
        'table survey.csv "y ~ age" "y ~ age + sex" --names Crude,Full --odds-ratios --digits 2 '
        "--confidence 0.9 --no-stars --omit cutpoints --title Trust --save a.tex"
    )
    fits = {"Crude": "y ~ age", "Full": "y ~ age + sex"}
    fits = {name: cp.Ordinal(formula, survey).fit() for name, formula in fits.items()}
    options = {"digits": 2, "level": 0.9, "stars": False, "omit": "cutpoints", "title": "Trust"}
    table = cp.table(**fits, odds_ratios=True, **options)
    assert done.out == f"{table}\n"
    assert Path("a.tex").read_bytes() == table.save("b.tex").read_bytes()
    first = run('table survey.csv "y ~ age" --json').json["table"][0]
    assert first["estimate"] == pytest.approx(fits["Crude"].coef["age"])


def test_power(run):
    found = run("power 20%,50%,20%,10% --odds-ratio 2 --power 0.9 --json").json
    assert (found["n"], found["n_treated"]) == (pytest.approx(298.241629), 150)
    assert "75.2%" in run("power .2,.5,.2,.1 --odds-ratio 2 --n 200").out


@pytest.mark.parametrize(
    ("line", "text"),
    [
        ('fit survey.csv "y ~ age" --show effects', "Average marginal effects"),
        ('compare survey.csv "y ~ age" "y ~ age + sex" --json', "model 2"),
        ("describe survey.csv", "towns"),
        ("power 1,1 --odds-ratio 2 --n 200", "200 people"),
    ],
)
def test_save(run, survey, line, text):
    assert "Wrote a.md" in run(f"{line} --save a.md").err
    assert text in Path("a.md").read_text(encoding="utf-8")


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("table survey.csv", "one or more formulas"),
        ('table survey.csv "y ~ 1" "y ~ age" --names a,a', "different name"),
        ('table survey.csv "y ~ 1" --names title', "Capitalise"),
        ('table survey.csv "y ~ 1" --save a.pdf', "must end in"),
        ('table survey.csv "y ~ 1" --save survey.csv', "overwrite the input"),
        ('fit survey.csv "y ~ 1" --save a.html --report ./a.html', "same file"),
        ("power 1,1 --odds-ratio 2", "either --n"),
        ("power a,b --odds-ratio 2 --n 50", "list of numbers"),
    ],
)
def test_refusals(run, survey, line, message):
    assert message in run(line).error()
