"""`cutpoints rank`."""

from typing import Annotated, Any

from cyclopts import Parameter

import cutpoints as cp
from cutpoints import choices
from cutpoints.cli import columns, inputs, outputs
from cutpoints.cli.options import Coding, Columns, Output, Reading, Saving, Terms, given, refuse


def rank(
    file: str,
    question: str | None = None,
    /,
    *,
    vignettes: Annotated[list[str], Parameter(metavar="A,B")],
    kind: choices.RankKind | None = None,
    by: Columns = None,
    method: choices.ShareOut | None = None,
    covariates: Terms = None,
    subsets: bool = False,
    json: bool = False,
    save: Saving = None,
    plot: Output = None,
    output: Annotated[Output, Parameter(alias="-o")] = None,
    keep: Columns = None,
    coding: Coding = Coding(),
    reading: Reading = Reading(),
) -> None:
    """Check the vignettes' order, and rank self-assessments among them, without a model.

    Parameters
    ----------
    file
        A text, Excel, SPSS, Stata or Parquet file.
    question
        The self-assessment. Without one, only the order of the vignettes is checked.
    vignettes
        Columns, from the one that should get the lowest answers to the highest.
    kind
        C, the default, has a rank for each vignette and each gap; B has only the gaps.
    by
        Grouping columns for the distribution of ranks.
    method
        How the distribution treats a range of ranks. By default uniform.
    covariates
        Predictors for --method censored and --subsets, such as "~ age".
    subsets
        Compare how finely each subset of the vignettes tells people apart.
    json
        Print one JSON object.
    plot
        Draw the ranks, or without a question the order, to .png, .svg or .pdf.
    output
        Write each row's lowest and highest rank as CSV.
    keep
        The file's columns to repeat in the output. By default all.
    """
    if question is None:
        ranking = {"kind": kind, "by": by, "method": method, "subsets": subsets, "output": output}
        refuse(ranking, "needs a self-assessment. Name it after the file")
    if method != "censored" and not subsets:
        refuse({"covariates": covariates}, "applies only with --method censored or --subsets")
    refuse(given(coding, "where", "labels"), "does not apply to rank; use fit --show ranks")
    if output is None:
        refuse({"keep": keep}, "applies only with --output")
    picture = None if plot is None else outputs.checked("--plot", plot, outputs.PICTURES, file)
    table = None if output is None else outputs.checked("--output", output, outputs.TABLES, file)
    document = outputs.document(save, file)
    source = inputs.read(file, reading)
    names = columns.chosen("--vignettes", vignettes, source) or []
    question = question and columns.one(question, source)
    data = source.reset_index(drop=True)
    options = inputs.coding_for(data, [*filter(None, [question]), *names], coding)

    found: dict[str, Any] = {}
    if question is None or len(names) > 1:
        found["order"] = cp.vignette_order(data, names, **options)
    if question is not None:
        from cutpoints.cli.tables import Titled

        ranks = cp.rank(data, question, names, kind=kind or "C", **options)
        found["ranks"] = ranks.distribution(
            columns.chosen("--by", by, data),
            method=method or "uniform",
            covariates=covariates if method == "censored" else None,
        )
        if subsets:
            compared = ranks.subsets(covariates).drop(columns="vignettes")
            found["subsets"] = Titled("Subsets of the vignettes, the finest first", compared)
        if table is not None:
            ends = ranks.intervals.astype("Int64").reindex(data.index).add_prefix("rank_")
            kept = outputs.kept_columns(source, columns.chosen("--keep", keep, source))
            outputs.write_table(table, outputs.identified(kept, ends))
    if picture is not None and question is None:
        outputs.write_picture(picture, cp.plot.vignette_order, found["order"])
    elif picture is not None:
        outputs.write_picture(picture, cp.plot.ranks, found["ranks"])
    outputs.save(document, *found.values())
    if json:
        from cutpoints.cli import as_json

        as_json.print_json({name: as_json.of_analysis(one) for name, one in found.items()})
    else:
        print(*found.values(), sep="\n\n")
