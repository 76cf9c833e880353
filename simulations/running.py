"""Runs trials, and stores each as it ends so that a run can be resumed."""

import hashlib
import json
import re
import time
import warnings
from dataclasses import replace
from functools import cache
from pathlib import Path
from typing import Any

from threadpoolctl import threadpool_limits

import cutpoints as cp
from simulations.checks import CHECKS
from simulations.scenario import Scenario, Trial

Record = dict[str, Any]


def run_trial(scenario: Scenario, number: int) -> Record:
    """Return each check's outcomes, or the error that it ended in."""
    start, trial = time.process_time(), Trial(scenario, number)
    record: Record = {"outcomes": {}, "refused": {}, "crashed": {}}

    def attempt(step: str) -> bool:
        try:
            if step == "estimate":
                _ = trial.result
            else:
                record["outcomes"][step] = dict(CHECKS[step](trial))
        except Exception as error:
            kind = "refused" if isinstance(error, cp.CutpointsError) else "crashed"
            record[kind][step] = f"{type(error).__name__}: {error}"
            return False
        return True

    with warnings.catch_warnings():
        # A warning excuses no wrong answer, so the answer is judged as if there were none.
        warnings.simplefilter("ignore", cp.CutpointsWarning)
        if attempt("estimate"):
            for name in scenario.checks:
                attempt(name)
    return record | {"seconds": time.process_time() - start}


@cache
def _source() -> bytes:
    here = Path(__file__).parent
    study = [here / f"{name}.py" for name in ("population", "scenario", "checks")]
    return b"".join(
        p.read_bytes() for p in [*sorted(Path(cp.__file__).parent.rglob("*.py")), *study]
    )


def fingerprint(scenario: Scenario) -> str:
    """Identify all that a scenario's trials depend on."""
    trials = replace(scenario, repeats=0, may_withhold="", may_overcover=False, wrong=False)
    return hashlib.sha256(_source() + repr(trials).encode()).hexdigest()[:16]


def _path(scenario: Scenario, store: Path) -> Path:
    return store / f"{re.sub(r'[^a-z0-9]+', '-', scenario.name.lower())}.jsonl"


def stored(scenario: Scenario, store: Path) -> list[Record]:
    """Return the trials on disk, less a last line that an interruption cut short."""
    path = _path(scenario, store)
    lines = path.read_text(encoding="utf-8").split("\n")[:-1] if path.exists() else []
    return [json.loads(line) for line in lines]


def run(scenario: Scenario, repeats: int, store: Path) -> list[Record]:
    """Bring a scenario up to `repeats` trials. Those made by other code are run again."""
    mark = fingerprint(scenario)
    records = [record for record in stored(scenario, store) if record["code"] == mark]
    store.mkdir(parents=True, exist_ok=True)
    with (
        _path(scenario, store).open("w", encoding="utf-8", buffering=1) as file,
        threadpool_limits(1),
    ):
        file.write("".join(json.dumps(record) + "\n" for record in records))
        for number in range(len(records), repeats):
            records.append(run_trial(scenario, number) | {"code": mark})
            file.write(json.dumps(records[-1]) + "\n")
    return records
