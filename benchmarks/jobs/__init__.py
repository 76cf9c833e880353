"""Every job by name. A job takes `quick` and yields the comparisons that share its data."""

from collections.abc import Callable, Iterator
from functools import partial

from benchmarks.comparison import Comparison
from benchmarks.jobs import files, fits, graded, multilevel, sampling, vignettes

JOBS: dict[str, Callable[[bool], Iterator[Comparison]]] = {
    "logit": partial(fits.large, "logit", 40),
    "probit": partial(fits.large, "probit", 40),
    "logit-memory": fits.memory,
    "medium": fits.medium,
    "small": fits.small,
    "scale": fits.scale,
    "partial-odds": fits.partial_odds,
    "many-values": fits.many_values,
    "effects": fits.effects,
    "replicates": fits.replicates,
    "sample-small": sampling.small,
    "sample-large": sampling.large,
    "sample-chopit": sampling.chopit,
    "sample-slider": sampling.slider,
    "sample-groups": sampling.random_intercept,
    "sample-panel": sampling.panel,
    "sample-crossed": sampling.crossed_slopes,
    "sample-graded": sampling.graded,
    "chopit": vignettes.chopit,
    "shift": vignettes.person_shift,
    "hopit": vignettes.hopit,
    "intercept": multilevel.intercept,
    "slopes": multilevel.slopes,
    "crossed": multilevel.crossed,
    "groups-memory": multilevel.memory,
    "graded": graded.fits,
    "graded-regression": graded.regression,
    "graded-dif": graded.dif,
    "graded-memory": graded.memory,
    "command-line": files.command_line,
    "read": files.reading,
    "rank": files.ranking,
}
