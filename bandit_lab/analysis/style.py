"""One style for an algorithm everywhere. Dashes and markers differ too, so that a figure reads without colour."""

from typing import Any

STYLE: Any = {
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
_DASH_DOT_DOT = (0, (5, 1.5, 1, 1.5, 1, 1.5))
_STYLES = {
    "exp4p": ("Exp4.P", "#0072B2", "-", "o"),
    "exp4p_uniform": ("Exp4.P + uniform expert", "#56B4E9", _DASH_DOT_DOT, "h"),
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
    "linucb": ("LinUCB", "#CC79A7", "-", "D"),
    "linucb_hybrid": ("hybrid LinUCB", "#332288", "--", "p"),
    "suplinucb": ("SupLinUCB", "#1A1A66", _DASH_DOT_DOT, "d"),
    "lints": ("linear Thompson", "#EE7733", ":", "h"),
    "squarecb": ("SquareCB", "#228888", "--", "H"),
    "iltcb": ("ILOVETOCONBANDITS", "#AA3377", ":", "*"),
    "ve": ("VE", "#004488", "-.", "^"),
    "zooming": ("zooming", "#5E3C99", "-", "8"),
    "uniform_partition": ("uniform partition", "#B8860B", "--", "s"),
}
_SPARE_COLOURS = ("#222222", "#E7298A", "#1B9E77", "#A6761D", "#6A3D9A", "#17BECF", "#B2182B")
_SPARE_DASHES = ((0, (8, 2)), (0, (3, 1)), (0, (6, 2, 1, 2)), (0, (1, 1)), "-")
_SPARE_MARKERS = "X*P>d^"


def escaped(text: object) -> str:
    """`text` as matplotlib must be given it to show it unchanged: `$` starts maths, and `_` hides a legend's entry."""
    escaped = str(text).replace("$", r"\$")
    return f" {escaped}" if escaped.startswith("_") else escaped


def display_name(algorithm: str) -> str:
    """What a figure calls an algorithm. Any other label is escaped, so that matplotlib shows it unchanged.

    Args:
        algorithm: An algorithm's label.

    Example:
        >>> display_name("exp4p")
        'Exp4.P'
    """
    return escaped(_STYLES[algorithm][0] if algorithm in _STYLES else algorithm)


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
