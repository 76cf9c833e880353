"""`cutpoints survey`."""

import shlex
from collections.abc import Sequence
from pathlib import Path
from typing import Annotated

from cyclopts import Parameter

from cutpoints.cli import columns, inputs, outputs
from cutpoints.cli.options import Coding, Column, Columns, Reading
from cutpoints.cli.terminal import UsageError, tell
from cutpoints.errors import respelling
from cutpoints.files import replacing


def survey(
    file: str,
    /,
    *,
    output: Annotated[str | None, Parameter(name=["--output", "-o"], metavar="FILE")] = None,
    by: Columns = None,
    min_group: int = 5,
    include: Columns = None,
    skip: Columns = None,
    reverse: Columns = None,
    title: str | None = None,
    cluster: Column = None,
    strata: Column = None,
    fpc: Column = None,
    json: bool = False,
    coding: Coding = Coding(),
    reading: Reading = Reading(),
    typed: Annotated[Sequence[str], Parameter(parse=False)] = (),
) -> None:
    """Find a questionnaire's rating questions, and write one page about them all.

    Parameters
    ----------
    file
        A text, Excel, SPSS, Stata or Parquet file.
    output
        The HTML page to write.
    by
        Columns whose groups to compare, one column at a time.
    min_group
        Show no figure for fewer people than this. By default 5.
    include
        Columns to take as ratings, though they do not look like them.
    skip
        Columns to pass over.
    reverse
        The items whose low answers are favourable, or 'none'. By default, those that run against
        their battery.
    title
        The page's title.
    cluster
        A column of sampling units.
    strata
        A column of strata.
    fpc
        A column of population sizes or sampling fractions.
    json
        Print the page's figures as one JSON object.
    """
    if output is None and not json:
        raise UsageError("Name the page to write, as in -o survey.html; or ask for --json.")
    path = None if output is None else outputs.checked("--output", output, outputs.PAGES, file)
    data = inputs.read(file, reading)

    from cutpoints.cli.as_json import print_json
    from cutpoints.report.survey import page, tables

    design = {"cluster": cluster, "strata": strata, "fpc": fpc}
    groupings = columns.chosen("--by", by, data) or []
    found = tables.questionnaire(
        data,
        groupings,
        min_group=min_group,
        include=columns.chosen("--include", include, data) or [],
        skip=columns.chosen("--skip", skip, data) or [],
        reverse=[] if reverse == ["none"] else columns.chosen("--reverse", reverse, data),
        **{role: columns.one(name, data) for role, name in design.items() if name},
        **inputs.coding_for(data, [name for name in data if name not in groupings], coding),
    )
    for caution in found.cautions:
        tell(f"Note: {caution}")
    if path is not None:
        command, notes = shlex.join(["cutpoints", *typed]), data.attrs.get("reading", [])
        with replacing(path) as draft:
            html = page.page(found, title or f"Survey results: {Path(file).stem}", command, notes)
            draft.write_text(html, encoding="utf-8", newline="\n")
        count = sum(len(scale.items) for scale in found.scales)
        tell(f"Wrote {path}. Questions: {count:,}. Columns left out: {len(found.left_out):,}.")
    if json:
        content = page.content(found)
        for each in content["left_out"]:
            each["option"] = respelling.get()(each["option"])
        print_json(content)
