"""`cutpoints power`."""

import cutpoints as cp
from cutpoints.cli import lists, outputs
from cutpoints.cli.options import Saving
from cutpoints.cli.terminal import UsageError


def power(
    shares: str,
    /,
    *,
    odds_ratio: float,
    n: float | None = None,
    power: float | None = None,
    fraction: float = 0.5,
    alpha: float = 0.05,
    save: Saving = None,
    json: bool = False,
) -> None:
    """Find the sample size or the power for comparing two groups' answers.

    Parameters
    ----------
    shares
        The control group's shares, percentages or counts, from the lowest answer: 20,50,20,10.
    odds_ratio
        The treated group's odds of a higher answer, over the control group's.
    n
        The size of both groups together, to find the power.
    power
        The power wanted, such as 0.8, to find the size.
    fraction
        The control group's share of the people. By default 0.5.
    alpha
        The level of the two-sided test. By default 0.05.
    json
        Print one JSON object.
    """
    if (n is None) == (power is None):
        raise UsageError("Give either --n, to find the power, or --power, to find the size.")
    document = outputs.document(save)
    given = [item.removesuffix("%") for item in lists.items("SHARES", [shares]) or ()]
    plan = cp.power(given, odds_ratio, n, power, fraction, alpha)
    outputs.save(document, plan)
    if json:
        from cutpoints.cli.as_json import print_json

        print_json(plan.tidy().to_dict("records")[0] | {"shares": plan.shares})
    else:
        print(plan)
