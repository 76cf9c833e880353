"""From the options that describe a prior to the library's."""

import cutpoints as cp
from cutpoints.cli import lists
from cutpoints.cli.options import Estimation
from cutpoints.cli.terminal import UsageError


def prior_of(estimation: Estimation) -> "cp.NormalPrior | dict[str, cp.NormalPrior] | None":
    """Return the prior. A number without a name is for every coefficient that is not named."""
    sds = _numbers("--prior-sd", estimation.prior_sd)
    means = _numbers("--prior-mean", estimation.prior_mean)
    if lacking := [name for name in means if name not in sds and None not in sds]:
        named = "" if lacking[0] is None else f" for '{lacking[0]}'"
        raise UsageError(f"--prior-mean needs a --prior-sd{named} too.")
    if list(sds | means) == [None]:
        return cp.NormalPrior(sds[None], means.get(None, 0.0), estimation.prior_cutpoints)
    if estimation.prior_cutpoints is not None:
        raise UsageError(
            "--prior-cutpoints goes with one --prior-sd for every coefficient. Otherwise give "
            "--prior-sd cutpoints=SD."
        )
    return {
        name or "coef": cp.NormalPrior(sds[name if name in sds else None], means.get(name, 0.0))
        for name in sds | means
    } or None


def _numbers(option: str, given: list[str] | None) -> dict[str | None, float]:
    numbers = {}
    for name, texts in lists.by_name(option, given or []).items():
        try:
            (numbers[name],) = map(float, texts)
        except ValueError:
            raise UsageError(
                f"{option} takes one number, or one for each name as in treat=0.35,age=0.01; "
                f"not '{','.join(texts)}'."
            ) from None
    return numbers
