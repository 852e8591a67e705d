"""Trains a network whose hidden layer is sharded over the ranks. Kill it, and resume at any size.

    torchrun --standalone --nproc-per-node 2 train_sharded.py RUN_FOLDER
    torchrun --standalone --nproc-per-node 3 train_sharded.py RUN_FOLDER

It prints digests of the initial weights and of each step's samples and dropout mask, which are
those of an unbroken run in one process. At the end it exports the run's bundle and verifies it.
"""

import argparse
import hashlib
import os
from pathlib import Path

import seedwell
import seedwell.torch as swt
import torch
import torch.distributed as dist
from seedwell import Shard

SAMPLES, FEATURES, HIDDEN, BATCH = 120, 8, 48, 12  # the last two divide by 1, 2, 3, 4, 6 and 12
STEPS_PER_CHECKPOINT = 5


def gather(part: torch.Tensor, axis: int) -> torch.Tensor:
    parts = [torch.empty_like(part) for _ in range(dist.get_world_size())]
    dist.all_gather(parts, part.detach().contiguous())
    return torch.cat(parts, axis)


def digest(tensor: torch.Tensor) -> str:
    return hashlib.sha256(tensor.numpy().tobytes()).hexdigest()[:16]


def say(line: str) -> None:
    if dist.get_rank() == 0:
        print(line, flush=True)


class Network(torch.nn.Module):
    """Each rank holds some of the hidden units: those rows of `up`, and of `down`."""

    def __init__(self, weights: seedwell.Cursor, masks: seedwell.Cursor) -> None:
        super().__init__()
        self.place = dist.get_rank(), dist.get_world_size()
        self.up = torch.nn.Parameter(torch.empty(HIDDEN // self.place[1], FEATURES))
        self.down = torch.nn.Parameter(torch.empty(HIDDEN // self.place[1], 1))
        for weight in self.up, self.down:
            swt.init.xavier_normal_(
                weight, weights, shard=Shard.along(0, weight.shape, *self.place)
            )
        self.dropout = swt.Dropout(0.2, masks, axis=1)

    def forward(self, x: torch.Tensor) -> tuple[torch.Tensor, torch.Tensor]:
        """The prediction, and this rank's part of the mask."""
        hidden = self.dropout(torch.sigmoid(x @ self.up.T))
        own = hidden @ self.down
        total = own.detach().clone()
        dist.all_reduce(total)
        return total + (own - own.detach()), hidden == 0


def save(network: Network, step: int, path: Path) -> None:
    weights = {name: gather(weight, 0) for name, weight in network.named_parameters()}
    if dist.get_rank() == 0:
        torch.save(
            {"step": step, "state": network.state_dict() | weights}, path.with_suffix(".new")
        )
        path.with_suffix(".new").replace(path)


def load(network: Network, path: Path) -> int:
    saved, (rank, world_size) = torch.load(path), network.place
    for name, _ in network.named_parameters():
        saved["state"][name] = saved["state"][name].chunk(world_size)[rank]
    network.load_state_dict(saved["state"])
    return int(saved["step"])


def train(cursor: seedwell.Cursor, steps: int, checkpoint: Path, auditor: seedwell.Auditor) -> None:
    # Every purpose has a child of its own, so none depends on how much another has drawn.
    data, weights, masks, order = cursor.children(4)
    x = data.normal(out=torch.empty(SAMPLES, FEATURES))
    dataset = torch.utils.data.TensorDataset(torch.arange(SAMPLES), x, x[:, :1] * x[:, 1:2])

    network = Network(weights, masks)
    say(f"weights {digest(gather(torch.cat([network.up, network.down], 1), 0))}")
    step = load(network, checkpoint) if checkpoint.exists() else 0
    sampler = swt.Sampler(SAMPLES, order, BATCH, step=step)
    while step < steps:
        for batch in torch.utils.data.DataLoader(dataset, batch_sampler=sampler):
            indices, inputs, targets = (gather(part, 0) for part in batch)
            prediction, mask = network(inputs)
            loss = (prediction - targets).square().mean()
            loss.backward()
            with torch.no_grad():
                for weight in network.parameters():
                    weight -= 0.05 * weight.grad
            network.zero_grad()

            mask = gather(mask, 1)
            say(f"step {step} samples {digest(indices)} mask {digest(mask)} loss {loss:.6f}")
            step += 1
            if step % STEPS_PER_CHECKPOINT == 0:
                auditor.flush()
                save(network, step, checkpoint)
            if step == steps:
                break


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("folder", type=Path, help="for the checkpoint, receipts and bundle")
    parser.add_argument("--name", default="sharded-1", help="the same name gives the same numbers")
    parser.add_argument("--steps", type=int, default=2000)
    args = parser.parse_args()
    if "RANK" in os.environ:
        dist.init_process_group("gloo")
    else:
        dist.init_process_group("gloo", store=dist.HashStore(), rank=0, world_size=1)

    has_service = os.environ.get("SEEDWELL_URL")
    client = seedwell.connect() if has_service else seedwell.local(args.folder / "seeds")
    item, receipts = client.claim(args.name), args.folder / "receipts"
    with seedwell.Auditor(receipts, item) as auditor:
        train(item.cursor(), args.steps, args.folder / "checkpoint.pt", auditor)
    dist.barrier()
    if dist.get_rank() == 0:
        item.leave_receipt(receipts)
        client.sync(receipts)
        client.export(args.folder / "run.bundle", args.name)
        print(seedwell.verify(args.folder / "run.bundle", client.public_key()))
    dist.destroy_process_group()


if __name__ == "__main__":
    main()
