"""A questionnaire as one HTML page, or as plain data."""

from collections import defaultdict
from collections.abc import Iterator
from itertools import compress
from typing import Any, NamedTuple

import numpy as np

from cutpoints.display import stated
from cutpoints.plot.drawing.colours import ink_on, level_colours
from cutpoints.report.render import render
from cutpoints.report.sentences import series
from cutpoints.report.survey.tables import Breakdown, Item, Questionnaire, Row, Scale

_MOST_LISTED, _MOST_DRAWN = 6, 30
_NARROWEST_WITH_A_NUMBER = 6.5  # percent of the chart


class Bar(NamedTuple):
    """A row of a chart. Its start and the widths of its pieces are percentages of the chart."""

    label: str
    row: Row
    start: float
    pieces: list[dict[str, Any]]


class Chart(NamedTuple):
    """Diverging bars. They are HTML, so that a question's text wraps on any screen."""

    total: str
    key: list[tuple[str, str]]
    zero: float
    bars: list[Bar]


def page(found: Questionnaire, title: str, command: str, reading: list[str]) -> str:
    """Return the HTML."""
    clear = sorted((x for x in found.breakdowns() if x[3].is_clear), key=lambda x: x[3].p_value)
    differences = [
        {
            "question": _question(scale, item),
            "by": found.groupings[name],
            "sentence": _difference(item, each),
            "p": stated(each.p_adjusted),
            "chart": _chart(scale, item.reversed, [(row.group, row) for row in each.rows]),
        }
        for scale, item, name, each in clear[:_MOST_DRAWN]
    ]
    return render(
        "survey.html",
        title=title,
        about=None,
        found=found,
        questions=sum(len(scale.items) for scale in found.scales),
        findings=list(_findings(found)),
        differences=differences,
        listed=_MOST_LISTED,
        clear=len(clear),
        tests=sum(len(each.rows) > 1 for *_, each in found.breakdowns()),
        batteries=[_battery(scale, found) for scale in found.scales],
        command=command,
        reading=reading,
    )


def content(found: Questionnaire) -> dict[str, Any]:
    """Return the page's figures, and no others."""
    return {
        "respondents": found.people,
        "min_group": found.min_group,
        "by": list(found.groupings),
        "batteries": [
            {
                "title": _title(scale),
                "levels": scale.levels,
                "alpha": scale.alpha,
                "items": [_item(scale, item) for item in scale.items],
            }
            for scale in found.scales
        ],
        "differences": [
            {"item": item.column, "by": name, "p_value": x.p_value, "p_adjusted": x.p_adjusted}
            for _, item, name, x in found.breakdowns()
            if x.is_clear
        ],
        "left_out": [each._asdict() for each in found.left_out],
        "notes": [*found.notes, *found.cautions],
    }


def _item(scale: Scale, item: Item) -> dict[str, Any]:
    by = {
        name: {
            "groups": [row._asdict() for row in each.rows],
            "p_value": each.p_value,
            "p_adjusted": each.p_adjusted,
        }
        for name, each in item.by.items()
    }
    return {
        "item": item.column,
        "question": item.text,
        "reversed": item.reversed,
        "n": item.overall.n,
        "shares": item.overall.shares,
        "favourable": item.overall.favourable,
        "net_promoter": scale.net_promoter.get(item.column),
        "by": by,
    }


def _title(scale: Scale) -> str:
    if len(scale.items) == 1:
        return " – ".join(filter(None, [scale.stem, scale.items[0].text]))
    names = sorted((item.column for item in scale.items), key=lambda name: (len(name), name))
    if not scale.stem and " " not in "".join(names):
        return f"{names[0]} to {names[-1]}"
    return scale.stem or f"Questions answered from “{scale.levels[0]}” to “{scale.levels[-1]}”"


def _question(scale: Scale, item: Item) -> str:
    """A battery's item may be just "Price", which means little without its stem."""
    is_needed = item.text.count(" ") < 2 or not item.text[:1].isupper()
    return f"{scale.stem} – {item.text}" if scale.stem and is_needed else item.text


def _findings(found: Questionnaire) -> Iterator[str]:
    # Totals on different scales cannot be ranked together.
    by_scale: dict[tuple, list[tuple[Scale, Item]]] = defaultdict(list)
    for own in found.scales:
        by_scale[tuple(own.levels)] += [(own, item) for item in own.items]
    alike = max(by_scale.values(), key=len)
    alike.sort(key=lambda pair: pair[1].overall.favourable)
    ends = {"Most": alike[-1], "Least": alike[0]} if len(alike) > 1 else {}
    for end, (own, item) in ends.items():
        yield (
            f"{end} favourable of the {len(alike)} questions on the commonest scale: "
            f"“{_question(own, item)}”, where {item.overall.favourable:.0%} answered "
            f"{_counted(own, item.reversed)}."
        )
    for own in found.scales:
        for item in (item for item in own.items if item.column in own.net_promoter):
            score = f"{round(own.net_promoter[item.column]):+}".replace("-", "−")
            yield f"The Net Promoter Score is {score}, from a possible −100 to +100: “{item.text}”"


def _difference(item: Item, each: Breakdown) -> str:
    """Name the group that stands out most surely. The highest and lowest are often just small."""
    places, whole = np.arange(len(item.overall.shares)), item.overall

    def distance(row: Row) -> float:
        gap = places @ np.subtract(row.shares, whole.shares)
        return float(gap) ** 2 * row.n / (whole.n - row.n)

    first, second, *others = sorted(each.rows, key=distance, reverse=True)
    other, where = (whole, "overall") if others else (second, f"in “{second.group}”")
    return (
        f"{first.favourable:.0%} favourable in “{first.group}”, and {other.favourable:.0%} {where}"
    )


def _counted(scale: Scale, reversed: bool) -> str:
    levels = list(compress(scale.levels, scale.favourable(reversed)))
    if len(levels) > 3:
        return f"“{levels[0]}” to “{levels[-1]}”"
    return " or ".join(f"“{level}”" for level in levels) or "none that was given"


def _battery(scale: Scale, found: Questionnaire) -> dict[str, Any]:
    is_single = len(scale.items) == 1
    labelled = [("Everyone" if is_single else item.text, item.overall) for item in scale.items]
    whole, usual = _chart(scale, False, labelled), sum(not item.reversed for item in scale.items)
    charts = [
        whole._replace(bars=whole.bars[:usual]),
        whole._replace(bars=whole.bars[usual:], total=_counted(scale, True)),
    ]
    causes = series([f"{cause} ({count:,})" for cause, count in scale.unanswered.items()])
    return {
        "title": _title(scale),
        "charts": charts,
        "reliability": _reliability(scale),
        "unanswered": causes,
        "tables": [_by_group(scale, name, text) for name, text in found.groupings.items()],
    }


def _reliability(scale: Scale) -> str:
    if not np.isfinite(scale.alpha):
        return ""
    verdict = "agree well enough" if scale.alpha >= 0.695 else "agree too little"
    flipped = sum(item.reversed for item in scale.items)
    return (
        f"Reliability (Cronbach’s alpha{f', with {flipped} reversed' * bool(flipped)}) is "
        f"{scale.alpha:.2f}: the answers {verdict} to be added up to one score."
    )


def _by_group(scale: Scale, name: str, question: str) -> dict[str, Any]:
    """A group that is pooled for some questions has a column for the others."""
    items = [item for item in scale.items if name in item.by]
    cells = [{row.group: row for row in item.by[name].rows} for item in items]
    groups = list(dict.fromkeys(group for each in cells for group in each))
    rows = [
        (item.text, item.by[name].is_clear, list(map(each.get, groups)))
        for item, each in zip(items, cells, strict=True)
    ]
    return {"by": question, "groups": groups, "rows": rows}


def _chart(scale: Scale, reversed: bool, labelled: list[tuple[str, Row]]) -> Chart:
    shares = np.array([row.shares for _, row in labelled])
    below = shares @ np.clip(scale.centre + 0.5 - np.arange(len(scale.levels)), 0, 1)
    unit = 100 / (below.max() + (1 - below).max())
    colours = level_colours(len(scale.levels), scale.centre)
    bars = []
    for (label, row), left in zip(labelled, below, strict=True):
        pieces = [
            {
                "name": f"{level}: {share:.0%}",
                "style": f"width:{share * unit:.2f}%;background:{colour};color:{ink_on(colour)}",
                "number": f"{100 * share:.0f}" * bool(share * unit >= _NARROWEST_WITH_A_NUMBER),
            }
            for level, share, colour in zip(scale.levels, row.shares, colours, strict=True)
            if share
        ]
        bars.append(Bar(label, row, round((below.max() - left) * unit, 2), pieces))
    key = list(zip(scale.levels, colours, strict=True))
    return Chart(_counted(scale, reversed), key, round(below.max() * unit, 2), bars)
