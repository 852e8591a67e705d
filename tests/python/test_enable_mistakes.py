"""The mistakes that people make with seedwell.torch.enable are harmless, or they are told."""

import multiprocessing
import tempfile
import warnings

import pytest

pytestmark = pytest.mark.frameworks


@pytest.fixture(autouse=True)
def modules(monkeypatch):
    global seedwell, swt, torch, dist, DataLoader
    import seedwell
    import seedwell.torch as swt
    import torch
    import torch.distributed as dist
    from torch.utils.data import DataLoader

    monkeypatch.setenv("GLOO_SOCKET_IFNAME", "lo")


def on_two_ranks(function):
    """What each forked rank returns, or the name of the error that it raises."""
    context, folder = multiprocessing.get_context("fork"), tempfile.mkdtemp(dir=".")
    results, finished = context.Queue(), context.Barrier(2)

    def main(rank):
        torch.set_num_threads(1)
        store = dist.FileStore(f"{folder}/store", 2)
        dist.init_process_group("gloo", store=store, rank=rank, world_size=2)
        try:
            results.put((rank, function(rank)))
        except seedwell.Error as error:
            results.put((rank, type(error).__name__))
        finished.wait(60)

    processes = [context.Process(target=main, args=(rank,)) for rank in range(2)]
    for process in processes:
        process.start()
    found = dict(results.get(timeout=60) for _ in processes)
    for process in processes:
        process.join()
    return [found[0], found[1]]


def cursor_of(key):
    return seedwell.Grant("g/cpu", 42, key * 2**40, 2**40, 1).cursor()


def divided(kind):
    from torch.distributed.device_mesh import init_device_mesh
    from torch.distributed.fsdp import fully_shard

    model = torch.nn.Linear(2, 2)
    if kind == "DDP":
        return torch.nn.parallel.DistributedDataParallel(model)
    return fully_shard(model, mesh=init_device_mesh("cpu", (2,)))


@pytest.mark.parametrize("kind", ["DDP", "FSDP2"])
def test_ranks_that_divide_a_batch_must_name_different_rows(kind):
    def update(rows):
        with swt.enable(cursor_of(0)) as run:
            optimizer = torch.optim.SGD(divided(kind).parameters())
            run.step(0, rows)
            optimizer.step()

    assert on_two_ranks(lambda rank: update(range(4 * rank, 4 * rank + 4))) == [None, None]
    assert "ReuseError" in on_two_ranks(lambda rank: update(range(4)))
    assert "ReuseError" in on_two_ranks(lambda rank: update(range(rank, rank + 4)))


def test_other_ranks_that_name_the_same_rows_are_told():
    def is_told(rows):
        with swt.enable(cursor_of(0)) as run, warnings.catch_warnings(record=True) as caught:
            warnings.simplefilter("always")
            run.step(0, rows)
            torch.optim.SGD(torch.nn.Linear(2, 2).parameters()).step()
        return any(each.category is seedwell.ReuseWarning for each in caught)

    first, second = on_two_ranks(lambda rank: (is_told(range(4)), is_told(None)))
    assert first[0] != second[0] and not first[1] and not second[1]


def test_a_tracker_does_not_fork_the_generators_of_a_run(client):
    tracker = swt.Tracker(client, "job")
    tracker.add("model-parallel-rng", 1)
    with swt.enable(cursor_of(0)), pytest.raises(seedwell.ConflictError), tracker.fork():
        pass


@pytest.mark.parametrize("kind", ["DDP", "FSDP2"])
def test_ranks_that_divide_a_batch_must_have_one_cursor(kind):
    def set_up(rank):
        with swt.enable(cursor_of(rank)):
            divided(kind)

    assert "ConflictError" in on_two_ranks(set_up)


def test_ranks_that_divide_an_epoch_must_have_one_order():
    def epoch(key):
        return [int(i) for batch in swt.Sampler(8, cursor_of(key), 4) for i in batch]

    first, second = on_two_ranks(lambda rank: epoch(0) + epoch(1))
    assert sorted(first + second) == sorted(2 * list(range(8)))
    assert "ConflictError" in on_two_ranks(epoch)


def test_an_epoch_is_resumed_only_in_its_own_order():
    def resumed(step, key):
        sampler = swt.Sampler(8, cursor_of(key), 4)
        sampler.load_state_dict(swt.Sampler(8, cursor_of(0), 4, step=step).state_dict())
        return sampler.step

    assert resumed(3, key=0) == 3
    with pytest.warns(UserWarning, match="another key or ledger"):
        assert resumed(2, key=1) == 2
    with pytest.raises(seedwell.InvalidError, match="another order"):
        resumed(3, key=1)


def test_a_trainer_resumes_an_epoch_only_under_its_own_key():
    from seedwell.torch.schedule import Schedule

    def train_one_batch(key, state=None):
        with swt.enable(cursor_of(key)):
            schedule = Schedule()
            schedule.take_over(DataLoader(range(8), 2, shuffle=True))
            if state:
                schedule.load_state_dict(state)
            schedule.begin_epoch(state["batches"] if state else 0, 1, 0)
            schedule.begin_batch()
            return schedule.state_dict()

    saved = train_one_batch(0)
    assert train_one_batch(0, saved)["next_step"] == 2
    with pytest.raises(seedwell.InvalidError, match="cursor"):
        train_one_batch(1, saved)
    with pytest.warns(UserWarning, match="another key or ledger"):
        train_one_batch(1, saved | {"batches": 0})


def test_a_second_launch_of_forked_ranks_gets_new_steps():
    from seedwell.torch.schedule import Schedule

    def launch(rank):
        schedule, split = Schedule(), torch.randperm(20).tolist()
        schedule.begin_epoch(0, 1, 0)
        schedule.begin_batch()
        return split, torch.rand((), dtype=torch.float64).item()

    with swt.enable(cursor_of(0)) as run:
        splits, noise = zip(*on_two_ranks(launch), *on_two_ranks(launch), strict=True)
        assert run.next_step == 2
    assert splits == (splits[0],) * 4 and len(set(noise)) == 4


def test_a_distributed_checkpoint_can_be_loaded_before_the_first_step():
    from torch.distributed.checkpoint.state_dict import get_state_dict, set_state_dict

    def load(rank):
        with swt.enable(cursor_of(0)):
            model = divided("FSDP2")
            optimizer = torch.optim.AdamW(model.parameters())
            weights, state = get_state_dict(model, optimizer)
            set_state_dict(model, optimizer, model_state_dict=weights, optim_state_dict=state)
            return len(state["state"])

    assert on_two_ranks(load) == [2, 2]


@pytest.mark.parametrize("kind", ["Adagrad", "SGD"])
def test_a_forgotten_resume_is_told(kind):
    weight = torch.nn.Parameter(torch.ones(1))
    weight.grad = torch.ones(1)
    optimizer = getattr(torch.optim, kind)([weight], **({"momentum": 0.9} if kind == "SGD" else {}))

    def is_told(start):
        with swt.enable(cursor_of(0)) as run, warnings.catch_warnings(record=True) as caught:
            warnings.simplefilter("always")
            start(run)
            optimizer.step()
            states.append(torch.get_rng_state())
        return any(each.category is seedwell.ReuseWarning for each in caught)

    def load_a_batch_first(run):
        next(iter(DataLoader(range(4))))
        torch.set_rng_state(states[0])

    states = []
    assert not is_told(lambda run: torch.rand(3))
    assert is_told(lambda run: None) and is_told(lambda run: run.step(0))
    assert is_told(load_a_batch_first)
    assert not is_told(lambda run: run.resume(1)) and not is_told(lambda run: run.step(1))
    assert not is_told(lambda run: torch.set_rng_state(states[0]))


def test_weights_that_were_drawn_before_enable_are_not_covered(client):
    def late(key, strict):
        with seedwell.Auditor(key):
            torch.nn.Linear(2, 2)
            with swt.enable(client.cursor(key=key), strict=strict):
                torch.rand(2)

    late("loose", False)
    client.sync("loose")
    client.export("run.bundle")
    report = str(seedwell.verify("run.bundle", client.public_key()))
    assert "uniform_ before enable() was called; draws counted: 2" in report
    with pytest.raises(seedwell.UnsupportedError, match="before enable"):
        late("strict", True)
    assert swt.current_run() is None


def test_a_run_that_named_its_steps_is_not_resumed_without_them():
    weight = torch.nn.Parameter(torch.ones(1))
    weight.grad = torch.ones(1)
    optimizer = torch.optim.Adagrad([weight])
    with swt.enable(cursor_of(0)) as run:
        with run.step(0):
            optimizer.step()
        state, trained = torch.get_rng_state(), weight.item()
    with swt.enable(cursor_of(0)) as run:
        torch.set_rng_state(state)
        with pytest.raises(seedwell.ReuseError, match="callback"):
            optimizer.step()
        assert weight.item() == trained
        run.step(1)
        optimizer.step()


def test_the_cursor_of_a_run_gives_nothing_else():
    cursor = cursor_of(0)
    with swt.enable(cursor):
        for use in lambda: cursor.at(0), cursor.next, lambda: cursor.child(0):
            with pytest.raises(seedwell.ReuseError):
                use()


def squared_and_dropped(x):
    return torch.nn.functional.dropout(x * x)


@pytest.mark.parametrize("kind", ["reentrant", "not reentrant", "composable"])
def test_a_block_repeats_its_draws_without_preserve_rng_state(kind):
    from torch.distributed._composable import checkpoint as wrap
    from torch.utils.checkpoint import checkpoint

    def checkpointed(x):
        if kind != "composable":
            options = {"use_reentrant": kind == "reentrant", "preserve_rng_state": False}
            return checkpoint(squared_and_dropped, x, **options)
        module = torch.nn.Module()
        module.forward = squared_and_dropped
        return wrap(module, preserve_rng_state=False)(x)

    def train(block):
        with swt.enable(cursor_of(0)) as run, run.step(0, range(2)):
            x = torch.ones(2, 200, requires_grad=True)
            block(block(x)).sum().backward()
            return x.grad.tolist(), torch.rand(2).tolist()

    assert train(checkpointed) == train(squared_and_dropped)


@pytest.mark.parametrize("is_reentrant", [False, True])
def test_a_block_is_not_recomputed_after_its_run(is_reentrant):
    from torch.utils.checkpoint import checkpoint

    x = torch.ones(9, requires_grad=True)
    with swt.enable(cursor_of(0)):
        y = checkpoint(squared_and_dropped, x, use_reentrant=is_reentrant)
    with pytest.raises(seedwell.ConflictError, match="disabled"):
        y.sum().backward()
    checkpoint(squared_and_dropped, x, use_reentrant=is_reentrant).sum().backward()
