"""Run the peers in peers.R. Starting R and loading data and packages are not timed."""

import json
import os
import shutil
import subprocess
import tempfile
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from benchmarks.measure import MOST_RUNS, PATIENCE, Run, Unavailable, sampled

SCRIPT = Path(__file__).with_name("peers.R")
# To keep a full run short, a peer that takes more seconds than this is timed on one thread only.
SECOND_TRY_LIMIT = 15


def fit(peer: str, data: pd.DataFrame, **options: Any) -> Run:
    """Time a peer that gives estimates and standard errors."""
    # R's BLAS threads can help on an idle machine, and cost it tenfold when a core is busy.
    reply = _call(peer, data, options)
    if reply["seconds"] < SECOND_TRY_LIMIT:
        threaded = _call(peer, data, options, threads=os.cpu_count() or 1)
        reply["seconds"] = min(reply["seconds"], threaded["seconds"])
    return Run(reply["seconds"], pd.DataFrame(reply["answer"]).set_index("label").astype(float))


def sample(peer: str, data: pd.DataFrame, **options: Any) -> Run:
    """Time a peer that gives draws."""
    reply = _call(peer, data, options)
    return sampled(reply["seconds"], np.array(reply["answer"]["draws"]), reply["answer"]["labels"])


def versions() -> dict[str, str]:
    """Return the versions of R and of those of its peers that are installed."""
    try:
        return _call("versions", pd.DataFrame(), {})["answer"]
    except Unavailable:
        return {}


def _call(
    peer: str, data: pd.DataFrame, options: dict[str, Any], threads: int = 1
) -> dict[str, Any]:
    rscript = shutil.which("Rscript")
    if rscript is None:
        raise Unavailable("Rscript is not on the PATH")
    request = {
        "peer": peer,
        "options": options,
        "rows": len(data),
        "columns": list(data.columns),
        "most_runs": MOST_RUNS,
        "patience": PATIENCE,
    }
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        (folder / "request.json").write_text(json.dumps(request))
        data.to_numpy(dtype=float).T.tofile(folder / "columns.bin")
        environment = os.environ | {"OPENBLAS_NUM_THREADS": str(threads)}
        done = subprocess.run(
            [rscript, SCRIPT], cwd=folder, env=environment, capture_output=True, text=True
        )
        if done.returncode == 3:
            raise Unavailable(done.stderr.strip().splitlines()[-1])
        if done.returncode:
            raise RuntimeError(done.stderr.strip())
        return json.loads((folder / "reply.json").read_text())
