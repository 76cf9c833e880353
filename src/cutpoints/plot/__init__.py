"""Pictures. Each draws on `ax=` or on a new figure, and returns its Axes."""

from cutpoints.plot.coefficient_rows import coefficients
from cutpoints.plot.diverging_bars import likert
from cutpoints.plot.vignettes.order_grid import vignette_order
from cutpoints.plot.vignettes.rank_bars import ranks

__all__ = ["coefficients", "likert", "ranks", "vignette_order"]
