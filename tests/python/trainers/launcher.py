"""Imports the frameworks once, which takes many seconds, and forks the ranks of each job.

A job is a line of JSON on stdin. The answer is a line with the first exit status that is not 0.
"""

import atexit
import contextlib
import gc
import json
import os
import runpy
import signal
import sys
import traceback

import accelerate.checkpointing  # noqa: F401
import lightning  # noqa: F401
import torch._inductor.config  # noqa: F401
import torch.distributed.tensor.parallel  # noqa: F401
import torchdata.stateful_dataloader  # noqa: F401
from transformers import BertForMaskedLM, DataCollatorForLanguageModeling, Trainer  # noqa: F401

JOB_LIMIT_S = 280


def be_rank(job, rank):
    os.setpgid(0, 0)
    signal.alarm(JOB_LIMIT_S)
    os.chdir(job["folder"])
    log = os.open("output", os.O_WRONLY | os.O_CREAT | os.O_APPEND)
    for source, target in (os.open(os.devnull, os.O_RDONLY), 0), (log, 1), (log, 2):
        os.dup2(source, target)
    os.environ.update(job["env"])
    if job["ranks"] > 1:
        size = str(job["ranks"])
        os.environ.update(RANK=str(rank), LOCAL_RANK=str(rank), GROUP_RANK="0")
        os.environ.update(WORLD_SIZE=size, LOCAL_WORLD_SIZE=size, TORCHELASTIC_RUN_ID="test")
    sys.argv, status = job["command"], 0
    try:
        runpy.run_path(sys.argv[0], run_name="__main__")
    except BaseException:
        traceback.print_exc()
        status = 1
    atexit._run_exitfuncs()
    sys.stdout.flush()
    os._exit(status)


def run(job):
    """As torchrun does, it ends every rank when one fails."""
    running, failure = {os.fork() or be_rank(job, rank) for rank in range(job["ranks"])}, 0
    while running:
        pid, status = os.wait()
        failure = failure or os.waitstatus_to_exitcode(status)
        for group in running if failure else ():
            with contextlib.suppress(ProcessLookupError):
                os.killpg(group, signal.SIGKILL)
        running.remove(pid)
    return failure


gc.freeze()
for line in sys.stdin:
    print(run(json.loads(line)), flush=True)
