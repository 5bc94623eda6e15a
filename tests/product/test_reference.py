"""The generated reference is up to date, leaves nothing out, and keeps a docstring's meaning."""

import pytest

from bandit_lab.config.catalogue import catalogue
from bandit_lab.config.presets import POLICY_CLASSES
from manual.reference import FOLDER, PAGES, page
from manual.reference.markdown import WIDTH, from_docstring, wrapped


@pytest.mark.parametrize("file", PAGES)
def test_a_page_is_up_to_date(file):
    is_current = (FOLDER / file).read_text(encoding="utf-8") == page(file)
    assert is_current, f"docs/reference/{file} is stale. Run `make docs`, and commit it."


def test_every_built_in_has_an_entry():
    wanted = {"algorithms.md": [*catalogue("algorithm"), *POLICY_CLASSES], "environments.md": catalogue("environment")}
    for file, names in wanted.items():
        text = page(file)
        assert [name for name in names if text.count(f"### `{name}`\n") != 1] == []


def test_a_parameter_has_its_default_its_limit_and_its_meaning():
    assert "- `delta=0.05` (a number strictly between 0 and 1): δ, the probability" in page("algorithms.md")
    assert "- `forecast.worthwhile=0.05` (a number above 0): The least gain" in page("keys.md")


@pytest.mark.parametrize(
    ("docstring", "markdown"),
    [
        ("See https://example.org/a.html.", "See <https://example.org/a.html>."),
        ("$5 if a<b, or `$5 if a<b`", r"\$5 if a&lt;b, or `$5 if a<b`"),
        ("A rule:\n\n    p = 1/K", "A rule:\n\n```text\np = 1/K\n```"),
        ("Args:\n    a: One\n        more.\n    b: Two.", "Parameters:\n\n- `a`: One more.\n- `b`: Two."),
        ("Example:\n    >>> 1\n    1\n\n    >>> 2\n    2", "```pycon\n>>> 1\n1\n\n>>> 2\n2\n```"),
    ],
)
def test_a_docstring_becomes_markdown(docstring, markdown):
    assert from_docstring(docstring) == markdown


def test_wrapping_starts_no_list():
    assert "\n" not in wrapped("x" * WIDTH + " + y")
