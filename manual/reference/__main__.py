"""`python -m manual.reference` rewrites docs/reference/."""

from manual.reference import FOLDER, PAGES, page

for file in PAGES:
    (FOLDER / file).write_text(page(file), encoding="utf-8")
