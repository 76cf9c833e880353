"""Redraw the manual's pictures: python docs/images/draw.py."""

import contextlib
import re
import tempfile
from pathlib import Path

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
from PIL import Image

import cutpoints as cp

HERE = Path(__file__).resolve().parent


def save(axes, name, note):
    figure = np.ravel(axes)[0].figure
    figure.text(0.99, 0, note, ha="right", va="top", size="small", color="dimgray")
    figure.savefig(HERE / name, dpi=120, bbox_inches="tight")
    plt.close("all")
    Image.open(HERE / name).convert("RGB").quantize(256).save(HERE / name, optimize=True)


def run(page):
    """Run a page's examples, so that its pictures show the very results that it describes."""
    text, names = (HERE.parent / page).read_text(encoding="utf-8"), {}
    with tempfile.TemporaryDirectory() as folder, contextlib.chdir(folder):
        for block in re.findall(r"^```python\n(.*?)^```", text, re.DOTALL | re.MULTILINE):
            exec(block, names)
    return names


def front_page():
    ages = ["18 to 29", "30 to 44", "45 to 64", "65 and over"]
    people = pd.DataFrame({"age": np.random.default_rng(0).choice(ages, 2000)})
    survey = cp.simulate(
        people,
        answer="Most people can be trusted",
        levels=["Strongly disagree", "Disagree", "Neutral", "Agree", "Strongly agree"],
        coef={f"age[T.{age}]": 0.45 * step for step, age in enumerate(ages[1:], 1)},
        cutpoints=[-1.5, -0.1, 0.9, 2.4],
        seed=1,
    )
    chart = cp.plot.likert(survey, "Most people can be trusted", by="age")
    save(chart, "likert.png", "Simulated data")


def attitudes():
    page, source = run("tutorial-attitudes.md"), "Data: bfi, from the SAPA project"
    chart = cp.plot.likert(page["survey"], "at_ease", by="gender", levels=page["levels"])
    save(chart, "attitudes-likert.png", source)
    save(page["posterior"].plot.versus(page["he"], page["she"]), "attitudes-versus.png", source)


def vignettes():
    chart = run("tutorial-vignettes.md")["fit"].plot.adjusted(by="country", reference="east")
    save(chart, "vignettes-adjusted.png", "Simulated data")


if __name__ == "__main__":
    front_page()
    attitudes()
    vignettes()
