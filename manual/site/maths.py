"""Typesets `$...$` and `$$...$$` as MathML while the site is built, so that a reader needs no script and no network."""

import html
import re

from latex2mathml.converter import convert
from mkdocs.exceptions import PluginError

FORMULA = re.compile(r'<(span|div) class="arithmatex">\\[(\[](.*?)\\[)\]]</\1>', re.DOTALL)
"""A formula as the Markdown extension `arithmatex` leaves it."""
FUNCTION = re.compile(r"<m[io]>(ln|log|exp|min|max|Pr)</m[io]>")
"""A name that TeX sets apart from its neighbours, and the converter does not."""
CODE = re.compile(r"<code.*?</code>", re.DOTALL)


def on_page_content(content: str, **_: object) -> str:
    if "$$" in CODE.sub("", content):
        raise PluginError("A $$ block needs a blank line before it and after it.")
    return FORMULA.sub(_typeset, content)


def _typeset(formula: re.Match[str]) -> str:
    tag, latex = formula[1], html.unescape(formula[2])
    mathml = convert(latex, display="block" if tag == "div" else "inline")
    # The converter passes on, as text, a command that it does not know.
    if unknown := re.search(r"\\[A-Za-z]+", mathml):
        raise PluginError(f"Cannot typeset {unknown[0]} in {latex.strip()}")
    mathml = FUNCTION.sub(r'<mo lspace="0.17em" rspace="0.17em" movablelimits="true">\1</mo>', mathml)
    return f'<{tag} class="maths">{mathml}</{tag}>'
