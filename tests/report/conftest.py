import html
import re
from dataclasses import dataclass

import pytest

from cutpoints.plot.drawing import canvas


@dataclass
class Page:
    html: str

    def texts(self, pattern):
        found = re.findall(pattern, self.html, re.DOTALL)
        return [html.unescape(re.sub("<[^>]+>", "", each)).strip() for each in found]

    def items(self, kind):
        block = re.search(f'class="{kind}".*?</ul>', self.html, re.DOTALL)
        return Page(block[0]).texts("<li>(.*?)</li>") if block else []

    @property
    def text(self):
        return self.texts("<body>(.*)</body>")[0]

    @property
    def unfolded(self):
        return Page(re.sub("<details>.*?</details>", "", self.html, flags=re.DOTALL))

    @property
    def pictures(self):
        return self.texts('role="img" aria-label="(.*?)"')

    @property
    def call(self):
        return self.texts("<pre>(.*?)</pre>")[0]


@pytest.fixture
def drawn(tmp_path):
    """Write a report and read it back."""

    def write(result, **options):
        return Page(result.report(tmp_path / "page.html", **options).read_text(encoding="utf-8"))

    return write


@pytest.fixture
def written(drawn, monkeypatch):
    """The same with empty pictures, which take most of a report's time."""
    monkeypatch.setattr(canvas, "figure_of", lambda *_, **__: None)
    monkeypatch.setattr(canvas, "as_svg", lambda _: '<svg width="1pt"></svg>')
    return drawn
