"""Where each parameter stands in the table, and which of different models share a row."""

import re
from collections import defaultdict
from collections.abc import Collection, Hashable, Iterable, Iterator, Sequence
from itertools import combinations
from typing import NamedTuple, TypeVar

from cutpoints.analysis.describe.column_names import Columns, Piece
from cutpoints.data.design import Design
from cutpoints.model.cuts import CutLayout
from cutpoints.model.problem import Problem

Key = TypeVar("Key", bound=Hashable)

COEFFICIENTS = "Coefficients"


class Entry(NamedTuple):
    """One model's entry. Entries with the same panel, group and key share a row.

    Attributes
    ----------
    term
        The parameter's label; None for a reference level.
    names
        What `omit` may call it.
    heading
        The name of its factor, if it is listed beneath that.
    """

    panel: str
    group: Hashable
    key: Hashable
    label: str
    term: str | None
    names: tuple[str, ...]
    heading: str | None = None


def entries_of(problem: Problem) -> list[Entry]:
    """Place every parameter. A kind with no rule here goes under its own heading and label."""
    layout = problem.layout
    slopes = {
        "coef": list(_slopes(problem, "coef", COEFFICIENTS, "", layout.designs.mean)),
        "scale": list(_slopes(problem, "scale", "Scale (log)", "scale:", layout.designs.scale)),
        "threshold": list(_thresholds(problem)),
        "vignette_slope": list(_vignette_levels(problem)),
    }
    placed = {entry.term for entries in slopes.values() for entry in entries}
    headings = {kind.name: kind.heading for block in layout.blocks for kind in block.kinds}
    found = slopes.pop("coef")
    for label, kind, *_ in layout.parameters:
        found += slopes.pop(kind, [])
        if label not in placed:
            shown = _label(problem, label, kind)
            found.append(
                Entry(headings[kind], kind, label, shown, label, (label, kind, f"{kind}s"))
            )
    return found


def _slopes(
    problem: Problem,
    kind: str,
    panel: str,
    prefix: str,
    design: Design,
    elsewhere: Collection[str] = (),
) -> Iterator[Entry]:
    """List a design's columns, with each factor's levels, the reference too, beneath its name."""
    columns = Columns(problem, design)
    terms = {
        columns.pieces[name]: prefix + name
        for name, term in zip(design.coding.names, design.coding.term_of, strict=True)
        if term not in elsewhere
    }
    listed = set()
    for pieces, term in terms.items():
        variable, level, _ = pieces[0]
        group = frozenset(piece.variable for piece in pieces)
        names = (kind, f"{kind}s", ":".join(piece.variable for piece in pieces))
        if level is None or len(pieces) > 1:
            label = columns.label(pieces)
            yield Entry(panel, group, frozenset(pieces), label, term, (term, *names))
        elif variable not in listed:
            listed.add(variable)
            heading = problem.labels.column(variable)
            for level in columns.levels[variable]:
                own = terms.get((Piece(variable, level),))
                if own or level == columns.reference.get(variable):
                    label = problem.labels.level(variable, level)
                    yield Entry(panel, variable, level, label, own, (own or kind, *names), heading)


def _thresholds(problem: Problem) -> Iterator[Entry]:
    """Give each cut point a panel, whose title keeps shifts and log gaps out of one row."""
    for block in problem.layout.blocks:
        if not isinstance(block, CutLayout) or not block.covariates.width:
            continue
        design, prefix = block.covariates, f"threshold[{block.prefix}all]:"
        others = set(design.coding.term_of) - set(block.first_cut)
        panel = f"Thresholds {block.prefix}all (shift)"
        yield from _slopes(problem, "threshold", panel, prefix, design, others)
        for place, cut in enumerate(block.labels):
            what = "log gap" if place else "log"
            what = "shift" if place < block.latent_rows else what
            panel = f"Threshold {_label(problem, block.prefix + cut, 'cutpoint')} ({what})"
            prefix = f"threshold[{block.prefix}{cut}]:"
            yield from _slopes(problem, "threshold", panel, prefix, design, block.first_cut)


def _vignette_levels(problem: Problem) -> Iterator[Entry]:
    for name, design in problem.layout.vignette_designs.items():
        panel = f"Level seen in {problem.labels.column(name)}"
        yield from _slopes(problem, "vignette_slope", panel, f"vignette[{name}]:", design)


def _label(problem: Problem, label: str, kind: str) -> str:
    if kind == "cutpoint":
        return problem.labels.term(label).replace("|", " | ")
    if kind == "loading" and (item := re.fullmatch(r"(?s)loading\[(.*)\]", label)):
        return problem.labels.column(item[1])
    if label == "vignette_scale":
        return "Scale of the vignettes"
    if found := re.fullmatch(r"(?s)vignette(_scale)?\[(.*)\]", label):
        return "Scale: " * bool(found[1]) + problem.labels.column(found[2])
    for group in problem.layout.groups:
        own = [name for name, *_ in group.reported()]
        if label in own:
            columns = Columns(problem, group.design)
            effects = ["intercept"] * group.term.intercept
            effects += [columns.label(columns.pieces[name]) for name in group.design.names]
            shown = [f"SD of {effect}" for effect in effects]
            shown += [
                f"Correlation of {one} and {other}" for one, other in combinations(effects, 2)
            ]
            where = " in the cut points" * group.in_cuts
            return f"{shown[own.index(label)]}{where} ({problem.labels.column(group.name)})"
    return problem.labels.term(label)


def merged(orders: Iterable[Sequence[Key]]) -> list[Key]:
    """Join several orders. What a later one adds comes just before its next known key."""
    order: list[Key] = []
    for keys in orders:
        known, before = set(order), defaultdict(list)
        waiting: list[Key] = []
        for key in dict.fromkeys(keys):
            if key in known:
                before[key], waiting = waiting, []
            else:
                waiting.append(key)
        order = [each for key in order for each in (*before[key], key)] + waiting
    return order
