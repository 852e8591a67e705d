"""What Python programs put into their checkpoints, and the draws that come after each.

tests/frozen/make.py saves the states and notes how the live objects go on. The tests load the
states, and must get the same draws.
"""

import gzip
import json
import pickle
from collections.abc import Callable
from pathlib import Path
from typing import Any

import seedwell


def children(cursor: seedwell.Cursor) -> list[Any]:
    return [[child.seed, child.offset, child.end] for child in map(cursor.child, (0, 7))]


def numpy_draws(rng: Any) -> list[Any]:
    return [rng.random(), rng.normal(size=3).tolist(), int(rng.spawn(1)[0].integers(2**62))]


def stock_loader() -> Any:
    import torch

    return torch.utils.data.DataLoader(range(12), batch_size=2, shuffle=True)


def torch_draws(schedule: Any) -> list[Any]:
    """Outside a step, and then in the trainer's next."""
    import torch

    outside = torch.rand(3).tolist()
    schedule.begin_batch()
    return [
        outside,
        torch.randn(2, 3).tolist(),
        torch.dropout(torch.ones(2, 8), 0.5, True).tolist(),
    ]


def save_cursors(new_cursor: Callable[[str], seedwell.Cursor], out: Path) -> dict[str, Any]:
    split, limited = new_cursor("split"), new_cursor("limited")
    split.child(1)
    (out / "split.blob").write_bytes(split.save())
    (out / "limited.pickle").write_bytes(pickle.dumps(limited))
    (out / "limited.blob").write_bytes(limited.save())
    return {"split": children(split), "limited": [limited.seed, limited.offset, limited.end]}


def save_numpy(cursor: seedwell.Cursor, out: Path) -> dict[str, Any]:
    (out / "numpy.blob").write_bytes(cursor.save())
    rng = seedwell.default_rng(cursor)
    numpy_draws(rng)
    (out / "numpy.json").write_text(json.dumps(rng.bit_generator.state))
    (out / "numpy.pickle").write_bytes(pickle.dumps(rng))
    return {"numpy": numpy_draws(rng)}


def save_torch(cursor: seedwell.Cursor, order: seedwell.Cursor, out: Path) -> dict[str, Any]:
    import seedwell.torch as swt
    import torch
    from seedwell.torch.schedule import Schedule

    (out / "run.blob").write_bytes(cursor.save())
    (out / "order.blob").write_bytes(order.save())
    sampler = swt.Sampler(12, order, 2, step=8)
    saved = {"sampler": sampler.state_dict()}
    with swt.enable(cursor) as run:
        schedule = Schedule()
        schedule.take_over(stock_loader())
        schedule.begin_epoch(0, 1, 0)
        for _ in range(2):
            torch_draws(schedule)
            run.end_step()
        torch.rand(1)
        saved["schedule"] = schedule.state_dict()
        state = torch.get_rng_state().numpy().tobytes()
        after = torch_draws(schedule)
    (out / "torch.json").write_text(json.dumps(saved))
    (out / "torch.state.gz").write_bytes(gzip.compress(state, mtime=0))
    return {"torch": after, "batches": [list(batch) for batch in sampler]}


def save(new_cursor: Callable[[str], seedwell.Cursor], out: Path) -> dict[str, Any]:
    return {
        **save_cursors(new_cursor, out),
        **save_numpy(new_cursor("numpy"), out),
        **save_torch(new_cursor("run"), new_cursor("order"), out),
    }
