"""PyTorch's own generators on our seeds, for the ops that PyTorch draws itself."""

import contextlib
import operator
from collections.abc import Iterator, Mapping
from typing import Any

import torch
from torch.optim.optimizer import register_optimizer_step_pre_hook

from .._pytorch import is_in_backward
from ..client import Client
from ..errors import (
    ConflictError,
    ExhaustedError,
    InvalidError,
    NotFoundError,
    ReuseError,
    UnsupportedError,
)
from ..generator import Grant
from ..item import Item
from .run import is_taken_over

MODEL_PARALLEL = "model-parallel-rng"

_open_generators: list[torch.Generator] = []
_watching = contextlib.ExitStack()


@contextlib.contextmanager
def generator(
    source: Grant | Item, device: Any = "cpu", *, client: Client | None = None
) -> Iterator[torch.Generator]:
    """A torch.Generator for the block, to pass as `generator=`.

    On CUDA it stands at the grant's offset. If PyTorch goes past the end, the next step of any
    optimizer raises ExhaustedError, and so does leaving the block. The CPU engine takes no offset
    and sees 32 bits of a seed, so there `client` claims a whole seed for the grant, the same each
    time. An Item has one already.
    """
    made = torch.Generator(device)
    with _seeded(made, source, client), _watched(made):
        yield made


@contextlib.contextmanager
def _seeded(made: torch.Generator, source: Grant | Item, client: Client | None) -> Iterator[None]:
    if isinstance(source, Item):
        source._mark_open()
        made.manual_seed(source.seed)
        yield
    elif made.device.type == "cuda":
        with _inside_grant(made, source):
            yield
    elif made.device.type != "cpu":
        raise UnsupportedError(f"a generator on {made.device} takes no offset: give it an Item")
    elif client is None:
        raise InvalidError("on the CPU a grant needs a seed of its own: pass client= to claim one")
    else:
        seed = _claim_for(source, client).seed
        source._mark_open()
        made.manual_seed(seed)
        yield


def _claim_for(grant: Grant, client: Client) -> Item:
    """A replayed grant has the seed of its original. The keys of a list share one record."""
    record = client.call("GET", f"/v1/records/{grant.record}")
    while "replay_of" in record:
        record = client.call("GET", f"/v1/records/{record['grant']}")
    key, number = f"{record['name']}:torch", int(record["record"])
    if "keys" in record:
        return client.claim(f"{key}:{number}:{grant.offset}")
    return client.claim(key, number)


@contextlib.contextmanager
def _inside_grant(made: torch.Generator, grant: Grant) -> Iterator[None]:
    cursor = grant.cursor()
    made.manual_seed(grant.seed)
    made.set_offset(cursor.offset)

    def check(*_: object) -> None:
        if made.initial_seed() == grant.seed and made.get_offset() > cursor.end:
            raise ExhaustedError(
                f"PyTorch took {made.get_offset() - cursor.offset} offsets of a grant of "
                f"{grant.increment}, so its last draws may be someone else's: take a larger grant"
            )

    try:
        with register_optimizer_step_pre_hook(check):
            yield
    finally:
        check()


@contextlib.contextmanager
def _watched(made: torch.Generator) -> Iterator[None]:
    """Refuses a recomputed block that moves the generator.

    PyTorch tells nobody of a draw, but both forms of its checkpoint recompute inside fork_rng.
    """
    if not _open_generators:
        _watching.enter_context(_wrapped_fork_rng())
    _open_generators.append(made)
    try:
        yield
    finally:
        _open_generators.remove(made)
        if not _open_generators:
            _watching.close()


@contextlib.contextmanager
def _wrapped_fork_rng() -> Iterator[None]:
    original = torch.random.fork_rng

    @contextlib.contextmanager
    def fork_rng(*args: Any, **keywords: Any) -> Iterator[None]:
        before = [(g, g.get_state()) for g in _open_generators] if is_in_backward() else []
        try:
            with original(*args, **keywords):
                yield
        finally:  # a recomputation that has all that it needs ends by an exception
            if not all(torch.equal(g.get_state(), state) for g, state in before):
                raise ConflictError(
                    "a recomputed block got other numbers from a torch.Generator than it had, so "
                    "its gradients would be wrong: draw outside the block"
                )

    torch.random.fork_rng = fork_rng
    try:
        yield
    finally:
        torch.random.fork_rng = original


class Tracker:
    """Megatron's RNG state tracker, with seeds that the daemon keeps apart.

    `add(name, seed)` treats `seed` as a label: ranks that give the same one draw the same numbers,
    as replicas must, and any other label or job gets a seed of its own. One label under two names
    is refused, whichever processes of the job add them.
    """

    def __init__(self, client: Client, job: str) -> None:
        self.client, self.job = client, job
        self._forked: set[str] = set()
        self._is_set_back = False  # by a checkpoint, during this backward pass
        self.reset()

    def reset(self) -> None:
        self._states: dict[str, dict[str, torch.Tensor]] = {}

    def is_initialized(self) -> bool:
        return bool(self._states)

    def get_states(self) -> dict[str, dict[str, torch.Tensor]]:
        return {name: dict(states) for name, states in self._states.items()}

    def set_states(self, states: Mapping[str, Mapping[str, torch.Tensor]]) -> None:
        self._states = {name: dict(each) for name, each in states.items()}
        self._is_set_back = is_in_backward()

    def add(self, name: str, seed: int) -> None:
        if name in self._states:
            raise ConflictError(f"the state {name} exists already")
        label = operator.index(seed)
        # A label's plan has one item, named for the state. Of two that race, the first keeps it.
        plan_name = f"{self.job}:tracker:{label}"
        try:
            plan = self.client.plan(plan_name)
        except NotFoundError:
            plan = self.client.plan(plan_name, names=[name])
        item = plan[plan.first]
        if item.name not in (name, None):
            raise ReuseError(
                f"the job {self.job} has added the seed {label} under a name other than {name}"
            )
        self._states[name] = {
            kind: torch.Generator(default.device).manual_seed(item.seed).get_state()
            for kind, default in _default_generators().items()
        }

    @contextlib.contextmanager
    def fork(self, name: str = MODEL_PARALLEL) -> Iterator[None]:
        """In the block, the default generators of the CPU and the current GPU draw from `name`."""
        if name not in self._states:
            raise NotFoundError(f"the state {name} has not been added")
        if is_taken_over():
            raise ConflictError(
                "an enabled run has taken over the default generators, so ranks with different "
                "labels would draw alike: use either the Tracker or enable()"
            )
        if name in self._forked:
            raise ReuseError(f"the state {name} is forked already, and would start over")
        self._is_set_back &= is_in_backward()
        if is_in_backward() and not self._is_set_back:
            raise ConflictError(
                "a recomputed block would get other numbers than it had: restore the tracker with "
                "set_states() first, as Megatron's checkpoint does and PyTorch's does not"
            )
        defaults = {k: g for k, g in _default_generators().items() if k in self._states[name]}
        outer = {kind: default.get_state() for kind, default in defaults.items()}
        for kind, default in defaults.items():
            default.set_state(self._states[name][kind].cpu())
        self._forked.add(name)
        try:
            yield
        finally:
            self._forked.remove(name)
            self._states[name] = {kind: default.get_state() for kind, default in defaults.items()}
            for kind, default in defaults.items():
                default.set_state(outer[kind])


def _default_generators() -> dict[str, torch.Generator]:
    if not torch.cuda.is_available():
        return {"cpu": torch.default_generator}
    index = torch.cuda.current_device()
    return {"cpu": torch.default_generator, "cuda": torch.cuda.default_generators[index]}
