"""The words that a battery's questions begin with."""

import os
import re
from collections.abc import Sequence

_STEM = re.compile(r".{6,}(?:[:?…]|\.\.\.| [-–—]) ")


def split_stem(texts: Sequence[str]) -> tuple[str, list[str]]:
    """Return the stem that several questions share, if any, and what is left of each.

    Examples
    --------
    >>> split_stem(["How good is it? [Price]", "How good is it? [Packaging]"])
    ('How good is it?', ['Price', 'Packaging'])
    """
    found = _STEM.match(os.path.commonprefix(list(texts)))  # noqa: RUF071 (these are not paths)
    if found is None or len(texts) < 2:
        return "", list(texts)
    rests = [re.sub(r"^\[(.+)\]$", r"\1", text[found.end() :]) for text in texts]
    return found[0].rstrip(" :-–—"), rests
