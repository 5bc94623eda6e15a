"""The pages of docs/reference/, made from the declarations and docstrings that `bandit-lab --help` shows."""

from collections.abc import Callable, Iterator
from pathlib import Path

from manual.reference import components, keys, names

FOLDER = Path(__file__).parents[2] / "docs/reference"
NOTICE = "*`make docs` generates this page from the code's declarations and docstrings. To change it, edit those.*"
PAGES: dict[str, tuple[str, Callable[[], Iterator[str]]]] = {
    "algorithms.md": ("Learners and policy classes", components.algorithms),
    "environments.md": ("Environments and logs", components.environments),
    "keys.md": ("Config keys", keys.keys),
    "python.md": ("Python names", names.names),
}
"""Each file's title, and the function that yields its blocks of Markdown."""


def page(file: str) -> str:
    title, blocks = PAGES[file]
    return "\n\n".join(filter(None, [f"# {title}", NOTICE, *blocks()])) + "\n"
