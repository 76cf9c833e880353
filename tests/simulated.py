"""One simulated survey, and a model of each kind for it."""

import numpy as np
import pandas as pd

import cutpoints as cp

LINKS = ["logit", "probit", "cloglog", "loglog", "cauchit"]
VIGNETTES = ["mild", "severe"]


def survey(rows=400, seed=0):
    rng = np.random.default_rng(seed)
    people = pd.DataFrame(
        {
            "age": rng.uniform(18, 80, rows).round(),
            "x": rng.standard_normal(rows),
            "sex": rng.choice(["female", "male"], rows),
            "country": rng.choice(["A", "B", "C"], rows),
            "school": rng.integers(0, 20, rows),
            "rater": rng.integers(0, 7, rows),
            "shift": rng.normal(2, 0.3, rows),
            "people": rng.integers(1, 4, rows),
            "weight": rng.uniform(0.5, 2, rows),
        }
    )
    data = cp.simulate(
        people,
        coef={"age": 0.01, "x": 0.6, "sex[T.male]": -0.3},
        cutpoints={"answer": [-0.6, 0.3, 1.2], "second": [-0.3, 0.5, 1.0]},
        thresholds={"country[T.B]": [0.4, 0.1, -0.1]},
        vignettes={"mild": -0.2, "severe": 1.0},
        group_sd={"school": 0.6, "rater": 0.4},
        respondent_sd=0.6,
        seed=seed,
    )
    data["top"] = np.minimum(data["answer"] + rng.binomial(1, 0.3, rows), 4)
    data["score"] = (data["x"] + rng.logistic(size=rows)).round(2)
    data.loc[: rows // 10, "mild"] = np.nan
    return data


_MEAN = "answer ~ age + x + sex"
SINGLE_LEVEL = {
    "plain": (_MEAN, {}),
    "no predictors": ("answer ~ 1", {}),
    "scale": (_MEAN, {"scale": "~ age + country"}),
    "offset and counts": (_MEAN, {"offset": "shift", "counts": "people", "scale": "~ sex"}),
    "equidistant": (_MEAN, {"spacing": "equidistant", "thresholds": "~ country"}),
    "partial odds": (_MEAN, {"thresholds": "~ country", "form": "linear", "scale": "~ x"}),
    "hopit": (_MEAN, {"thresholds": "~ country + shift"}),
    "ranges": ("between(answer, top) ~ x + sex", {}),
    "many values": ("score ~ x + sex", {"scale": "~ sex"}),
    "chopit": ("answer ~ x + country", {"vignettes": VIGNETTES, "vignette_scale": "each"}),
    "linear chopit": ("answer ~ sex + country", {"vignettes": VIGNETTES, "form": "linear"}),
    "amended chopit": ("answer ~ x + country", {"vignettes": VIGNETTES, "form": "amended"}),
}
MULTILEVEL = {
    "intercept": (f"{_MEAN} + (1 | school)", {"counts": "people"}),
    "intercept, scale, hopit": (
        f"{_MEAN} + (1 | school)",
        {"scale": "~ x", "thresholds": "~ country"},
    ),
    "slope": (f"{_MEAN} + (1 + x | school)", {"scale": "~ sex"}),
    "nested": (f"{_MEAN} + (1 | school/sex)", {}),
    "crossed": (f"{_MEAN} + (1 + x | school) + (1 + age | rater)", {"counts": "people"}),
    "two questions": (
        "answer + second ~ x + country",
        {"vignettes": VIGNETTES, "counts": "people"},
    ),
    "two questions in schools": ("answer + second ~ x + (1 | school)", {"vignettes": VIGNETTES}),
}


def model(kind, data=None, **changes):
    formula, options = (SINGLE_LEVEL | MULTILEVEL)[kind]
    front = cp.Chopit if "vignettes" in options else cp.Ordinal
    return front(formula, survey() if data is None else data, **(options | changes))


def slopes(function, point, step=1e-6):
    """Central differences, with the parameter along the first axis."""
    steps = step * np.eye(len(point))
    return np.array([(function(point + h) - function(point - h)) / (2 * step) for h in steps])


def somewhere(problem, seed=0):
    """A valid parameter vector that is not special in any way."""
    coordinates = problem.layout.coordinates
    theta = problem.start()
    theta[problem.layout.where["groups"]] = 0.5
    u = coordinates.unconstrained(theta)
    return coordinates.theta(u + np.random.default_rng(seed).uniform(-0.1, 0.1, len(u)))
