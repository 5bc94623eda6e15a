"""How figures look: matplotlib's settings for a report and for a paper, and the name and line of each algorithm.

An algorithm looks the same everywhere. Dashes and markers differ too, so that a figure reads without colour.
"""

import contextlib
from collections.abc import Iterator, Mapping
from typing import Any, NamedTuple, Self

import matplotlib
import numpy as np

from bandit_lab.config.keys import RunConfig
from bandit_lab.config.parameters import Number
from bandit_lab.errors import require, require_choice

REPORT_STYLE: Any = {
    "font.size": 9,
    "axes.titlesize": 9.5,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.grid": True,
    "axes.axisbelow": True,
    "grid.color": "0.92",
    "legend.fontsize": 8,
    "legend.framealpha": 0.85,
    "legend.edgecolor": "none",
    "legend.handlelength": 3,
    "lines.markersize": 4.5,
    "pdf.fonttype": 42,
}
PANEL_SIZE = (5.2, 3.9)  # In inches.
_DASH_DOT_DOT = (0, (5, 1.5, 1, 1.5, 1, 1.5))
# The name, colour, dashes and marker of each built-in algorithm.
_STYLES = {
    "exp4p": ("Exp4.P", "#0072B2", "-", "o"),
    "exp4p_uniform": ("Exp4.P + uniform expert", "#56B4E9", _DASH_DOT_DOT, "h"),
    "exp4p_no_bonus": ("Exp4.P without its bonus", "#009E73", "-.", "d"),
    "exp4": ("Exp4", "#D55E00", "--", "s"),
    "exp4_ix": ("Exp4-IX", "#7B3294", "-.", "X"),
    "exp3p": ("Exp3.P", "#4477AA", ":", "<"),
    "exp4p_greedy": ("ε-greedy on Exp4.P", "#009E73", "-.", "^"),
    "epsilon_greedy": ("ε-greedy", "#117733", "-.", "v"),
    "epsilon_greedy_arms": ("ε-greedy, no context", "#44AA99", "--", "<"),
    "epsilon_greedy_segmented": ("ε-greedy, by segment", "#88AA22", ":", "v"),
    "epsilon_greedy_disjoint": ("ε-greedy, disjoint", "#009E73", "--", "x"),
    "epsilon_greedy_hybrid": ("ε-greedy, hybrid", "#225555", _DASH_DOT_DOT, "^"),
    "ucb_segmented": ("UCB, by segment", "#DD9933", "-", "s"),
    "epoch_greedy": ("epoch-greedy", "#999933", _DASH_DOT_DOT, ">"),
    "ftl": ("follow the leader", "#CC3311", ":", "x"),
    "eftl": ("explore, then FTL", "#E69F00", "--", "P"),
    "erm": ("ERM, all rewards", "#000000", "-", "*"),
    "uniform": ("uniform", "#777777", ":", "."),
    "uniform_over_actions": ("uniform over actions", "#AA4499", "--", "d"),
    "uniform_over_hypotheses": ("uniform over hypotheses", "#882255", "-.", "p"),
    "ucb1": ("UCB1", "#8C510A", "-.", "+"),
    "thompson": ("Thompson sampling", "#E69F00", "--", "^"),
    "kl_ucb": ("kl-UCB", "#009E73", ":", "s"),
    "tsallis_inf": ("Tsallis-INF", "#3B6FD4", "-", "v"),
    "exp3s": ("Exp3.S", "#CC3311", _DASH_DOT_DOT, "d"),
    "etc": ("explore-then-commit", "#AA4499", "-.", ">"),
    "test_then_ship": ("A/B test, then ship", "#000000", ":", "s"),
    "fastcb": ("FastCB", "#6699CC", "-.", "<"),
    "bagging": ("bagging", "#668800", _DASH_DOT_DOT, "P"),
    "linucb": ("LinUCB", "#CC79A7", "-", "D"),
    "linucb_hybrid": ("hybrid LinUCB", "#332288", "--", "p"),
    "suplinucb": ("SupLinUCB", "#1A1A66", _DASH_DOT_DOT, "d"),
    "lints": ("linear Thompson", "#EE7733", ":", "h"),
    "squarecb": ("SquareCB", "#228888", "--", "H"),
    "falcon": ("FALCON", "#B35806", "-.", "v"),
    "regcb": ("RegCB", "#1F5FA8", "-", "s"),
    "cover": ("Cover", "#8E0152", ":", "X"),
    "oracle_greedy": ("greedy", "#4D9221", "--", "x"),
    "oful": ("OFUL", "#762A83", "-.", "p"),
    "glm_ucb": ("GLM-UCB", "#01665E", _DASH_DOT_DOT, "^"),
    "neural_linear": ("neural linear", "#C51B7D", "--", "*"),
    "exp3": ("Exp3", "#A6611A", "--", ">"),
    "linear_greedy": ("linear greedy", "#4D9221", ":", "+"),
    "linear_epsilon_greedy": ("linear ε-greedy", "#7FBC41", "-.", "v"),
    "falcon_trees": ("FALCON, trees", "#7F3B08", "-", "^"),
    "online_regcb": ("RegCB, online", "#4393C3", "--", "s"),
    "online_greedy": ("greedy, online", "#276419", "-", "x"),
    "online_cover": ("Cover, online", "#DE77AE", "-.", "X"),
    "online_bagging": ("bagging, online", "#999933", ":", "P"),
    "online_epsilon_greedy": ("ε-greedy, online", "#117733", _DASH_DOT_DOT, "v"),
    "iltcb": ("ILOVETOCONBANDITS", "#AA3377", ":", "*"),
    "ve": ("VE", "#004488", "-.", "^"),
    "zooming": ("zooming", "#5E3C99", "-", "8"),
    "uniform_partition": ("uniform partition", "#B8860B", "--", "s"),
}
_SPARE_COLOURS = ("#222222", "#E7298A", "#1B9E77", "#A6761D", "#6A3D9A", "#17BECF", "#B2182B")
_SPARE_DASHES = ((0, (8, 2)), (0, (3, 1)), (0, (6, 2, 1, 2)), (0, (1, 1)), "-")
_SPARE_MARKERS = "X*P>d^"
# Each shade goes towards white (1) or black (0), by this share of the way.
_SHADES = ((1, 0.3), (0, 0.35), (1, 0.5))
# The scales of the x axis and the y axis.
SCALES = {
    "linear": ("linear", "linear"),
    "logx": ("log", "linear"),
    "logy": ("linear", "log"),
    "loglog": ("log", "log"),
}
PAPER_WIDTHS = {"column": 3.25, "page": 6.75, "neurips": 5.5, "jmlr": 6.0}
_EMBEDDED_FONTS: Any = {"pdf.fonttype": 42, "ps.fonttype": 42}  # Type 42 is TrueType.


class FigureOptions(NamedTuple):
    """The config's `figure`, checked."""

    scale: str | None = None
    width: str | float | None = None

    @classmethod
    def of(cls, config: RunConfig) -> Self:
        given = config.figure or {}
        require(isinstance(given, Mapping), "figure must hold further keys, as in figure.scale=loglog.")
        for key in given:
            require_choice("key of figure", key, cls._fields)
        options = cls(**given)
        require_choice("figure.scale", options.scale or "linear", SCALES)
        paper_style(options.width or "column")
        return options


def paper_style(width: str | float = "column") -> dict[Any, Any]:
    """matplotlib's settings for a figure that goes into a paper unscaled: 8-point type like Times, embedded.

    Args:
        width: In inches, or by name. `column` is 3.25 and `page` is 6.75, as at ICML and AISTATS; `neurips` is 5.5, and
            `jmlr` is 6.

    Example:
        >>> import matplotlib
        >>> with matplotlib.rc_context(paper_style("neurips")):
        ...     matplotlib.rcParams["figure.figsize"][0]
        5.5
    """
    if isinstance(width, str):
        require_choice("width", width, PAPER_WIDTHS)
    inches = float(PAPER_WIDTHS[width] if isinstance(width, str) else Number(1, 20).check("A width in inches", width))
    sizes = {"font.size": 8, "axes.titlesize": 8, "legend.fontsize": 7, "xtick.labelsize": 7, "ytick.labelsize": 7}
    lines = {"lines.linewidth": 1.1, "lines.markersize": 3.2, "axes.linewidth": 0.6, "grid.linewidth": 0.5}
    layout = {"figure.figsize": (inches, min(0.78 * inches, 2.6)), "figure.constrained_layout.use": True}
    fonts = {"font.family": "STIXGeneral", "mathtext.fontset": "stix", **_EMBEDDED_FONTS}
    return REPORT_STYLE | sizes | lines | layout | fonts | {"savefig.dpi": 300}


def avoid_type_3_fonts() -> None:
    """Venues refuse matplotlib's default fonts. The setting is global, since it is read when the user saves."""
    matplotlib.rcParams.update(_EMBEDDED_FONTS)


def escaped(text: object) -> str:
    """`text` as matplotlib must be given it to show it unchanged: `$` starts maths, and `_` hides a legend's entry."""
    literal = str(text).replace("$", r"\$")
    return f" {literal}" if literal.startswith("_") else literal


def display_name(algorithm: str) -> str:
    """What a figure calls an algorithm. Any other label is escaped, so that matplotlib shows it unchanged.

    Args:
        algorithm: An algorithm's label.

    Example:
        >>> display_name("exp4p")
        'Exp4.P'
    """
    return _legend_in_use.get(algorithm) or escaped(_STYLES[algorithm][0] if algorithm in _STYLES else algorithm)


_legend_in_use: dict[str, str] = {}


@contextlib.contextmanager
def using_legend(legend: Mapping[str, str]) -> Iterator[None]:
    """While a script analyses a run, `display_name` gives the names in that run's `legend`."""
    _legend_in_use.update(legend)
    try:
        yield
    finally:
        _legend_in_use.clear()


def algorithm_style(algorithm: str, among: list[str]) -> dict[str, Any]:
    """An algorithm's colour, dashes and marker, as keywords for matplotlib's `plot`.

    Args:
        algorithm: An algorithm's label.
        among: All the labels of the run. One that is not built in takes a spare style by its place among them.

    Example:
        >>> algorithm_style("exp4p", ["exp4p", "mine"])["marker"]
        'o'
    """
    if algorithm in _STYLES:
        return dict(zip(("color", "linestyle", "marker"), _STYLES[algorithm][1:], strict=True))
    return spare_style([label for label in among if label not in _STYLES].index(algorithm))


def variant_style(style: dict[str, Any], place: int) -> dict[str, Any]:
    """The style of a further line of one algorithm, counted from 1: other dashes, another marker, another shade."""
    dashes = [each for each in _SPARE_DASHES if each != style["linestyle"]]
    markers = [each for each in _SPARE_MARKERS if each != style["marker"]][:5]
    colour = np.array(matplotlib.colors.to_rgb(style["color"]))
    towards, share = _SHADES[(place - 1) % len(_SHADES)]
    shade = matplotlib.colors.to_hex(tuple(colour + share * (towards - colour)))
    return {"color": shade, "linestyle": dashes[(place - 1) % 4], "marker": markers[(place - 1) % 5]}


def bound_style() -> dict[str, Any]:
    """The thin dotted line in which a theorem's bound is drawn.

    Example:
        >>> bound_style()["linestyle"]
        ':'
    """
    return {"color": "black", "linewidth": 1, "linestyle": ":"}


def spare_style(index: int) -> dict[str, Any]:
    """A colour, dashes and a marker for a line that is not a built-in algorithm's.

    Args:
        index: Which one, counted from 0.

    Example:
        >>> spare_style(0) != spare_style(1)
        True
    """
    options = {"color": _SPARE_COLOURS, "linestyle": _SPARE_DASHES, "marker": _SPARE_MARKERS}
    return {key: choices[index % len(choices)] for key, choices in options.items()}
