"""The manual's links lead somewhere, and it agrees with the commands and routes that exist."""

import functools
import re
from pathlib import Path

import pytest
import typer
from markdown_it import MarkdownIt

from kernelhub.cli.main import app
from kernelhub.web.api import api

ROOT = Path(__file__).parents[2]
DOCS = ROOT / "docs"
PAGES = [ROOT / "README.md", *sorted(DOCS.glob("*.md"))]
each_page = pytest.mark.parametrize("page", PAGES, ids=lambda page: str(page.relative_to(ROOT)))


@functools.cache
def tokens_of(page):
    return MarkdownIt().enable("table").parse(page.read_text())


def inline_parts(page):
    return [part for token in tokens_of(page) for part in token.children or []]


def targets_in(page):
    addresses = (part.attrGet("href") or part.attrGet("src") for part in inline_parts(page))
    return {address for address in addresses if address and "://" not in address}


def anchors_of(page):
    """As GitHub makes them."""
    tokens = tokens_of(page)
    headings = (tokens[i + 1].content for i, t in enumerate(tokens) if t.type == "heading_open")
    return {re.sub(r"[^\w -]", "", text.lower()).replace(" ", "-") for text in headings}


@functools.cache
def flags_by_command():
    group = typer.main.get_command(app)
    return {
        name: {
            flag
            for param in group.get_command(None, name).params
            for flag in (*param.opts, *param.secondary_opts)
            if flag.startswith("--")
        }
        for name in group.list_commands(None)
    }


@each_page
def test_links_lead_to_files_and_headings(page):
    def exists(target):
        path, _, anchor = target.partition("#")
        file = page.parent / path if path else page
        return file.exists() and (not anchor or anchor in anchors_of(file))

    assert [target for target in sorted(targets_in(page)) if not exists(target)] == []


def test_the_index_lists_every_page():
    listed = {target.partition("#")[0] for target in targets_in(DOCS / "README.md")}
    assert {page.name for page in DOCS.glob("*.md")} - listed == {"README.md"}


def test_the_commands_listed_are_those_that_exist():
    listing = (DOCS / "commands.md").read_text().partition("\n## ")[0]
    first_cells = " ".join(re.findall(r"^\| (.*?) \|", listing, re.M))
    assert set(re.findall(r"`(\w+)[ `]", first_cells)) == set(flags_by_command())


def test_every_flag_is_explained():
    """As a flag, as its negation, or as the key of the same name."""
    manual = "".join(page.read_text() for page in PAGES)
    known = {word.replace("_", "-") for word in re.findall(r"(?:`|--)(?:no-)?(\w[\w-]*)", manual)}
    flags = set().union(*flags_by_command().values())
    assert {flag for flag in flags if re.sub("^--(no-)?", "", flag) not in known} == set()


@each_page
def test_the_command_lines_shown_use_flags_that_exist(page):
    code = [token.content for token in tokens_of(page) if token.type == "fence"]
    code += [part.content for part in inline_parts(page) if part.type == "code_inline"]
    lines = re.findall(r"\bkernelhub (\w+)([^\n#)]*)", "\n".join(code).replace("\\\n", ""))
    flags = flags_by_command()
    for command, rest in lines:
        if command in flags and command != "manage":
            assert set(re.findall(r"--[\w-]+", rest)) <= flags[command] | {"--help"}, command


def test_the_routes_listed_are_those_that_exist():
    def shortened(path):
        path = path.replace("/api/v1/projects/{project}", "P")
        return path.replace("P/kernels/{name}", "K").replace("K/variants/{id}", "V")

    paths = api.get_openapi_schema()["paths"]
    routes = {f"{method.upper()} {shortened(path)}" for path in paths for method in paths[path]}
    assert set(re.findall(r"`([A-Z]{3,} \S+)`", (DOCS / "rest.md").read_text())) == routes
