"""The further analyses that `fit --show` names, and the options that each one takes."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Annotated, Any

from cyclopts import Group, Parameter

from cutpoints import choices
from cutpoints.api.catalogue import CATALOGUE, Need
from cutpoints.cli import lists
from cutpoints.cli.options import Column, Columns, check_confidence, given
from cutpoints.cli.terminal import UsageError
from cutpoints.errors import suggestion

Label = Annotated[str | None, Parameter(allow_leading_hyphen=True, metavar="LABEL")]


@dataclass(frozen=True)
class Shown:
    """A method of a result, with its options as the catalogue lists them."""

    method: str
    options: list[str]

    @property
    def takes(self) -> list[str]:
        """Every option that it takes."""
        return [name.removesuffix("!") for name in self.options]

    @property
    def requires(self) -> list[str]:
        """The options that it cannot do without."""
        return [name[:-1] for name in self.options if name.endswith("!")]

    def run(self, result: Any, given: dict[str, Any]) -> Any:
        """Call the method with those of the options that it takes."""
        from cutpoints.cli.tables import Titled

        options = {_IN_PYTHON.get(name, name): given[name] for name in self.takes if name in given}
        call = getattr(result, self.method)
        if self.method == "ranks":
            by = options.pop("by", None)
            return call(**options).distribution(by)
        # --versus and --contrast hold the two settings that their methods take by position.
        found = call(*options.pop(self.method, ()), **options)
        if self.method in _TITLES:
            return Titled(_TITLES[self.method], found, options.get("level", 0.95))
        return found


ANALYSES = {
    words[0]: Shown(method, words[1:])
    for method, row in CATALOGUE.items()
    if (words := row.show.split())
}
# For the methods that return a bare table.
_TITLES = {
    "tidy": "Parameters",
    "odds_ratios": "Odds ratios",
    "group_effects": "Group effects",
    "latent_level": "Average latent levels",
    "icc": "Intraclass correlations",
}
_IN_PYTHON = {
    "confidence": "level",
    "test": "method",
    "bins": "groups",
    "compare": "scale",
    "pairwise": "factor",
    "sensitivity": "term",
}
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
        - Tests: terms, hypothesis, pairwise, brant, parallel, scale
        - Fit: convergence, goodness, r2, classification, check, loo
        - Reporting style: reporting, naive, adjusted, gap, league, levels, health
        - Vignettes: assumptions, choose-vignettes, sensitivity, order, ranks
        - Multilevel: groups, icc, variances
    versus
        Compare two people, each like age=30,gender=male.
    contrast
        The average change from one setting to another, such as age=30 age=60.
    hypothesis
        Equations in the parameters to test, such as "a = b, c = 0"; or a variable, to test with
        all its interactions.
    pairwise
        A factor whose levels to compare, two at a time.
    control
        For pairwise: the level to compare the others with. By default all pairs.
    adjust
        For pairwise: how to allow for the number of pairs. By default holm.
    compare
        For pairwise: what to compare. By default latent means.
    at_least
        For effects, probabilities, contrast, pairwise and league: the one probability of this
        answer or a higher one.
    at_most
        The same, of this answer or a lower one.
    scores
        Or a mean score: mean, nps, or a number for each answer, such as 0,50,100.
    by
        Grouping columns, for pairwise, effects, probabilities, contrast, check, adjusted, gap,
        league, levels, ranks and health.
    at
        Values to give everyone, such as age=30,60. For adjusted, gap and league, also just the
        columns to standardise by, such as age,sex.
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
    sensitivity
        A coefficient to refit with each vignette alone and left out, such as "country[T.north]".
    max_size
        For choose-vignettes: the most vignettes in a subset.
    reference
        Whose cut points everyone gets: a group, settings such as age=40, or pooled. By default
        the first group for adjusted and gap, pooled for league, and otherwise each person's own.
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
    hypothesis: Annotated[str | None, Parameter(allow_leading_hyphen=True, metavar="TEXT")] = None
    pairwise: Column = None
    control: Label = None
    adjust: choices.PairAdjustment | None = None
    compare: choices.PairScale | None = None
    at_least: Label = None
    at_most: Label = None
    scores: Annotated[str | None, Parameter(allow_leading_hyphen=True, metavar="A,B")] = None
    by: Columns = None
    at: Annotated[list[str] | None, Parameter(metavar="COLUMN=A,B")] = None
    terms: Columns = None
    confidence: float | None = None
    question: Column = None
    groups: choices.Groups | None = None
    grouping: Column = None
    test: choices.TermTest | None = None
    bins: int | None = None
    information: choices.Information | None = None
    p_values: choices.PValues | None = None
    null: choices.Null | None = None
    sensitivity: Annotated[str | None, Parameter(metavar="TERM")] = None
    max_size: int | None = None
    reference: Label = None
    kind: choices.RankKind | None = None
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
        implied = [
            name
            for name in ("versus", "contrast", "hypothesis", "pairwise", "sensitivity")
            if name in options
        ]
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
        return {name: ANALYSES[name].run(result, self.options) for name in self.names}


def _parsed(showing: Showing, columns: list[object]) -> dict[str, Any]:
    check_confidence(showing.confidence)
    options = given(showing)
    options.pop("show", None)
    for name, typed in options.items():
        option = lists.flag(name)
        if name in ("by", "terms") or (name == "at" and "=" not in "".join(typed)):
            options[name] = lists.items(option, typed, columns)
        elif name == "at":
            options[name] = lists.settings(option, lists.with_names_whole(typed, columns))
        elif name == "scores" and "," in typed:
            options[name] = lists.items(option, [typed])
        elif name == "control":
            options[name] = lists.value(typed)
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
    needs = CATALOGUE[analysis.method].needs
    if Need.FIT in needs and bayes:
        raise UsageError(f"--show {name} needs a maximum likelihood fit. Leave out --bayes.")
    if Need.DRAWS in needs and not bayes:
        raise UsageError(f"--show {name} needs posterior draws. Add --bayes.")
    for option in analysis.requires:
        if option not in options:
            raise UsageError(f"--show {name} needs {lists.flag(option)}.")
