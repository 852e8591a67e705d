"""Trains a BERT with Lightning. Kill it, and resume on another number of ranks.

torchrun --standalone --nproc-per-node 2 train_lightning.py RUN_FOLDER
python train_lightning.py RUN_FOLDER --accumulation 3
"""

import lightning
import seedwell.torch  # added
import tiny_bert
import torch
from torch.utils.data import DataLoader


class MaskedWords(lightning.LightningModule):
    def __init__(self) -> None:
        super().__init__()
        self.bert = tiny_bert.model()

    def training_step(self, batch):
        return self.bert(**batch).loss

    def validation_step(self, batch) -> None:
        loss = self.bert(**batch).loss
        self.log("loss", loss, prog_bar=True, sync_dist=True, batch_size=len(batch["labels"]))

    def configure_optimizers(self):
        return torch.optim.AdamW(self.parameters(), lr=0.01)


def train(args) -> None:
    seedwell.torch.enable(seedwell.local(args.seeds).cursor(key="bert"), strict=True)  # added
    saving = lightning.pytorch.callbacks.ModelCheckpoint(
        args.folder,
        "last",
        every_n_train_steps=tiny_bert.STEPS_PER_CHECKPOINT,
        enable_version_counter=False,
    )
    callbacks = [saving]
    callbacks.append(seedwell.torch.lightning.SeedwellCallback())  # added
    trainer = lightning.Trainer(
        accelerator="cpu",
        devices=args.ranks,
        max_epochs=args.epochs,
        accumulate_grad_batches=args.accumulation,
        logger=False,
        callbacks=callbacks,
    )
    loading = {"collate_fn": tiny_bert.collator(), "num_workers": args.workers}
    checkpoint = args.folder / "last.ckpt"
    trainer.fit(
        MaskedWords(),
        DataLoader(tiny_bert.TRAINING, args.batch_size, shuffle=True, **loading),
        DataLoader(tiny_bert.VALIDATION, args.batch_size, **loading),
        ckpt_path=checkpoint if checkpoint.exists() else None,
    )


if __name__ == "__main__":
    args = tiny_bert.arguments(__doc__)
    with tiny_bert.audit(args):
        train(args)
