"""Fit a folder of Parquet files through the command line, and report its time and peak memory.

Run `python -m benchmarks.beyond_memory`. It first writes a simulated survey to a temporary folder.
"""

import argparse
import json
import os
import subprocess
import sys
import tempfile
import time
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

import numpy as np
import pandas as pd

from benchmarks.agreement import CHANCE_LIMIT

ROWS_IN_A_FILE = 1_000_000
SLOPES = {"a": 0.5, "b": -0.3, "c": 0.1, "d": 0.0}
NORTH = 0.4


def write(folder: str, part: int) -> None:
    """Write one file of the survey."""
    rng = np.random.default_rng(part)
    frame = pd.DataFrame({name: rng.standard_normal(ROWS_IN_A_FILE).round(3) for name in SLOPES})
    region = rng.integers(0, 3, ROWS_IN_A_FILE)
    latent = frame @ pd.Series(SLOPES) + NORTH * (region == 1) + rng.logistic(size=ROWS_IN_A_FILE)
    frame["region"] = pd.Categorical.from_codes(region, ["east", "north", "south"])
    frame["answer"] = np.searchsorted([-1.5, -0.5, 0.5, 1.5], latent) + 1
    frame.to_parquet(Path(folder, f"part-{part:04}.parquet"))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--millions", type=int, default=50)
    millions = parser.parse_args().millions
    with tempfile.TemporaryDirectory() as folder:
        with ProcessPoolExecutor() as pool:
            list(pool.map(write, [folder] * millions, range(millions)))
        formula = f"answer ~ {' + '.join(SLOPES)} + region"
        begun = time.perf_counter()
        command = [sys.executable, "-m", "cutpoints", "fit", folder, formula, "--json"]
        process = subprocess.Popen(command, stdout=subprocess.PIPE)
        assert process.stdout is not None
        fit = json.load(process.stdout)
        usage = os.wait4(process.pid, 0)[2]
        seconds = time.perf_counter() - begun
    truth = SLOPES | {"region[T.north]": NORTH}
    worst = max(abs(fit["coef"][name] - value) / fit["se"][name] for name, value in truth.items())
    megabytes = usage.ru_maxrss / (1e6 if sys.platform == "darwin" else 1e3)
    print(f"{fit['nobs']:,} rows: {seconds:.0f} s, {megabytes:,.0f} MB at the peak.")
    print(f"The estimates are within {worst:.1f} standard errors of the truth.")
    sys.exit(worst > CHANCE_LIMIT or megabytes > 2_000)


if __name__ == "__main__":
    main()
