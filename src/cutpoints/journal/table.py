"""`table`, which sets results side by side."""

from collections import defaultdict
from collections.abc import Hashable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from cutpoints.analysis.describe.parameter_rows import COEFFICIENTS, Entry, entries_of, merged
from cutpoints.api import summary
from cutpoints.api.results import Posterior, Result
from cutpoints.display import Block, Printable
from cutpoints.documents.parts import Cell, Grid, Heading, Row
from cutpoints.errors import ModelError, check_whole, listing, suggestion
from cutpoints.fitting.multilevel import boundary_notes
from cutpoints.interop import maketables
from cutpoints.journal.figures import STARS, figures

_ROLES = {"weights": "Weights", "cluster": "Clusters", "strata": "Strata", "offset": "Offset"}
_BLANK = Cell("")


class _Numbers(NamedTuple):
    estimate: float
    se: float
    low: float
    high: float
    p_value: float


@dataclass(frozen=True)
class _Column:
    """One result: its numbers by parameter, where they go, and what stands beneath them."""

    numbers: dict[str, _Numbers]
    entries: list[Entry]
    statistics: dict[str, Cell]
    outcome: str
    explains: tuple  # the number of people, and their questions
    notes: list[str]
    posterior: bool


@dataclass(frozen=True, repr=False, eq=False)
class Table(Printable):
    """Models side by side. Print it, or `save` it."""

    _columns: dict[str, _Column]
    _omitted: Sequence[str]
    odds_ratios: bool
    intervals: bool
    level: float
    stars: bool
    digits: int
    title: str | None

    def tidy(self) -> pd.DataFrame:
        """Return a row for each number shown, unrounded, with its model, panel, label and term."""
        rows = [
            (name, self._title_of(entry.panel), label, entry.term, *column.numbers[entry.term])
            for name, column in self._columns.items()
            for entry in self._shown(column)
            if entry.term in column.numbers
            for label in [": ".join(filter(None, [entry.heading, entry.label]))]
        ]
        return pd.DataFrame(rows, columns=["model", "panel", "label", "term", *_Numbers._fields])

    def blocks(self) -> Sequence[Block]:
        columns = list(self._columns.values())
        foot = [
            Row([Cell(name), *(column.statistics.get(name, _BLANK) for column in columns)])
            for name in merged(list(column.statistics) for column in columns)
        ]
        outcomes = [column.outcome for column in columns]
        differ = len(set(outcomes)) > 1
        head = [Row([Cell("Outcome"), *map(Cell, outcomes)])] * differ
        rows = [*head, *self._estimates(), self._titled("Fit", "panel"), *foot]
        title = self.title or ("" if differ else f"Outcome: {outcomes[0]}")
        grid = Grid(["", *self._columns], rows, centred=True)
        return [*[Heading(title)] * bool(title), grid, self._key(), *self._notes()]

    def _shown(self, column: _Column) -> list[Entry]:
        return [entry for entry in column.entries if set(entry.names).isdisjoint(self._omitted)]

    def _title_of(self, panel: str) -> str:
        return "Odds ratios" if self.odds_ratios and panel == COEFFICIENTS else panel

    def _titled(self, text: str, role: Any = "plain") -> Row:
        return Row([Cell(text), *[_BLANK] * len(self._columns)], role)

    def _estimates(self) -> Iterator[Row]:
        shown = {name: self._shown(column) for name, column in self._columns.items()}
        groups: dict[str, dict[Hashable, dict[str, dict[Hashable, Entry]]]] = defaultdict(dict)
        for name, entries in shown.items():
            for entry in entries:
                by_model = groups[entry.panel].setdefault(entry.group, defaultdict(dict))
                by_model[name][entry.key] = entry
        for panel in merged([entry.panel for entry in entries] for entries in shown.values()):
            yield self._titled(self._title_of(panel), "panel")
            for by_model in groups[panel].values():
                for place, key in enumerate(merged(map(list, by_model.values()))):
                    yield from self._rows([by_model[name].get(key) for name in shown], not place)

    def _rows(self, entries: list[Entry | None], opens_group: bool) -> Iterator[Row]:
        first = next(filter(None, entries))
        if first.heading and opens_group:
            yield self._titled(first.heading)
        above, below = zip(*map(self._cells, self._columns.values(), entries), strict=True)
        yield Row([Cell(first.label), *above], "level" if first.heading else "plain")
        if any(cell.text for cell in below):
            yield Row([_BLANK, *below], "continued")

    def _cells(self, column: _Column, entry: Entry | None) -> tuple[Cell, Cell]:
        if entry is None:
            return _BLANK, _BLANK
        if entry.term not in column.numbers:
            return Cell("ref." if entry.term is None else "dropped"), _BLANK
        row = column.numbers[entry.term]
        return figures(row, self.digits, interval=self.intervals, stars=self.stars)

    def _key(self) -> str:
        """Say how to read the table."""
        columns = self._columns.values()
        kinds = {column.posterior for column in columns}
        if self.intervals:
            names = [("confidence", "credible")[kind] for kind in sorted(kinds)]
            spread = f"{100 * self.level:.10g}% {' or '.join(names)} intervals are in brackets."
        else:
            names = [("standard errors", "posterior SDs")[kind] for kind in sorted(kinds)]
            spread = f"In parentheses: {' or '.join(names)}."
        sentences = [
            "Odds ratios above 1 mean higher answers; the other panels are not exponentiated."
            if self.odds_ratios
            else "Positive coefficients mean higher answers.",
            spread,
        ]
        if True in kinds:
            exponentiated = ", and its odds ratios their exponentials" * self.odds_ratios
            sentences.append(f"A posterior's estimates are means{exponentiated}.")
        if self.stars and False in kinds:
            stars = ", ".join(f"{mark} p < {size}" for size, mark in STARS.items())
            sentences.append(f"Two-sided Wald tests of slopes: {stars}.")
        if any("threshold" in entry.names for column in columns for entry in self._shown(column)):
            sentences.append(
                "A positive shift raises a threshold; a positive log gap widens its distance "
                "from the one below."
            )
        if len({column.explains for column in columns if "AIC" in column.statistics}) > 1:
            sentences.append("Likelihoods of different people or questions cannot be compared.")
        if self._omitted:
            sentences.append(f"Estimated but not shown: {', '.join(self._omitted)}.")
        return " ".join(sentences)

    def _notes(self) -> list[str]:
        models = defaultdict(list)
        for name, column in self._columns.items():
            for note in column.notes:
                models[note].append(name)
        return [
            note if len(names) == len(self._columns) else f"{', '.join(names)}: {note}"
            for note, names in models.items()
        ]


def table(
    *results: Result,
    odds_ratios: bool = False,
    intervals: bool | None = None,
    level: float = 0.95,
    stars: bool = True,
    digits: int = 3,
    omit: str | Sequence[str] = (),
    title: str | None = None,
    **named: Result,
) -> Table:
    """Set models side by side, in panels, with labels, reference rows and fit statistics.

    Parameters
    ----------
    *results, **named
        Fits or posteriors, of any models. Those without a name are headed (1), (2) and so on.
    odds_ratios
        Show exp of the mean's coefficients. Every model must be a logit with no scale formula.
    intervals
        Show intervals in place of standard errors. By default they are shown with odds ratios,
        and if every result is a posterior.
    level
        The intervals' coverage.
    stars
        Mark p-values below 0.05, 0.01 and 0.001. Posteriors have none.
    digits
        Decimal places. An estimate whose error would round to zero gets more.
    omit
        Variables, terms, parameters or kinds (such as "cutpoints") to leave out. A note lists them.
    title
        By default it names the question.

    Returns
    -------
    Table
        It prints, `save(path)` writes .tex, .docx, .xlsx, .html or .md, and `tidy()` has the
        unrounded numbers.

    References
    ----------
    American Psychological Association (2020). Publication Manual, 7th edition, chapter 7.

    Examples
    --------
    >>> shown = cp.table(Plain=fit, Multilevel=multilevel, odds_ratios=True, omit="cutpoints")
    >>> list(shown.tidy()["label"])
    ['age', 'sex: male', 'age', 'sex: male', 'SD of intercept (school)']
    >>> shown.save("models.tex").name
    'models.tex'
    """
    options = (odds_ratios, intervals, level, stars, digits, omit, title)
    if any(isinstance(option, Result) for option in options):
        raise ModelError("A model has the name of one of table()'s options. Capitalise its name.")
    everyone = {f"({place})": result for place, result in enumerate(results, 1)} | named
    if len(everyone) < len(results) + len(named):
        raise ModelError(f"One of the names {listing(named)} is an unnamed model's too. Name all.")
    if not everyone or not all(isinstance(result, Result) for result in everyone.values()):
        raise ModelError(
            "Give each result of fit() or sample() as its own argument, like table(small, large). "
            "Any other analysis has its own save()."
        )
    check_whole("digits", digits, 0, 8)
    if intervals is None:
        intervals = odds_ratios or all(isinstance(one, Posterior) for one in everyone.values())
    columns = {name: _column(name, one, level, odds_ratios) for name, one in everyone.items()}
    omitted = [omit] if isinstance(omit, str) else list(omit)
    known = {name: 1 for one in columns.values() for entry in one.entries for name in entry.names}
    for name in omitted:
        if name not in known:
            raise ModelError(f"No model has '{name}' to omit. {suggestion(name, known)}")
    return Table(columns, omitted, odds_ratios, intervals, level, stars, digits, title)


def _column(name: str, result: Any, level: float, odds_ratios: bool) -> _Column:
    problem = result._estimate.problem
    numbers = result.tidy(level).reindex(columns=list(_Numbers._fields))
    if odds_ratios and len(result.coef):
        try:
            odds = result.odds_ratios(level).loc[result.coef.index]
        except ModelError as error:
            raise ModelError(f"The model '{name}' has no odds ratios. {error}") from None
        odds = odds.rename(columns={"odds_ratio": "estimate"})
        numbers.loc[odds.index, odds.columns] = odds
        with np.errstate(invalid="ignore"):
            numbers.loc[odds.index, "se"] *= odds["estimate"]  # The delta method.
    posterior = isinstance(result, Posterior)
    at_boundary = [] if posterior else boundary_notes(problem, result._estimate.theta)
    return _Column(
        {term: _Numbers(*row) for term, *row in numbers.itertuples(name=None)},
        entries_of(problem),
        _statistics(result),
        ", ".join(problem.labels.column(answer) for answer in problem.spec.answers),
        (result.nobs, *sorted(problem.spec.questions)),
        [*summary.origin_notes(problem), *at_boundary, *result.notes],
        posterior,
    )


def _statistics(result: Any) -> dict[str, Cell]:
    estimate = result._estimate
    problem, found = estimate.problem, maketables.statistics(estimate)
    cells = {"Model": Cell(summary.model_name(problem))}
    if isinstance(result, Posterior):
        cells["Estimator"] = Cell("Bayesian")
    elif estimate.bias_reduced:
        cells["Estimator"] = Cell("Bias-reduced")
    if not isinstance(result, Posterior) and not estimate.variance.from_model:
        cells["Standard errors"] = Cell(found["se_type"])
    if replicates := problem.data.sampling.replicates if problem.spec.replicates else None:
        cells["Replicate weights"] = Cell(f"{len(replicates.names)} ({replicates.design.method})")
    if (count := len(estimate.imputations)) > 1:
        cells["Imputations"] = Cell(str(count), count)
    if problem.spec.spacing != "flexible":
        cells["Cut points"] = Cell(problem.spec.spacing)
    for role, label in _ROLES.items():
        if column := getattr(problem.spec, role):
            cells[label] = Cell(problem.labels.column(column))
    counts = {"Observations": result.nobs}
    for group in problem.layout.groups:
        if group.term.factors:
            counts[f"Groups ({problem.labels.column(group.name)})"] = len(group.groups)
    cells |= {label: Cell(f"{count:,}", count) for label, count in counts.items()}
    for key in ("ll", "aic", "bic"):
        if key in found:
            cells[maketables.LABELS[key]] = Cell(f"{found[key]:,.1f}", found[key])
    if isinstance(result, Posterior):
        worst = np.nanmax(estimate.diagnostics.r_hat)
        cells["Largest R-hat"] = Cell(f"{worst:.3f}", worst)
    return cells
