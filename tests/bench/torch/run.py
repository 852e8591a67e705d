"""Times stock models under seedwell.torch.enable beside PyTorch alone."""

import contextlib
import itertools
import math
import re
import sys
import time
import timeit
from collections.abc import Callable, Iterator
from typing import Any

import report
import torch
import transformers

sys.path.insert(0, str(report.BUILD / "python"))
import seedwell  # noqa: E402
import seedwell.torch as swt  # noqa: E402

Work = Callable[[], Any]

SAMPLE_SECONDS = 0.02
MOST_ADDED_SECONDS = 1.5e-6
DISTILGPT2 = {"n_layer": 6}
TINY = {"n_layer": 2, "n_embd": 64, "n_head": 4, "vocab_size": 256}
SMALL = {"n_layer": 2, "n_embd": 256, "n_head": 4, "vocab_size": 1024}

steps = itertools.count()


def gpt2(sizes: dict[str, int]) -> Any:
    config = transformers.GPT2Config(**sizes, bos_token_id=0, eos_token_id=None, pad_token_id=0)
    return transformers.GPT2LMHeadModel(config)


def training(model: Any, rows: int, length: int) -> Work:
    tokens, optimizer = torch.randint(256, (rows, length)), torch.optim.AdamW(model.parameters())

    def step() -> None:
        if run := swt.current_run():
            run.step(next(steps), range(rows))
        model(tokens, labels=tokens, use_cache=False).loss.backward()
        optimizer.step()
        optimizer.zero_grad()

    return step


def generation(model: Any, samples: bool) -> Work:
    prompts = torch.ones(4, 8, dtype=torch.long)
    model.eval()
    return lambda: model.generate(prompts, do_sample=samples, max_new_tokens=16)


def race(work: Work, seconds: float) -> tuple[float, float]:
    """Our best time and PyTorch's, in turns. This thread's time leaves out other programs'.
    The cost of page faults in a long step varies widely, so even long work gets many turns."""
    timer = timeit.Timer(work, timer=time.thread_time)
    best, end, rounds = [math.inf, math.inf], time.perf_counter() + seconds, 0
    while rounds < 12 or time.perf_counter() < end:
        rounds += 1
        for side in 0, 1:
            cursor = seedwell.Grant("bench/cpu", 1, 0, 2**40, 1).cursor()
            with contextlib.nullcontext() if side else swt.enable(cursor):
                for _ in range(1 if best[side] > 0.1 else 4):
                    repeats = max(int(SAMPLE_SECONDS / best[side]), 1)
                    best[side] = min(best[side], timer.timeit(repeats) / repeats)
    return best[0], best[1]


def model_cases(is_quick: bool) -> Iterator[tuple[str, Callable[[], Work], float]]:
    yield "building distilgpt2", lambda: lambda: gpt2(DISTILGPT2), 4
    yield "a step, 256 wide, 2 x 512 tokens", lambda: training(gpt2(SMALL), 2, 512), 1.3
    yield "a step, 64 wide, 2 x 16 tokens", lambda: training(gpt2(TINY), 2, 16), 1
    yield "a step, 64 wide, 8 x 64 tokens", lambda: training(gpt2(TINY), 8, 64), 1
    yield "generate(), 64 wide, sampled", lambda: generation(gpt2(TINY), True), 1
    yield "generate(), 64 wide, greedy", lambda: generation(gpt2(TINY), False), 1
    if not is_quick:
        yield "a step of distilgpt2, 2 x 128", lambda: training(gpt2(DISTILGPT2), 2, 128), 1
        yield "generate(), distilgpt2, sampled", lambda: generation(gpt2(DISTILGPT2), True), 1


def small_cases() -> dict[str, Work]:
    x, ones = torch.empty(16), torch.ones(16)
    return {
        "uniform_": x.uniform_,
        "normal_": x.normal_,
        "bernoulli_": x.bernoulli_,
        "randn": lambda: torch.randn(16),
        "randint": lambda: torch.randint(9, (16,)),
        "randperm": lambda: torch.randperm(16),
        "dropout": lambda: torch.dropout(ones, 0.1, True),
        "bernoulli of a tensor": lambda: torch.bernoulli(ones),
        "poisson": lambda: torch.poisson(ones),
        "multinomial": lambda: torch.multinomial(ones, 1),
    }


def main() -> None:
    parser = report.arguments(__doc__)
    parser.add_argument("--only", default="", help="a regular expression for the cases")
    args = parser.parse_args()
    torch.set_num_threads(1)
    transformers.logging.set_verbosity_error()
    seconds, rows = 1 if args.quick else 4, []
    for case, make, target in model_cases(args.quick):
        if re.search(args.only, case):
            rows.append(report.versus(case, "PyTorch", *race(make(), seconds), target))
    for name, work in small_cases().items():
        if re.search(args.only, case := f"{name}, 16 elements"):
            ours, theirs = race(work, seconds / 4)
            target = round(theirs / (theirs + MOST_ADDED_SECONDS), 2)
            rows.append(report.versus(case, "PyTorch", ours, theirs, target))
    report.publish("torch", rows)


if __name__ == "__main__":
    main()
