"""Runs trials, and stores each as it ends so that a run can be resumed."""

import hashlib
import json
import re
import time
import warnings
from dataclasses import MISSING, fields, is_dataclass, replace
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
def code_mark() -> str:
    """Identify the source of the package and of the trials."""
    study = [
        Path(__file__).with_name(f"{name}.py") for name in ("population", "scenario", "checks")
    ]
    paths = [*sorted(Path(cp.__file__).parent.rglob("*.py")), *study]
    return _digest(b"".join(path.read_bytes() for path in paths))


def scenario_mark(scenario: Scenario) -> str:
    """Identify what a scenario's trials are, however many they are and however they are judged."""
    trials = replace(scenario, repeats=0, may_withhold="", may_overcover=False, wrong=False)
    return _digest(repr(_settings(trials)).encode())


def _settings(value: Any) -> Any:
    """Leave out the fields at their defaults, so that a new field changes no other scenario."""
    if isinstance(value, dict):
        return {key: _settings(each) for key, each in value.items()}
    if not is_dataclass(value):
        return value
    defaults = {
        f.name: f.default if f.default_factory is MISSING else f.default_factory()
        for f in fields(value)
    }
    return {k: _settings(own) for k, v in defaults.items() if (own := getattr(value, k)) != v}


def _digest(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()[:16]


def _path(scenario: Scenario, store: Path) -> Path:
    return store / f"{re.sub(r'[^a-z0-9]+', '-', scenario.name.lower())}.jsonl"


def stored(scenario: Scenario, store: Path) -> list[Record]:
    """Return this scenario's trials on disk, less a last line that an interruption cut short."""
    path = _path(scenario, store)
    lines = path.read_text(encoding="utf-8").split("\n")[:-1] if path.exists() else []
    mark = scenario_mark(scenario)
    return [record for record in map(json.loads, lines) if record.get("scenario") == mark]


def run(scenario: Scenario, repeats: int, store: Path, keep: bool = False) -> list[Record]:
    """Bring a scenario up to `repeats` trials. Unless `keep`, other code's are run again."""
    marks = {"code": code_mark(), "scenario": scenario_mark(scenario)}
    records = [
        record for record in stored(scenario, store) if keep or record["code"] == code_mark()
    ]
    store.mkdir(parents=True, exist_ok=True)
    with (
        _path(scenario, store).open("w", encoding="utf-8", buffering=1) as file,
        threadpool_limits(1),
    ):
        file.write("".join(json.dumps(record) + "\n" for record in records))
        for number in range(len(records), repeats):
            records.append(run_trial(scenario, number) | marks)
            file.write(json.dumps(records[-1]) + "\n")
    return records
