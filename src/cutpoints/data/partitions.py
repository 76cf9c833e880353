"""Tables too large for memory, as Dask partitions. Dask is imported only when one is used."""

import os
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from cutpoints.errors import CutpointsError, DataError
from cutpoints.parallel import on_this_thread

_INSTALL = "This needs Dask. Install cutpoints with its extra: pip install '.[dask]'."
_CONNECT_SECONDS = 10


def is_partitioned(data: Any) -> bool:
    """Say whether the data are a Dask DataFrame."""
    return type(data).__module__.startswith("dask") and hasattr(data, "npartitions")


def read_folder(path: str | os.PathLike) -> Any:
    """Open a local folder of Parquet files as a Dask DataFrame, without reading their rows."""
    try:
        import dask.dataframe
    except ImportError:
        raise CutpointsError(_INSTALL) from None
    from cutpoints.io.parquet import lost_categoricals, with_categoricals

    folder = Path(path).resolve()
    first = next(
        (f for f in folder.rglob("*") if f.suffix in (".parquet", ".parq", ".pq") and f.is_file()),
        None,
    )
    if first is None:
        raise DataError(
            f"The folder '{path}' has no .parquet files. Name one file, or such a folder."
        )
    try:
        data = dask.dataframe.read_parquet(folder, blocksize="48MiB")
        lost = lost_categoricals(first)
    except (OSError, ValueError) as error:
        raise DataError(f"The Parquet files in '{path}' cannot be read: {error}") from None
    return data.map_partitions(with_categoricals, lost, enforce_metadata=False) if lost else data


@contextmanager
def connected(address: str) -> Iterator[None]:
    """Run partitions on the cluster whose scheduler is at `address`."""
    try:
        from distributed import Client
    except ImportError:
        raise CutpointsError(_INSTALL) from None
    try:
        client = Client(address, timeout=_CONNECT_SECONDS)
    except (OSError, ValueError) as error:
        raise CutpointsError(
            f"No Dask scheduler answers at '{address}' ({error}). Check the address, or leave "
            "it out to work on this machine."
        ) from None
    with client:
        yield


def each_partition(data: Any, work: Callable[..., Any], *arguments: Any) -> list:
    """Return `work(partition, *arguments)` for every partition in order, on Dask's scheduler."""
    import dask

    shared = dask.delayed((work, arguments), traverse=False)
    return list(dask.compute(*(dask.delayed(_run)(part, shared) for part in data.to_delayed())))


def _run(partition: Any, shared: tuple) -> Any:
    work, arguments = shared
    with on_this_thread():  # Dask already has a partition on every core.
        return work(partition, *arguments)
