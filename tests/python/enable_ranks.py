"""Run by test_enable_ranks.py: forks into four ranks, which hold themselves against one process."""

import os

import seedwell
import seedwell.torch as swt
import torch
import torch.distributed as dist
import torch.nn.functional as F
from torch import nn
from torch.distributed import tensor as dtensor
from torch.distributed.device_mesh import init_device_mesh
from torch.distributed.fsdp import fully_shard
from torch.distributed.tensor.parallel import (
    ColwiseParallel,
    RowwiseParallel,
    parallelize_module,
)
from torch.utils.checkpoint import checkpoint

RANKS, BATCH, HEAD = 4, 4, 4


class Block(nn.Module):
    def __init__(self):
        super().__init__()
        self.query, self.mix = nn.Linear(16, 16), nn.Linear(16, 16)
        self.up, self.down = nn.Linear(16, 24), nn.Linear(24, 16)

    def attend(self, x):
        heads = self.query(x).unflatten(-1, (-1, HEAD)).transpose(1, 2)
        y = F.scaled_dot_product_attention(heads, heads, heads, dropout_p=0.3)
        return self.mix(y.transpose(1, 2).flatten(2))

    def forward(self, x):
        x = x + F.dropout(checkpoint(self.attend, x, use_reentrant=False), 0.2)
        return x + F.dropout(self.down(F.dropout(self.up(x), 0.4)), 0.1)


def enabled():
    return swt.enable(seedwell.Grant("g/cpu", 5, 0, 2**40, 1).cursor(), strict=True)


def whole(tensor):
    return tensor.full_tensor() if isinstance(tensor, dtensor.DTensor) else tensor


def train(divide=lambda model: None, wrap=lambda model: model, part=0, parts=1, names_rows=True):
    with enabled() as run:
        with torch.device("meta"):
            model = Block()
        divide(model)
        for layer in model.to_empty(device="cpu").children():
            layer.reset_parameters()
            nn.init.trunc_normal_(layer.bias)
        wrapped, optimizer = wrap(model), torch.optim.SGD(model.parameters(), 0.1)
        rows = range(BATCH * part // parts, BATCH * (part + 1) // parts)
        for step in range(2):
            with run.step(step, rows if names_rows else None):
                wrapped(torch.randn(len(rows), 6, 16)).square().mean().backward()
            optimizer.step()
            optimizer.zero_grad()
        return {name: whole(value) for name, value in model.state_dict().items()}


def tensor_parallel(model, mesh):
    plan = dict(query=ColwiseParallel(), mix=RowwiseParallel())
    parallelize_module(model, mesh, dict(plan, up=ColwiseParallel(), down=RowwiseParallel()))


def distributed_draws(make=lambda t: t, factory=torch.randn):
    with enabled() as run:
        drawn = [factory(6, 5), make(torch.empty(3, 7)).uniform_()]
        run.step(0, range(2))
        x = make(torch.ones(2, 9, 4))
        drawn += [
            F.dropout(x),
            torch.rand_like(x),
            torch.randint_like(x, 9),
            torch.bernoulli(x / 2),
        ]
        return [whole(each) for each in drawn]


def gathered(tensor):
    parts = [torch.empty_like(tensor) for _ in range(RANKS)]
    dist.all_gather(parts, tensor)
    return torch.stack(parts)


def check_who_shares():
    with enabled() as run:
        optimizer = torch.optim.SGD([torch.ones(1, requires_grad=True)])
        assert len(gathered(torch.rand(9)).unique(dim=0)) == 1
        for dropout in F.dropout, F.dropout1d:
            assert len(gathered(dropout(torch.ones(1, 99, 1))).unique(dim=0)) == RANKS
        try:
            optimizer.step()
        except seedwell.ReuseError:
            pass
        else:
            raise AssertionError("ranks trained without naming a step")
        run.step(0)
        ragged = torch.rand(2, 8 + dist.get_rank(), dtype=torch.float64)[:, :8].contiguous()
        state = gathered(torch.get_rng_state())[0].clone()
        with run.evaluation():
            evaluated = torch.rand(2, 8, dtype=torch.float64)
        assert len(gathered(torch.cat([ragged, evaluated])).unique()) == RANKS * 32
    with enabled():
        torch.set_rng_state(state)  # the first rank's
        assert len(gathered(torch.rand(9)).unique(dim=0)) == 1
        assert len(gathered(F.dropout(torch.ones(99))).unique(dim=0)) == RANKS


def check_rank(rank, alone, draws_alone):
    dist.init_process_group("gloo", f"file://{os.getcwd()}/store", rank=rank, world_size=RANKS)
    line, grid = (
        init_device_mesh("cpu", (4,)),
        init_device_mesh("cpu", (2, 2), mesh_dim_names=("d", "t")),
    )

    def both(model):
        tensor_parallel(model, grid["t"])
        fully_shard(model, mesh=grid["d"])

    runs = {
        "DDP": dict(wrap=nn.parallel.DistributedDataParallel, part=rank, parts=4),
        "FSDP2": dict(divide=lambda model: fully_shard(model, mesh=line), part=rank, parts=4),
        "tensor": dict(divide=lambda model: tensor_parallel(model, line)),
        "both": dict(divide=both, part=rank // 2, parts=2),
    }
    for name, options in runs.items():
        torch.testing.assert_close(train(**options), alone, msg=lambda m, n=name: f"{n}: {m}")
    copies = train(lambda model: tensor_parallel(model, line), names_rows=False)
    assert len(gathered(copies["down.bias"]).unique(dim=0)) == 1

    cut = [dtensor.Shard(1), dtensor.Replicate()]
    drawn = distributed_draws(
        lambda t: dtensor.distribute_tensor(t, grid, cut),
        lambda *shape: dtensor.randn(*shape, device_mesh=grid, placements=cut),
    )
    torch.testing.assert_close(drawn, draws_alone, rtol=0, atol=0)
    check_who_shares()
    dist.destroy_process_group()


torch.set_num_threads(1)
expected = train(), distributed_draws()
torch.multiprocessing.start_processes(check_rank, expected, RANKS, start_method="fork")
