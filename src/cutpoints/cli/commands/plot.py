"""`cutpoints plot`."""

from typing import Annotated, Any

from cyclopts import Parameter

import cutpoints as cp
from cutpoints.cli import columns, inputs, lists, outputs
from cutpoints.cli.options import (
    Codes,
    Coding,
    Column,
    Columns,
    Estimation,
    Modelling,
    Reading,
    refuse,
)
from cutpoints.cli.terminal import UsageError

Answer = Annotated[str | None, Parameter(allow_leading_hyphen=True, metavar="ANSWER")]


def plot(
    file: str,
    /,
    *items: str,
    output: Annotated[str | None, Parameter(alias="-o", metavar="FILE")] = None,
    by: Columns = None,
    neutral: Codes = None,
    people: bool = False,
    bands: Annotated[list[str] | None, Parameter(metavar="COLUMN=A,B")] = None,
    overall: bool = False,
    totals: bool = False,
    sort: bool = False,
    at_least: Answer = None,
    at_most: Answer = None,
    title: str | None = None,
    colours: Columns = None,
    effect: Column = None,
    scores: Codes = None,
    stacked: bool = False,
    odds_ratios: bool = False,
    names: Columns = None,
    coding: Coding = Coding(),
    modelling: Modelling = Modelling(),
    estimation: Estimation = Estimation(),
    reading: Reading = Reading(),
) -> None:
    """Draw answers as diverging stacked bars, or a model's coefficients or effects.

    Parameters
    ----------
    file
        A text, Excel, SPSS, Stata or Parquet file.
    items
        Columns of answers that share a scale: names, numbers, fragments, or a pattern in quotes.
        Or formulas, such as "honest ~ age + gender", to draw those models' coefficients.
    output
        The picture to write: .png, .svg or .pdf.
    by
        Grouping columns. A numeric one with many values is binned.
    neutral
        The level that straddles zero, or the two between which zero falls.
    people
        Show numbers of people instead of percentages.
    bands
        Where each band of a number starts, after the first, such as age=30,45,65.
    overall
        Add a bar for all the groups together.
    totals
        Write each bar's share of favourable answers.
    sort
        Put the most favourable item first, or the most favourable group of one item.
    at_least
        Count this answer and those above it, in the totals or the effect.
    at_most
        Count this answer and those below it.
    title
        The bars' title. By default the question.
    colours
        A colour for each answer of the bars, from the lowest.
    effect
        With one formula: draw the answers against this predictor.
    scores
        Draw the effect on a mean: "mean", "nps", or a number for each answer.
    stacked
        Stack the effect's answers to 100%, as is the default for over 7 answers.
    odds_ratios
        Draw the coefficients as odds ratios.
    names
        A name for each formula.
    """
    if not items:
        raise UsageError("Name one or more columns of answers to draw, after the file.")
    if output is None:
        raise UsageError("Name the picture to write, such as --output chart.png.")
    path = outputs.checked("--output", output, outputs.PICTURES, file)
    modelling.check()
    estimation.check()
    data = inputs.read(file, reading)
    grouping = columns.chosen("--by", by, data)
    of_bars = {"overall": overall, "totals": totals, "sort": sort, "title": title}
    counted = {"at_least": at_least, "at_most": at_most}
    if effect is None:
        refuse({"scores": scores, "stacked": stacked}, "applies only with --effect")

    if not any("~" in item and item not in data.columns for item in items):
        of_models = {"effect": effect, "odds_ratios": odds_ratios, "names": names}
        refuse(of_models, 'needs a formula, such as "honest ~ age"')
        if (modelling, estimation) != (Modelling(), Estimation()):
            raise UsageError('A model\'s options need a formula, such as "honest ~ age".')
        chosen, middle = (
            columns.chosen("ITEMS", items, data) or [],
            lists.items("--neutral", neutral),
        )
        edges = lists.settings("--bands", lists.with_names_whole(bands or [], data.columns))
        outputs.write_picture(
            path,
            cp.plot.likert,
            data,
            chosen,
            by=grouping,
            percent=not people,
            neutral=middle[0] if middle and len(middle) == 1 else middle,
            bands=edges,
            colours=lists.items("--colours", colours),
            **of_bars,
            **counted,
            **inputs.coding_for(data, chosen, coding),
        )
        return

    others = {"neutral": neutral, "people": people, "bands": bands, "colours": colours}
    refuse(of_bars | others, "applies to bars of answers, not to a formula")
    headings = lists.items("--names", names) or list(items)
    if not len(items) == len(headings) == len(set(headings)):
        raise UsageError(f"--names needs a different name for each of {len(items)} formulas.")
    if effect is None:
        refuse({"by": by} | counted, "applies to a formula only with --effect")
    elif len(items) > 1 or odds_ratios:
        raise UsageError("--effect takes one formula, and draws no odds ratios.")
    results: list[Any] = [
        inputs.estimated(inputs.model_of(formula, data, coding, modelling), estimation)
        for formula in items
    ]
    if effect is None:
        # The space keeps a model called "level" from being taken for an option.
        named = {f"{heading} ": one for heading, one in zip(headings, results, strict=True)}
        outputs.write_picture(path, cp.plot.coefficients, odds_ratios=odds_ratios, **named)
        return
    scored = lists.items("--scores", scores)
    outputs.write_picture(
        path,
        results[0].plot.effects,
        columns.one(effect, data),
        grouping,
        scores=scored[0].lower() if scored and len(scored) == 1 else scored,
        stacked=stacked or None,
        **counted,
    )
