"""Text that identifies people or groups: very many values, whose letter case may matter."""

import re
from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from cutpoints.values import labels

_MANY = 1_000
_ROWS_PROBED = 5_000
_FEWEST_MIXED = 3
_MIXED_CODE = re.compile(r"(?!Ma?c[A-Z][a-z]+$)[!-~]*[a-z]\d*[A-Z][!-~]*")
# Text that is its own tidy spelling, and whose key is its lower case.
_PLAIN = r"^(?:[!-~]+ )*[!-~]*[!-\-/-~]$"


def many_labels(series: pd.Series) -> pd.Categorical | None:
    """Return text of many values as a sorted factor, if no spelling needs mending or merging."""
    is_text = series.dtype == object or pd.api.types.is_string_dtype(series.dtype)
    if not is_text or len(series) <= _MANY:
        return None
    if pd.api.types.infer_dtype(series, skipna=True) != "string":
        return None
    if series.iloc[:: max(len(series) // _ROWS_PROBED, 1)].nunique() <= _MANY:
        return None
    text = pa.array(series, pa.large_string(), from_pandas=True)
    if isinstance(text, pa.ChunkedArray):
        text = text.combine_chunks()
    encoded = pc.if_else(pc.equal(text, ""), None, text).dictionary_encode()
    if not _are_apart(encoded.dictionary):
        return None
    order = pc.sort_indices(encoded.dictionary).to_numpy()
    ranks = np.full(len(order) + 1, -1, np.int32)
    ranks[order] = np.arange(len(order))
    names = pd.Index(encoded.dictionary.take(order).to_pandas())
    codes = ranks[encoded.indices.fill_null(-1).to_numpy()]
    return pd.Categorical.from_codes(codes, names, validate=False)


def case_matters(texts: Sequence[Any]) -> bool:
    """Say whether labels are codes like 'aX9' and 'Ax9', in which case tells people apart."""
    probe = [text for text in texts[:: 1 + len(texts) // _ROWS_PROBED] if isinstance(text, str)]
    mixed = sum(bool(_MIXED_CODE.fullmatch(text)) for text in probe)
    return mixed >= max(_FEWEST_MIXED, len(probe) / 10)


def any_number(names: pd.Index) -> bool:
    """Say whether any of these labels spells a number."""
    texts = pc.utf8_normalize(pa.array(names), "NFKC")
    spelt = pc.match_substring_regex(texts, f"^−?{labels.NUMBER}$", ignore_case=True)
    return bool(pc.any(spelt).as_py())


def _are_apart(names: pa.Array) -> bool:
    """Say whether each name is tidy, and differs from the rest by more than its case."""
    keys = pc.ascii_lower(names)
    odd = pc.invert(pc.match_substring_regex(names, _PLAIN))
    if others := names.filter(odd).to_pylist():
        if any(labels.tidy(name) != name for name in others):
            return False
        own = pa.array([str(labels.key(name)) for name in others], names.type)
        keys = pc.replace_with_mask(keys, odd, own)
    elif keys.equals(names) or pc.ascii_upper(names).equals(names):
        return True
    return len(keys.unique()) == len(keys)
