"""Two people in three panels: their latent means, their latent values and their answers."""

from typing import Any

import numpy as np
from matplotlib.axes import Axes

from cutpoints.analysis.checks.smoothing import density
from cutpoints.analysis.predict.effect_grid import pooled_probabilities
from cutpoints.analysis.predict.versus import Pair, Versus, versus
from cutpoints.display import percent
from cutpoints.plot.drawing import canvas, lettering
from cutpoints.plot.drawing.colours import INK, MUTED, group_colours
from cutpoints.plot.drawing.legends import legend_beside

_WIDTH = 3.2
_MOST_CUTS = 10
_COLOURS = group_colours(2)


def two_people(pair: Pair, level: float, ax: Any) -> np.ndarray:
    """Draw each sense in which A may be above B, under its probability."""
    result = versus(pair, level)
    with canvas.panels(ax, 3, size=(_WIDTH, 3.3)) as axes:
        _means(axes[0], pair, result)
        _values(axes[1], pair, result)
        _answers(axes[2], pair, result)
        for panel in axes[:2]:
            panel.set_yticks([])
            panel.set_ylim(bottom=0)
            panel.spines["left"].set_visible(False)
        lettering.caption(
            axes,
            f"A: {pair.people[0]}. B: {pair.people[1]}.",
            "The left panel uses the normal approximation."
            * (result.approximate and axes[0].axison),
            f"Lines on the bars are {100 * level:g}% intervals.",
            result.caution,
        )
    return axes


def _means(ax: Axes, pair: Pair, result: Versus) -> None:
    centre, se, *_ = result.tidy().loc["mean_difference"]
    if not se > 0:
        apart = f"{abs(centre):.3g} apart" if np.isfinite(centre) else "infinitely far apart"
        _in_words(ax, f"Their latent means are {'the same' if result.same_mean else apart}.")
        return
    ax.set_xlabel("A's latent mean less B's")
    ax.axvline(0, color=INK, linewidth=0.8)
    if (parameters := pair.predictive.parameters).evaluations > 1:
        draws = parameters.plausible(parameters.evaluations, np.random.default_rng(0))
        x, height = density(pair.difference(draws))
    else:
        z = np.linspace(-3.8, 3.8, 160)
        x, height = centre + se * z, np.exp(-z * z / 2) / (se * np.sqrt(2 * np.pi))
    for side, colour in zip((x >= 0, x <= 0), _COLOURS, strict=True):
        ax.fill_between(x, height, where=side, color=colour, alpha=0.35, linewidth=0)
    ax.plot(x, height, color=INK, linewidth=1.2)
    _title(ax, "A's latent mean is higher", result.mean_higher_text)


def _values(ax: Axes, pair: Pair, result: Versus) -> None:
    _title(ax, "A's latent value is higher", percent(result.latent_higher))
    if np.isnan(result.mean_higher):
        _in_words(ax, "Separation puts them on no common scale.")
        return
    estimate, predictive = pair.estimate, pair.predictive
    theta, equation, link = predictive.parameters.theta, predictive.equation, predictive.link
    means, scales, sds = equation.mean(theta), equation.scale(theta), predictive.group_sd(theta)
    tail = 0.06 if np.isinf(link.variance) else 0.003
    left, right = link.quantile(np.array([tail, 1 - tail]))
    cuts = equation.cuts(theta)
    start, stop = (means + left * scales - 2 * sds).min(), (means + right * scales + 2 * sds).max()
    x = np.linspace(start, stop, 160)
    shown = estimate.layout.latent(theta, x)
    shared = np.array_equal(cuts[:, 0], cuts[:, 1])
    for person, colour in enumerate(_COLOURS):
        z, ratio = (x - means[person]) / scales[person], sds[person] / scales[person]
        nodes = predictive.nodes(ratio)
        height = (
            sum(w * np.exp(link.log_pdf(z - ratio * node)) for node, w in nodes) / scales[person]
        )
        ax.fill_between(shown, height, color=colour, alpha=0.15, linewidth=0)
        ax.plot(shown, height, color=colour, linewidth=1.6, linestyle=("-", "--")[person])
        if len(cuts) <= _MOST_CUTS and not (shared and person):
            for cut in estimate.layout.latent(theta, cuts[:, person]):
                ax.axvline(cut, color=MUTED if shared else colour, lw=0.8, linestyle=":")
    ax.set_xlim(shown[0], shown[-1])
    ax.set_xlabel("Latent value" + " (dotted: cut points)" * (len(cuts) <= _MOST_CUTS))


def _answers(ax: Axes, pair: Pair, result: Versus) -> None:
    labels, summary = pooled_probabilities(
        pair.estimate, pair.predictive, pair.question, result.level
    )
    bars = []
    for person, colour in enumerate(_COLOURS):
        y = np.arange(len(labels)) + 0.2 - 0.4 * person
        bars.append(ax.barh(y, summary.estimate[:, person], 0.38, color=colour, alpha=0.8))
        ax.hlines(y, summary.low[:, person], summary.high[:, person], color=INK, lw=1)
    lettering.label_rows(ax, labels, 2.2)
    lettering.percent_axis(ax.xaxis)
    ax.set_xlabel(lettering.wrap(f"Probability ({pair.question})", _WIDTH - 0.6))
    legend_beside(ax, bars, ["A", "B"])
    _title(ax, "A's answer is at least as high", percent(result.answer_at_least))


def _in_words(ax: Axes, text: str) -> None:
    ax.set_axis_off()
    middle: dict[str, Any] = {"ha": "center", "va": "center", "transform": ax.transAxes}
    ax.text(0.5, 0.5, lettering.wrap(text, 1.8), fontsize=canvas.FONT_SIZE + 1, **middle)


def _title(ax: Axes, claim: str, chance: str) -> None:
    lettering.title(ax, claim).set_text(f"{claim}\nwith probability {chance}")
