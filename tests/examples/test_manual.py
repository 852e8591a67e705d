"""The commands of the daemon's pages, and the manual's links."""

import json
import re
import shutil
import subprocess

import pytest
from manual import fenced
from paths import matching
from transcript import follow

pytestmark = pytest.mark.quick


def shell(script, folder, env):
    return subprocess.check_output(["bash", "-ec", script], cwd=folder, env=env, text=True)


@pytest.mark.full
def test_the_http_and_sqlite_examples_give_what_the_pages_show(root, env, make_daemon, tmp_path):
    daemon = make_daemon(state=tmp_path / ".local/state/seedwell")
    daemon.state.mkdir(parents=True)
    daemon.start()
    page = root / "docs/http.md"
    answer = json.loads(shell(fenced(page, "sh")[0], tmp_path, env))
    shown = json.loads(fenced(page, "json")[0])
    assert answer | {name: shown[name] for name in ("time", "seed")} == shown

    rows = shell(fenced(root / "docs/formats.md", "sh")[0], daemon.state, env)
    assert rows == f"default|cpu|0|{answer['seed']}|1000|0\n"


@pytest.mark.full
def test_the_daemon_s_owner_needs_no_settings(root, env, tmp_path_factory):
    home = tmp_path_factory.mktemp("h")  # short enough for the path of a socket
    intro = (root / "docs/operations.md").read_text().split("\n## ")[0]
    # The default port may be taken.
    intro = intro.replace("seedwelld &", "seedwelld --listen 127.0.0.1:0 2>daemon.log &")
    assert "admin" in follow(intro, home, env | {"HOME": str(home)})[0]


def test_the_steps_of_a_restore_bring_a_generator_back(root, env, make_daemon, tmp_path):
    (steps,) = (text for text in fenced(root / "docs/operations.md", "sh") if "--from" in text)
    backup, restore, reopen = steps.splitlines()
    path = "/v1/generators/default/cpu/grants"
    old = make_daemon(state=tmp_path / "DIR").start()
    first = old.http.post(path, increment=4)
    shell(f"{backup}\n{restore}", tmp_path, env)
    new = make_daemon(state=tmp_path / "NEW_DIR").start()
    shell(f"export SEEDWELL_STATE=NEW_DIR\n{reopen}", tmp_path, env)
    assert new.http.post(path, increment=4)["seed"] != first["seed"]


def test_the_steps_after_a_fork_and_of_a_move(root, env, make_daemon, tmp_path):
    old = make_daemon(state=tmp_path / "DIR").start()
    team = old.add_token("team-a", "draw")
    shutil.copytree(old.state, tmp_path / "copy", ignore=shutil.ignore_patterns("*.sock"))
    shell(
        "mkdir campaigns; seedwell plan p --items 2 --out campaigns/p.plan --state DIR",
        tmp_path,
        env,
    )
    copy = make_daemon(state=tmp_path / "copy").start()
    shell(f"export SEEDWELL_STATE=copy\n{fenced(root / 'docs/forks.md', 'sh')[0]}", tmp_path, env)
    assert (
        copy.client(team).get("/v1/plans/p/items/1")["seed"]
        == old.http.get("/v1/plans/p/items/1")["seed"]
    )

    old.stop()
    (steps,) = (text for text in fenced(root / "docs/operations.md", "sh") if "--prepare" in text)
    prepare, move, send = (line.split("$ ")[1] for line in steps.splitlines())
    code = shell(prepare.replace("DIR", "NEW"), tmp_path, env).strip()
    shell(
        f"{move.replace('CODE', code)}\n{send.replace('scp', 'cp').replace('new:DIR', 'NEW')}",
        tmp_path,
        env,
    )
    assert not make_daemon(state=tmp_path / "NEW").start().client(team).get("/v1/plans/p")["sealed"]


def test_every_link_leads_somewhere_and_every_page_is_linked(root):
    def anchors(page):
        titles = re.findall(r"^#+ (.*)", page.read_text(), re.M)
        return {re.sub(r"[^\w -]", "", title).lower().replace(" ", "-") for title in titles}

    for page in matching(root, "*.md", "docs/**/*.md"):
        prose = re.sub(r"^```.*?^```|`[^`\n]*`", "", page.read_text(), flags=re.M | re.S)
        for path, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", prose):
            target = page.parent / path if path else page
            assert target.exists() and (not anchor or anchor in anchors(target)), (
                page.name,
                path,
                anchor,
            )
        assert (
            page.parent == root or f"({page.relative_to(root)})" in (root / "README.md").read_text()
        )
