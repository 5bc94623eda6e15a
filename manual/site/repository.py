"""Gives the site the repository's layout, so that one relative link works in both.

The site holds the README, docs/, and every file that those lead to, link by link. A browser shows a picture, a PDF or
an HTML page as it is. Anything else gets a page: a notebook, a folder's list of files, or a text file in a code block.
"""

import os
import re
from collections.abc import Iterator
from pathlib import Path
from urllib.parse import unquote

from mkdocs.config.defaults import MkDocsConfig
from mkdocs.exceptions import PluginError
from mkdocs.structure.files import File, Files
from nbconvert import MarkdownExporter

AS_THEY_ARE = {".png", ".svg", ".pdf", ".html", ".csv", ".gz", ".css", ".js"}
CODE_OR_LINK = re.compile(r"(?ms:^```.*?^```)|`[^`\n]*`|(?<=\]\()(?P<target>[^)#:\s]+)(?=[)#])")
HTML_LINK = re.compile(r'(?:href|src)="([^"#:]+)["#]')


def on_files(files: Files, config: MkDocsConfig) -> Files:
    root = Path(config.config_file_path).parent.resolve()
    starts = [root / "README.md", *sorted(Path(config.docs_dir).resolve().rglob("*.md"))]
    unlisted = [page.relative_to(root) for page in starts if f"'{page.relative_to(root)}'" not in str(config.nav)]
    if unlisted:
        raise PluginError(f"Add {unlisted[0]} to `nav` in mkdocs.yml.")
    assets = [root / path for path in (*config.extra_css, *config.extra.get("polyfills", ()))]
    themes = [file for file in files if file.src_dir != config.docs_dir]
    return Files([*themes, *Crawl(root, config).files([*starts, *assets])])


class Crawl:
    def __init__(self, root: Path, config: MkDocsConfig) -> None:
        self.root, self.config = root, config
        self.found: list[Path] = []

    def files(self, starts: list[Path]) -> Iterator[File]:
        self.found += starts
        # The list grows as each file's links are followed.
        for path in self.found:
            yield from self._files_for(path)

    def _files_for(self, path: Path) -> Iterator[File]:
        if path.is_dir():
            yield self._page(path, _listing(path, self.root))
        elif path.suffix == ".md":
            yield self._page(path, path.read_text(encoding="utf-8"))
        elif path.suffix == ".ipynb":
            yield from self._notebook(path)
        elif path.suffix in AS_THEY_ARE:
            if path.suffix == ".html":
                for target in HTML_LINK.findall(path.read_text(encoding="utf-8")):
                    self._follow(path.parent, target)
            yield self._copy(path)
        else:
            code = f"````{path.suffix[1:] or 'text'}\n{path.read_text(encoding='utf-8')}\n````"
            yield self._generated(_on_site(path), f"# {path.relative_to(self.root)}\n\n{code}\n")

    def _notebook(self, path: Path) -> Iterator[File]:
        text, resources = MarkdownExporter().from_filename(str(path), {"unique_key": path.stem})
        download = f'\n\n<a href="{path.name}" download>Download this notebook</a>\n'
        yield from (self._page(path, text + download), self._copy(path))
        for name, picture in resources["outputs"].items():
            yield self._generated(path.with_name(name), picture)

    def _page(self, source: Path, markdown: str) -> File:
        page = _on_site(source)

        def relinked(match: re.Match[str]) -> str:
            linked = match["target"] and self._follow(page.parent, match["target"])
            return os.path.relpath(_on_site(linked), page.parent) if linked else match[0]

        return self._generated(page, CODE_OR_LINK.sub(relinked, markdown))

    def _follow(self, folder: Path, target: str) -> Path | None:
        """Add a link's file to the site. A broken link is left as it is, for MkDocs to report."""
        path = (folder / unquote(target)).resolve()
        if not (path.exists() and path.is_relative_to(self.root)):
            return None
        path = next((path / name for name in ("README.md", "report.html") if (path / name).exists()), path)
        if path not in self.found:
            self.found.append(path)
        return path

    def _generated(self, path: Path, content: str | bytes) -> File:
        file = File(str(path.relative_to(self.root)), None, self.config.site_dir, self.config.use_directory_urls)
        file.content_bytes = content.encode() if isinstance(content, str) else content
        return file

    def _copy(self, path: Path) -> File:
        return self._generated(path, path.read_bytes())


def _on_site(path: Path) -> Path:
    if path.is_dir():
        return path / "README.md"
    return path if path.suffix in {".md", *AS_THEY_ARE} else path.with_name(f"{path.name}.md")


def _listing(folder: Path, root: Path) -> str:
    names = sorted(path.name for path in folder.iterdir() if path.is_file() and not path.name.startswith("."))
    return "\n".join([f"# {folder.relative_to(root)}/", "", *(f"- [{name}]({name})" for name in names)])
