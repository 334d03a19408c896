"""Reads the manual's code blocks, and runs or checks them. docs/contributing.md has the rules.

python test/manual.py docs/PAGE.md [EXTRA ...]    # one page, with these extras' blocks too
"""

import ast
import contextlib
import importlib
import io
import re
import shlex
import sys
import tempfile
import textwrap
import time
from dataclasses import dataclass
from pathlib import Path

import tomllib
import yaml

from robot_contact_control import ContactControlError, Robot
from robot_contact_control.cli import main as cli

ROOT = Path(__file__).parents[1]
DOCS = ROOT / "docs"
PAGES = [ROOT / "README.md", *sorted(DOCS.glob("*.md"))]
_FENCE = re.compile(r"^( *)```(\w*)\n(.*?)^\1```$", re.S | re.M)
_ABSENT = (ModuleNotFoundError, ContactControlError)  # how a missing extra shows
_PLACEHOLDER = re.compile(r"\b[A-Z]{3,}\b")


@dataclass(frozen=True)
class Block:
    """A fenced block, and the line of its page at which its text starts."""

    page: Path
    line: int
    language: str
    text: str

    def marked(self, label):
        """Return what follows `# label:` in the first two lines, or None."""
        found = re.search(rf"^# {label}: (.*)", "\n".join(self.text.splitlines()[:2]), re.M)
        return found and found[1]

    @property
    def need(self):
        """What the block needs, if anything. Of "the learn extra", that is "learn"."""
        text = self.marked("Needs")
        return text and re.sub(r"the (\w+) extra.*", r"\1", text)

    def parsed(self):
        """Return the syntax tree, with the page's own line numbers."""
        return ast.parse("\n" * (self.line - 1) + self.text, str(self.page))


def blocks(page, *languages):
    text = page.read_text(encoding="utf-8")
    return [
        Block(page, text.count("\n", 0, found.start(3)) + 1, found[2], textwrap.dedent(found[3]))
        for found in _FENCE.finditer(text)
        if not languages or found[2] in languages
    ]


def commands(block):
    """Return the words of each command of a shell block."""
    found, pending = [], ""
    for line in block.text.replace("\\\n", " ").splitlines():
        pending += line + "\n"
        with contextlib.suppress(ValueError):  # a quotation goes on in the next line
            words, pending = shlex.split(pending, comments=True), ""
            found += [words] if words else []
    assert not pending, f"{block.page.name}:{block.line}: a quotation does not end"
    return found


def run_page(page, extras=()):
    """Run a page's Python blocks in order, in an empty folder, and return their names.

    A block that needs something is run only if that is one of `extras`.
    """
    names = {"__name__": "__main__"}
    with tempfile.TemporaryDirectory() as folder, contextlib.chdir(folder):
        for block in blocks(page):
            if name := block.marked("File"):
                Path(name).write_text(block.text, encoding="utf-8")
            elif block.language == "python" and block.need in (None, *extras):
                with _printing(block):
                    exec(compile(block.parsed(), str(page), "exec"), names)
    return names


@contextlib.contextmanager
def _printing(block):
    """Check that the block prints whatever its `# prints:` comments say."""
    with contextlib.redirect_stdout(io.StringIO()) as output:
        yield
    for expected in re.findall(r"# prints: (.*)", block.text):
        where = f"{block.page.name}:{block.line}"
        assert expected in output.getvalue(), f"{where} printed {output.getvalue()!r}"


def check_page(page):
    """Check every block without running it."""
    for block in blocks(page):
        if check := _CHECKS.get(block.language):
            try:
                check(block)
            except Exception as error:
                error.add_note(f"in the block at {page.name}:{block.line}")
                raise
        else:
            assert block.language in ("text", "xml"), f"{page.name}:{block.line} has no language"


def _check_python(block):
    """What it imports from this package exists, and so does what it asks of a `robot`."""
    for node in ast.walk(block.parsed()):
        if isinstance(node, ast.ImportFrom) and node.module.startswith("robot_contact_control"):
            path = ROOT.joinpath(*node.module.split("."))
            assert path.is_dir() or path.with_suffix(".py").exists(), node.module
            with contextlib.suppress(*(_ABSENT if block.need else ())):
                exec(ast.unparse(node), {})
        elif isinstance(node, ast.Attribute) and ast.unparse(node.value) in ("robot", "Robot"):
            source = importlib.import_module(Robot.__module__).__file__
            known = hasattr(Robot, node.attr) or f"self.{node.attr}" in Path(source).read_text()
            assert known or " extra" in (block.marked("Needs") or ""), f"Robot has no {node.attr}"


def _check_shell(block):
    """Our commands parse, and the targets, scripts, modules and launch files exist."""
    for program, *words in commands(block):
        if program.endswith("contact-control"):
            if not any(map(_PLACEHOLDER.fullmatch, words[:1])):
                cli._parse(words)
        elif program == "make":
            rules = "".join(path.read_text() for path in (ROOT / "Makefile", *ROOT.glob("*.mk")))
            for target in (word for word in words if "=" not in word):
                assert re.search(rf"^{target}:", rules, re.M), f"make has no target {target}"
        for word in words:
            if re.match(r"(benchmarks|examples|config|docs|test)/", word):
                assert (ROOT / word).exists() or _PLACEHOLDER.search(word), word
            elif word.endswith(".launch.py") and "robot_contact_control" in words:
                assert (ROOT / "launch" / word).exists(), word
            elif word.startswith("robot_contact_control."):
                path = ROOT.joinpath(*word.split("."))
                assert (path / "__main__.py").exists() or path.with_suffix(".py").exists(), word


_CHECKS = {
    "python": _check_python,
    "sh": _check_shell,
    "yaml": lambda block: yaml.safe_load(block.text),
    "toml": lambda block: tomllib.loads(block.text),
}

if __name__ == "__main__":
    chosen = Path(sys.argv[1]).resolve()
    check_page(chosen)
    start = time.process_time()
    run_page(chosen, sys.argv[2:])
    print(f"{chosen.name} passes, in {time.process_time() - start:.1f} s of CPU")
