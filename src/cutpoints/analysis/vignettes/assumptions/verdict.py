"""The tests in plain words.

Two things make a score test reject although both assumptions hold: a vignette scale wrongly
fixed at 1, and the amended form's curved first cut point. So the verdict rests only on a
null model that has neither.
"""

import numpy as np

from cutpoints.analysis.findings import SIZE
from cutpoints.analysis.vignettes.assumptions.directions import TESTS
from cutpoints.analysis.vignettes.assumptions.score_tests import ScoreTests
from cutpoints.display import stated


def verdict(
    own: ScoreTests, greene: ScoreTests, relaxed: ScoreTests | None, remedy: str, scales: str
) -> list[str]:
    """Return paragraphs that say what the tests show.

    `relaxed` are the tests after the `remedy`, where the user's options are open to an artefact.
    `scales` says what is known of the vignettes' error scale.
    """
    trusted, basis = own, []
    if relaxed is not None:
        trusted = relaxed
        basis = [
            f"The verdict rests on the last table, made with {remedy}, because the tests as you "
            "asked for them can reject when both assumptions hold."
        ]
    if trusted.obstacle is not None:
        return [f"No verdict. {trusted.obstacle}", *basis]
    paragraphs = [" ".join(_findings(trusted, greene)), *basis]
    if greene.rejects("RC") and not trusted.rejects("RC"):
        paragraphs.append(
            "Greene's RC test rejects, but that alone is no evidence against response "
            "consistency: it also rejects when vignettes are merely rated with more or less "
            f"noise than oneself{scales}, or when the first cut point has another shape."
        )
    if greene.rejects("VE") and trusted.p("VE") > SIZE:
        paragraphs.append(
            "Greene's VE test rejects, but that alone is no evidence against vignette "
            "equivalence: it also rejects when the first cut point is not exponential in the "
            "covariates, which the data cannot tell from a group seeing every vignette as higher."
        )
    return paragraphs


def _findings(tests: ScoreTests, greene: ScoreTests) -> list[str]:
    rc, ve, joint = (stated(tests.p(test)) for test in TESTS)
    if all(np.isnan(tests.p(test)) for test in TESTS):
        return ["Neither assumption can be tested with these answers."]
    if tests.rejects("VE"):
        sentences = [
            f"Vignette equivalence is rejected ({ve}): groups do not see the same levels in "
            "these vignettes."
        ]
        if tests.rejects("RC"):
            sentences.append(
                f"Response consistency is rejected too ({rc}), though a failure of equivalence "
                "is enough to cause that."
            )
        elif np.isfinite(tests.p("RC")):
            sentences.append(f"Response consistency is not rejected ({rc}).")
    else:
        sentences = [
            f"Response consistency is rejected ({rc}): people do not use the same cut points for "
            "every vignette and for themselves."
            if tests.rejects("RC")
            else "Response consistency cannot be tested with these answers."
            if np.isnan(tests.p("RC"))
            else f"Response consistency is not rejected ({rc}).",
            _unchecked(greene)
            if np.isnan(tests.p("VE"))
            else f"Vignette equivalence is not rejected ({ve}).",
        ]
        if tests.rejects("joint") and not tests.rejects("RC"):
            sentences.append(f"Taken together they are rejected ({joint}).")
    if any(map(tests.rejects, TESTS)):
        advice = (
            "Treat adjusted comparisons with caution. choose_vignettes() looks for a subset, and "
            "sensitivity() shows how far a conclusion rests on the vignettes."
        )
    else:
        advice = (
            "That does not prove them: a group that sees every vignette as higher by the same "
            "amount passes for a group with lower cut points."
        )
    return [*sentences, advice]


def _unchecked(greene: ScoreTests) -> str:
    takes = "takes a predictor, and two vignettes whose answers can be compared."
    if np.isnan(greene.p("VE")):
        return f"Vignette equivalence cannot be tested: that {takes}"
    outcome = "rejects" if greene.rejects("VE") else "does not reject"
    return (
        f"Greene's test of vignette equivalence {outcome} "
        f"({stated(greene.p('VE'))}), but here it rests wholly on the exponential shape of the "
        f"first cut point. A test that does without that shape {takes}"
    )
