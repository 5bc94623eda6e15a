"""What an analysis script writes to: figures, tables and claims, gathered into one self-contained page."""

import base64
import contextlib
import functools
import io
import math
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import jinja2
import matplotlib
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.text import Text
from rich.console import Console

from bandit_lab.analysis.plots.fonts import add_fallback_fonts
from bandit_lab.analysis.plots.panels import MAX_LEGEND_INSIDE
from bandit_lab.analysis.report import text
from bandit_lab.analysis.report.claims import Claim, Statement
from bandit_lab.analysis.report.latex import to_latex
from bandit_lab.analysis.results import NoTrials
from bandit_lab.analysis.style import REPORT_STYLE, escaped
from bandit_lab.core.files import write_atomically
from bandit_lab.errors import collecting_notes, require

CLAIMS, FINDINGS = "claims.csv", "findings.csv"
PAGES = Path(__file__).with_name("pages")
MAX_ROWS_ON_PAGE, MAX_ROWS_IN_TERMINAL = 200, 30
# Without a date or a version, the same figure is the same bytes.
UNDATED_PDF = {"CreationDate": None, "Producer": None, "Creator": None}
CSS_PIXELS_PER_INCH, INCHES_PER_LEGEND_ROW = 96, 0.17


def table_files(name: str) -> list[str]:
    return [f"{name}.csv", f"export/{name}.md", f"export/{name}.tex"]


def figure_files(*names: str) -> list[str]:
    return [f"{name}.{ending}" for name in names for ending in ("png", "pdf")]


def terminal_columns(table: pd.DataFrame, *columns: str) -> list[str]:
    """The `columns` for `Report.table` to print, or none if the table is too long for a terminal."""
    return list(columns) if len(table) <= MAX_ROWS_IN_TERMINAL else []


def render(template: Path, **values: object) -> bytes:
    """Fill in a Jinja template, which may use those beside it and those in `PAGES`."""
    templates = _templates_in(template.parent, is_html=template.suffix == ".html")
    return templates.get_template(template.name).render(values).encode()


@functools.cache
def _templates_in(folder: Path, is_html: bool) -> jinja2.Environment:
    loader = jinja2.FileSystemLoader([folder, PAGES])
    pages = jinja2.Environment(loader=loader, autoescape=is_html, trim_blocks=True, keep_trailing_newline=True)
    pages.filters.update(readable=text.readable_cell, markdown=text.markdown_cell)
    return pages


def _share_legend(figure: Figure) -> None:
    """If all the panels have the same legend, or the only one is long, keep one below them, where it hides no data."""
    legends = [legend for ax in figure.axes if (legend := ax.get_legend())]
    entries = {tuple(entry.get_text() for entry in legend.get_texts()) for legend in legends}
    is_long = any(len(each) > MAX_LEGEND_INSIDE for each in entries)
    if (len(legends) > 1 or is_long) and len(entries) == 1 and not figure.legends:
        labels = list(entries.pop())
        inches_per_entry = 0.65 + 0.06 * max(map(len, labels))
        fit = max(1, int(figure.get_figwidth() / inches_per_entry))
        handles, own_labels = legends[0].axes.get_legend_handles_labels()
        if own_labels == labels:
            figure.legend(handles, labels, loc="outside lower center", ncols=min(len(labels), fit))
            for legend in legends:
                legend.remove()
            if is_long:
                figure.set_figheight(figure.get_figheight() + INCHES_PER_LEGEND_ROW * math.ceil(len(labels) / fit))


class Report:
    """What an analysis script writes to. A part that needs trials which the run lacks is left out, with a note.

    Args:
        folder: Where it writes. A run gives it a draft, whose files move to `out` once they are all there.
        title: The title of the page.
        console: Where to print.
    """

    def __init__(self, folder: Path, title: str, console: Console) -> None:
        self.folder, self.title, self.console = folder, title, console
        self.claims: list[Claim] = []
        self.files: list[str] = []
        self._findings: list[dict[str, str]] = []
        self._parts: list[dict[str, Any]] = []
        self._texts_in_figures: set[str] = set()

    def text(self, paragraph: str, show: bool = False) -> None:
        """Add a `paragraph` to the page. `show` prints it in the terminal too."""
        self._add("text", paragraph)
        if show:
            self.console.print(paragraph, end="\n\n", markup=False, highlight=False)

    def note(self, caveat: str) -> None:
        """Add a `caveat` to the page, and print it in the terminal."""
        self._add("note", caveat)
        self.console.print(f"Note: {caveat}", style="yellow", markup=False, highlight=False)

    def table(self, name: str, frame: pd.DataFrame, caption: str, show: bool | list[str] = False) -> None:
        """Write `<name>.csv`, with Markdown and LaTeX copies in `export/`.

        Args:
            name: The file's name, without its ending.
            frame: The table.
            caption: What the page says of it.
            show: Whether to print it in the terminal, or the columns to print.
        """
        for file, as_text in zip(table_files(name), (text.to_csv, text.to_markdown, to_latex), strict=True):
            self.file(file, as_text(frame))
        shown = frame.head(MAX_ROWS_ON_PAGE)
        if len(shown) < len(frame):
            caption = f"{caption} The first {len(shown)} rows of {len(frame):,}."
        numeric = [pd.api.types.is_numeric_dtype(kind) for kind in frame.dtypes]
        self._add("table", caption, name=name, cells=text.readable(shown), numeric=numeric)
        if show:
            text.print_table(self.console, shown if show is True else shown[[c for c in show if c in shown]], caption)

    def file(self, name: str, content: str | bytes) -> None:
        """Write any other `content` to the file of this `name` in the run's folder."""
        path = self.folder / name
        require(self.folder.resolve() in path.resolve().parents, f"{name} is outside the run's folder.")
        write_atomically(path, content.encode() if isinstance(content, str) else content)
        self.files.append(name)

    def shows(self, name: str) -> bool:
        """Whether any figure so far has this `name` in its text, however the lines are broken."""
        return any("".join(name.split()) in "".join(drawn.split()) for drawn in self._texts_in_figures)

    @contextlib.contextmanager
    def figure(
        self,
        name: str,
        caption: str,
        rows: int = 1,
        columns: int = 1,
        size: tuple[float, float] = (4.6, 3.5),
        title: str = "",
    ) -> Iterator[list[Axes]]:
        """Yield a flat list of axes to draw on, then write `<name>.png` and `<name>.pdf`.

        Args:
            name: The files' name, without an ending.
            caption: What the page says of it.
            rows: The number of rows of panels.
            columns: The number of columns of panels.
            size: The width and height of each panel, in inches.
            title: A title above all the panels.
        """
        with self.optional(f"The figure {name}"), matplotlib.rc_context(REPORT_STYLE), collecting_notes() as caveats:
            figure = Figure(figsize=(size[0] * columns, size[1] * rows), layout="constrained")
            if title:
                figure.suptitle(escaped(title), fontsize=REPORT_STYLE["axes.titlesize"])
            yield list(figure.subplots(rows, columns, squeeze=False).flat)
            for ax in figure.axes:
                ax.set_visible(ax.has_data())
            _share_legend(figure)
            add_fallback_fonts(figure)
            self._texts_in_figures.update(each.get_text() for each in figure.findobj(Text))
            for caveat in caveats:
                if {"kind": "note", "text": caveat} not in self._parts:
                    self.note(caveat)
            self._save(figure, name, caption)

    def _save(self, figure: Figure, name: str, caption: str) -> None:
        png, pdf = io.BytesIO(), io.BytesIO()
        figure.savefig(png, format="png", dpi=130, metadata={"Software": None})
        figure.set_layout_engine("none")  # The PDF keeps the PNG's layout, which is slow to find.
        figure.savefig(pdf, format="pdf", metadata=UNDATED_PDF)
        for file, content in zip(figure_files(name), (png, pdf), strict=True):
            self.file(file, content.getvalue())
        width = round(CSS_PIXELS_PER_INCH * figure.get_figwidth())
        self._add("figure", caption, name=name, image=base64.b64encode(png.getvalue()).decode(), width=width)

    def _add(self, kind: str, words: str, **details: object) -> None:
        """Add a part to the page, for `pages/report.html` to show."""
        self._parts.append({"kind": kind, "text": words, **details})

    @contextlib.contextmanager
    def claim(self, statement: str, source: str | Statement, figure: str = "") -> Iterator[Claim]:
        """Yield a claim, which the script decides with its `at_most`, `at_least`, `above` or `within`.

        After that, `claim.control(name, measure)` applies the same rule to an estimate that ought to fail it. Where
        your data or sizes are not the source's, name them in `claim.setting`: a miss is then "not reproduced".

        Args:
            statement: What is claimed.
            source: Who claims it.
            figure: The name of the figure that shows it.
        """
        self.claims.append(claim := Claim.citing(source, statement))
        claim.figure = f"{figure}.png" if figure else ""
        try:
            yield claim
        except NoTrials as missing:
            claim.verdict, claim.note = "untestable", str(missing)

    def untestable(self, statement: str, source: str | Statement, reason: str) -> None:
        """Record that a `statement` of this `source` cannot be tested, and the `reason`."""
        with self.claim(statement, source) as claim:
            claim.note = reason

    def finding(self, sentence: str, figure: str) -> None:
        """Open the page with a `sentence` that says what was found. `figure` names the figure that shows it."""
        self._findings.append({"finding": sentence, "figure": f"{figure}.png"})
        self.console.print(sentence, end="\n\n", style="bold", markup=False, highlight=False)

    @contextlib.contextmanager
    def optional(self, what: str) -> Iterator[None]:
        """If the block asks for trials that the run lacks, note that `what` is left out, and go on."""
        try:
            yield
        except NoTrials as missing:
            self.note(f"{what} is left out. {missing}")

    def finish(self, question: str = "") -> None:
        """Write the claims and the page, under the study's `question`. The run calls this after the script."""
        for claim in self.claims:
            claim.figure = claim.figure if claim.figure in self.files else ""
        claims = pd.DataFrame(claim.row() for claim in self.claims)
        if self.claims:
            self.file(CLAIMS, text.to_csv(claims))
            text.print_table(self.console, claims[["verdict", "claim", "predicted", "measured"]], "Claims")
        if findings := [each for each in self._findings if each["figure"] in self.files]:
            self.file(FINDINGS, text.to_csv(pd.DataFrame(findings)))
        content = {"findings": findings, "claims": list(claims.itertuples()), "parts": self._parts}
        self.file("report.html", render(PAGES / "report.html", title=self.title, question=question, **content))
