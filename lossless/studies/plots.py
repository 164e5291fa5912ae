"""One look for every notebook's plots."""

from typing import Any

import matplotlib.pyplot as plt

_STYLE = {
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.titlelocation": "left",
    "axes.titlesize": 11,
    "axes.titleweight": "bold",
    "axes.prop_cycle": plt.cycler(
        color=["#1d6390", "#d98e04", "#2f9e5f", "#b8433f", "#7d5ba6", "#777777"]
    ),
    "legend.frameon": False,
    "date.converter": "concise",
}


def axes(columns: int = 1, height: float = 3.6) -> Any:
    plt.rcParams.update(_STYLE)
    return plt.subplots(1, columns, figsize=(5 + 3 * columns, height), layout="constrained")[1]


def bars(ax: Any, values: Any, *, title: str, xlabel: str, form: str = "{:,.0f}") -> None:
    """Horizontal bars of a Series, each labelled with its value."""
    ax.bar_label(ax.barh(values.index, values), [form.format(value) for value in values], padding=3)
    ax.invert_yaxis()
    ax.margins(x=0.15)
    ax.set(title=title, xlabel=xlabel)
