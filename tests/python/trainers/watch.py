"""watch.py LOG KILL_AT EXAMPLE [ARGUMENT...] runs an example, and logs what its model sees.

It asks nothing of Seedwell: the step is the optimizer's own count, and masks are read from the
layers' outputs. The ranks kill themselves after step KILL_AT.
"""

import functools
import hashlib
import json
import os
import runpy
import signal
import sys

import torch
from torch.optim.optimizer import register_optimizer_step_post_hook
from transformers import BertForMaskedLM

log, kill_at, *sys.argv = sys.argv[1:]
stock_forward = BertForMaskedLM.forward
stock_attention = torch.nn.functional.scaled_dot_product_attention
masks, samples = [], []


def write(**line):
    with open(log, "a") as file:
        file.write(json.dumps(line) + "\n")


def digest(*tensors):
    return hashlib.sha256(b"".join(t.numpy().tobytes() for t in tensors)).hexdigest()[:12]


def attention(query, key, value, *args, **kwargs):
    """Further columns of values that hold the identity bring out the weights."""
    length = value.shape[-2]
    identity = torch.eye(length).expand(*value.shape[:-1], length)
    output = stock_attention(query, key, torch.cat([value, identity], -1), *args, **kwargs)
    masks.append(output[..., -length:] == 0)
    return output[..., :-length]


def note_dropout(module, _, output):
    if isinstance(module, torch.nn.Dropout):
        masks.append(output == 0)


@functools.wraps(stock_forward)
def forward(self, input_ids=None, labels=None, **kwargs):
    masks.clear()
    output = stock_forward(self, input_ids=input_ids, labels=labels, **kwargs)
    if not self.training:
        write(evaluation=torch.rand(len(input_ids), dtype=torch.float64).tolist())
        return output
    assert len(masks) == 4
    for row, words in enumerate(torch.where(labels < 0, input_ids, labels)):
        dropped = [digest(mask[row]) for mask in masks]
        samples.append([digest(words), digest(input_ids[row], labels[row]), *dropped])
    return output


def note_step(optimizer, *_):
    step = int(next(iter(optimizer.state.values()))["step"])
    write(step=step, samples=samples)
    samples.clear()
    if step == int(kill_at):
        if torch.distributed.is_initialized():
            torch.distributed.barrier()
        os.kill(os.getpid(), signal.SIGKILL)


BertForMaskedLM.forward = forward
torch.nn.functional.scaled_dot_product_attention = attention
torch.nn.modules.module.register_module_forward_hook(note_dropout)
register_optimizer_step_post_hook(note_step)
sys.path.insert(0, os.path.dirname(sys.argv[0]))
runpy.run_path(sys.argv[0], run_name="__main__")
