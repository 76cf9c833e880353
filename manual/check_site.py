"""Fail if the built site lacks a public method, or loads anything from another host."""

import re
import sys
from pathlib import Path

import cutpoints as cp

SITE = Path(__file__).parents[1] / "build" / "site"
SHARED = {"blocks", "caution", "save"}  # Of everything that prints; see mkdocs.yml.
pages = "".join(page.read_text(encoding="utf-8") for page in SITE.glob("*.html"))

faults = re.findall(r'<(?:link|script|img)[^>]*(?:href|src)="(?:https?:)?//[^"]*', pages)
shown = set(re.findall(r'id="cutpoints\.[\w.]*?(\w+\.\w+)"', pages))
methods = set(re.findall(r'doc-function">\s*<h\d id="cutpoints\.[\w.]*?(\w+\.\w+)"', pages))
for kind in (getattr(cp, name) for name in cp.__all__):
    if isinstance(kind, type) and not issubclass(kind, Exception):
        for name in dir(kind):
            homes = {f"{base.__name__}.{name}" for base in kind.__mro__}
            among = methods if callable(getattr(kind, name)) else shown
            if not name.startswith("_") and name not in SHARED and not homes & among:
                faults.append(f"{kind.__name__}.{name} is not in the reference")
sys.exit("\n".join(faults) or None)
