"""`cutpoints graded`."""

import shlex
from collections.abc import Sequence
from pathlib import Path
from typing import Annotated, Any, Literal

from cyclopts import Parameter

import cutpoints as cp
from cutpoints.cli import columns, inputs, lists, outputs
from cutpoints.cli.options import (
    Coding,
    Columns,
    Estimation,
    Output,
    Reading,
    Saving,
    Surveying,
    given,
    refuse,
)
from cutpoints.cli.terminal import UsageError, tell

_SHOWN = {"item-fit": "Item fit", "information": "Information", "curves": "Item curves"}
_TRAIT = range(-3, 4)


def graded(
    file: str,
    formula: str,
    /,
    *,
    reverse: Columns = None,
    link: Literal["logit", "probit"] = "logit",
    show: Columns = None,
    dif: Columns = None,
    anchors: Columns = None,
    reference: Annotated[str | None, Parameter(allow_leading_hyphen=True, metavar="LABEL")] = None,
    scores: Output = None,
    plausible: int | None = None,
    keep: Columns = None,
    json: bool = False,
    save: Saving = None,
    report: Output = None,
    title: str | None = None,
    focus: Annotated[str | None, Parameter(metavar="COLUMN")] = None,
    min_group: Annotated[int | None, Parameter(metavar="N")] = None,
    coding: Coding = Coding(),
    surveying: Surveying = Surveying(),
    estimation: Estimation = Estimation(),
    reading: Reading = Reading(),
    typed: Annotated[Sequence[str], Parameter(parse=False)] = (),
) -> None:
    """Fit the graded response model to items of one scale, with its reliability and scores.

    Parameters
    ----------
    file
        A text, Excel, SPSS, Stata or Parquet file.
    formula
        Three or more items, and any predictors of the trait: "a + b + c ~ age", or "Q3_*".
    reverse
        The items to score the other way round.
    link
        By default logit.
    show
        Any of item-fit, information and curves.
    dif
        Test whether the groups of these columns use each item differently.
    anchors
        For --dif: the items taken to be fair, or 'others'. By default 'purified'.
    reference
        For --dif: the group to compare the others with. By default the first.
    scores
        Write each row's score and its error to a CSV file.
    plausible
        Add this many plausible values to that file.
    keep
        The columns to copy into that file. By default all.
    json
        Print one JSON object.
    report
        Also write a self-contained HTML report.
    title
        The report's title.
    focus
        The report's predictor of interest, which gets its picture and its first finding.
    min_group
        The fewest people for whom the report shows a figure. By default 5.
    """
    shown = [name.lower() for name in lists.items("--show", show) or []]
    if unknown := [name for name in shown if name not in _SHOWN]:
        raise UsageError(f"--show does not know '{unknown[0]}'. It takes {', '.join(_SHOWN)}.")
    for flag, value, dependents in (
        ("dif", dif, {"anchors": anchors, "reference": reference}),
        ("scores", scores, {"plausible": plausible, "keep": keep}),
        ("report", report, {"title": title, "focus": focus, "min_group": min_group}),
    ):
        refuse({} if value else dependents, f"applies only with --{flag}")
    refuse(given(estimation, "no_robust", "bias_reduction", "quadrature"), "does not apply here")
    refuse(given(surveying, "imputation"), "does not apply: give the data with their gaps")
    estimation.check(simulates=bool(plausible or report))
    if estimation.bayes and (dif or "item-fit" in shown):
        raise UsageError("--dif and item-fit need a maximum likelihood fit. Leave out --bayes.")
    if plausible is not None:
        refuse({"counts": coding.counts}, "gives many people a row, so --plausible does not apply")
    page = None if report is None else outputs.checked("--report", report, outputs.PAGES, file)
    table = None if scores is None else outputs.checked("--scores", scores, outputs.TABLES, file)
    document = outputs.document(save, file)
    if page and document and page.resolve() == document.resolve():
        refuse({"save": save}, "names the same file as --report")

    data = inputs.read(file, reading)
    kept = outputs.kept_columns(data, columns.chosen("--keep", keep, data))
    data = data.reset_index(drop=True)
    formula, items = columns.with_items_spelt_out(formula, data)
    options = inputs.design_for(data, surveying) | inputs.coding_for(data, items, coding)
    keys = columns.chosen("--reverse", reverse, data)
    result: Any = inputs.estimated(
        cp.Graded(formula, data, reverse=keys, link=link, **options), estimation
    )
    analyses = {name: _analysis(result, name) for name in ["reliability", *shown]}
    if dif:
        rule = anchors[0] if anchors in (["others"], ["purified"]) else None
        analyses["dif"] = result.test_dif(
            columns.chosen("--dif", dif, data),
            anchors=rule or columns.chosen("--anchors", anchors, data) or "purified",
            reference=reference,
        )
    seed = getattr(result, "seed", estimation.seed)
    if table is not None:
        _write_scores(table, result, kept, plausible, seed)
    if page is not None:
        # The page's command must repeat these very draws.
        repeating = ["--seed", str(seed)] * (seed != estimation.seed)
        command = shlex.join(["cutpoints", *typed, *repeating])
        least = 5 if min_group is None else min_group
        result.report(page, title=title, focus=focus, min_group=least, command=command, seed=seed)
        tell(f"Wrote {page}")
    outputs.save(document, result, *analyses.values())
    if json:
        from cutpoints.cli import as_json

        further = {name: as_json.of_analysis(one) for name, one in analyses.items()}
        own = {"loadings": result.loadings, "analyses": further}
        as_json.print_json(as_json.of_result(result, formula) | own)
    else:
        print(result, *analyses.values(), sep="\n\n", flush=True)


def _analysis(result: Any, name: str) -> Any:
    from cutpoints.cli.tables import Titled

    if name == "item-fit":
        return result.item_fit()
    if name == "reliability":
        return Titled("Reliability", result.reliability().to_frame())
    if name == "information":
        return Titled(_SHOWN[name], result.information(list(_TRAIT)))
    curves = result.item_curves(list(_TRAIT)).set_index(["item", "answer", "trait"])
    return Titled(_SHOWN[name], curves["probability"].unstack(sort=False))


def _write_scores(path: Path, result: Any, kept: Any, count: int | None, seed: int | None) -> None:
    added = result.scores().set_axis(["score", "score_se"], axis="columns")
    if count is not None:
        added = added.join(result.plausible_values(count, seed).add_prefix("plausible_"))
    outputs.write_table(path, outputs.identified(kept, added.reindex(range(len(kept)))))
