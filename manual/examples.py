"""Run a page's examples, and compare or replace the output and pictures shown under them.

A `text` fence titled "Output" shows what the example above it printed, and an image shows what it
drew. The image's title credits the data, and is written on the picture. A command's picture
is the file of the same name that it wrote.
"""

import contextlib
import io
import math
import os
import re
import shlex
import shutil
import subprocess
import sys
import tempfile
import textwrap
from collections.abc import Iterator
from dataclasses import dataclass
from decimal import Decimal
from pathlib import Path
from typing import Any

import matplotlib.pyplot as plt
from matplotlib.axis import Tick
from matplotlib.figure import Figure
from matplotlib.text import Text
from PIL import Image
from PIL.PngImagePlugin import PngInfo

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
FENCE = re.compile(r"^```(?P<kind>\w*)(?P<title>[^\n]*)\n(?P<body>.*?)^```", re.S | re.M)
IMAGE = re.compile(r'^!\[[^\]]*\]\((?P<path>\S+) "(?P<credit>[^"]*)"\)', re.M)
NUMBER = re.compile(r"[<>]?([-+−]?\d+(?:,\d{3})*(?:\.\d+)?(?:e[-+]\d+)?)")


@dataclass
class Example:
    """A block of code, with the output and the picture that the page shows for it."""

    code: re.Match[str]
    output: re.Match[str] | None
    image: re.Match[str] | None

    @property
    def random(self) -> bool:
        return self.output is not None and "random" in self.output["title"]


def examples(page: Path) -> list[Example]:
    """Every Python block, and the commands whose output or picture is shown."""
    text = page.read_text(encoding="utf-8")
    fences, found = list(FENCE.finditer(text)), []
    blocks = [fence for fence in fences if fence["kind"] in ("python", "console")]
    for code, end in zip(blocks, [*(b.start() for b in blocks[1:]), len(text)], strict=False):
        below = (f for f in fences if code.end() < f.start() < end and "Output" in f["title"])
        example = Example(code, next(below, None), IMAGE.search(text, code.end(), end))
        if code["kind"] == "python" or example.output or example.image:
            found.append(example)
    return found


def run(page: Path) -> Iterator[tuple[Example, str, Figure | None]]:
    """Each example with what it printed and the last figure that it drew, in an empty folder."""
    names: dict[str, Any] = {"__name__": "__main__"}
    with tempfile.TemporaryDirectory() as folder, contextlib.chdir(folder):
        for example in examples(page):
            code = example.code
            try:
                if code["kind"] == "console":
                    printed = _commands(code["body"])
                else:
                    # Blank lines give the block its own line numbers in a traceback.
                    source = "\n" * code.string.count("\n", 0, code.start("body")) + code["body"]
                    with contextlib.redirect_stdout(io.StringIO()) as stream:
                        exec(compile(source, page, "exec"), names)
                    printed = stream.getvalue()
                yield example, printed, plt.gcf() if plt.get_fignums() else None
            finally:
                plt.close("all")


def _commands(lines: str) -> str:
    printed = ""
    for line in lines.replace("\\\n", "").splitlines():
        program, *arguments = shlex.split(line)
        if program == "cp":  # The reader is in a clone, and we are not.
            shutil.copy(ROOT / arguments[0], arguments[1])
            continue
        done = subprocess.run(
            [sys.executable, "-m", program, *arguments],
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            encoding="utf-8",
            env=os.environ | {"COLUMNS": "100", "PYTHONUTF8": "1", "PYTHONUNBUFFERED": "1"},
        )
        printed += done.stdout
        if done.returncode:
            raise RuntimeError(f"{line}\n{done.stdout}")
    return printed


def agree(shown: str, printed: str, random: bool = False) -> bool:
    """Whether the words are the same, and the numbers differ by rounding or Monte Carlo error."""
    if NUMBER.sub("#", shown).split() != NUMBER.sub("#", printed).split():
        return False
    for pair in zip(NUMBER.finditer(shown), NUMBER.finditer(printed), strict=True):
        old, new = (Decimal(n[1].replace(",", "").replace("−", "-")) for n in pair)
        last_digit = 10.0 ** int(old.as_tuple().exponent)
        if not random:
            close = abs(old - new) < 1.5 * last_digit
        elif last_digit < 1:
            close = math.isclose(old, new, rel_tol=0.1, abs_tol=max(0.01, 12 * last_digit))
        else:  # Percentages, and effective sample sizes, which are themselves noisy.
            close = math.isclose(old, new, rel_tol=0.3 if old > 100 else 0, abs_tol=2)
        if not close:
            return False
    return True


def _lettering(figure: Figure) -> str:
    """A picture's words and figures. Its pixels and numeric ticks vary with fonts and versions."""
    figure.draw_without_rendering()
    ticks = {label for tick in figure.findobj(Tick) for label in (tick.label1, tick.label2)}
    texts = [text for text in figure.findobj(Text) if text.get_visible()]
    worded = (text for text in texts if text not in ticks or re.search("[A-Za-z]", text.get_text()))
    return " ".join(text.get_text() for text in worded)


def stale(page: Path) -> list[str]:
    """What the page shows that its examples no longer give."""
    faults = []
    for example, printed, figure in run(page):
        output, image = example.output, example.image
        if output and not agree(output["body"], printed, example.random):
            faults.append(f"The page shows\n{output['body']}but the example prints\n{printed}")
        if page.stem.startswith("tutorial") and (
            (printed and not output) or (figure and not image)
        ):
            faults.append(f"The tutorial does not show the result of\n{example.code['body']}")
        if image and example.code["kind"] == "console":
            if not Path(Path(image["path"]).name).exists():
                faults.append(f"The command does not write {image['path']}")
        elif image:
            with Image.open(page.parent / image["path"]) as saved:
                shown = saved.info.get("Description", "")
            if figure is None or not agree(shown, _lettering(figure), example.random):
                faults.append(f"{image['path']} is not what the example draws")
    return faults


def refresh(page: Path) -> None:
    """Rewrite the page's output and pictures."""
    text, outputs = page.read_text(encoding="utf-8"), []
    for example, printed, figure in run(page):
        if example.output:
            lines = "".join(_wrapped(line) + "\n" for line in printed.strip("\n").splitlines())
            outputs.append((*example.output.span("body"), lines))
        if image := example.image:
            path = page.parent / image["path"]
            if example.code["kind"] == "console":
                _save(path.name, path, "")
            elif figure:
                lettering, style = _lettering(figure), {"size": "small", "color": "dimgray"}
                figure.text(0.99, 0, image["credit"], ha="right", va="top", **style)
                figure.savefig("drawn.png", dpi=120, bbox_inches="tight")
                _save("drawn.png", path, lettering)
    for start, end, lines in reversed(outputs):
        text = text[:start] + lines + text[end:]
    page.write_text(text, encoding="utf-8")


def _wrapped(line: str) -> str:
    """Sentences wrap, as in a terminal. The rows of a table do not."""
    return (
        line.rstrip()
        if "  " in line
        else textwrap.fill(line, 96, break_on_hyphens=False, break_long_words=False)
    )


def _save(drawn: str, path: Path, lettering: str) -> None:
    about = PngInfo()
    about.add_itxt("Description", lettering)
    with Image.open(drawn) as picture:
        picture.convert("RGB").quantize(256).save(path, optimize=True, pnginfo=about)
