"""`cutpoints fit`."""

import shlex
from collections.abc import Sequence
from dataclasses import replace
from typing import Annotated

from cyclopts import Parameter

from cutpoints.cli import columns, inputs, lists, outputs
from cutpoints.cli.analyses import Plan, Showing
from cutpoints.cli.options import Coding, Estimation, Modelling, Output, Reading, Saving, refuse
from cutpoints.cli.terminal import tell


def fit(
    file: str,
    formula: str,
    /,
    *,
    json: bool = False,
    save: Saving = None,
    report: Output = None,
    title: str | None = None,
    focus: Annotated[str | None, Parameter(metavar="COLUMN")] = None,
    min_group: Annotated[int | None, Parameter(metavar="N")] = None,
    scheduler: Annotated[str | None, Parameter(metavar="ADDRESS")] = None,
    coding: Coding = Coding(),
    modelling: Modelling = Modelling(),
    estimation: Estimation = Estimation(),
    showing: Showing = Showing(),
    reading: Reading = Reading(),
    typed: Annotated[Sequence[str], Parameter(parse=False)] = (),
) -> None:
    """Fit a model, and print its estimates and any further analyses.

    Parameters
    ----------
    file
        A text, Excel, SPSS, Stata or Parquet file, or a folder of Parquet files.
    formula
        Such as "honest ~ age + gender". Add group effects as (1 | country). It is Python code.
    json
        Print one JSON object. Infinite values are the strings "Infinity" and "-Infinity",
        and undefined ones are null.
    report
        Also write a self-contained HTML report.
    title
        The report's title.
    focus
        The report's predictor of interest, which gets its picture and its first finding.
    min_group
        The fewest people for whom the report shows a figure. By default 5.
    scheduler
        For a folder: the Dask scheduler to work on. By default this machine works alone.
    """
    modelling.check()
    if report is None:
        refuse(
            {"title": title, "focus": focus, "min_group": min_group}, "applies only with --report"
        )
    if inputs.is_folder(file):
        refuse({"report": report}, "needs every row in memory, so it takes a file, not a folder")
    page = None if report is None else outputs.checked("--report", report, outputs.PAGES, file)
    document = outputs.document(save, file)
    if page and document and page.resolve() == document.resolve():
        refuse({"save": save}, "names the same file as --report")
    inputs.check_groups(showing.groups, formula)
    with inputs.opened(file, reading, scheduler) as data:
        showing = replace(showing, by=lists.escaped(columns.chosen("--by", showing.by, data)))
        plan = Plan.checked(
            showing, bayes=estimation.bayes, seed=estimation.seed, columns=data.columns
        )
        estimation.check(simulates=plan.simulates or report is not None)
        result = inputs.estimated(inputs.model_of(formula, data, coding, modelling), estimation)
        analyses = plan.run(result)
        if page is not None:
            # The page's command must repeat these very draws.
            seed = getattr(result, "seed", None) if estimation.seed is None else None
            repeating = [] if seed is None else ["--seed", str(seed)]
            result.report(
                page,
                title=title,
                focus=focus,
                min_group=5 if min_group is None else min_group,
                command=shlex.join(["cutpoints", *typed, *repeating]),
                versus=tuple(plan.options["versus"]) if "versus" in analyses else None,
                seed=estimation.seed if seed is None else seed,
            )
        outputs.save(document, result, *analyses.values())
        if json:
            from cutpoints.cli import as_json

            further = {name: as_json.of_analysis(one) for name, one in analyses.items()}
            as_json.print_json(as_json.of_result(result, formula) | {"analyses": further})
        else:
            print(result, *analyses.values(), sep="\n\n", flush=True)
    if page is not None:
        tell(f"Wrote {page}")
