"""The further analyses that `fit --show` names, and the options that each one takes."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import Annotated, Any, Literal

from cyclopts import Group, Parameter

from cutpoints.cli import lists
from cutpoints.cli.options import Column, Columns, Groups, check_confidence, given
from cutpoints.cli.terminal import UsageError
from cutpoints.errors import suggestion

Label = Annotated[str | None, Parameter(allow_leading_hyphen=True, metavar="LABEL")]


@dataclass(frozen=True)
class Analysis:
    """A method of a result, or a function of one, with the options that it takes.

    An option that ends in ! is required. `on` names the kind of result, if only one will do.
    """

    method: str | Callable[..., Any]
    options: str = ""
    on: Literal["fit", "posterior"] | None = None

    @property
    def takes(self) -> list[str]:
        """Every option that it takes."""
        return self.options.replace("!", "").split()

    @property
    def requires(self) -> list[str]:
        """The options that it cannot do without."""
        return [name[:-1] for name in self.options.split() if name.endswith("!")]


def _table(title: str, method: str) -> Callable[..., Any]:
    def run(result: Any, level: float = 0.95) -> Any:
        from cutpoints.cli.tables import Titled

        return Titled(title, getattr(result, method)(level=level), level)

    return run


def _group_effects(result: Any, grouping: str | None = None, level: float = 0.95) -> Any:
    from cutpoints.cli.tables import Titled

    return Titled("Group effects", result.group_effects(grouping, level=level), level)


def _versus(result: Any, versus: list[dict], **options: Any) -> Any:
    return result.versus(*versus, **options)


def _contrast(result: Any, contrast: list[dict], **options: Any) -> Any:
    return result.contrast(*contrast, **options)


def _ranks(result: Any, by: list[str] | None = None, kind: str = "C") -> Any:
    return result.ranks(kind=kind).distribution(by)


_AVERAGING = "by at confidence question groups"
ANALYSES = {
    "intervals": Analysis(_table("Parameters", "tidy"), "confidence"),
    "odds-ratios": Analysis(_table("Odds ratios", "odds_ratios"), "confidence"),
    "terms": Analysis("test_terms", "test", "fit"),
    "profile": Analysis("profile_intervals", "terms confidence", "fit"),
    "brant": Analysis("brant", "", "fit"),
    "parallel": Analysis("test_parallel", "", "fit"),
    "scale": Analysis("test_scale", "", "fit"),
    "goodness": Analysis("goodness_of_fit", "bins", "fit"),
    "r2": Analysis("pseudo_r2", "confidence"),
    "effects": Analysis("marginal_effects", f"terms {_AVERAGING}"),
    "probabilities": Analysis("average_probabilities", _AVERAGING),
    "contrast": Analysis(_contrast, f"contrast! {_AVERAGING}"),
    "versus": Analysis(_versus, "versus! confidence question groups"),
    "classification": Analysis("classification", "question groups"),
    "check": Analysis("predictive_check", "by confidence question seed"),
    "loo": Analysis("loo", "", "posterior"),
    "assumptions": Analysis("test_assumptions", "information p_values seed", "fit"),
    "choose-vignettes": Analysis(
        "choose_vignettes", "max_size null information p_values seed", "fit"
    ),
    "reporting": Analysis("test_reporting", "", "fit"),
    "naive": Analysis("naive", "confidence"),
    "adjusted": Analysis("adjusted_shares", "by! reference confidence question"),
    "gap": Analysis("split_gap", "by! reference confidence question"),
    "order": Analysis("vignette_order"),
    "ranks": Analysis(_ranks, "by kind"),
    "health": Analysis("health_index", "best! by bootstrap confidence seed", "fit"),
    "groups": Analysis(_group_effects, "grouping confidence"),
    "icc": Analysis(_table("Intraclass correlations", "icc"), "confidence"),
    "variances": Analysis("test_variances", "", "fit"),
}
_IN_PYTHON = {"confidence": "level", "test": "method", "bins": "groups"}
_Two = Annotated[list[str] | None, Parameter(consume_multiple=True, metavar="A B")]


@Parameter(name="*", group=Group("Further analyses", sort_key=5))
@dataclass(frozen=True, kw_only=True)
class Showing:
    """What to show besides the estimates.

    Parameters
    ----------
    show
        Any of these:

        - Estimates: intervals, odds-ratios, profile, effects, probabilities
        - Tests: terms, brant, parallel, scale
        - Fit: goodness, r2, classification, check, loo
        - Reporting style: reporting, naive, adjusted, gap, health
        - Vignettes: assumptions, choose-vignettes, order, ranks
        - Multilevel: groups, icc, variances
    versus
        Compare two people, each like age=30,gender=male.
    contrast
        The average change from one setting to another, such as age=30 age=60.
    by
        Grouping columns, for effects, probabilities, contrast, check, adjusted, gap, ranks
        and health.
    at
        Values to give everyone, such as age=30,60, for effects, probabilities and contrast.
    terms
        The terms for profile and effects. By default all.
    confidence
        The coverage of these analyses' intervals. By default 0.95.
    question
        A vignette or another self-assessment to analyse, instead of the first answer.
    groups
        Which group effects a multilevel model's predictions use. By default averages are over the
        population of groups, unless --by names a grouping or a column outside the model.
    grouping
        For groups: which grouping. By default the first.
    test
        For terms. By default lr, where that is valid.
    bins
        For goodness: how many groups to form. By default 10.
    information
        For assumptions and choose-vignettes. By default expected.
    p_values
        For the same two. By default auto, which simulates if some answers are rare.
    null
        For choose-vignettes: which tests to make. By default own_model.
    max_size
        For choose-vignettes: the most vignettes in a subset.
    reference
        For adjusted and gap: the group whose cut points everyone gets. By default the first.
    kind
        For ranks. By default C.
    best
        For health: the answer that means the best health.
    bootstrap
        For health: the number of resamples. By default 500.
    """

    show: Columns = None
    versus: _Two = None
    contrast: _Two = None
    by: Columns = None
    at: Annotated[list[str] | None, Parameter(metavar="COLUMN=A,B")] = None
    terms: Columns = None
    confidence: float | None = None
    question: Column = None
    groups: Groups = None
    grouping: Column = None
    test: Literal["lr", "wald"] | None = None
    bins: int | None = None
    information: Literal["expected", "opg"] | None = None
    p_values: Literal["auto", "chi2", "simulated"] | None = None
    null: Literal["own_model", "greene"] | None = None
    max_size: int | None = None
    reference: Label = None
    kind: Literal["B", "C"] | None = None
    best: Label = None
    bootstrap: int | None = None


@dataclass(frozen=True)
class Plan:
    """The analyses asked for, and their options as the library takes them."""

    names: tuple[str, ...]
    options: dict[str, Any]

    @classmethod
    def checked(
        cls, showing: Showing, *, bayes: bool, seed: int | None, columns: Iterable[object]
    ) -> "Plan":
        """Refuse an analysis that cannot be made, and an option that none of them takes."""
        options = _parsed(showing, list(columns))
        shown = [name.lower() for name in lists.items("--show", showing.show) or []]
        implied = [name for name in ("versus", "contrast") if name in options]
        names = tuple(dict.fromkeys([*shown, *implied]))
        for name in names:
            _check_analysis(name, options, bayes)
        for option in options:
            takers = [name for name, analysis in ANALYSES.items() if option in analysis.takes]
            if not set(takers) & set(names):
                raise UsageError(
                    f"{lists.flag(option)} applies only with --show {' or '.join(takers)}."
                )
        return cls(names, options if seed is None else options | {"seed": seed})

    @property
    def simulates(self) -> bool:
        """Whether any of the analyses has a use for a seed."""
        return any("seed" in ANALYSES[name].takes for name in self.names)

    def run(self, result: Any) -> dict[str, Any]:
        """Return each analysis of a result, by name."""
        return {name: self._one(ANALYSES[name], result) for name in self.names}

    def _one(self, analysis: Analysis, result: Any) -> Any:
        options = {
            _IN_PYTHON.get(name, name): self.options[name]
            for name in analysis.takes
            if name in self.options
        }
        if isinstance(analysis.method, str):
            return getattr(result, analysis.method)(**options)
        return analysis.method(result, **options)


def _parsed(showing: Showing, columns: list[object]) -> dict[str, Any]:
    check_confidence(showing.confidence)
    options = given(showing)
    options.pop("show", None)
    for name, typed in options.items():
        option = lists.flag(name)
        if name in ("by", "terms"):
            options[name] = lists.items(option, typed, columns)
        elif name == "at":
            options[name] = lists.settings(option, lists.with_names_whole(typed, columns))
        elif name == "reference":
            options[name] = lists.group_or_person(option, *lists.with_names_whole([typed], columns))
        elif name in ("versus", "contrast"):
            if len(typed) != 2:
                raise UsageError(
                    f"{option} takes two settings, such as {option} age=30,sex=f age=60,sex=m; "
                    f"not {len(typed)}."
                )
            options[name] = [
                lists.person(option, text) for text in lists.with_names_whole(typed, columns)
            ]
    return options


def _check_analysis(name: str, options: dict[str, Any], bayes: bool) -> None:
    if name not in ANALYSES:
        hint = suggestion(name, ANALYSES) if name != "margins" else "Stata's margins is 'effects'."
        raise UsageError(f"--show does not know '{name}'. {hint}")
    analysis = ANALYSES[name]
    if analysis.on == "fit" and bayes:
        raise UsageError(f"--show {name} needs a maximum likelihood fit. Leave out --bayes.")
    if analysis.on == "posterior" and not bayes:
        raise UsageError(f"--show {name} needs posterior draws. Add --bayes.")
    for option in analysis.requires:
        if option not in options:
            raise UsageError(f"--show {name} needs {lists.flag(option)}.")
