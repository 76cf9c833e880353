"""The two simulated surveys of the demo. No real person gave any of these answers."""

import numpy as np
import pandas as pd

import cutpoints as cp

STATEMENT = "It is better to be humble and honest than important and dishonest"
AGREEMENT = ["Strongly disagree", "Disagree", "Neutral", "Agree", "Strongly agree"]
SEVERITY = ["None", "Mild", "Moderate", "Severe", "Extreme"]
VIGNETTES = {"ana": 0.1, "ben": 0.9, "cleo": 1.7}


def attitudes(seed: int = 1) -> pd.DataFrame:
    """Return 1,000 people, of whom the older agree more and the men less.

    Four more items measure modesty, and the last of them is worded the other way round.
    """
    rng = np.random.default_rng(seed)
    people = pd.DataFrame(
        {"age": rng.integers(18, 80, 1000), "gender": rng.choice(["female", "male"], 1000)}
    )
    survey = cp.simulate(
        people,
        answer="honest",
        levels=AGREEMENT,
        coef={"age": 0.025, "gender[T.male]": -0.6},
        cutpoints=[-2.0, -0.8, 0.3, 1.9],
        seed=seed,
    )
    rng = np.random.default_rng([seed, 1])
    modesty = rng.normal(size=1000) - 0.4 * (people["gender"] == "male")
    for item, loading in enumerate([1.4, 1.8, 1.2, -1.5], 1):
        latent = loading * modesty + rng.logistic(size=1000)
        survey[f"modest_{item}"] = 1 + np.digitize(latent, [-2.5, -0.9, 0.6, 2.3])
    survey.attrs["labels"] = {"honest": f"{STATEMENT} (simulated answers)"}
    return survey


def pain(seed: int = 2) -> pd.DataFrame:
    """Return 2,000 people. Those of Westland have more pain, but call any pain milder."""
    rng = np.random.default_rng(seed)
    people = pd.DataFrame(
        {"age": rng.integers(18, 80, 2000), "country": rng.choice(["Eastland", "Westland"], 2000)}
    )
    survey = cp.simulate(
        people,
        answer="pain",
        levels=SEVERITY,
        coef={"age": 0.015, "country[T.Westland]": 0.35},
        cutpoints=[-0.4, 0.4, 1.1, 1.8],
        thresholds={"country[T.Westland]": [0.75, 0.0, 0.0, 0.0]},
        vignettes=VIGNETTES,
        vignette_scale=0.8,
        seed=seed,
    )
    survey.attrs["labels"] = {"pain": "How much pain have you had? (simulated answers)"}
    return survey
