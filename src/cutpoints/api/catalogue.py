"""What each analysis needs, and its name on the command line.

This one table drives the refusals, tab completion, `--show` and the report. It imports nothing
slow, because `--help` reads it.
"""

from collections.abc import Mapping
from dataclasses import dataclass, field
from enum import Enum


class Need(Enum):
    """Something that a result may lack. The value completes "X needs ...", with the way out."""

    FIT = "a maximum likelihood fit, and this is a posterior. Call it on model.fit()"
    DRAWS = "posterior draws, and this is a maximum likelihood fit. Call it on model.sample()"
    VIGNETTES = "vignettes, and this model has no vignettes. Name them with vignettes=, in Chopit"
    THRESHOLDS = (
        "cut points that differ between people, and this model gives everyone the same cut "
        "points. Name covariates in thresholds=, best with vignettes"
    )
    OWN_CUTS = (
        "cut points that differ between people, and this model gives everyone the same cut "
        "points. Name covariates in thresholds=, or give a Chopit a person shift"
    )
    GROUPS = "group effects. Add them to the formula, like (1 | country)"
    ODDS = "the logit link, a predictor, and no scale formula. Change the model"
    PLAIN = (
        "a plain model, without vignettes, group effects, threshold covariates, a scale formula or "
        "answers given as ranges. Leave those out"
    )
    TRAIT = "items that measure one trait. Name three or more in Graded"
    QUESTION = (
        "a model of one question, and this is a graded model of a trait. Fit the item alone with "
        "Ordinal"
    )
    ROWS = (
        "the respondents' rows, and they are in partitions. Load the rows, or a sample of them, "
        "into pandas with .compute()"
    )
    ONE_TABLE = (
        "a single table, and this result pools several imputations. Call it on a model of one "
        "completed table, and then of some others"
    )


FIT, DRAWS, ROWS, PLAIN, ODDS = Need.FIT, Need.DRAWS, Need.ROWS, Need.PLAIN, Need.ODDS
VIGNETTES, THRESHOLDS, GROUPS = Need.VIGNETTES, Need.THRESHOLDS, Need.GROUPS
TRAIT = Need.TRAIT


@dataclass(frozen=True)
class Analysis:
    """A row of the table.

    `show` is its name after `--show` and then the options that it takes, of which those that end
    in ! are required. `instead` names what to use when a need is not met. One that is
    `descriptive` rests on the answers alone, so doubts about the draws do not touch it.
    """

    needs: tuple[Need, ...] = ()
    show: str = ""
    instead: Mapping[Need, str] = field(default_factory=dict)
    descriptive: bool = False


_AVERAGING = "by at at_least at_most scores confidence question groups reference"
_SCORING = "information p_values seed"
_BY_LOO = "cp.compare() on posteriors with and without"

# All other analyses need a model of one question, unless they need a trait.
OF_ANY_MODEL = {
    *("tidy", "conf_int", "summary", "test", "pairwise", "convergence", "plot.coefficients"),
    *("plot.trace", "plot.density", "plot.autocorrelation"),
    *("test_terms", "report"),
}

# By method of a result. One that has no row needs nothing else.
CATALOGUE = {
    "tidy": Analysis((), "intervals confidence"),
    "odds_ratios": Analysis((ODDS,), "odds-ratios confidence", {ODDS: "marginal_effects()"}),
    "convergence": Analysis((ROWS,), "convergence", descriptive=True),
    "test": Analysis((), "hypothesis hypothesis! confidence"),
    "test_terms": Analysis((FIT,), "terms test", {FIT: f"{_BY_LOO} the term"}),
    "profile_intervals": Analysis(
        (FIT, ROWS), "profile terms confidence", {FIT: "the posterior's intervals in tidy()"}
    ),
    "brant": Analysis(
        (FIT, PLAIN, ROWS), "brant", {FIT: f"{_BY_LOO} thresholds=", PLAIN: "test_parallel()"}
    ),
    "test_parallel": Analysis((FIT,), "parallel", {FIT: f"{_BY_LOO} thresholds="}),
    "test_scale": Analysis((FIT,), "scale", {FIT: f"{_BY_LOO} scale="}),
    "goodness_of_fit": Analysis((FIT, ROWS), "goodness bins", {FIT: "predictive_check()"}),
    "pseudo_r2": Analysis((ROWS,), "r2 confidence"),
    "marginal_effects": Analysis((ROWS,), f"effects terms {_AVERAGING}"),
    "average_probabilities": Analysis((ROWS,), f"probabilities {_AVERAGING}"),
    "contrast": Analysis((ROWS,), f"contrast contrast! {_AVERAGING}"),
    "pairwise": Analysis((ROWS,), f"pairwise pairwise! control adjust compare {_AVERAGING}"),
    "versus": Analysis((), "versus versus! confidence question groups"),
    "residuals": Analysis((ROWS,)),
    "classification": Analysis((ROWS,), "classification question groups"),
    "predictive_check": Analysis((ROWS,), "check by confidence question seed"),
    "loo": Analysis((DRAWS,), "loo", {DRAWS: "aic"}),
    "test_assumptions": Analysis((FIT, VIGNETTES, ROWS), f"assumptions {_SCORING}"),
    "choose_vignettes": Analysis(
        (FIT, VIGNETTES, ROWS), f"choose-vignettes max_size null {_SCORING}"
    ),
    "sensitivity": Analysis((FIT, VIGNETTES, ROWS), "sensitivity sensitivity! confidence"),
    "test_reporting": Analysis((FIT, THRESHOLDS), "reporting", {FIT: "the intervals in tidy()"}),
    "naive": Analysis((THRESHOLDS, ROWS), "naive confidence"),
    "adjusted_shares": Analysis(
        (THRESHOLDS, ROWS), "adjusted by! reference at confidence question"
    ),
    "split_gap": Analysis((THRESHOLDS, ROWS), "gap by! reference at confidence question"),
    "league": Analysis(
        (THRESHOLDS, ROWS), "league by! reference at at_least at_most scores confidence question"
    ),
    "thresholds": Analysis((Need.OWN_CUTS,)),
    "threshold_intervals": Analysis((Need.OWN_CUTS,)),
    "latent_level": Analysis((ROWS,), "levels by! confidence"),
    "vignette_order": Analysis((VIGNETTES, ROWS), "order", descriptive=True),
    "ranks": Analysis((VIGNETTES, ROWS), "ranks by kind", descriptive=True),
    "health_index": Analysis((FIT, ROWS), "health best! by bootstrap confidence seed"),
    "group_effects": Analysis((GROUPS,), "groups grouping confidence"),
    "icc": Analysis((GROUPS,), "icc confidence"),
    "test_variances": Analysis((FIT, GROUPS), "variances", {FIT: f"{_BY_LOO} the group effects"}),
    "scores": Analysis((TRAIT,)),
    "plausible_values": Analysis((TRAIT,)),
    "reliability": Analysis((TRAIT,)),
    "item_curves": Analysis((TRAIT,)),
    "information": Analysis((TRAIT,)),
    "item_fit": Analysis((TRAIT, FIT)),
    "test_dif": Analysis((TRAIT, FIT)),
    "to_arviz": Analysis((DRAWS,)),
    "to_marginaleffects": Analysis((ROWS,)),
    "report": Analysis((ROWS,)),
    "plot.effects": Analysis((ROWS,)),
    "plot.marginal_effects": Analysis((ROWS,)),
    "plot.residuals": Analysis((ROWS,)),
    "plot.qq": Analysis((ROWS,)),
    "plot.residual_autocorrelation": Analysis((ROWS,)),
    "plot.predictive_check": Analysis((ROWS,)),
    "plot.classification": Analysis((ROWS,)),
    "plot.trace": Analysis((DRAWS,)),
    "plot.density": Analysis((DRAWS,), instead={DRAWS: "plot.coefficients()"}),
    "plot.autocorrelation": Analysis((DRAWS,), instead={DRAWS: "plot.residual_autocorrelation()"}),
    "plot.item_curves": Analysis((TRAIT,)),
    "plot.information": Analysis((TRAIT,)),
    "plot.dif": Analysis((TRAIT, FIT)),
    "plot.groups": Analysis((GROUPS,)),
    "plot.thresholds": Analysis((THRESHOLDS,)),
    "plot.vignettes": Analysis((VIGNETTES, ROWS), descriptive=True),
    "plot.sensitivity": Analysis((FIT, VIGNETTES, ROWS)),
    "plot.league": Analysis((THRESHOLDS, ROWS)),
    "plot.adjusted": Analysis((THRESHOLDS, ROWS)),
}

# The rows above that hold for pooled imputations. The others need one table.
POOLED = frozenset(
    """tidy odds_ratios test test_terms test_parallel test_scale test_reporting marginal_effects
    average_probabilities contrast pairwise versus naive adjusted_shares split_gap thresholds
    threshold_intervals group_effects icc plot.effects plot.marginal_effects plot.groups
    league plot.league plot.adjusted plot.trace plot.density plot.autocorrelation""".split()  # noqa: SIM905
)
