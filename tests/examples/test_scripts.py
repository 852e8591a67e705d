"""The tour, and the example of a shared cluster."""

import json
import re
import subprocess


def test_the_tour_runs_and_the_lines_that_it_prints_work(root, build, env, make_daemon, tmp_path):
    state = tmp_path / "my state"
    env["SEEDWELL_STATE"] = str(state)
    tour = subprocess.check_output([root / "docs/examples/tour.sh", build], env=env, text=True)
    offsets = re.findall(r"key=worker-\d .*offset=(\d+)", tour)
    assert sorted(map(int, offsets)) == [0, 4, 8, 12] and "byte for byte" in tour
    assert '"increment":"4"' in tour and not state.exists()

    start, draw, curl = re.findall(r"^    (\S.*)$", tour.split("To keep")[1], re.MULTILINE)
    assert f"{build}/seedwelld" in start
    make_daemon(state=state).start()
    subprocess.run(["bash", "-c", draw], env=env, check=True)
    assert json.loads(subprocess.check_output(["bash", "-c", curl], env=env))["offset"] == "4"


def test_two_teams_share_a_daemon(env, copy_example):
    folder = copy_example("shared-cluster")
    shown = subprocess.check_output(["./two-teams.sh"], cwd=folder, env=env, text=True)
    assert len(re.findall(r"^seedwell: .*token", shown, re.MULTILINE)) == 6
    assert re.search(r"astro-jobs  grant  astro.nbody/cpu  key=run-1", shown)
    assert (folder / "bio-jobs.token").stat().st_mode & 0o077 == 0
