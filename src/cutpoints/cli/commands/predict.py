"""`cutpoints predict`."""

from dataclasses import replace
from typing import TYPE_CHECKING, Annotated, Any

from cyclopts import Parameter

from cutpoints import choices
from cutpoints.cli import inputs, lists, outputs
from cutpoints.cli.analyses import Label
from cutpoints.cli.options import (
    Coding,
    Column,
    Columns,
    Estimation,
    Modelling,
    Output,
    Reading,
    check_confidence,
    given,
    refuse,
)
from cutpoints.cli.terminal import tell

if TYPE_CHECKING:
    import pandas as pd


def predict(
    file: str,
    formula: str,
    new: str,
    /,
    *,
    output: Annotated[Output, Parameter(alias="-o")] = None,
    keep: Columns = None,
    intervals: bool = False,
    confidence: float | None = None,
    question: Column = None,
    groups: choices.Groups | None = None,
    reference: Label = None,
    new_sheet: str | None = None,
    coding: Coding = Coding(),
    modelling: Modelling = Modelling(),
    estimation: Estimation = Estimation(),
    reading: Reading = Reading(),
) -> None:
    """Fit a model to one file, and write each answer's probability for the rows of another.

    Parameters
    ----------
    file
        The survey to fit: a text, Excel, SPSS, Stata or Parquet file.
    formula
        Such as "honest ~ age + gender".
    new
        The rows to predict. Reading options and missing codes apply to this file too.
    output
        The CSV file to write. By default the table goes to stdout.
    keep
        The new file's columns to repeat beside the probabilities. By default all.
    intervals
        Add each probability's standard error and interval.
    confidence
        The coverage of the intervals. By default 0.95.
    question
        A vignette or another self-assessment to predict, instead of the first answer.
    groups
        Which group effects a multilevel model uses. By default known, if the rows name them.
    reference
        Whose cut points every row gets: a group, settings such as age=40, or pooled.
    new_sheet
        The new file's sheet, if it is not that of --sheet.
    """
    modelling.check()
    estimation.check()
    check_confidence(confidence)
    if not intervals:
        refuse({"confidence": confidence}, "applies only with --intervals")
    path = (
        None if output is None else outputs.checked("--output", output, outputs.TABLES, file, new)
    )
    inputs.check_groups(groups, formula)
    data, rows = _read_both(file, new, reading, new_sheet)
    kept = outputs.kept_columns(rows, lists.items("--keep", keep, rows.columns))
    result = inputs.estimated(inputs.model_of(formula, data, coding, modelling), estimation)
    level = (confidence or 0.95) if intervals else None
    if reference is not None:
        whole = lists.with_names_whole([reference], list(data.columns))
        reference = lists.group_or_person("--reference", *whole)
    chances = _probabilities(
        result, rows, level, question=question, groups=groups, reference=reference
    )
    if blank := int(chances.iloc[:, 0].isna().sum()):
        tell(f"Note: Rows left blank, for lack of a predictor or a valid prediction: {blank:,}.")
    outputs.write_table(path, outputs.identified(kept, chances))


def _read_both(
    file: str, new: str, reading: Reading, new_sheet: str | None
) -> tuple["pd.DataFrame", "pd.DataFrame"]:
    """Give each file the options that suit its kind. One that suits neither is an error."""
    from cutpoints.io import options_for

    options, first, second = given(reading), options_for(file), options_for(new)
    for_file = Reading(**{k: v for k, v in options.items() if k in first or k not in second})
    for_new = Reading(**{k: v for k, v in options.items() if k in second})
    if new_sheet is not None:
        for_new = replace(for_new, sheet=new_sheet)
    return inputs.read(file, for_file), inputs.read(new, for_new)


def _probabilities(
    result: Any, rows: "pd.DataFrame", level: float | None, **options: Any
) -> "pd.DataFrame":
    import pandas as pd

    rows = rows.reset_index(drop=True)
    if level is None:
        return result.predict(rows, **options).rename(columns="P({})".format)
    long = result.predict_intervals(rows, level=level, **options)
    answers = long.index[: len(long) // len(rows)].get_level_values("answer")
    names = [f"{kind}({answer})" for answer in answers for kind in ("P", "se", "low", "high")]
    values = long[["estimate", "se", "low", "high"]].to_numpy().reshape(len(rows), -1)
    return pd.DataFrame(values, columns=names)
