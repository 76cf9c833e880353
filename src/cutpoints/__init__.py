"""Ordinal regression for rating-scale survey answers, with anchoring vignettes.

Examples
--------
The examples in the docstrings share a simulated survey and these results of it.

>>> import cutpoints as cp
>>> people = {"age": [20, 35, 50, 65, 80] * 120, "sex": ["female"] * 300 + ["male"] * 300}
>>> survey = cp.simulate(
...     people | {"school": [row % 24 for row in range(600)]},
...     coef={"age": 0.02, "sex[T.male]": -0.4},
...     cutpoints=[0, 0.8, 1.6],
...     thresholds={"sex[T.male]": [0.3, 0, 0]},
...     vignettes={"mild": 0.4, "severe": 1.4},
...     group_sd={"school": 0.4},
...     seed=1,
... )
>>> fit = cp.Ordinal("answer ~ age + sex", survey).fit()
>>> posterior = cp.Ordinal("answer ~ age + sex", survey).sample(seed=1)
>>> multilevel = cp.Ordinal("answer ~ age + sex + (1 | school)", survey).fit()
>>> vignettes = ["mild", "severe"]
>>> chopit = cp.Chopit("answer ~ age + sex", survey, vignettes=vignettes, thresholds="~ sex").fit()
>>> ranking = cp.rank(survey, "answer", vignettes)
>>> import numpy as np
>>> rng = np.random.default_rng(1)
>>> level = rng.normal(size=600) + 0.5 * (survey["sex"] == "male")
>>> latent = {f"q{k}": 1.5 * level + rng.logistic(size=600) for k in (1, 2, 3, 4)}
>>> answers = {name: 1 + np.digitize(each, [-1.5, 0, 1.5]) for name, each in latent.items()}
>>> battery = survey[["age", "sex"]].assign(**answers)
>>> trait = cp.Graded("q1 + q2 + q3 + q4 ~ sex", battery).fit()
"""

import importlib
import re
from pathlib import Path
from typing import Any

__version__ = "0.1.0"

# Each name is imported when first used, so that `cutpoints --help` need not wait for pandas.
_STUB = Path(__file__).with_suffix(".pyi").read_text(encoding="utf-8")
_HOMES = {name: home for home, name in re.findall(r"from (\S+) import \(?\s*(\w+) as", _STUB)}
__all__ = sorted(_HOMES)


def __getattr__(name: str) -> Any:
    if name == "plot":
        return importlib.import_module("cutpoints.plot")
    if name in _HOMES:
        return getattr(importlib.import_module(_HOMES[name]), name)
    raise AttributeError(f"module 'cutpoints' has no attribute {name!r}")


def __dir__() -> list[str]:
    return [*__all__, "__version__"]
