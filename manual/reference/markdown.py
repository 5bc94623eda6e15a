"""Turns docstrings and parameters into Markdown that GitHub and the site show alike."""

import re
import textwrap
from collections.abc import Iterable, Mapping

from bandit_lab.cli.descriptions import Parameter, entries

WIDTH = 118
LISTS = {"Args:": "Parameters:", "Attributes:": "Attributes:"}


def from_docstring(text: str) -> str:
    # A blank line ends a paragraph, unless it lies inside an indented example.
    paragraphs = re.split(r"\n\n(?! {4}(?:>>>|\.\.\.))", text)
    return "\n\n".join(map(_paragraph, paragraphs))


def _paragraph(text: str) -> str:
    heading, _, body = text.partition("\n")
    if heading in LISTS:
        return f"{LISTS[heading]}\n\n{definitions(entries(body))}"
    if heading == "Returns:":
        return wrapped(f"Returns: {prose(' '.join(body.split()))}")
    if heading == "Example:":
        return fenced("pycon", body)
    return fenced("text", text) if text.startswith("    ") else prose(text)


def prose(text: str) -> str:
    """Outside backticks, a bare address becomes a link, and a sign that would start maths or a tag is escaped."""
    parts = re.split(r"(`[^`]*`)", text)
    for at in range(0, len(parts), 2):
        escaped = re.sub(r"<(?=\w)", "&lt;", parts[at]).replace("$", r"\$")
        parts[at] = re.sub(r"https?://\S*[^\s.,;)]", r"<\g<0>>", escaped)
    return "".join(parts)


def fenced(language: str, code: str) -> str:
    return f"```{language}\n{textwrap.dedent(code)}\n```"


def definitions(meanings: Mapping[str, str]) -> str:
    return "\n".join(_bullet(f"`{name}`", meaning) for name, meaning in meanings.items())


def parameter_list(parameters: Iterable[Parameter], prefix: str = "") -> str:
    return "\n".join(
        _bullet(f"`{prefix}{name}={value}`" if value else f"`{prefix}{name}`", meaning, limit)
        for name, value, limit, meaning in parameters
    )


def _bullet(term: str, meaning: str, limit: object = None) -> str:
    text = term + (f" ({limit})" if limit else "") + (f": {prose(meaning)}" if meaning else "")
    return "- " + wrapped(text).replace("\n", "\n  ")


def wrapped(text: str) -> str:
    lines = textwrap.fill(text, WIDTH, break_long_words=False, break_on_hyphens=False)
    # A line that began with one of these would start a list, a quotation or a heading.
    return re.sub(r"\n(?=[-+*>#] |\d+\. )", " ", lines)


def link(name: str) -> str:
    """A link to the heading that is `name` in backticks."""
    return f"[`{name}`](#{name.lower()})"


def index(heading: str, summaries: Mapping[str, str]) -> str:
    rows = ((name, prose(summary).replace("|", r"\|")) for name, summary in summaries.items())
    return "\n".join([f"| {heading} | what it is |", "|---|---|", *(f"| {name} | {text} |" for name, text in rows)])
