"""Trains a BERT with Hugging Face's Trainer. Kill it, and resume on another number of ranks.

torchrun --standalone --nproc-per-node 2 train_huggingface.py RUN_FOLDER
python train_huggingface.py RUN_FOLDER --accumulation 3
"""

import seedwell.torch  # added
import tiny_bert
import transformers


def train(args) -> None:
    seedwell.torch.enable(seedwell.local(args.seeds).cursor(key="bert"), strict=True)  # added
    options = transformers.TrainingArguments(
        args.folder,
        num_train_epochs=args.epochs,
        learning_rate=0.01,
        per_device_train_batch_size=args.batch_size,
        gradient_accumulation_steps=args.accumulation,
        dataloader_num_workers=args.workers,
        eval_strategy="epoch",
        save_steps=tiny_bert.STEPS_PER_CHECKPOINT,
        save_total_limit=2,
        use_cpu=True,
    )
    trainer = transformers.Trainer(
        tiny_bert.model(), options, tiny_bert.collator(), tiny_bert.TRAINING, tiny_bert.VALIDATION
    )
    trainer.add_callback(seedwell.torch.huggingface.SeedwellCallback(trainer))  # added
    trainer.train(transformers.trainer_utils.get_last_checkpoint(args.folder))


if __name__ == "__main__":
    args = tiny_bert.arguments(__doc__)
    with tiny_bert.audit(args):
        train(args)
