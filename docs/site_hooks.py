"""MkDocs hooks that bring the README, the changelog and linked source files into the site.

The pages link to these by their paths in the repository, so that they work on a git host too.
"""

import logging
import re
from pathlib import Path
from typing import Any

from mkdocs.structure.files import File, Files

DOCS = Path(__file__).resolve().parent
ROOT = DOCS.parent
_PAGES = {ROOT / "README.md": "index.md", ROOT / "CHANGELOG.md": "changelog.md"}
_LINK = re.compile(r"(?<=\]\()(?!\w+:)[^)#\s]+")
_FOREIGN = re.compile(r"""(?:\bsrc|<link[^>]* href)=["']?((?:https?:)?//[^"' >]+)""")


def _place(path: Path) -> str:
    """Return where a file of the repository is in the site. Source is served as plain text."""
    if path.is_relative_to(DOCS) and path.suffix != ".py":
        return path.relative_to(DOCS).as_posix()
    return _PAGES.get(path) or f"source/{path.relative_to(ROOT).as_posix()}.txt"


def on_files(files: Files, config: Any) -> Files:
    """Add the files from outside docs/."""
    outside = set(_PAGES)
    for page in (*_PAGES, *DOCS.glob("*.md")):
        links = _LINK.findall(page.read_text(encoding="utf-8"))
        outside.update((page.parent / link).resolve() for link in links)
    for path in sorted(outside):
        if path.is_file() and _place(path) not in files.src_uris:
            files.append(File.generated(config, _place(path), abs_src_path=str(path)))
    return files


def on_page_markdown(markdown: str, page: Any, **_: Any) -> str:
    """Point each link at its target's place in the site."""
    folder = Path(page.file.abs_src_path).parent
    return _LINK.sub(lambda link: _place((folder / link[0]).resolve()), markdown)


def on_post_page(html: str, page: Any, **_: Any) -> None:
    """Warn of whatever a page would load from another host, which fails a strict build."""
    for address in _FOREIGN.findall(html):
        logging.getLogger("mkdocs.hooks").warning("%s loads %s", page.file.src_uri, address)
