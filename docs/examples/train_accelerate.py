"""Trains a BERT in a loop with accelerate. Kill it, and resume on another number of ranks.

torchrun --standalone --nproc-per-node 2 train_accelerate.py RUN_FOLDER
python train_accelerate.py RUN_FOLDER --accumulation 3
"""

import math

import accelerate
import seedwell.torch  # added
import tiny_bert
import torch
from torch.utils.data import DataLoader

STEPS_PER_EPOCH = math.ceil(len(tiny_bert.TRAINING) / tiny_bert.BATCH)


def save(accelerator: accelerate.Accelerator, folder, step: int) -> None:
    """A checkpoint gets its name only when every rank has written its part."""
    accelerator.save_state(folder / "saving")
    accelerator.wait_for_everyone()
    if accelerator.is_main_process:
        (folder / "saving").rename(folder / f"{step}.step")
    accelerator.wait_for_everyone()


def train(args) -> None:
    seedwell.torch.enable(seedwell.local(args.seeds).cursor(key="bert"), strict=True)  # added
    accelerator = accelerate.Accelerator(cpu=True, gradient_accumulation_steps=args.accumulation)
    model, loading = (
        tiny_bert.model(),
        {"collate_fn": tiny_bert.collator(), "num_workers": args.workers},
    )
    model, optimizer, training, validation = accelerator.prepare(
        model,
        torch.optim.AdamW(model.parameters(), lr=0.01),
        DataLoader(tiny_bert.TRAINING, args.batch_size, shuffle=True, **loading),
        DataLoader(tiny_bert.VALIDATION, args.batch_size, **loading),
    )
    seedwell.torch.accelerate.follow(accelerator, training, validation)  # added

    step = max((int(path.stem) for path in args.folder.glob("*.step")), default=0)
    if step:
        accelerator.load_state(args.folder / f"{step}.step")
    for epoch in range(step // STEPS_PER_EPOCH, args.epochs):
        model.train()
        done = step % STEPS_PER_EPOCH * args.accumulation
        for batch in accelerator.skip_first_batches(training, done) if done else training:
            with accelerator.accumulate(model):
                accelerator.backward(model(**batch).loss)
                optimizer.step()
                optimizer.zero_grad()
            if accelerator.sync_gradients:
                step += 1
                if step % tiny_bert.STEPS_PER_CHECKPOINT == 0:
                    save(accelerator, args.folder, step)
        model.eval()
        with torch.no_grad():
            losses = torch.stack([model(**batch).loss for batch in validation])
        accelerator.print(f"epoch {epoch} loss {accelerator.gather(losses).mean():.3f}")


if __name__ == "__main__":
    args = tiny_bert.arguments(__doc__)
    with tiny_bert.audit(args):
        train(args)
