"""Refresh the manual's output and pictures: python -m manual [PAGE...]."""

import sys
from pathlib import Path

import matplotlib

from manual.examples import PAGES, examples, refresh

matplotlib.use("Agg")
for page in [Path(name).resolve() for name in sys.argv[1:]] or PAGES:
    if any(example.output or example.image for example in examples(page)):
        print(page.name)
        refresh(page)
