"""One colour for an answer, and the pictures of a share, a mean or a long scale."""

from xml.etree import ElementTree

import numpy as np
import pandas as pd
import pytest
from matplotlib.colors import to_hex, to_rgb
from scipy.special import expit

import cutpoints as cp
from cutpoints.plot.drawing import canvas

AGREE = ["Strongly disagree", "Disagree", "Neutral", "Agree", "Strongly agree"]


@pytest.fixture(scope="module")
def survey():
    rng = np.random.default_rng(1)
    people = pd.DataFrame({"x": rng.normal(3, 1, 500), "g": rng.choice(["a", "b\x01\x1b"], 500)})
    latent = 0.5 * people["x"] + (people["g"] == "a") + rng.logistic(size=500)
    return people.assign(
        y=np.digitize(latent, [0, 1, 2, 3]) + 1, long=np.digitize(latent, np.linspace(-1, 5, 10))
    )


def drawn(picture, *given, **options):
    return canvas.figure_of(picture, *given, **options).axes[0]


@pytest.mark.parametrize("wording", [AGREE, AGREE[::-1]])
def test_an_answer_has_one_colour_and_agreement_is_blue(survey, wording):
    labels = {"y": dict(enumerate(wording, 1))}
    bars = drawn(cp.plot.likert, survey, "y", labels=labels).containers
    colours = [to_hex(bar[0].get_facecolor()) for bar in bars]
    red, _, blue = to_rgb(colours[wording.index("Agree")])
    assert blue > red
    # Without its lowest answer, the model's other answers keep their colours.
    fit = cp.Ordinal("y ~ x", survey[survey["y"] > 1], labels=labels).fit()
    assert [line.get_color() for line in drawn(fit.plot.effects, "x").lines] == colours[1:]


def test_groups_are_overlaid_for_a_share_or_the_mean(survey):
    fit = cp.Ordinal("y ~ x + g", survey).fit()
    shares = drawn(fit.plot.effects, "x", "g", at_least=4).lines
    means = drawn(fit.plot.effects, "x", "g", scores="mean").lines
    assert len(shares) == len(means) == 2
    for share, mean, shift in zip(shares, means, [0, fit.coef.iloc[1]], strict=True):
        latent = fit.coef["x"] * share.get_xdata() + shift
        above = expit(latent[:, None] - fit.cutpoints.to_numpy())
        assert share.get_ydata() == pytest.approx(above[:, 2])
        assert mean.get_ydata() == pytest.approx(1 + above.sum(axis=1))
    with pytest.raises(cp.ModelError, match="cannot be stacked"):
        fit.plot.effects("x", at_least=4, stacked=True)


def test_a_long_scale_is_stacked(survey):
    fit = cp.Ordinal("long ~ g", survey).fit()
    heights = [bars[0].get_height() for bars in drawn(fit.plot.effects, "g").containers]
    assert heights == pytest.approx(fit.predict({"g": ["a"]}).iloc[0].tolist())
    assert not drawn(fit.plot.effects, "g", stacked=False).containers


def test_control_characters_leave_an_svg_well_formed(survey):
    fit = cp.Ordinal("y ~ x + g", survey).fit()
    for ax in (
        drawn(fit.plot.effects, "g"),
        drawn(fit.plot.effects, "x", "g", at_least=4),
        drawn(fit.plot.coefficients),
        drawn(cp.plot.likert, survey, "g", by="y", levels=["a", "b\x01\x1b"], title="\x00\ufffe"),
    ):
        assert "b" in "".join(ElementTree.fromstring(canvas.as_svg(ax.figure)).itertext()).split()
