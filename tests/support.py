"""Access to the public data and reference answers kept beside the project."""

import json
from pathlib import Path

import pytest

SHARED = Path(__file__).resolve().parents[2] / "shared"


def shared_path(relative):
    """Return a path under ../shared, or skip the test when that folder is absent."""
    path = SHARED / relative
    if not path.exists():
        pytest.skip(f"needs ../shared/{relative}, which is kept outside the project")
    return path


def reference(name):
    """Return a reference case, such as "classical/wine_logit"."""
    return json.loads(shared_path(f"reference/{name}.json").read_text(encoding="utf-8"))
