"""Parquet files, with the categoricals that pandas saved in them."""

from pathlib import Path

import pandas as pd
import pyarrow as pa
import pyarrow.parquet

from cutpoints.errors import DataError, listing


def read_parquet(file: Path) -> pd.DataFrame:
    """Read a Parquet file."""
    try:
        # An open file, because pandas would take some names for addresses or data sets.
        with file.open("rb") as stream:
            saved = pyarrow.parquet.read_schema(stream).pandas_metadata or {}
            frame = pd.read_parquet(stream)
    except pa.ArrowException as error:
        raise DataError("It is damaged, or is not a Parquet file.") from error
    frame.attrs["reading"] = []
    # Only categories of text come back as such. Of others the file keeps the values, not the order.
    unsorted = []
    for column in saved.get("columns", ()):
        name = column["name"]
        if (
            column["pandas_type"] == "categorical"
            and name in frame
            and frame[name].dtype != "category"
        ):
            frame[name] = frame[name].convert_dtypes().astype("category")
            unsorted += [name] * column["metadata"]["ordered"]
    if unsorted:
        frame.attrs["order_lost"] = unsorted
        frame.attrs["reading"] = [
            f"Parquet did not keep the categories' order in {listing(unsorted)}."
        ]
    return frame
