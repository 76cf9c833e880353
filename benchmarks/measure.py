"""Measure one program on one job: time, memory and effective draws."""

import gc
import importlib.util
import os
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from types import ModuleType
from typing import Any

import numpy as np
import pandas as pd

# One rule for every program, R included: the best of five runs, or of as many as start within
# five seconds.
MOST_RUNS = 5
PATIENCE = 5.0

# The peers that sample run one chain on each core, up to the four that cutpoints runs.
CHAINS = min(max(os.cpu_count() or 2, 2), 4)

SHARED = Path(__file__).resolve().parents[2] / "shared"


class Unavailable(Exception):
    """A peer or a data file is not on this machine, so the comparison is skipped."""


@dataclass(frozen=True)
class Run:
    """What one program spent, in seconds or bytes, and what it answered."""

    spent: float
    answer: Any = None
    ess: float | None = None

    @property
    def cost(self) -> float:
        """Return what was spent, for each effective draw if the program is a sampler."""
        return self.spent if self.ess is None else self.spent / self.ess


def timed(
    work: Callable[..., Any],
    prepare: Callable[[], Any] | None = None,
    *,
    most_runs: int = MOST_RUNS,
    patience: float = PATIENCE,
) -> Run:
    """Time `work`. The result of `prepare`, made afresh and untimed, is its argument."""
    times: list[float] = []
    while len(times) < most_runs and sum(times) < patience:
        arguments = [prepare()] if prepare else []
        answer = None  # Frees the last answer before the clock starts.
        gc.collect()
        start = time.perf_counter()
        answer = work(*arguments)
        times.append(time.perf_counter() - start)
    return Run(min(times), answer)


def estimates(fit: Any) -> pd.DataFrame:
    """Return the estimates and standard errors of a cutpoints fit."""
    return pd.DataFrame({"estimate": fit.params, "se": fit.se})


def timed_fit(model: Callable[[], Any], **options: Any) -> Run:
    """Time cutpoints from the DataFrame to the standard errors."""
    return timed(lambda: estimates(model().fit(**options)))


def sampled(seconds: float, draws: np.ndarray, labels: Sequence[str]) -> Run:
    """Summarise (chain, draw, parameter) draws: means, their errors, the smallest bulk ESS."""
    # Imported late, to keep it out of the processes whose memory is measured.
    from arviz_stats.base import array_stats

    draws = np.asarray(draws, dtype=float)
    axes = {"chain_axis": 0, "draw_axis": 1}
    means = pd.DataFrame(
        {"estimate": draws.mean(axis=(0, 1)), "se": array_stats.mcse(draws, method="mean", **axes)},
        index=list(labels),
    )
    return Run(seconds, means, float(array_stats.ess(draws, method="bulk", **axes).min()))


def resident_bytes(*, peak: bool = False) -> int:
    """Return this process's resident memory, now or at its highest."""
    # getrusage would count the parent's peak too: Linux carries that over to a new process.
    status = Path("/proc/self/status")
    if not status.exists():
        raise Unavailable("memory is measured on Linux only")
    fields = dict(line.split(":", 1) for line in status.read_text().splitlines())
    return 1024 * int(fields["VmHWM" if peak else "VmRSS"].split()[0])


def shared_path(relative: str) -> Path:
    """Return a public data file kept beside the project."""
    path = SHARED / relative
    if not path.exists():
        raise Unavailable(f"needs ../shared/{relative}")
    return path


def optional(peer: str, *, needs: str) -> ModuleType:
    """Import one of the modules in `peers`, if the package that it runs is installed."""
    if importlib.util.find_spec(needs) is None:
        raise Unavailable(f"{needs} is not installed")
    return importlib.import_module(f"benchmarks.peers.{peer}")
