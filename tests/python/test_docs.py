"""The examples in the manual run as they are written."""

import os
import re
import runpy
import subprocess
import sys
from pathlib import Path

import pytest

from conftest import ROOT, peer

pytestmark = pytest.mark.usefixtures("workflow")
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]


def blocks(page, language):
    return re.findall(rf"^```{language}\n(.*?)^```", page.read_text(), re.DOTALL | re.MULTILINE)


@pytest.mark.parametrize(
    "page", [page for page in PAGES if blocks(page, "python")], ids=lambda page: page.name
)
def test_python_examples(page, monkeypatch):
    monkeypatch.chdir(ROOT)
    program = "".join(blocks(page, "python"))
    for package in re.findall(
        r"^(?:import|from) (torch|lightning|pyspark)\b", program, re.MULTILINE
    ):
        peer(package)
    exec(program, {})


@pytest.mark.parametrize("command", [command for page in PAGES for command in blocks(page, "sh")])
def test_shell_examples(command):
    path = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
    done = subprocess.run(
        command,
        shell=True,
        cwd=ROOT,
        env=os.environ | {"PATH": path},
        capture_output=True,
        check=True,
    )
    assert b"back end" in done.stdout
    # The output that a page shows after a command is what the command prints.
    pattern = rf"{re.escape(command)}```\n\n```text\n(.*?)```"
    for shown in re.findall(pattern, "".join(page.read_text() for page in PAGES), re.DOTALL):
        assert shown in done.stdout.decode()


def test_the_reference_is_current():
    generator = runpy.run_path(str(ROOT / "docs" / "make_reference.py"))
    assert generator["PAGE"].read_text() == generator["page"](), "run docs/make_reference.py"


@pytest.mark.parametrize(
    "page", [*PAGES, ROOT / "CHANGELOG.md", ROOT / "CONTRIBUTING.md"], ids=lambda page: page.name
)
def test_links_lead_somewhere(page):
    for path, anchor in re.findall(r"\]\((?!https:)([^)#]*)#?([^)]*)\)", page.read_text()):
        target = page.parent / path if path else page
        assert target.exists(), path
        headings = re.findall(r"^#+ (.*)", target.read_text(), re.MULTILINE) if anchor else []
        anchors = [re.sub(r"[^\w -]", "", each.lower()).replace(" ", "-") for each in headings]
        assert not anchor or anchor in anchors, (path, anchor)
