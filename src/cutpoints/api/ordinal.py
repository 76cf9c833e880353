"""`Ordinal` and `Chopit`: a model and its data, ready to fit or to sample."""

import inspect
from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import cache, partial
from typing import Any

from cutpoints.api.results import Fit, Posterior
from cutpoints.api.summary import data_blocks, model_blocks, note_blocks
from cutpoints.choices import Form, Link, Sampler, Spacing, VignetteScale
from cutpoints.data.imputations import completed_tables, subset_of_each
from cutpoints.data.partitions import is_partitioned
from cutpoints.data.replicates import Replicates
from cutpoints.display import Block, Printable
from cutpoints.errors import warn
from cutpoints.fitting import bayes, maximum_likelihood
from cutpoints.fitting.partitions.partitioned import PartitionedProblem
from cutpoints.fitting.refits.imputations import pooled_draws
from cutpoints.inference.priors import PriorChoice
from cutpoints.model.imputed import ImputedProblem
from cutpoints.model.problem import Problem
from cutpoints.model.spec import Call, ModelSpec


class Model(Printable):
    """What `Ordinal`, `Chopit` and `Graded` share."""

    _problem: Problem

    def _specify(self, model: type, arguments: Mapping[str, Any]) -> None:
        """Prepare the model that the arguments of a public class's `__init__` describe."""
        defaults, data = _defaults(model), arguments["data"]
        options = {name: arguments[name] for name in defaults}
        given = {
            name: value
            for name, value in options.items()
            if value is not None and not (isinstance(value, str | bool) and value == defaults[name])
        }
        call = Call(model.__name__, given)
        self._problem = self._prepare(arguments["formula"], data, call=call, **options)
        _issue(self._problem.notes)

    def _prepare(self, formula: str, data: Any, **options: Any) -> Problem:
        spec = ModelSpec.parse(formula, **options)
        if is_partitioned(data):
            return PartitionedProblem.prepare(spec, data)
        if tables := completed_tables(data, spec.imputation):
            subset = subset_of_each(spec.subset, data, spec.imputation)
            return ImputedProblem.of_tables(replace(spec, subset=subset), tables)
        return Problem.prepare(spec, data)

    def fit(
        self,
        *,
        robust: bool | None = None,
        small_sample: bool = True,
        bias_reduction: bool = False,
        quadrature: int | None = None,
    ) -> Fit:
        """Fit by maximum likelihood.

        Parameters
        ----------
        robust
            Use sandwich errors. A survey design always has design-based ones. By default a CHOPIT's
            errors and Wald tests allow one person's answers to be related, and False does not.
        small_sample
            Correct group spreads, errors, intervals and tests for few groups, few clusters, few
            people and tiny categories. False gives the textbook ones, as R prints them.
        bias_reduction
            Use Firth's adjusted scores, whose estimates stay finite under separation.
        quadrature
            The nodes for each group effect; 1 is the Laplace approximation. By default,
            enough to be accurate.

        Returns
        -------
        Fit

        References
        ----------
        Firth (1993). Bias reduction of maximum likelihood estimates. Biometrika 80, 27-38.

        Examples
        --------
        >>> model = cp.Ordinal("answer ~ age + sex", survey)
        >>> model.fit(robust=True).coef.round(2).to_dict()
        {'age': 0.03, 'sex[T.male]': -1.1}
        """
        maximum = maximum_likelihood.fit(
            self._problem,
            robust=robust,
            small_sample=small_sample,
            bias_reduction=bias_reduction,
            quadrature=quadrature,
        )
        _issue(maximum.notes)
        return Fit(maximum)

    def sample(
        self,
        *,
        draws: int = 1000,
        chains: int = 4,
        prior: PriorChoice = None,
        seed: int | None = None,
        method: Sampler = "auto",
    ) -> Posterior:
        """Sample the posterior.

        Parameters
        ----------
        draws, chains
            The draws kept in each chain, and the number of chains.
        prior
            By default a weak prior that does not depend on the predictors' units or origins.
            A `NormalPrior` is for every coefficient, and a dict of them for the labels or terms
            that it names.
        seed
            Makes the draws repeatable. Without one, the result prints the seed it chose.
        method
            "independence", "hmc" or "nuts". "auto" takes the first for a nearly normal
            posterior, and the second for any other and for shared effects.

        Returns
        -------
        Posterior

        References
        ----------
        Hoffman and Gelman (2014). The No-U-Turn sampler. JMLR 15, 1593-1623.

        Examples
        --------
        >>> model = cp.Ordinal("answer ~ age + sex", survey)
        >>> sampled = model.sample(prior={"sex": cp.NormalPrior(0.35)}, seed=1)
        """
        sample = partial(bayes.sample, draws=draws, chains=chains, prior=prior, method=method)
        sampled = pooled_draws(self._problem, sample, bayes.chosen_seed(seed))
        _issue(sampled.notes)
        return Posterior(sampled)

    def blocks(self) -> Sequence[Block]:
        problem = self._problem
        blocks = [*model_blocks(problem), *data_blocks(problem), *note_blocks(problem.notes)]
        return list(map(problem.labels.block, blocks))


class Ordinal(Model):
    """A regression for one ordered answer: P(answer <= j) = F((cut_j - mean) / scale).

    Parameters
    ----------
    formula
        Such as `"honest ~ age + gender"`. Add group effects as `(1 | country)`, and give an
        answer known only as a range as `between(low, high)`. A formula is Python code.
    data
        A pandas or Polars DataFrame, an Arrow table, or a Dask DataFrame. A list of tables
        completed by multiple imputation gives pooled results.
    link
        "logit", "probit", "cloglog", "loglog" or "cauchit".
    levels
        The answers from lowest to highest.
    missing
        Codes that mean no answer: a list for the answer, or a list for each column by name.
    subset
        The rows to use: a condition such as `"age >= 65"`, or True or False for each. Under a
        survey design they are a domain, and the other rows stay in the design.
    labels
        What to show for columns and their codes, in place of the file's own, such as
        `{"Q1": "Department", "china": {0: "Mexico", 1: "China"}}`. No name in the results changes.
    thresholds
        A one-sided formula for covariates that move the cut points, such as `"~ country"`.
    form
        How they move them: "exponential" (HOPIT; cannot cross), "linear" (partial
        proportional odds) or "amended".
    scale
        A one-sided formula for the log scale of the latent error.
    spacing
        "flexible", "equidistant" or "symmetric" cut points.
    offset
        A column added to the mean with a coefficient of one.
    counts
        A column of whole numbers: each row stands for that many people.
    weights, cluster, strata, fpc
        Columns of a survey design: sampling weights, sampling units, strata, and population
        sizes or sampling fractions. Any of them makes errors and tests design-based.
    replicates
        Replicate weights, as `Replicates`, in place of `cluster`, `strata` and `fpc`.
    imputation
        The column that numbers completed tables, one under another. Rows numbered 0 are left out.

    References
    ----------
    McCullagh (1980). Regression models for ordinal data. JRSS B 42, 109-142.

    Examples
    --------
    >>> hopit = cp.Ordinal("answer ~ age", survey, link="probit", thresholds="~ sex").fit()
    """

    def __init__(
        self,
        formula: str,
        data: Any,
        *,
        link: Link = "logit",
        levels: Any = None,
        missing: Any = None,
        subset: Any = None,
        labels: Any = None,
        thresholds: str | None = None,
        form: Form = "exponential",
        scale: str | None = None,
        spacing: Spacing = "flexible",
        offset: str | None = None,
        counts: str | None = None,
        weights: str | None = None,
        cluster: str | None = None,
        strata: str | None = None,
        fpc: str | None = None,
        replicates: Replicates | None = None,
        imputation: str | None = None,
    ) -> None:
        self._specify(Ordinal, locals())


class Chopit(Model):
    """A self-assessment whose cut points are pinned down by anchoring vignettes.

    Every observed answer counts, so the vignettes may be put to a subsample.

    Parameters
    ----------
    formula
        Such as `"pain ~ age + country"`. Several self-assessments of one trait, `"q1 + q2 ~ x"`,
        have their own cut points and share a respondent effect; vignettes use those of the first.
    vignettes
        The columns in which respondents rate the same described people.
    thresholds
        The covariates that move the cut points, and group effects, like `(1 | country)`, that
        shift them all. By default the formula's own.
    person_shift
        Give each respondent a normal shift of all their cut points, in every question: a
        reporting style that the covariates do not show. Its spread is `threshold_sd(person)`.
    first_cut
        Covariates that move the first cut point and leave the gaps alone, so that all cut points
        shift by one slope, `threshold[all]`. The default thresholds leave them out.
    vignette_means
        Covariates of some vignettes' levels, such as `{"paul": "~ country"}`, where groups read a
        vignette differently or its text varied. For each threshold covariate, one vignette must
        stay without it, as the anchor.
    vignette_scale
        The error scale of the vignettes: one in "common", one for "each", or "fixed" at 1.
    scale, offset
        As in `Ordinal`, for the self-assessment and not for the vignettes.
    data, link, levels, missing, subset, labels, form, spacing
        As in `Ordinal`.
    counts, weights, cluster, strata, fpc, replicates, imputation
        As in `Ordinal`.

    References
    ----------
    King, Murray, Salomon and Tandon (2004). Enhancing the validity and cross-cultural comparability
    of measurement in survey research. American Political Science Review 98, 191-207.

    Kapteyn, Smith and van Soest (2007). Vignettes and self-reports of work disability in the
    United States and the Netherlands. American Economic Review 97, 461-473.

    Examples
    --------
    >>> model = cp.Chopit("answer ~ age + sex", survey, vignettes=["mild", "severe"])
    >>> shifted = cp.Chopit("answer ~ sex", survey, vignettes=["mild", "severe"], person_shift=True)
    >>> shifted.fit().params.index[-1]
    'threshold_sd(person)'
    """

    def __init__(
        self,
        formula: str,
        data: Any,
        *,
        vignettes: Sequence[str],
        link: Link = "probit",
        levels: Any = None,
        missing: Any = None,
        subset: Any = None,
        labels: Any = None,
        thresholds: str | None = None,
        form: Form = "exponential",
        first_cut: str | None = None,
        vignette_means: Mapping[str, str] | None = None,
        vignette_scale: VignetteScale = "common",
        person_shift: bool = False,
        scale: str | None = None,
        spacing: Spacing = "flexible",
        offset: str | None = None,
        counts: str | None = None,
        weights: str | None = None,
        cluster: str | None = None,
        strata: str | None = None,
        fpc: str | None = None,
        replicates: Replicates | None = None,
        imputation: str | None = None,
    ) -> None:
        named = () if vignettes is None else vignettes
        vignettes = [named] if isinstance(named, str) else list(named)
        self._specify(Chopit, locals())


@cache
def _defaults(model: type) -> dict[str, Any]:
    """Return a public class's options, with their defaults."""
    parameters = inspect.signature(model).parameters.values()
    return {each.name: each.default for each in parameters if each.kind is each.KEYWORD_ONLY}


def _issue(notes: Sequence[str]) -> None:
    for note in notes:
        warn(note)
