"""Drawing with matplotlib, into SVG that a strict content security policy admits."""

import io
import re
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from functools import cache
from typing import TYPE_CHECKING, Any
from xml.etree import ElementTree

import numpy as np
from markupsafe import Markup

from trialbook.errors import UnavailableError
from trialbook.record.series import Floats
from trialbook.stats.panel import Index

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

INK, MUTED, FAINT = "#1b2430", "#566170", "#e6e9ed"
FAMILY, PALE, WINNER, SEALED = "#8aa6c4", "#d5e0ec", "#c2410c", "#8a6a12"
_STYLE: Any = {
    "svg.fonttype": "none",
    "svg.image_inline": True,
    "text.parse_math": False,
    "text.usetex": False,
    "font.size": 11,
    "text.color": INK,
    "axes.labelcolor": MUTED,
    "axes.edgecolor": "#aab2bd",
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.axisbelow": True,
    "axes.formatter.useoffset": False,
    "grid.color": FAINT,
    "xtick.color": MUTED,
    "ytick.color": MUTED,
    "hatch.linewidth": 0.6,
    "legend.frameon": False,
    "legend.columnspacing": 1.0,
    "legend.handlelength": 1.6,
    "legend.handletextpad": 0.5,
    "legend.borderaxespad": 0.0,
    "lines.linewidth": 1.3,
}
_BINS = 36
# On a phone a point is then a pixel, so the text is legible. The style sheet makes it smaller on wider screens.
_INCHES = 4.4
# What fits across a legend, counting a key as five.
_LEGEND_CHARACTERS = 50
# Beyond this, the arithmetic of an axis overflows.
_LARGEST = 1e100
# Matplotlib's settings are global, so charts take turns.
_TURN = threading.Lock()


@dataclass(frozen=True)
class Chart:
    """The caption says in words what the picture shows, and is its text alternative."""

    svg: Markup
    caption: str


@dataclass
class Canvas:
    figure: "Figure"
    axes: "Axes"
    _texts: dict[str, str] = field(default_factory=dict)

    def verbatim(self, text: str) -> str:
        """A label for users' text. Matplotlib's font lacks most scripts, so it lays out a stand-in for those."""
        text = "".join(letter if letter.isprintable() else " " for letter in text)
        if text.isascii():
            return text
        stand_in = f"§{len(self._texts)}".ljust(sum(1 + (letter >= "\u2e80") for letter in text), "n")
        self._texts[stand_in] = text
        return stand_in

    def legend(self) -> None:
        widths = [5 + len(label) for label in self.axes.get_legend_handles_labels()[1]]
        self.figure.legend(loc="outside upper left", ncols=len(widths) if sum(widths) <= _LEGEND_CHARACTERS else 2)

    def count_axis(self, measured: str, counted: str) -> None:
        """The frame of a histogram, with its legend."""
        self.axes.set(xlabel=measured, ylabel=counted)
        self.axes.locator_params("y", integer=True, nbins=5)
        self.axes.locator_params("x", nbins=5)
        self.axes.grid(axis="y")
        self.legend()

    def percent_axis(self) -> None:
        self.axes.yaxis.set_major_formatter(lambda share, _: f"{100 * share:z,.6g}%".replace("-", "\N{MINUS SIGN}"))

    def mark(self, x: float, label: str) -> None:
        self.axes.axvline(x, color=WINNER, linewidth=2.2, marker="v", markevery=[1], label=label, clip_on=False)

    def date_axis(self, most: int = 6) -> None:
        from matplotlib import dates

        locator = dates.AutoDateLocator(minticks=2, maxticks=most + 1)  # type: ignore[no-untyped-call]
        self.axes.xaxis.set_major_locator(locator)
        self.axes.xaxis.set_major_formatter(dates.ConciseDateFormatter(locator))  # type: ignore[no-untyped-call]

    def chart(self, caption: str) -> Chart:
        drawn = io.BytesIO()
        self.figure.savefig(drawn, format="svg", transparent=True)
        root = ElementTree.fromstring(drawn.getvalue())
        for element in list(root.iter()):
            element[:] = [child for child in element if not child.tag.endswith(("}metadata", "}style"))]
            _inline(element)
            element.text, element.tail = self._texts.get(element.text or "", element.text), None
        root.attrib = {"viewBox": root.attrib["viewBox"], "class": "chart", "role": "img", "aria-label": caption}
        return Chart(Markup(ElementTree.tostring(root, "unicode")), caption)


def _inline(element: ElementTree.Element) -> None:
    """Styles become attributes, which the policy allows. The page chooses the font."""
    element.tag = element.tag.rpartition("}")[2]
    attributes = {name.rpartition("}")[2]: value for name, value in element.attrib.items()}
    styles = dict(re.findall(r"([\w-]+):\s*([^;]+)", attributes.pop("style", "")))
    element.attrib = attributes | {name: value for name, value in styles.items() if name not in ("font", "font-family")}
    if size := re.search(r"[\d.]+px", styles.get("font", "")):
        element.set("font-size", size[0])
    if element.tag == "g":
        element.attrib.pop("id", None)
    if path := element.get("d"):
        element.set("d", " ".join(re.sub(r"(\.\d\d)\d+", r"\1", path).split()))


@contextmanager
def canvas(height: float = 2.9) -> Iterator[Canvas]:
    from matplotlib import rc_context
    from matplotlib.figure import Figure

    with _TURN, rc_context(_STYLE):
        figure = Figure((_INCHES, height), layout="constrained")
        yield Canvas(figure, figure.add_subplot())


@cache
def warm_up() -> None:
    """Load matplotlib and its fonts while someone reads a page that comes before their first chart."""
    with canvas() as on:
        on.chart("")


def require_drawable(values: Floats) -> None:
    if (np.abs(values) > _LARGEST).any():
        raise UnavailableError(f"A figure of {values[np.nanargmax(np.abs(values))]:.3g} is too large to draw.")


def bins(values: Floats) -> Floats:
    """Edges that stay apart even if the values are all but equal."""
    require_drawable(values)
    low, high = float(values.min()), float(values.max())
    room = 0.01 * (high - low) if high - low > 1e-6 * abs(high) else 1e-3 * abs(high) or 0.5
    return np.linspace(low - room, high + room, min(_BINS, 8 + len(values) // 3) + 1)


def spaced(count: int, most: int) -> Index:
    """At most `most` indices below `count`, evenly spread, with both ends."""
    return np.linspace(0, count - 1, min(count, most)).round().astype(np.intp)
