"""Simulated vignette surveys, and their score tests worked out without cutpoints' kernel."""

import numpy as np
import pandas as pd
from scipy import linalg, special

import cutpoints as cp

VIGNETTES = ["v1", "v2", "v3"]


def survey(respondents=600, seed=1, **truth):
    """Return answers for which both assumptions hold."""
    rng = np.random.default_rng(seed)
    people = pd.DataFrame(
        {
            "d": rng.integers(2, size=respondents),
            "w": rng.standard_normal(respondents),
            "u": rng.standard_normal(respondents),
        }
    )
    defaults = {
        "cutpoints": [-0.9, 0, 0.9],
        "coef": {"d": 0.4, "w": 0.2},
        "thresholds": {"d": [0.4, 0.1, 0], "w": [0.2, 0, 0.05]},
        "vignettes": {"v1": -0.4, "v2": 0.2, "v3": 0.8},
    }
    return cp.simulate(people, seed=seed + 1, **defaults | truth)


def chopit(data, formula="answer ~ d + w", vignettes=VIGNETTES, **options):
    return cp.Chopit(formula, data, vignettes=vignettes, **options)


class Oracle:
    """Differentiates the unrestricted probabilities by the complex step, in the user's units."""

    def __init__(self, fit, data, x, z, form="exponential", scale="common"):
        params, cuts = fit.params, fit.cutpoints
        constants = cuts.to_numpy().copy()
        if form != "linear":
            constants[1:] = np.log(np.diff(cuts))
        slopes = [[params[f"threshold[{cut}]:{name}"] for name in z] for cut in cuts.index]
        self.form, self.data, self.x, self.z = form, data, data[x].to_numpy(), data[z].to_numpy()
        self.scale_of = {"fixed": [], "common": [0, 0, 0], "each": [0, 1, 2]}[scale]
        table = np.column_stack([constants, slopes])
        self.values = {
            "table": table,
            "coef": params[x].to_numpy(),
            "means": params[[f"vignette[{name}]" for name in VIGNETTES]].to_numpy(),
            "scales": params[params.index.str.startswith("vignette_scale")].to_numpy(),
            "RC": np.zeros((3, *table.shape)),
            "VE": np.zeros((3, len(x))),
        }
        self.kinds = np.array([key for key, value in self.values.items() for _ in value.flat])

    def probabilities(self, values, place):
        table, mean, scale = values["table"], self.x @ values["coef"], 1
        if place:
            table = table + values["RC"][place - 1]
            mean = values["means"][place - 1] + self.x @ values["VE"][place - 1]
            scale = values["scales"][self.scale_of[place - 1]] if self.scale_of else 1
        cuts = table[:, 0] + self.z @ table[:, 1:].T
        if self.form == "amended":
            cuts[:, 0] = table[0, 0] - 1 + np.exp(self.z @ table[0, 1:])
        if self.form != "linear":
            cuts = np.cumsum(np.column_stack([cuts[:, 0], np.exp(cuts[:, 1:])]), axis=1)
        z = (cuts - mean[:, None]) / scale
        # To first order, which is all that the step needs; SciPy's complex ndtr is slow.
        density = np.exp(-(z.real**2) / 2) / np.sqrt(2 * np.pi)
        return np.diff(special.ndtr(z.real) + 1j * z.imag * density, prepend=0, append=1)

    def scores_and_information(self, weights):
        scores, information = np.zeros((len(self.data), len(self.kinds))), 0
        for place, question in enumerate(["answer", *VIGNETTES]):
            rows = np.flatnonzero(self.data[question].notna())
            chances, slopes = self.probabilities(self.values, place)[rows].real, []
            for key, value in self.values.items():
                for step in np.eye(value.size).reshape(value.size, *value.shape):
                    values = {name: v + 0j for name, v in self.values.items()}
                    values[key] += 1e-30j * step
                    slopes.append(self.probabilities(values, place)[rows].imag / 1e-30)
            each = np.stack(slopes, axis=-1) / chances[..., None]
            scores[rows] += each[
                np.arange(len(rows)), self.data[question].iloc[rows].astype(int) - 1
            ]
            rooted = (each * np.sqrt(chances * weights[rows, None])[..., None]).reshape(
                -1, len(slopes)
            )
            information += rooted.T @ rooted
        return scores, information

    def efficient_scores(self, test, weights=None):
        """Return each respondent's scores for the added parameters, at unit model variance."""
        weights = np.ones(len(self.data)) if weights is None else weights
        scores, information = self.scores_and_information(weights)
        null = ~np.isin(self.kinds, ["RC", "VE"])
        added = ~null if test == "joint" else self.kinds == test
        fitted = linalg.solve(information[null][:, null], information[null][:, added])
        left = information[added][:, added] - information[added][:, null] @ fitted
        values, vectors = np.linalg.eigh(left)
        kept = values > 1e-12 * information.max()
        rest = scores[:, added] - scores[:, null] @ fitted
        return rest @ vectors[:, kept] / np.sqrt(values[kept]), scores[:, null]
