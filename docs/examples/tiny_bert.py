"""What the trainers' examples share: a stock BERT, made-up sentences, options and an audit."""

import argparse
import contextlib
import os
from collections.abc import Iterator
from pathlib import Path

import seedwell
import tokenizers
import torch.distributed as dist
import transformers

WORDS, LENGTH, BATCH = 50, 24, 12  # BATCH counts all ranks and all accumulated batches
STEPS_PER_CHECKPOINT = 2


def arguments(description: str) -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=description.splitlines()[0])
    parser.add_argument("folder", type=Path, help="for the checkpoints, receipts and bundle")
    parser.add_argument("--seeds", default="seeds", help="the same ledger gives the same numbers")
    parser.add_argument("--epochs", type=int, default=50)
    parser.add_argument("--accumulation", type=int, default=1)
    parser.add_argument("--workers", type=int, default=0)
    args = parser.parse_args()
    args.ranks = int(os.environ.get("WORLD_SIZE", 1))
    args.batch_size, rest = divmod(BATCH, args.ranks * args.accumulation)
    if rest:
        parser.error(f"ranks times accumulation must divide {BATCH}")
    return args


def model() -> transformers.BertForMaskedLM:
    config = transformers.BertConfig(
        vocab_size=WORDS,
        hidden_size=16,
        num_hidden_layers=1,
        num_attention_heads=2,
        intermediate_size=32,
    )
    return transformers.BertForMaskedLM(config)


def sentences(numbers: range) -> list[dict[str, list[int]]]:
    """Each counts through the words from its own start, in steps of its own size."""
    return [
        {"input_ids": [2 + (n + i * (1 + n % 5)) % (WORDS - 2) for i in range(LENGTH)]}
        for n in numbers
    ]


TRAINING, VALIDATION = sentences(range(57)), sentences(range(57, 69))


def collator() -> transformers.DataCollatorForLanguageModeling:
    words = ["[PAD]", "[MASK]", *map(str, range(2, WORDS))]
    vocabulary = tokenizers.models.WordLevel({word: i for i, word in enumerate(words)})
    tokenizer = transformers.PreTrainedTokenizerFast(
        tokenizer_object=tokenizers.Tokenizer(vocabulary), pad_token="[PAD]", mask_token="[MASK]"
    )
    return transformers.DataCollatorForLanguageModeling(tokenizer, mlm_probability=0.4)


@contextlib.contextmanager
def audit(args: argparse.Namespace) -> Iterator[None]:
    """Leaves receipts for the draws in the block, then exports the run's bundle and verifies it."""
    with seedwell.Auditor(args.folder / "receipts"):
        yield
    if dist.is_initialized():
        dist.barrier()
    if os.environ.get("RANK", "0") == "0":
        client = seedwell.local(args.seeds)
        client.sync(args.folder / "receipts")
        client.export(args.folder / "run.bundle")
        print(seedwell.verify(args.folder / "run.bundle", client.public_key()))
