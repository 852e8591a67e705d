"""NumPy's legacy RandomState on our bits, for libraries that take no Generator."""

from __future__ import annotations

from typing import Any

import numpy as np

from .random import bit_generator_on


class RandomState(np.random.RandomState):
    """The `random_state` for scikit-learn, from any source that default_rng takes.

    Its samplers are NumPy's legacy ones. Each copy or pickle, such as the clone that an estimator
    gets for each fold, has numbers of its own.
    """

    _is_copy = False

    def __init__(self, seed: Any = None) -> None:
        super().__init__(bit_generator_on(seed))

    def __copy__(self) -> RandomState:
        return _copy_on(self._sequence.spawn(1)[0])

    def __deepcopy__(self, _: object) -> RandomState:
        return self.__copy__()

    def __reduce__(self) -> tuple[Any, ...]:
        bits: Any = self._bit_generator
        sequence = self._sequence
        if not self._is_copy or bits.state["state"]["position"]:
            return _copy_on, (sequence.spawn(1)[0],)
        # A clone takes its numbers with it to a worker, so that n_jobs changes no result.
        super().__init__(bits.jumped())
        return _copy_on, (sequence,)

    @property
    def _sequence(self) -> Any:
        return self._bit_generator.seed_seq


def _copy_on(sequence: Any) -> RandomState:
    state = RandomState(sequence)
    state._is_copy = True
    return state
