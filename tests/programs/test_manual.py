"""The manual's links lead somewhere, and its first page runs as it stands."""

import os
import re
from functools import cache

import pytest

import nudge
from tests.support.commands import run
from tests.support.paths import DEMO_POLICY, ROOT

PAGES = sorted([*ROOT.glob("*.md"), *ROOT.glob("docs/**/*.md")])


@cache
def prose(page):
    return re.sub(r"```.*?```", "", page.read_text(), flags=re.DOTALL)


def anchors(page):
    headings = re.findall(r"^#+ (.*)", prose(page), re.MULTILINE)
    return {re.sub(r"\]\(.*\)|[^\w -]", "", text.lower()).replace(" ", "-") for text in headings}


def links(page):
    for target in re.findall(r"\]\((?!https?:)([^)\s]+)\)", prose(page)):
        file, _, anchor = target.partition("#")
        yield (page.parent / file).resolve() if file else page, anchor


@pytest.mark.parametrize("page", PAGES, ids=lambda page: str(page.relative_to(ROOT)))
def test_every_link_leads_somewhere(page):
    broken = [
        (file, anchor)
        for file, anchor in links(page)
        if not file.exists() or (anchor and anchor not in anchors(file))
    ]
    assert broken == []


def test_the_index_lists_every_page():
    index = ROOT / "docs/README.md"
    assert set(ROOT.glob("docs/**/*.md")) - {file for file, _ in links(index)} == {index}


def test_getting_started_ends_with_a_learned_actor(serve, tmp_path):
    page = (ROOT / "docs/getting-started.md").read_text()
    first, *rest = re.findall(r"```sh\n(.*?)```", page, re.DOTALL)
    assert first == f"./run nudge-server --data data --policy {DEMO_POLICY.relative_to(ROOT)}\n"
    server = serve()  # the same, on a free port
    # The programs are already built and on the PATH. The robot need not keep to real time.
    (tmp_path / "run").write_text(
        '#!/bin/sh\n[ "$1" = nudge-sim ] || exec "$@"\nexec "$@" --fast --seed 1\n'
    )
    (tmp_path / "run").chmod(0o700)
    environment = os.environ | {"NUDGE_SERVER": server.address}
    said = run("sh", "-ec", "".join(rest), cwd=tmp_path, env=environment)
    assert "RMS distance from the operator's corrections" in said
    version = nudge.Actor.load(tmp_path / "stack.safetensors").version
    origin = nudge.Operator(server.address).list_versions("stack")[version].origin
    assert origin in ("sft", "q-learning")
