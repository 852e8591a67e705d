"""`seedwell exec`: templates, outputs, and the digest of the command."""

import hashlib
import json
import os
import random
import shutil
import signal

import pytest
from command_line import Cli

pytestmark = pytest.mark.quick

HOLD = "sh", "-c", "echo; read line"


@pytest.fixture
def task(cli):
    cli("plan", "p", "--items", 8, "--out", "p.plan")
    (cli.folder / "in").write_text("seed {seed}\n")
    return cli.offline


def on(item, *words):
    return "exec", "--plan", "p.plan", "--item", item, *words


def take_receipt(cli):
    (path,) = (cli.folder / "p.plan.receipts").glob("item-*")
    (receipt,) = json.loads(path.read_text())["receipts"]
    path.unlink()
    return {**receipt, **json.loads(receipt["detail"])}


def test_a_template_changes_nowhere_but_at_its_placeholders(task):
    seed = task.seeds("p.plan")[3]
    values = {b"{seed}": b"%d" % seed, b"{seed32}": b"%d" % (seed % 2**32), b"{item}": b"3"}
    others = [b"${seed}", b"${T}", b"$x", b"\r\n", b"\0", b"\xff\xe9", b"\xef\xbb\xbf", b"{", b"}"]
    others += [b"{a b}", b"\\{2\\}", b"{name}", b"%s", b"\\n"]
    draw = random.Random(15)
    pieces = [b"{seed}", *draw.choices([*values, *others], k=20000)]
    (task.folder / "in").write_bytes(b" ".join(pieces))
    task(*on(3, "--template", "in:new/{item}/out", "true"))
    assert os.listdir(task.folder / "new/3") == ["out"]
    assert (task.folder / "new/3/out").read_bytes() == b" ".join(values.get(p, p) for p in pieces)


def test_an_executable_template_makes_a_script(task):
    (task.folder / "in").write_text("#!/bin/sh\necho {seed}\n")
    (task.folder / "in").chmod(0o755)
    assert int(task(*on(1, "--template", "in:out", "./out"))) == task.seeds("p.plan")[1]


def test_a_template_that_would_lose_the_seed_runs_nothing(task):
    for text, cause in [
        (b"a\r\nb {seed}\r\nc {rng_seed}", "in, line 3: {rng_seed}"),
        (b"\0{seed} {SEED}", "{SEED}"),
        (b"seed ${seed}", "no placeholder"),
        (b"run {item} ${seed}", "has no seed"),
        ("{seed}".encode("utf-16"), "UTF-16"),
    ]:
        (task.folder / "in").write_bytes(text)
        assert cause in task.fails(*on(0, "--template", "in:out", "touch", "ran"), code=2)
    for option in "in", "in:", ":out", "{seed:x}":
        assert "IN:OUT" in task.fails(*on(0, "--template", option, "touch", "ran"), code=2)
    assert "absent" in task.fails(*on(0, "--template", "absent:out", "touch", "ran"))
    assert not {"out", "ran"} & set(os.listdir(task.folder))
    (task.folder / "in").write_text("run {item}")
    assert "has no seed" in task.run(*on(0, "--template", "in:out", "true", "{seed}")).stderr


def test_no_template_is_destroyed(task):
    shutil.copy(task.folder / "in", task.folder / "other")
    (task.folder / "link").symlink_to("in")
    for first, second in [
        *(("other:out", f"in:{out}") for out in ["in", "./in", "link", "new/../in", "other"]),
        ("other:out", "in:out"),
        ("other:out", "in:."),
        ("other:out", "in:{name}"),
    ]:
        task(*on(0, "--template", first, "--template", second, "true"), code=2)
    assert {(task.folder / name).read_text() for name in ("in", "other")} == {"seed {seed}\n"}
    assert not list(task.folder.glob(".seedwell*")) and not (task.folder / "out").exists()


def test_two_tasks_never_share_a_file(task):
    seeds = task.seeds("p.plan")
    (task.folder / "link").symlink_to("out")
    with task.start(*on(0, "--template", "in:out", "--output", "result", *HOLD)) as first:
        first.stdout.readline()
        for words in ("--template", "in:./out"), ("--template", "in:link"), ("--output", "result"):
            elsewhere = ("--receipts", "other") * (words[0] == "--template")
            assert f"process {first.pid}" in task.fails(*on(1, *words, *elsewhere, "true"))
        assert (task.folder / "out").read_text() == f"seed {seeds[0]}\n"
        first.kill()

    words = "--template", "in:out", "sh", "-c", "sleep 0.05; cat out"
    racers = [task.start(*on(item, *words)) for item in range(8)]
    said = [racer.communicate()[0] for racer in racers]
    assert any(said)
    assert all(text in ("", f"seed {seed}\n") for text, seed in zip(said, seeds, strict=True))


def line(path, contents):
    return f"{hashlib.sha256(contents).hexdigest()}  {path}"


def test_outputs_are_recorded_as_sha256sum_prints_them(cli, task):
    (task.folder / "tree").mkdir()
    (task.folder / "tree/old").write_text("from another run")
    script = (
        "head -c 3000000 /dev/zero > 2.dat; mkdir tree/sub; printf b > tree/sub/b; : > tree/a; "
        "ln -s old tree/link; printf c > 'tree/new\nline'"
    )
    outputs = "--output", "{item}.dat", "--output", "tree/", "--output", "in.2"
    task(*on(2, "--template", "in:in.{item}", *outputs, "sh", "-c", script))
    cli("sync", "p.plan")
    (record,) = (row for row in cli.rows("log") if row["kind"] == "receipt")
    assert record["outputs"] == [
        line("2.dat", bytes(3000000)),
        line("tree/a", b""),
        line("tree/new\\x0aline", b"c"),
        line("tree/sub/b", b"b"),
        line("in.2", (task.folder / "in.2").read_bytes()),
    ]


def test_the_files_of_exec_itself_are_no_outputs(task):
    task(*on(0, "--template", "in:out", "--output", ".", "true"))
    assert [output[66:] for output in take_receipt(task)["outputs"]] == ["./out"]


def test_a_run_without_its_output_has_failed(task):
    (task.folder / "old").write_text("x")
    for path, script, cause in [
        ("absent", "true", "missing output absent"),
        ("old", "cat old", "stale output old"),
        ("empty", "mkdir empty", "missing output empty"),
        ("pipe", "mkfifo pipe", "no file or folder"),
    ]:
        words = on(0, "--output", "made", "--output", path, "sh", "-c", f"date > made; {script}")
        assert cause in task.fails(*words)
        receipt = take_receipt(task)
        assert receipt["exit_status"] == 1 and cause in receipt["cause"]
        assert "outputs" not in receipt
    task(*on(0, "--output", "old", "sh", "-c", "echo y > old; exit 3"), code=3)
    assert not {"outputs", "cause"} & take_receipt(task).keys()
    for _ in range(20):
        task(*on(0, "--output", "old", "sh", "-c", "echo y > old; touch -d 2001-01-01 old"))


def test_more_outputs_than_a_receipt_holds_are_counted(cli, task):
    script = f"mkdir many; cd many; seq -f '{'n' * 200}%g' 1200 | xargs touch"
    assert "no room" in task.run(*on(0, "--output", "many", "sh", "-c", script)).stderr
    assert cli.json("status", "p.plan")["done"] == 1
    receipt = take_receipt(task)
    assert len(receipt["outputs"]) + receipt["outputs_left_out"] == 1200


def test_a_huge_output_gives_way_to_a_signal(task):
    script = "truncate -s 1T huge; trap '' TERM; echo $$"
    with task.start(*on(0, "--output", "huge", "sh", "-c", script)) as process:
        child = int(process.stdout.readline())
        while os.path.exists(f"/proc/{child}"):
            os.sched_yield()
        process.terminate()
        assert process.wait(timeout=60) == 1
    (task.folder / "huge").unlink()
    assert "interrupted" in take_receipt(task)["cause"]


def test_the_receipt_says_why_a_run_failed(task):
    task(*on(0, "sh", "-c", "kill -KILL $$"), code=-signal.SIGKILL)
    receipt = take_receipt(task)
    assert (receipt["signal"], receipt["cause"]) == (9, "killed by signal 9 (Killed)")
    task(*on(0, "./in"), code=126)
    assert take_receipt(task)["cause"] == "could not start: Permission denied"
    task(*on(0, "sh", "-c", "exit 127"), code=127)
    receipt = take_receipt(task)
    assert receipt["program"] == "sh" and "cause" not in receipt


def test_the_digest_tells_another_job_from_a_retry(task, build):
    def digest(*words, cli=task):
        cli(*on(0, *words))
        return take_receipt(cli)["command"]

    job = "--template", "in:out", "true", "-T", "0.8", "{seed}"
    moved = Cli(build, task.folder / "moved", {"SLURM_JOB_ID": "5"})
    moved.folder.mkdir()
    for name in "in", "p.plan":
        shutil.copy(task.folder / name, moved.folder)
    first = digest(*job)
    assert digest(*job) == digest(*job, cli=moved) == first
    others = [job[2:], (*job, ""), (*job[:3], "-T0.8", "{seed}"), (*job[:4], "0.9", "{seed}")]
    others += [("true", "--max-tokens", count) for count in (1, 2)]
    digests = [digest(*words) for words in others]
    (task.folder / "in").write_text("seed {seed}\nrun 10\n")
    assert len({first, digest(*job), *digests}) == len(others) + 2

    for words in [
        ["true", "--password", "PIN", "x"],
        ["true", "--api-key=PIN"],
        ["env", "HF_TOKEN=PIN", "true"],
        ["sh", "-c", "true --secret 'a PIN' https://me:PIN@db/x"],
        ["--identity", "melt", "true", "PIN"],
    ]:
        assert len({digest(*(w.replace("PIN", pin) for w in words)) for pin in ("1", "22")}) == 1
    assert digest("true", "--token", "a", "x") != digest("true", "--token", "a", "y")
