"""Jobs that start from a CSV file."""

import json
import subprocess
import sys
import sysconfig
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from itertools import pairwise
from pathlib import Path

import numpy as np
import pandas as pd

import cutpoints as cp
from benchmarks import surveys
from benchmarks.agreement import Disagreement, same_rough_fit
from benchmarks.comparison import Comparison
from benchmarks.measure import Run, optional, timed

AGREEMENT = np.array(["Strongly disagree", "Disagree", "Neutral", "Agree", "Strongly agree"])


def command_line(quick: bool) -> Iterator[Comparison]:
    survey = surveys.plain(1000, 5)
    with _saved(survey.data) as path:

        def ours() -> Run:
            program = Path(sysconfig.get_path("scripts"), "cutpoints")
            command: list[str | Path] = [program, "fit", path, survey.formula]
            seconds = timed(lambda: _output(*command)).spent
            printed = json.loads(_output(*command, "--json"))
            values = printed["coef"] | printed["cutpoints"]
            return Run(seconds, pd.DataFrame({"estimate": values, "se": printed["se"]}))

        def theirs() -> Run:
            peer = optional("statsmodels_fit", needs="statsmodels")
            seconds = timed(lambda: _output(sys.executable, str(peer.__file__), path)).spent
            return Run(seconds, peer.estimates(peer.fit(pd.read_csv(path), survey.predictors)))

        job = "`cutpoints fit` on a CSV of 1,000 rows, start to exit"
        yield Comparison(job, "a statsmodels script", ours, theirs, same_rough_fit, faster=1)


def reading(quick: bool) -> Iterator[Comparison]:
    rows = 20_000 if quick else 1_000_000
    data = surveys.plain(rows, 4).data.round(3)
    rng = np.random.default_rng(1)
    data["honest"] = AGREEMENT[data["y"] - 1]
    data["country"] = rng.choice(["Chile", "Ghana", "Japan", "Norway"], rows)
    data["age"] = pd.Series(rng.integers(18, 90, rows), dtype="Int64").mask(rng.random(rows) < 0.03)
    with _saved(data) as path:
        yield Comparison(
            f"Reading a CSV of numbers and text, {rows:,} × {data.shape[1]}",
            "pandas.read_csv",
            lambda: timed(lambda: cp.read(path)),
            lambda: timed(lambda: pd.read_csv(path)),
            _same_values,
            at_most=2,
        )


def ranking(quick: bool) -> Iterator[Comparison]:
    rows = 20_000 if quick else 1_000_000
    vignettes = [f"v{number}" for number in range(1, 7)]
    data = surveys.with_vignettes(rows, 2, len(vignettes)).data[["y", *vignettes]]
    with _saved(data) as path:
        yield Comparison(
            f"Ranking {rows:,} respondents among 6 vignettes",
            "pandas.read_csv of the same answers",
            lambda: timed(lambda: cp.rank(data, "y", vignettes=vignettes, kind="C").intervals),
            lambda: timed(lambda: pd.read_csv(path)),
            _same_ranks,
            faster=1,
        )


@contextmanager
def _saved(data: pd.DataFrame) -> Iterator[Path]:
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "simulated.csv")
        data.to_csv(path, index=False)
        yield path


def _output(*command: str | Path) -> str:
    done = subprocess.run(command, capture_output=True, text=True)
    if done.returncode:
        raise RuntimeError(done.stderr.strip())
    return done.stdout


def _same_values(ours: pd.DataFrame, theirs: pd.DataFrame) -> None:
    try:
        pd.testing.assert_frame_equal(ours.astype(theirs.dtypes), theirs, rtol=1e-12)
    except AssertionError as error:
        raise Disagreement(str(error)) from error


def _same_ranks(intervals: pd.DataFrame, answers: pd.DataFrame) -> None:
    """Check a sample of respondents against the definition of the C scale."""
    for row, own, *described in answers.sample(2000, random_state=1).itertuples():
        gaps = pairwise([-np.inf, *described, np.inf])
        ranks = [2 * k + 1 for k, (below, above) in enumerate(gaps) if below < own < above]
        ranks += [2 * k + 2 for k, answer in enumerate(described) if answer == own]
        expected = [min(ranks), max(ranks)]
        found = intervals.loc[row, ["low", "high"]].tolist()
        if found != expected:
            raise Disagreement(f"row {row} has ranks {found}, not {expected}")
