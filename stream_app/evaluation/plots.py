"""A finding's plots, as SVG to put inside a page."""

import warnings
from collections.abc import Iterable
from io import StringIO
from itertools import cycle
from typing import NamedTuple

import matplotlib
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from stream_app.evaluation.findings import PRODUCT, Dots, Lines, shown

INK = "#4a5160"
GRID = "#e6e8ec"
# Okabe and Ito's colours, which stay apart under colour blindness. Their vermilion is kept for the product.
ACCENT = "#d55e00"
OTHERS = ("#0072b2", "#009e73", "#7a7f8a", "#cc79a7", "#d9a400", "#56b4e9", "#332288", "#000000")
MARKED_POINTS = 12


class Drawing(NamedTuple):
    """One plot. `legend` maps names to colours. The page sets it, as text that wraps."""

    svg: str
    caption: str
    legend: dict[str, str]


def palette(plots: Iterable[Lines | Dots]) -> dict[str, str]:
    """A colour for each series, the same in all the plots."""
    names = dict.fromkeys(name for plot in plots if isinstance(plot, Lines) for name in plot.series)
    return dict(zip((name for name in names if name != PRODUCT), cycle(OTHERS))) | {PRODUCT: ACCENT}


def draw(plot: Lines | Dots, colours: dict[str, str]) -> Drawing:
    style = matplotlib.rc_context({"svg.fonttype": "none", "svg.hashsalt": "", "text.parse_math": False})
    with style, warnings.catch_warnings():
        # Text stays text, so the browser finds the glyphs that Matplotlib's font lacks.
        warnings.filterwarnings("ignore", "Glyph")
        figure = Figure(figsize=(5.6, 3.4), layout="constrained")
        axes = figure.subplots()
        axes.spines[:].set_visible(False)
        axes.tick_params(length=0, labelcolor=INK)
        axes.set_axisbelow(True)
        caption, legend = _lines(axes, plot, colours) if isinstance(plot, Lines) else _dots(axes, plot)
        file = StringIO()
        figure.savefig(file, format="svg", metadata=dict.fromkeys(("Creator", "Date", "Format", "Type")))
    svg = file.getvalue()
    return Drawing(svg[svg.index("<svg") :], caption, legend)


def _lines(axes: Axes, plot: Lines, colours: dict[str, str]) -> tuple[str, dict[str, str]]:
    marker = "o" if len(plot.x) <= MARKED_POINTS else ""
    for name, values in plot.series.items():
        # The wide line lies beneath, so that one which coincides with it still shows.
        width = 3.2 if name == PRODUCT else 1.4
        axes.plot(plot.x, values, color=colours[name], lw=width, marker=marker, ms=2 + width, zorder=6 - width)
    if isinstance(plot.x[0], int):
        axes.xaxis.set_major_locator(MaxNLocator(6, integer=True, steps=[1, 2, 5, 10]))
    axes.grid(axis="y", color=GRID)
    axes.set_xlabel(plot.x_label, color=INK, labelpad=8)
    return plot.y_label, {name: colours[name] for name in plot.series}


def _dots(axes: Axes, plot: Dots) -> tuple[str, dict[str, str]]:
    names = sorted(plot.values, key=plot.values.__getitem__)
    for row, name in enumerate(names):
        (value, error) = plot.values[name]
        colour = ACCENT if name == PRODUCT else INK
        axes.errorbar(value, row, xerr=error, fmt="o", color=colour)
        axes.annotate(shown(value), (value + error, row), (7, -3), textcoords="offset points", color=colour, size=9)
    if plot.reference is not None:
        axes.axvline(plot.reference, color=INK, lw=0.8, ls="--")
    axes.set_yticks(range(len(names)), [name if len(name) < 30 else name[:28] + "…" for name in names])
    axes.set_ylim(len(names) - 0.5, -0.5)
    left, right = axes.get_xlim()
    axes.set_xlim(left, right + 0.15 * (right - left))
    axes.xaxis.set_major_locator(MaxNLocator(5, steps=[1, 2, 5, 10]))
    axes.grid(axis="x", color=GRID)
    return plot.label, {}
