"""Hugging Face's Trainer, Lightning and accelerate, on gloo ranks over loopback."""

import collections
import json
import os
import re
import signal
import subprocess
import sys
from pathlib import Path

import pytest
import seedwell
from command_line import clean_environment
from manual import fenced
from ports import free_port

pytestmark = pytest.mark.frameworks

HERE = Path(__file__).parent
EXAMPLES = ["train_huggingface.py", "train_lightning.py", "train_accelerate.py"]


@pytest.fixture(scope="module")
def launcher(build, tmp_path_factory):
    home = tmp_path_factory.mktemp("launcher")
    env = clean_environment(home) | {
        "PYTHONPATH": str(build / "python"),
        "PYTHONDONTWRITEBYTECODE": "1",
        "OMP_NUM_THREADS": "1",
        "GLOO_SOCKET_IFNAME": "lo",
        "HF_HUB_OFFLINE": "1",
    }
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
    with subprocess.Popen(
        [sys.executable, HERE / "launcher.py"], env=env, cwd=home, **pipes
    ) as process:
        yield process


@pytest.fixture
def launch(launcher):
    def run(*command, ranks=1, status=0):
        Path("output").write_text("")
        env = {"MASTER_ADDR": "127.0.0.1", "MASTER_PORT": str(free_port())}
        job = {
            "command": list(map(str, command)),
            "ranks": ranks,
            "folder": os.getcwd(),
            "env": env,
        }
        print(json.dumps(job), file=launcher.stdin, flush=True)
        assert int(launcher.stdout.readline()) == status, Path("output").read_text()[-6000:]
        return Path("output").read_text()

    return run


def watched(log):
    """The samples of each step, in any order, and the numbers that evaluations drew."""
    steps, evaluation = collections.defaultdict(list), []
    for line in map(json.loads, Path(log).read_text().splitlines()):
        evaluation += line.get("evaluation", [])
        if "step" in line:
            steps[line["step"]] += map(tuple, line["samples"])
    return {step: sorted(samples) for step, samples in steps.items()}, evaluation


@pytest.mark.parametrize("example", EXAMPLES)
def test_a_killed_run_resumes_on_other_ranks_as_if_unbroken(root, launch, example):
    def train(folder, *options, ranks=1, kill_at=0):
        script = root / "docs/examples" / example
        Path("log").write_text("")
        output = launch(
            HERE / "watch.py",
            "log",
            kill_at,
            script,
            folder,
            "--epochs=3",
            *options,
            ranks=ranks,
            status=-signal.SIGKILL if kill_at else 0,
        )
        assert "seedwell:" not in output.lower() and "cannot place" not in output
        return watched("log")

    whole, _ = train("whole")
    assert [len(whole[step]) for step in range(1, 16)] == [12, 12, 12, 12, 9] * 3
    sentences, *masks = zip(*sum(whole.values(), []), strict=True)
    assert list(collections.Counter(sentences).values()) == [3] * 57
    assert len({tuple(sample[0] for sample in step) for step in whole.values()}) == 15
    assert len(set(sum(masks, ()))) == 5 * len(sentences)

    # Checkpoints come every 2 steps: 6 lies within an epoch, and 10 at the end of one.
    runs = {
        range(1, 8): train("broken", "--accumulation=2", ranks=2, kill_at=7),
        range(7, 12): train("broken", "--workers=1", ranks=3, kill_at=11),
        range(11, 16): train("broken", "--accumulation=3"),
    }
    for steps, (seen, evaluation) in runs.items():
        assert seen == {step: whole[step] for step in steps}
        assert len(set(evaluation)) == len(evaluation) >= 12

    with seedwell.local("seeds") as client:
        report = seedwell.verify("broken/run.bundle", client.public_key())
    assert (report.intact, report.disjoint, report.receipts) == ("pass",) * 3, report
    assert re.search(r"match: \d\d+, that differ: 0", report.text), report
    assert "not covered" not in report.text, report


@pytest.mark.parametrize("example", EXAMPLES)
def test_the_manual_shows_the_three_added_lines(root, example):
    lines = (root / "docs/examples" / example).read_text().splitlines()
    added = [line.removesuffix("  # added").strip() for line in lines if "seedwell" in line.lower()]
    assert len(added) == 3
    page = "".join(fenced(root / "docs/howto-trainers.md", "python"))
    assert added[0] in page and added[2] in page


@pytest.mark.parametrize(
    ("name", "ranks"),
    [
        ("sampler_resumes_in_trainers", 1),
        ("sampler_resumes_in_lightning_from_an_epochs_end", 1),
        ("prepare_does_not_shard_a_sampler_again", 2),
        ("a_prepared_loader_saves_what_the_loop_has_received", 1),
        ("lightning_does_not_shard_a_sampler_again", 2),
        ("every_step_can_be_resumed_with_another_accumulation", 1),
        ("another_global_batch_is_refused_within_an_epoch", 1),
        ("a_second_fit_is_fresh_and_a_rollback_repeats", 1),
        ("a_training_after_a_rollback_is_fresh", 1),
        ("a_resumed_training_does_not_run_into_a_later_one", 1),
        ("an_epoch_that_began_without_the_callback_is_not_resumed_with_it", 1),
        ("huggingface_resumes_only_where_the_checkpoint_stood", 1),
        ("a_loader_in_order_stays_in_order", 1),
        ("samples_without_places_are_reported_and_share_nothing", 1),
        ("lightning_covers_its_hooks_and_short_epochs", 2),
        ("lightning_resumes_the_checkpoints_that_it_writes_when_it_stops", 1),
        ("lightning_resumes_a_checkpoint_from_the_end_of_a_validation", 1),
        ("lightning_may_start_the_ranks_itself", 1),
        ("generating_between_steps_shares_nothing_and_moves_no_step", 2),
        ("an_accelerate_loop_may_take_its_batches_before_it_uses_them", 2),
        ("a_callback_needs_a_run", 1),
    ],
)
def test_scenario(launch, name, ranks):
    launch(HERE / "scenarios.py", name, ranks=ranks)
