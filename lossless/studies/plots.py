"""One look for every notebook's plots."""

import warnings
from collections.abc import Iterable
from typing import Any

import matplotlib.pyplot as plt
from matplotlib import dates, font_manager, ticker

_COLOURS = """#1d6390 #d98e04 #2f9e5f #b8433f #7d5ba6 #777777 #56b4e9 #e6c84f #8c564b #e377c2"""
_STYLE = {
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.titlelocation": "left",
    "axes.titlesize": 11,
    "axes.titleweight": "bold",
    "axes.prop_cycle": plt.cycler(color=_COLOURS.split()),
    "legend.frameon": False,
    "date.converter": "concise",
    "text.parse_math": False,  # a project's name may hold dollar signs
}
_CJK_FONTS = ("Noto Sans CJK JP", "Hiragino Sans", "Yu Gothic", "Microsoft YaHei")
_LABEL_CHARS = 28


def axes(columns: int = 1, height: float = 3.6) -> Any:
    installed = {font.name for font in font_manager.fontManager.ttflist}
    fonts = ["DejaVu Sans", *(name for name in _CJK_FONTS if name in installed)]
    plt.rcParams.update(_STYLE | {"font.family": fonts})
    warnings.filterwarnings("ignore", "Glyph .* missing from")
    return plt.subplots(1, columns, figsize=(5 + 3 * columns, height), layout="constrained")[1]


def bars(ax: Any, values: Any, *, title: str, xlabel: str, form: str = "{:,.0f}") -> None:
    """Draw horizontal bars of a Series, each labelled with its value."""
    places = range(len(values))
    ax.bar_label(ax.barh(places, values), [form.format(value) for value in values], padding=3)
    width = _LABEL_CHARS * 2 // len(ax.figure.axes)
    ax.set_yticks(places, [_shortened(str(name), width) for name in values.index])
    ax.invert_yaxis()
    ax.margins(x=0.2)
    ax.set(title=title, xlabel=xlabel, xticks=[])
    ax.spines["bottom"].set_visible(False)


def stack_over_time(ax: Any, totals: Any, *, title: str, ylabel: str) -> None:
    """Plot a DataFrame's columns stacked, with few enough dates that none collide."""
    ax.stackplot(totals.index, totals.T, labels=[_shortened(str(x)) for x in totals.columns])
    locator = dates.AutoDateLocator(minticks=2, maxticks=6)
    ax.xaxis.set(major_locator=locator, major_formatter=dates.ConciseDateFormatter(locator))
    ax.set(title=title, ylabel=ylabel)
    ax.legend(loc="upper left", bbox_to_anchor=(0, -0.25), ncols=2, fontsize="small")


def log_ticks(axis: Any, values: Iterable[float]) -> None:
    """Label the values that lie far enough apart on a logarithmic axis."""
    ordered = sorted(values, reverse=True)
    min_step = (ordered[0] / ordered[-1]) ** (1 / 5)
    ticks = ordered[:1]
    for value in ordered[1:]:
        if ticks[-1] / value > min_step:
            ticks.append(value)
    axis.set_ticks(ticks)
    axis.set(
        major_formatter=ticker.StrMethodFormatter("{x:,.10g}"), minor_locator=ticker.NullLocator()
    )


def _shortened(label: str, width: int = _LABEL_CHARS) -> str:
    """Return a label on one line. A path keeps its end, and a command both its ends."""
    label = " ".join(label.split())
    head = width // 2 if " " in label else 0
    return label if len(label) <= width else f"{label[:head]}…{label[head + 1 - width :]}"
