import json
import shlex
from typing import NamedTuple

import numpy as np
import pandas as pd
import pytest

import cutpoints as cp
from cutpoints.cli import main


class Outcome(NamedTuple):
    status: int
    out: str
    err: str

    @property
    def json(self):
        assert self.status == 0, self.err
        return json.loads(self.out, parse_constant=lambda name: pytest.fail(f"{name} is not JSON"))

    def error(self):
        """Return the one line of a refusal, which must leave stdout empty."""
        assert self.status in (1, 2) and self.out == ""
        (line,) = [line for line in self.err.splitlines() if not line.startswith(("Note", "Read"))]
        assert line.startswith("Error: ")
        return line


@pytest.fixture
def run(capsys, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)

    def command(line):
        status = main(shlex.split(line))
        return Outcome(status, *capsys.readouterr())

    return command


@pytest.fixture
def survey(tmp_path):
    """A simulated survey, also saved as survey.csv."""
    rng = np.random.default_rng(3)
    people = pd.DataFrame(
        {
            "age": rng.integers(18, 80, 500),
            "sex": rng.choice(["f", "m"], 500),
            "town": rng.integers(1, 17, 500),
            "weight": rng.uniform(0.5, 2, 500).round(2),
            "people": rng.integers(1, 4, 500),
        }
    )
    data = cp.simulate(
        people.assign(region=people["town"] % 2, towns=40),
        answer="y",
        coef={"age": 0.02, "sex[T.m]": -0.4},
        cutpoints=[0, 0.8, 1.6],
        thresholds={"sex[T.m]": [0.3, 0, 0]},
        vignettes={"low": 0.3, "high": 1.3},
        group_sd={"town": 0.4},
        seed=3,
    )
    data.to_csv(tmp_path / "survey.csv", index=False)
    return data
