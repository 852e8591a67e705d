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

    _is_clone = False  # a copy from which no other has been made
    _for_pickles: Any = None

    def __init__(self, seed: Any = None) -> None:
        super().__init__(bit_generator_on(seed))

    def __copy__(self) -> RandomState:
        self._become_parent()
        return _copy_on(_child_of(self._bit_generator))

    def __deepcopy__(self, _: object) -> RandomState:
        return self.__copy__()

    def __reduce__(self) -> tuple[Any, ...]:
        bits: Any = self._bit_generator
        if not self._is_clone or bits.state["state"]["position"]:
            self._become_parent()
            return _copy_on, (_child_of(self._for_pickles),)
        # A clone takes its numbers with it to a worker, so that n_jobs changes no result.
        super().__init__(bits.jumped())
        return _copy_on, (bits.seed_seq,)

    def _become_parent(self) -> None:
        """Pickles get their numbers from the first child, and copies are the later children.

        A scorer holds the estimator, so joblib pickles it on one thread while another clones it.
        """
        with self._bit_generator.lock:
            if self._for_pickles is None:
                self._for_pickles = self._bit_generator.spawn(1)[0]
                self._is_clone = False


def _child_of(bits: Any) -> Any:
    with bits.lock:
        return bits.seed_seq.spawn(1)[0]


def _copy_on(sequence: Any) -> RandomState:
    state = RandomState(sequence)
    state._is_clone = True
    return state
