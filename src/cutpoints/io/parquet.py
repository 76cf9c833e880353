"""Parquet files, with the categoricals that pandas saved in them."""

from pathlib import Path
from typing import BinaryIO

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet

from cutpoints.errors import DataError, listing


def read_parquet(file: Path) -> pd.DataFrame:
    """Read a Parquet file."""
    try:
        # An open file, because pandas would take some names for addresses or data sets.
        with file.open("rb") as stream:
            lost = lost_categoricals(stream)
            frame = pd.read_parquet(stream)
    except pa.ArrowException as error:
        raise DataError("It is damaged, or is not a Parquet file.") from error
    return with_categoricals(frame, lost)


def lost_categoricals(file: Path | BinaryIO) -> dict[str, bool]:
    """Return the saved categoricals that come back as plain values, and whether each was ordered.

    Parquet keeps categories, and so their order, only if they are text.
    """
    schema = pyarrow.parquet.read_schema(file)
    plain = {field.name for field in schema if not pa.types.is_dictionary(field.type)}
    return {
        column["name"]: column["metadata"]["ordered"]
        for column in (schema.pandas_metadata or {}).get("columns", ())
        if column["pandas_type"] == "categorical" and column["name"] in plain
    }


def with_categoricals(frame: pd.DataFrame, lost: dict[str, bool]) -> pd.DataFrame:
    """Make those columns unordered categoricals, and record which of them had an order."""
    frame = frame.copy(deep=False)
    for name in lost.keys() & frame.columns:
        frame[name] = (
            pd.Series(np.asarray(frame[name]), frame.index).convert_dtypes().astype("category")
        )
    frame.attrs["reading"] = []
    if ordered := [name for name in lost if lost[name]]:
        frame.attrs["order_lost"] = ordered
        frame.attrs["reading"] = [
            f"Parquet did not keep the categories' order in {listing(ordered)}."
        ]
    return frame
