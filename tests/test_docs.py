"""The manual's examples run and print what it shows, and its links lead somewhere.

A `text` block that directly follows a `python` or `sh` block is that block's output. Spacing does
not matter, `...` stands for anything, and a decimal may be off by one in its last place.
"""

import contextlib
import io
import json
import re
import shlex
import shutil
from pathlib import Path

import matplotlib.pyplot as plt
import pytest
from click.testing import CliRunner

import mrf.cli
import regression.cli

ROOT = Path(__file__).parent.parent
DOCS = ROOT / "docs"
PAGES = [ROOT / "README.md", *sorted(DOCS.rglob("*.md"))]
NOTEBOOKS = sorted(DOCS.glob("notebooks/*.ipynb"))
COMMANDS = {"mrf": mrf.cli.main, "regression": regression.cli.main}

EXAMPLE = re.compile(r"(?ms)^```(python|sh)\n(.*?)^```\n(?:\n*```text\n(.*?)^```)?")
DECIMAL = r"-?\d+\.\d+"


def each(paths):
    return pytest.mark.parametrize("page", paths, ids=lambda path: str(path.relative_to(ROOT)))


def cells(notebook, kind):
    everything = json.loads(notebook.read_text(encoding="utf-8"))["cells"]
    return [cell for cell in everything if cell["cell_type"] == kind]


def markdown(page):
    if page.suffix == ".ipynb":
        return "\n\n".join("".join(cell["source"]) for cell in cells(page, "markdown"))
    return page.read_text(encoding="utf-8")


@pytest.fixture
def clone(tmp_path, monkeypatch):
    """A working folder with the samples where a clone has them."""
    for folder in ("sample_images", "regression/samples"):
        shutil.copytree(ROOT / folder, tmp_path / folder)
    monkeypatch.chdir(tmp_path)
    yield
    plt.close("all")


def run_python(code, page, namespace):
    with contextlib.redirect_stdout(io.StringIO()) as printed:
        exec(compile(code, str(page), "exec"), namespace)
    return printed.getvalue()


def run_shell(code):
    """Run the lines that call our commands, and return what a terminal would show."""
    printed = ""
    for line in code.replace("\\\n", "").splitlines():
        words = shlex.split(line, comments=True)
        if words and words[0] in COMMANDS:
            result = CliRunner().invoke(COMMANDS[words[0]], words[1:])
            assert result.exit_code == 0, f"{line}\n{result.output}"
            printed += result.output
    return printed


def agrees(shown, printed):
    pattern = ""
    decimals = []
    for piece in re.split(rf"(\.\.\.|{DECIMAL})", shown):
        if piece == "...":
            pattern += ".*?"
        elif re.fullmatch(DECIMAL, piece):
            pattern += rf"\s*(?<![-\d])({DECIMAL})"
            decimals.append(piece)
        else:
            pattern += "".join(rf"\s*{re.escape(letter)}" for letter in "".join(piece.split()))
    match = re.fullmatch(pattern + r"\s*", printed, re.DOTALL)
    return match is not None and all(
        abs(float(found) - float(decimal)) < 1.5 * 10.0 ** -len(decimal.partition(".")[2])
        for found, decimal in zip(match.groups(), decimals, strict=True)
    )


@pytest.mark.parametrize(
    ("printed", "expected"),
    [
        ("icm   0.25%  in 3 sweeps, 0.1 s\n", True),
        ("icm 0.26% in 3 sweeps, 12 ms", True),
        ("icm 0.27% in 3 sweeps, 0.1 s", False),
        ("icm -0.25% in 3 sweeps, 0.1 s", False),
        ("icm 0.25% in 4 sweeps, 0.1 s", False),
        ("gibbs 0.25% in 3 sweeps, 0.1 s", False),
        ("", False),
    ],
)
def test_only_the_output_shown_agrees(printed, expected):
    assert agrees("icm 0.25% in 3 sweeps, ...\n", printed) == expected


@each([page for page in PAGES if EXAMPLE.search(markdown(page))])
def test_examples_run_and_print_what_is_shown(page, clone):
    namespace = {}
    for language, code, shown in EXAMPLE.findall(markdown(page)):
        printed = run_python(code, page, namespace) if language == "python" else run_shell(code)
        assert not shown or agrees(shown, printed), f"{code}\nshows\n{shown}\nbut prints\n{printed}"


@each(NOTEBOOKS)
@pytest.mark.filterwarnings("ignore:FigureCanvasAgg is non-interactive")
def test_notebooks_run_and_store_no_output(page, clone):
    """The cells must be plain Python, with no IPython magics."""
    namespace = {}
    for cell in cells(page, "code"):
        assert cell["outputs"] == []
        run_python("".join(cell["source"]), page, namespace)


def prose(page):
    return re.sub(r"(?ms)^```.*?^```|\$\$.*?\$\$", "", markdown(page))


def anchors(page):
    headings = re.findall(r"(?m)^#+ (.*)", prose(page))
    return {re.sub(r"[^\w\- ]", "", heading.lower()).replace(" ", "-") for heading in headings}


def test_the_site_lists_every_page():
    """A page that is missing needs one line in docs/index.md."""
    lists = re.findall(r"(?ms)^```\{toctree\}\n.*?\n\n(.*?)^```", markdown(DOCS / "index.md"))
    listed = {path for name in "".join(lists).split() for path in DOCS.glob(f"{name}.*")}
    assert {*PAGES[1:], *NOTEBOOKS} - listed == {DOCS / "index.md"}


@each(PAGES + NOTEBOOKS)
def test_links_resolve(page):
    for link in re.findall(r"\]\((?!https?:)([^)\s]+)\)", prose(page)):
        path, _, anchor = link.partition("#")
        target = page.parent / path if path else page
        assert target.exists(), link
        assert not anchor or anchor in anchors(target), link
