"""The groups of options that several commands share. None means that one was not given."""

from dataclasses import dataclass
from typing import Annotated, Any

from cyclopts import Group, Parameter

from cutpoints import choices
from cutpoints.cli.lists import flag
from cutpoints.cli.terminal import UsageError

Codes = Annotated[list[str] | None, Parameter(allow_leading_hyphen=True, metavar="A,B")]
Numbers = Annotated[list[str] | None, Parameter(allow_leading_hyphen=True, metavar="[TERM=]NUMBER")]
Columns = Annotated[list[str] | None, Parameter(metavar="A,B")]
Column = Annotated[str | None, Parameter(metavar="COLUMN")]
Terms = Annotated[str | None, Parameter(metavar="FORMULA")]
Output = Annotated[str | None, Parameter(metavar="FILE")]
Saving = Annotated[
    Output, Parameter(help="Also write what is printed to .tex, .docx, .xlsx, .html or .md.")
]


def given(options: Any, *names: str) -> dict[str, Any]:
    """Return those of the named options, by default of all, that were given."""
    values = {name: getattr(options, name) for name in names or vars(options)}
    return {
        name: value for name, value in values.items() if value is not None and value is not False
    }


def refuse(options: dict[str, Any], reason: str) -> None:
    """Refuse the first of these options that was given, since it would have no effect."""
    for name, value in options.items():
        if value is not None and value is not False:
            raise UsageError(f"{flag(name)} {reason}.")


@Parameter(name="*", group=Group("Reading the file (worked out unless given)", sort_key=6))
@dataclass(frozen=True, kw_only=True)
class Reading:
    """How to read a file.

    Parameters
    ----------
    sheet
        A workbook's sheet: its name, or its place counted from 1.
    separator
        The character between fields, or 'tab' or 'space'.
    decimal
        The decimal mark: '.' or ','.
    encoding
        The text encoding, such as cp1251.
    header
        The line of the column names, counted from 1, or 'false' if there is none.
    """

    sheet: str | None = None
    separator: str | None = None
    decimal: str | None = None
    encoding: str | None = None
    header: str | None = None


@Parameter(name="*", group=Group("Answers", sort_key=2))
@dataclass(frozen=True, kw_only=True)
class Coding:
    r"""What the answers mean, which rows count, and how much.

    Parameters
    ----------
    levels
        The answers from lowest to highest. Like every list, it may be comma-separated or
        repeated. Write a comma inside a label as `\,`
    missing
        Codes that mean no answer, such as -9,98. For any other column, name it: age=999.
    where
        The rows to use, such as "age >= 65 and sex == 'f'". The others stay in a survey's design.
    labels
        What to show for columns and codes, such as Q1=Department,china:0=Mexico,china:1=China.
    counts
        A column of how many people each row stands for.
    weights
        A column of sampling weights, or 'none' to switch off an SPSS file's own.
    """

    levels: Codes = None
    missing: Codes = None
    where: Annotated[str | None, Parameter(metavar="CONDITION")] = None
    labels: Annotated[list[str] | None, Parameter(metavar="COLUMN[:CODE]=TEXT")] = None
    counts: Column = None
    weights: Column = None


@Parameter(name="*", group=Group("Survey design and imputations", sort_key=3))
@dataclass(frozen=True, kw_only=True)
class Surveying:
    """How the rows were drawn and completed.

    Parameters
    ----------
    cluster
        A column of sampling units.
    strata
        A column of strata.
    fpc
        A column of population sizes or sampling fractions.
    replicates
        Columns of replicate weights, or a pattern in quotes, such as "repwt*".
    replicate_method
        How they were made.
    rho
        Fay's coefficient.
    replicate_scale
        Replaces the method's own factor for the sum of squares.
    rscales
        A further factor for each replicate, or one for all.
    replicate_df
        The design's degrees of freedom. By default the rank of the replicates less one.
    multipliers
        The replicate columns are factors that multiply the weights.
    imputation
        The column that numbers imputed tables, whose results are pooled. 0 is left out.
    """

    cluster: Column = None
    strata: Column = None
    fpc: Column = None
    replicates: Columns = None
    replicate_method: choices.Replication | None = None
    rho: float | None = None
    replicate_scale: float | None = None
    rscales: Columns = None
    replicate_df: float | None = None
    multipliers: bool = False
    imputation: Column = None


@Parameter(name="*", group=Group("Model", sort_key=3))
@dataclass(frozen=True, kw_only=True)
class Modelling:
    """What to fit.

    Parameters
    ----------
    link
        By default logit, or probit with vignettes.
    vignettes
        Columns that rate anchoring vignettes, for a CHOPIT model.
    vignette_means
        Covariates of a vignette's level, such as "paul ~ country". Repeat it for other vignettes.
    first_cut
        With vignettes: covariates that move the first cut point, and the rest by as much.
    vignette_scale
        The vignettes' error scale. By default common.
    person_shift
        With vignettes, give each respondent a normal shift of all their cut points.
    thresholds
        Covariates that move the cut points, such as "~ country". With vignettes, by default
        the formula's predictors.
    form
        How they move them. By default exponential; linear is partial proportional odds.
    scale
        Covariates of the latent error's log scale, such as "~ age".
    spacing
        Of the cut points. By default flexible.
    offset
        A column added to the mean with a coefficient of one.
    """

    link: choices.Link | None = None
    vignettes: Columns = None
    vignette_means: Annotated[list[str] | None, Parameter(metavar="FORMULA")] = None
    first_cut: Terms = None
    vignette_scale: choices.VignetteScale | None = None
    person_shift: bool = False
    thresholds: Terms = None
    form: choices.Form | None = None
    scale: Terms = None
    spacing: choices.Spacing | None = None
    offset: Column = None
    surveying: Surveying = Surveying()

    def check(self) -> None:
        """Refuse the options that this kind of model has no use for."""
        if self.vignettes:
            return
        refuse(
            given(self, "vignette_means", "first_cut", "vignette_scale", "person_shift"),
            "applies only with --vignettes",
        )
        if self.thresholds is None:
            refuse(given(self, "form"), "applies only with --thresholds or --vignettes")


@Parameter(name="*", group=Group("Estimation", sort_key=4))
@dataclass(frozen=True, kw_only=True)
class Estimation:
    """How to fit it.

    Parameters
    ----------
    robust
        Use sandwich errors.
    no_robust
        With vignettes, take one person's answers for independent, as the textbook errors do.
    no_small_sample
        Give the textbook errors and tests, as R does, with no correction for few groups, few
        clusters, few people or tiny categories.
    bias_reduction
        Use Firth's adjusted scores, which keep estimates finite under separation.
    quadrature
        Nodes for each group effect; 1 is Laplace. By default enough to be accurate.
    bayes
        Sample the posterior instead of maximising the likelihood.
    draws
        Draws in each chain. By default 1000.
    chains
        By default 4.
    prior_sd
        The sd of a normal prior for every coefficient, or for some: treat=0.35,age=0.01. The
        default prior is weak, and does not depend on the predictors' units or origins.
    prior_mean
        That prior's mean, given in the same way. By default 0.
    prior_cutpoints
        The sd of normal priors on the cut points too, as in a JAGS script.
    method
        The sampler. By default auto.
    seed
        Makes draws and simulations repeatable.
    """

    robust: bool = False
    no_robust: bool = False
    no_small_sample: bool = False
    bias_reduction: bool = False
    quadrature: int | None = None
    bayes: bool = False
    draws: int | None = None
    chains: int | None = None
    prior_sd: Numbers = None
    prior_mean: Numbers = None
    prior_cutpoints: float | None = None
    method: choices.Sampler | None = None
    seed: int | None = None

    def check(self, *, simulates: bool = False) -> None:
        """Refuse the other method's options. `simulates` says that the seed has another use."""
        if self.seed is not None and self.seed < 0:
            raise UsageError(f"--seed must be 0 or more, not {self.seed}.")
        if self.robust:
            refuse(given(self, "no_robust"), "cannot be combined with --robust")
        if self.bayes:
            fitting = given(
                self, "robust", "no_robust", "no_small_sample", "bias_reduction", "quadrature"
            )
            refuse(fitting, "does not apply with --bayes")
            return
        sampling = given(
            self, "draws", "chains", "prior_sd", "prior_mean", "prior_cutpoints", "method"
        )
        refuse(sampling, "applies only with --bayes")
        if not simulates:
            refuse(given(self, "seed"), "applies only with --bayes, or to something simulated")


def check_confidence(confidence: float | None) -> None:
    """Refuse a coverage that is not a probability."""
    if confidence is not None and not 0 < confidence < 1:
        raise UsageError(f"--confidence must be between 0 and 1, such as 0.9, not {confidence:g}.")
