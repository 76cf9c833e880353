"""Run each job in a fresh process, so that none inherits memory, threads or compiled code."""

import multiprocessing
from concurrent.futures import ProcessPoolExecutor

from benchmarks.comparison import Row, compare
from benchmarks.jobs import JOBS


def run_job(name: str, quick: bool) -> list[Row]:
    """Return a job's rows, or one row that says why there are none."""
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as process:
        try:
            return process.submit(_rows, name, quick).result()
        except Exception as error:
            row = Row(name)
            row.stopped_by(error, "the job")
            return [row]


def _rows(name: str, quick: bool) -> list[Row]:
    # The targets are set for the full sizes.
    return [compare(comparison, judge=not quick) for comparison in JOBS[name](quick)]
