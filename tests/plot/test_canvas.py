import subprocess
import sys

import matplotlib
import numpy as np
import pytest
from matplotlib import pyplot
from matplotlib.colors import to_rgb
from matplotlib.figure import Figure

from cutpoints import plot
from cutpoints.errors import CutpointsError
from cutpoints.plot.drawing import canvas, lettering
from cutpoints.plot.drawing.colours import level_colours


def test_a_new_figure_belongs_to_pyplot_and_changes_no_setting():
    before = dict(matplotlib.rcParams)
    ax = plot.likert({"q": [1, 2, 3]}, "q")
    canvas.as_svg(ax.figure)

    assert pyplot.gcf() is ax.figure
    assert dict(matplotlib.rcParams) == before
    pyplot.close(ax.figure)


def test_a_failed_picture_leaves_no_figure():
    before = pyplot.get_fignums()
    with pytest.raises(KeyError), canvas.one_panel(None):
        raise KeyError

    assert pyplot.get_fignums() == before


def test_panels_fill_a_grid_or_take_the_users():
    with canvas.panels(None, 5) as axes:
        assert axes[0].figure.axes == list(axes)
    pyplot.close(axes[0].figure)
    grid = Figure().subplots(2, 2)
    with canvas.panels(grid, 4) as axes:
        assert list(axes) == list(grid.flat)
    with pytest.raises(CutpointsError, match="3 panels"), canvas.panels(grid, 3):
        pass


def test_only_text_written_inside_is_literal():
    ax = Figure().subplots()
    ax.set_xlabel(r"$\beta$")
    with canvas.one_panel(ax):
        ax.set_yscale("log")
        ax.set_title("$1 to $2")
        ax.set_xticks([0], ["$3 to $4"])
    svg = canvas.as_svg(ax.figure)

    assert ">$1 to $2<" in svg and ">$3 to $4<" in svg
    assert "β" in svg
    assert all(label.get_parse_math() for label in ax.get_yticklabels())


def test_column_names_break_after_underscores():
    assert lettering.wrap("_karen_has_mild_pain", 1.0) == "_karen_has_\nmild_pain"


def test_svg_is_repeatable_and_needs_no_pyplot():
    script = (
        "import sys; from cutpoints.plot import likert\n"
        "from cutpoints.plot.drawing import canvas\n"
        "ax = likert({'q': [1, 2, 3]}, 'q', ax=canvas.offscreen_axes())\n"
        "assert 'matplotlib.pyplot' not in sys.modules\n"
        "sys.stdout.buffer.write(canvas.as_svg(ax.figure).encode())"
    )
    there = subprocess.run([sys.executable, "-c", script], capture_output=True, check=True).stdout
    ax = plot.likert({"q": [1, 2, 3]}, "q", ax=canvas.offscreen_axes())

    assert there.decode() == canvas.as_svg(ax.figure)


@pytest.mark.parametrize("count", range(2, 12))
def test_level_colours_darken_outwards_from_orange_to_blue(count):
    colours = np.array([to_rgb(colour) for colour in level_colours(count)])
    lightness, half = colours @ [0.299, 0.587, 0.114], count // 2

    assert (np.diff(lightness[:half]) > 0.08).all() and (np.diff(lightness[-half:]) < -0.08).all()
    sides = np.sign(colours[:, 2] - colours[:, 0])
    assert sides.tolist() == [-1] * half + [0] * (count % 2) + [1] * half
