"""Writes the study's cells as Markdown."""

import re
from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping, Sequence
from pathlib import Path
from string import Template

from simulations.checks import CHECKS
from simulations.judging import Cell, judged, misses
from simulations.scenario import Scenario

RATES = ("coverage", "size")
ABSENCES = ("withheld", "refused", "crashed")


def table(header: Sequence[str], rows: Iterable[Sequence[str]]) -> str:
    lines = [header, ["---"] * len(header), *rows]
    return "\n".join(
        "| " + " | ".join(text.replace("|", r"\|") for text in line) + " |" for line in lines
    )


def figure(cell: Cell) -> str:
    if cell.measure == "bias":
        return f"`{cell.name}` {cell.value:+.2f}"
    if cell.measure in RATES:
        return f"`{cell.name}` {cell.value:.1%}"
    count = f"{round(cell.value * cell.trials)} of {cell.trials}"
    if cell.measure == "withheld":
        return f"`{cell.name}` {count}"
    return f"{count} (`{re.split(r'[.;] ', ' '.join(cell.name.split()))[0][:120]}`)"


def grouped(cells: Iterable[Cell], key: Callable[[Cell], tuple]) -> dict[tuple, list[Cell]]:
    groups = defaultdict(list)
    for cell in cells:
        groups[key(cell)].append(cell)
    return groups


def listing(cells: Iterable[Cell]) -> str:
    """Name each of these cells, in a line for each scenario."""
    lines = []
    for (name,), own in grouped(cells, lambda cell: (cell.scenario.name,)).items():
        parts = [
            f"{check}, {'rejected' if measure == 'size' and own[0].scenario.wrong else measure}: "
            + ", ".join(map(figure, some))
            for (check, measure), some in grouped(own, lambda c: (c.check, c.measure)).items()
        ]
        lines.append(f"- **{name}.** {'; '.join(parts)}")
    return "\n".join(lines) or "None."


def absences(cells: Iterable[Cell]) -> str:
    """Count what gave no answer: for each check, the quantity that most often did not."""
    groups = grouped(cells, lambda cell: (cell.scenario.name, cell.check, cell.measure))
    return listing(max(group, key=lambda cell: cell.value) for group in groups.values())


def overview(cells: Sequence[Cell], missed: Sequence[Cell], trials: Mapping[str, int]) -> str:
    """Tabulate the range of each check's rates, and each scenario's largest bias."""
    checks = [name for name in CHECKS if any(cell.check == name for cell in cells)]
    bold = set(map(id, missed))

    def marked(text: str, some: Sequence[Cell]) -> str:
        return f"**{text}**" if bold & set(map(id, some)) else text

    rows = []
    for (name,), own in grouped(cells, lambda cell: (cell.scenario.name,)).items():
        biases = [cell for cell in own if cell.measure == "bias"]
        largest = f"{max(abs(cell.value) for cell in biases):.2f}" if biases else ""
        row = [name, str(trials[name]), marked(largest, biases)]
        for check in checks:
            rates = [cell for cell in own if cell.check == check and cell.measure in RATES]
            percents = sorted({round(100 * cell.value) for cell in rates})
            row.append(marked("–".join(map(str, percents[:1] + percents[1:][-1:])), rates))
        rows.append(row)
    return table(["Scenario", "Surveys", "Bias", *checks], rows)


def detectable(scenario: Scenario, trials: int, cells: int) -> list[str]:
    """Return the mildest bias, coverage and size that count as misses."""
    counts = [count / trials for count in range(trials + 1)]

    def first(measure: str, values: Iterable[float]) -> float:
        return next(v for v in values if Cell(scenario, "", "", measure, v, trials).misses(cells))

    return [
        str(trials),
        f"{first('bias', (step / 100 for step in range(300))):.2f}",
        f"{first('coverage', (v for v in reversed(counts) if v < 0.95)):.1%}",
        f"{first('size', counts):.1%}",
    ]


def page(
    sections: Mapping[str, Sequence[Scenario]],
    cells: Sequence[Cell],
    trials: Mapping[str, int],
    minutes: float,
    earlier: int = 0,
) -> str:
    """Return docs/known-truth.md. `earlier` scenarios have trials by other source code."""
    missed, count = misses(cells), judged(cells)
    parts = []
    for title, section in sections.items():
        if targeted := [scenario for scenario in section if not scenario.wrong]:
            parts.append(f"### {title}")
        if own := [cell for cell in cells if cell.scenario in targeted]:
            parts.append(overview(own, missed, trials))
        if unrun := [scenario.name for scenario in targeted if scenario.name not in trials]:
            parts.append(f"Not run: {'; '.join(unrun)}.")
    scenarios = [scenario for section in sections.values() for scenario in section]
    template = Path(__file__).with_name("page.md").read_text(encoding="utf-8")
    return Template(template).substitute(
        scenarios=f"{len(trials)} of the {len(scenarios)}",
        surveys=f"{sum(trials.values()):,}",
        minutes=f"{minutes:.0f}",
        planned=f"{sum(scenario.repeats for scenario in scenarios):,}",
        short=sum(trials.get(scenario.name, 0) < scenario.repeats for scenario in scenarios),
        earlier=earlier,
        cells=f"{count:,}",
        missed=len(missed),
        misses=listing(missed),
        doubtful=listing(c for c in cells if c.is_off_target() and not c.misses(count)),
        detectable=table(
            ["Surveys", "Bias from", "Coverage up to", "Size from"],
            (detectable(scenarios[0], number, count) for number in (100, 300, 600, 3000)),
        ),
        checks=table(["Check", "What it calls"], ([k, str(f.__doc__)] for k, f in CHECKS.items())),
        results="\n\n".join(parts),
        absences=absences(cell for cell in cells if cell.measure in ABSENCES),
        wrong=listing(cell for cell in cells if cell.scenario.wrong and cell.measure in RATES),
    )
