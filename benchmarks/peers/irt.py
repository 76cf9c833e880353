"""The graded response model of PyPI's mirt, at its defaults."""

import mirt
import pandas as pd


def graded(items: pd.DataFrame) -> pd.DataFrame:
    """Return the loadings of five-point items, with their errors."""
    fit = mirt.fit_mirt(items.to_numpy() - 1, model="GRM", n_categories=5)
    return pd.DataFrame(
        {
            "estimate": fit.model.parameters["discrimination"],
            "se": fit.standard_errors["discrimination"],
        },
        [f"loading[{name}]" for name in items],
    )
