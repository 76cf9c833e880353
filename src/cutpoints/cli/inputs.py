"""From options to the library's tables, codes and models."""

import os
import re
from collections.abc import Collection, Iterator, Sequence
from contextlib import contextmanager, nullcontext
from typing import TYPE_CHECKING, Any

import cutpoints as cp
from cutpoints.cli import advice, columns, lists
from cutpoints.cli.options import Coding, Estimation, Modelling, Reading, Surveying, given, refuse
from cutpoints.cli.priors import prior_of
from cutpoints.cli.terminal import UsageError, tell
from cutpoints.errors import respelling, suggestion

if TYPE_CHECKING:
    import pandas as pd

    from cutpoints.api.ordinal import Model

_PLAIN_READING = "Fields are separated by commas."


def read(file: str, reading: Reading, *, notes: bool = True) -> "pd.DataFrame":
    """Read a file, and say what had to be assumed."""
    options = given(reading)
    if reading.header is not None:
        if not re.fullmatch(r"[1-9][0-9]*|false|none", reading.header.lower()):
            raise UsageError(
                "--header takes a line number, counted from 1, or 'false' if no line holds the "
                f"column names; not '{reading.header}'."
            )
        options["header"] = reading.header.isdigit() and int(reading.header)
    frame = cp.read(file, **options)
    advice.leave_alone(frame)
    for note in frame.attrs.get("reading", ()) if notes else ():
        if note != _PLAIN_READING:
            tell(f"Read '{os.path.basename(file)}': {respelling.get()(note)}")
    return frame


def is_folder(file: str) -> bool:
    """Say whether an input names a folder of partitions."""
    return os.path.isdir(os.path.expanduser(file))


@contextmanager
def opened(file: str, reading: Reading, scheduler: str | None) -> Iterator[Any]:
    """Yield a file's table, or a folder's partitions for as long as their cluster is connected."""
    if not is_folder(file):
        refuse({"scheduler": scheduler}, "applies only to a folder of Parquet files")
        yield read(file, reading)
        return
    refuse(given(reading), "does not apply to a folder of Parquet files")
    from cutpoints.data import partitions

    with nullcontext() if scheduler is None else partitions.connected(scheduler):
        yield partitions.read_folder(os.path.expanduser(file))


def questions_of(formula: str, vignettes: Sequence[str]) -> list[str]:
    """Return the columns of answers that a model uses."""
    from cutpoints.data.formula import parse_model

    parsed = parse_model(formula)
    return [*parsed.answers, *filter(None, [parsed.highest]), *vignettes]


def check_groups(groups: str | None, formula: str) -> None:
    """Refuse --groups for a model that has no group effects."""
    from cutpoints.data.formula import parse_model

    if (
        groups is not None
        and not (parsed := parse_model(formula.replace("#", "_"))).groups
        and len(parsed.answers) < 2
    ):
        raise UsageError(
            "--groups applies only to a formula with group effects, like (1 | school)."
        )


def coding_for(data: Any, questions: Sequence[str], coding: Coding) -> dict[str, Any]:
    """Return the library's options for those of `coding` that were given."""
    options = given(coding, "counts", "weights")
    if coding.weights == "none" and "none" not in data.columns:
        del options["weights"]
        getattr(data, "attrs", {}).pop("weight", None)
    options = {role: columns.one(name, data) for role, name in options.items()}
    if coding.where is not None:
        options["subset"] = columns.spelt_out(coding.where, data, values=True)
    if coding.labels is not None:
        options["labels"] = _labels(coding.labels, data)
    if coding.levels is not None:
        options["levels"] = _levels(lists.with_names_whole(coding.levels, questions), questions)
    if coding.missing is not None:
        options["missing"] = _missing(coding.missing, data, questions)
    return options


def design_for(data: Any, surveying: Surveying) -> dict[str, Any]:
    """Return the library's options for those of `surveying` that were given."""
    named = given(surveying, "cluster", "strata", "fpc", "imputation")
    options: dict[str, Any] = {role: columns.one(name, data) for role, name in named.items()}
    if surveying.replicates is None:
        refuse(
            {name: value for name, value in given(surveying).items() if name not in named},
            "applies only with --replicates",
        )
        return options
    if surveying.replicate_method is None:
        raise UsageError("--replicates needs --replicate-method, from the survey's guide.")
    try:
        rscales = [float(text) for text in lists.items("--rscales", surveying.rscales) or ()]
    except ValueError:
        raise UsageError("--rscales takes one number, or one for each replicate.") from None
    options["replicates"] = cp.Replicates(
        columns.chosen("--replicates", surveying.replicates, data) or [],
        surveying.replicate_method,
        rho=surveying.rho,
        scale=surveying.replicate_scale,
        rscales=rscales[0] if len(rscales) == 1 else rscales or None,
        df=surveying.replicate_df,
        combined=not surveying.multipliers,
    )
    return options


def _labels(texts: list[str], data: Any) -> dict[str, Any]:
    found = lists.by_name("--labels", lists.with_names_whole(texts, data.columns))
    if None in found:
        raise UsageError(f"--labels needs COLUMN=TEXT or COLUMN:CODE=TEXT, not '{found[None][0]}'.")
    names: dict[str, str] = {}
    codes: dict[str, dict[str, str]] = {}
    for target, words in found.items():
        name, _, code = str(target).rpartition(":")
        if name and target not in data.columns:
            codes.setdefault(columns.one(name, data), {})[code] = ", ".join(words)
        else:
            names[columns.one(str(target), data)] = ", ".join(words)
    both = {name: (names[name], codes[name]) for name in names.keys() & codes.keys()}
    return {**names, **codes, **both}


def _levels(texts: list[str], questions: Collection[str]) -> Any:
    found = lists.by_name("--levels", texts, questions.__contains__)
    if None in found and len(found) > 1:
        raise UsageError("Give --levels either once for all questions, or by name for each.")
    return found.get(None, found)


def _missing(texts: list[str], data: Any, questions: Sequence[str]) -> Any:
    from cutpoints.data.frames import column_name

    meant: dict[str | None, str] = {}

    def is_column(name: str) -> bool:
        if column_name(data, name) is not None:
            return True
        if not (name.startswith("#") or any(map(str.isalpha, name))):  # as in "9 = Refused"
            return False
        if (whole := columns.one(name, data)) != name:
            meant[name] = whole
            return True
        raise UsageError(
            f"--missing names the column '{name}', which the data lack. "
            rf"{suggestion(name, data.columns)} Write = inside a label as \="
        )

    found = lists.by_name("--missing", lists.with_names_whole(texts, data.columns), is_column)
    for_answers = found.pop(None, [])
    if not found:
        return for_answers
    by_column: dict[str, list[str]] = {}
    for name, codes in [*((question, for_answers) for question in questions), *found.items()]:
        name = meant.get(name, str(name))
        by_column.setdefault(column_name(data, name) or name, []).extend(codes)
    return {name: codes for name, codes in by_column.items() if codes}


def model_of(formula: str, data: Any, coding: Coding, modelling: Modelling) -> "Model":
    """Return the model that the options describe."""
    options = given(modelling)
    options |= design_for(data, options.pop("surveying"))
    formula = columns.spelt_out(formula, data)
    for name in options.keys() & {"thresholds", "scale"}:
        options[name] = columns.spelt_out(options[name], data)
    for name in options.keys() & {"offset"}:
        options[name] = columns.one(options[name], data)
    vignettes = columns.chosen("--vignettes", options.pop("vignettes", None), data) or []
    options |= coding_for(data, questions_of(formula, vignettes), coding)
    if modelling.vignette_means:
        options["vignette_means"] = _by_vignette(modelling.vignette_means)
    if vignettes:
        return cp.Chopit(formula, data, vignettes=vignettes, **options)
    return cp.Ordinal(formula, data, **options)


def _by_vignette(formulas: list[str]) -> dict[str, str]:
    found = {}
    for formula in formulas:
        name, _, terms = (part.strip() for part in formula.partition("~"))
        if not (name and terms) or name.strip("`") in found:
            raise UsageError(
                "--vignette-means takes one formula for each vignette, such as 'paul ~ country'; "
                f"not '{formula}'."
            )
        found[name.strip("`")] = f"~ {terms}"
    return found


def estimated(model: "Model", estimation: Estimation) -> "cp.Fit | cp.Posterior":
    """Fit or sample a model."""
    if not estimation.bayes:
        options = given(estimation, "robust", "bias_reduction", "quadrature")
        options |= {"robust": False} if estimation.no_robust else {}
        return model.fit(small_sample=not estimation.no_small_sample, **options)
    prior = prior_of(estimation)
    return model.sample(prior=prior, **given(estimation, "draws", "chains", "method", "seed"))
