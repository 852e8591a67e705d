"""The README's commands, and the manual's links."""

import re
import subprocess
import sys

from command_line import clean_environment


def blocks(page, language):
    return re.findall(rf"^```{language}\n(.*?)^```", page.read_text(), re.M | re.S)


def test_the_readme_runs(root, build, tmp_path):
    (tmp_path / "build").symlink_to(build)
    env = {**clean_environment(tmp_path), "PYTHONPATH": str(build / "python")}
    # On a port of its own, and stopped at the end.
    start = """ --listen 127.0.0.1:0 & trap "kill $!" EXIT
        until [ -s ~/.local/state/seedwell/url ]; do kill -0 $!; sleep 0.05; done"""
    script = blocks(root / "README.md", "sh")[1].replace(" & sleep 1", start)
    shown = subprocess.check_output(["bash", "-ec", script], cwd=tmp_path, env=env, text=True)
    assert int(shown.splitlines()[-1]) % 2**32 >= 2**31
    (program,) = blocks(root / "README.md", "python")
    subprocess.run(
        [sys.executable, "-c", program + "assert 0.019 < weights.std() < 0.021"],
        cwd=tmp_path,
        env=env,
        check=True,
    )


def test_every_link_leads_somewhere_and_every_page_is_linked(root):
    def anchors(page):
        titles = re.findall(r"^#+ (.*)", page.read_text(), re.M)
        return {re.sub(r"[^\w -]", "", title).lower().replace(" ", "-") for title in titles}

    for page in [*root.glob("*.md"), *root.glob("docs/*.md")]:
        prose = re.sub(r"^```.*?^```|`[^`\n]*`", "", page.read_text(), flags=re.M | re.S)
        for path, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", prose):
            target = page.parent / path if path else page
            assert target.exists() and (not anchor or anchor in anchors(target)), (
                page.name,
                path,
                anchor,
            )
        assert page.parent == root or f"(docs/{page.name})" in (root / "README.md").read_text()
