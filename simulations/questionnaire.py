"""How often a questionnaire in which no group differs gives any finding.

Run as `python -m simulations.questionnaire [SURVEYS]`.
"""

import sys
import warnings

import numpy as np
import pandas as pd

import cutpoints as cp
from cutpoints.report.survey.tables import questionnaire

TEAMS = np.repeat(["a", "b", "c", "d", "e"], [150, 90, 50, 8, 2])


def survey(rng: np.random.Generator) -> pd.DataFrame:
    """Return ten related, skewed items, with gaps, and teams that include tiny ones."""
    trait = rng.normal(size=(len(TEAMS), 1))
    latent = trait + rng.logistic(size=(len(TEAMS), 10))
    answers = np.where(rng.random(latent.shape) < 0.1, np.nan, np.digitize(latent, [-3, -2, -1, 1]))
    items = pd.DataFrame(1 + answers).add_prefix("a_")
    return items.assign(team=TEAMS, age=rng.integers(20, 65, len(TEAMS)), big=TEAMS == "a")


def findings(data: pd.DataFrame) -> dict[str, bool]:
    """Say whether the page, or the table of models, claims anything."""
    page, models = questionnaire(data, ["team"]), cp.fit_each("a_* ~ age + big", data).tidy()
    return {
        "a group difference": any(each.is_clear for *_, each in page.breakdowns()),
        "a reversed item": any(item.reversed for scale in page.scales for item in scale.items),
        "a coefficient": (models["p_adjusted"] < 0.05).any(),
    }


if __name__ == "__main__":
    warnings.simplefilter("ignore", cp.CutpointsWarning)
    generator, count = np.random.default_rng(1), int(sys.argv[1]) if sys.argv[1:] else 300
    print(pd.DataFrame([findings(survey(generator)) for _ in range(count)]).mean())
