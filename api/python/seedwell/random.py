"""numpy.random.Generator on the kernels: `rng = seedwell.default_rng(source)`.

A method here checks only what tells an ordinary call. It passes any other to NumPy's own method,
which raises the error that NumPy's users know.
"""

from __future__ import annotations

import contextlib
import math
import operator
import warnings
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

import numpy as np

from . import _laws, _native
from ._native import DRAW_COST, Draw
from .bit_generator import BitGenerator
from .cursor import Cursor
from .errors import InvalidError
from .generator import Grant
from .item import Item

__all__ = ["Generator", "default_rng"]

_NUMPY: Any = np.random.Generator
_NOT_ORDINARY = TypeError, ValueError, IndexError, OverflowError
_INTEGER = int, np.integer
_KERNEL_DTYPES = frozenset(map(np.dtype, "?bBhHiIlLefdFD"))
_SUM_TOLERANCE = 2.0**-26
_F32_RESIDUAL = 1e-5  # of the greatest variance: what rounding a covariance to f32 can explain


def _shape(size: Any) -> tuple[Any, ...]:
    if size is None:
        return ()
    return (size,) if isinstance(size, _INTEGER) or not np.iterable(size) else tuple(size)


def _require(condition: object) -> None:
    if not condition:
        raise InvalidError("the call is not ordinary")


def _converted(values: Any, dtype: Any) -> Any:
    """As NumPy's methods read a parameter: an array only if nothing is lost, and else anyhow."""
    if isinstance(values, np.ndarray):
        return np.asarray(values).astype(dtype, casting="safe", copy=False)
    return np.asarray(values, dtype)


def _in_native_order(array: Any) -> Any:
    return array if array.dtype.isnative else array.astype(array.dtype.newbyteorder())


def _exact(bound: Any) -> Any:
    """An array of integers, or else one of Python's integers, which may be of any size."""
    array = np.asarray(bound)
    if array.dtype.kind in "iu":
        return _in_native_order(array)
    return np.asarray(np.frompyfunc(int, 1, 1)(np.array(bound, object)), object)


def _is_constant(bound: Any) -> bool:
    first = bound.item(0)
    return bool(first == bound.item(-1) and (bound.size < 3 or (bound == first).all()))


def _integers(
    self: Any,
    low: Any,
    high: Any = None,
    size: Any = None,
    dtype: Any = np.int64,
    endpoint: bool = False,
) -> Any:
    """For bounds that are arrays or floats. native/methods.c does the rest."""
    with contextlib.suppress(*_NOT_ORDINARY):
        kind = np.dtype(dtype)
        least, most = map(_exact, (0, low) if high is None else (low, high))
        out = np.empty(np.broadcast(least, most).shape if size is None else size, kind)
        _require(out.size and kind.kind in "biu" and kind.isnative)
        is_single = not least.ndim and not most.ndim
        _require(np.broadcast(least, most, out).shape == out.shape)
        _require(kind.kind != "b" or int(most.max()) + bool(endpoint) <= 2)
        if _is_constant(least) and _is_constant(most):
            end = most.item(0) + bool(endpoint)
            op, least, most = "randint", least.item(0), float(end) if end == 2**64 else end
        elif endpoint or object in (least.dtype, most.dtype):
            most = most if endpoint else np.asarray(most.astype(object) - 1, object)
            wide = np.uint64 if kind.kind == "u" else np.int64
            least, most = (b.astype(wide) if b.dtype == object else b for b in (least, most))
            op = "randint_closed"
        else:
            op = "randint"
        _laws.fill_elements(
            self._calls, op, out.view("u1") if kind.kind == "b" else out, least, most
        )
        if size is not None or not is_single:
            return out
        return out.item() if dtype is bool or dtype is int else out[()]
    return _NUMPY.integers(self, low, high, size, dtype, endpoint)


class Generator(np.random.Generator):
    """A numpy.random.Generator whose methods run on the kernels. Open one with default_rng."""

    __slots__ = ("_calls", "__weakref__")

    def __init__(self, bit_generator: BitGenerator) -> None:
        if not isinstance(bit_generator, BitGenerator):
            raise TypeError(
                f"expected a seedwell.BitGenerator, not {type(bit_generator).__name__}: "
                "default_rng takes any source"
            )
        super().__init__(bit_generator)
        self._calls = bit_generator._open_calls()

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), (self.bit_generator,)

    # Type checkers keep NumPy's signatures, which these have.
    if not TYPE_CHECKING:
        integers = _laws.as_method("integers", "randint", _integers)

        def bytes(self, length: Any) -> Any:
            if not isinstance(length, _INTEGER) or length <= 0:
                return _NUMPY.bytes(self, length)
            return self._calls.fill("bits", np.empty(length, np.uint8)).tobytes()

        def choice(
            self,
            a: Any,
            size: Any = None,
            replace: bool = True,
            p: Any = None,
            axis: int = 0,
            shuffle: bool = True,
        ) -> Any:
            items = np.asarray(a)
            if p is None and replace is True and axis == 0:
                picks = _native.resample(self._calls, items, size)
                if picks is not None:
                    return picks
            try:
                count = items.shape[axis] if items.ndim else operator.index(items.item())
                gathers = size is not None and items.ndim == 1 and items.dtype.char in "dlLqQ"
                out = np.empty(() if size is None else size, items.dtype if gathers else np.int64)
                places = out.view(np.int64) if gathers else out
                self._choose(places.reshape(-1), count, replace, p)
            except _NOT_ORDINARY:
                out = None
            if out is None:
                return _NUMPY.choice(self, a, size, replace, p, axis, shuffle)
            if gathers:
                _native.gather_in_place(places.reshape(-1), items)
                return out
            if not items.ndim:
                return places.item() if size is None else places
            if size is not None and not places.ndim and items.ndim == 1:
                return items[places.item(), ...].copy()
            return items.take(places, axis)

        def shuffle(self, x: Any, axis: int = 0) -> None:
            if type(x) is list and axis == 0 and len(x) > 1:
                _native.shuffle_list(self._calls, x)
            elif isinstance(x, np.ndarray):
                if x.size and x.flags.writeable and _is_axis(axis, x):
                    self._shuffle(x, axis)
                else:
                    _NUMPY.shuffle(self, x, axis)
            elif axis != 0 or len(x) < 2 or not hasattr(x, "__setitem__"):
                _NUMPY.shuffle(self, x, axis)
            else:
                self._shuffle_sequence(x)

        def permutation(self, x: Any, axis: int = 0) -> Any:
            if isinstance(x, _INTEGER):
                return self._order(max(x, 0))
            items = np.asarray(x)
            if not (items.size and _is_axis(axis, items)):
                return _NUMPY.permutation(self, x, axis)
            if items.dtype.hasobject:
                out = items = items.copy("K")
            else:
                out = np.empty_like(items)
            self._shuffle(items, axis, out)
            return out

        def permuted(self, x: Any, *, axis: int | None = None, out: Any = None) -> Any:
            items = np.asarray(x)
            if not (
                items.size
                and _is_axis(0 if axis is None else axis, items)
                and (out is None or _can_hold(out, items))
            ):
                return _NUMPY.permuted(self, x, axis=axis, out=out)
            # These copies are faster than the op's, which goes line by line.
            is_alike = type(out) is np.ndarray and out.dtype == items.dtype
            if is_alike and (axis is not None or out.flags.c_contiguous):
                result = out
                result[...] = items
            else:
                result = items.copy()
            if axis is None:
                self._shuffle(result.ravel(), 0)
            else:
                self._shuffle_each(result, operator.index(axis) % items.ndim)
            if out is None or out is result:
                return result
            out[...] = result
            return out

        def dirichlet(self, alpha: Any, size: Any = None) -> Any:
            with contextlib.suppress(*_NOT_ORDINARY):
                weights = _converted(alpha, np.float64)
                _require(weights.ndim == 1)
                return self._rows("dirichlet", size, len(weights), np.float64, weights)
            return _NUMPY.dirichlet(self, alpha, size)

        def multinomial(self, n: Any, pvals: Any, size: Any = None) -> Any:
            try:
                is_one_count = isinstance(n, _INTEGER)
                if is_one_count and size is None:
                    row = _native.multinomial_row(self._calls, n, pvals)
                    if row is not None:
                        return row
                weights = _native.complete_probabilities(pvals)
                if is_one_count and weights.ndim == 1:
                    return self._rows("multinomial", size, len(weights), np.int64, weights, n)
                return self._multinomials(n, weights, size)
            except _NOT_ORDINARY:
                pass
            return _NUMPY.multinomial(self, n, pvals, size)

        def multivariate_hypergeometric(
            self, colors: Any, nsample: Any, size: Any = None, method: str = "marginals"
        ) -> Any:
            with contextlib.suppress(*_NOT_ORDINARY):
                counts = _in_native_order(np.asarray(colors))
                limit = 2**60 if method == "count" else 10**9
                _require(method in ("count", "marginals") and counts.ndim == 1)
                _require(counts.dtype.kind in "iu" and sum(counts.tolist()) < limit)
                op, sample = "multivariate_hypergeometric", operator.index(nsample)
                return self._rows(op, size, len(counts), np.int64, counts, sample)
            return _NUMPY.multivariate_hypergeometric(self, colors, nsample, size, method)

        def multivariate_normal(
            self,
            mean: Any,
            cov: Any,
            size: Any = None,
            check_valid: str = "warn",
            tol: float = 1e-8,
            *,
            method: str = "svd",
        ) -> Any:
            with contextlib.suppress(*_NOT_ORDINARY):
                centre, matrix = np.asarray(mean), np.asarray(cov)
                _require(centre.dtype.kind in "biuf" and matrix.dtype.kind in "biufO")
                centre, matrix = centre.astype(np.float64), matrix.astype(np.float64)
                _require(centre.ndim == 1 and matrix.shape == centre.shape * 2)
                _require(check_valid in ("warn", "raise", "ignore"))
                _require(method in ("svd", "eigh", "cholesky"))
                if method != "svd":  # these read only the lower triangle
                    matrix = np.where(np.tri(len(centre), dtype=bool), matrix, matrix.T)
                factor = np.empty(matrix.shape)
                residual = _native.covariance_factor(factor, matrix)
                if method == "cholesky" and not np.count_nonzero(factor[:, -1]):
                    np.linalg.cholesky(matrix)  # for its error, since the rank is not full
                # NumPy's `tol` is absolute, so it lets through any matrix of small numbers.
                _require(
                    not residual or residual <= max(tol, _F32_RESIDUAL) * matrix.diagonal().max()
                )
                if residual > tol:
                    # For its warning or error, if it has one.
                    _NUMPY.multivariate_normal(self, mean, cov, 0, check_valid, tol, method=method)
                op = "multivariate_normal"
                return self._rows(op, size, len(centre), np.float64, centre, factor)
            # NumPy's method would take our normals, even for a call that it then refuses.
            plain = _NUMPY(self.bit_generator)
            return plain.multivariate_normal(mean, cov, size, check_valid, tol, method=method)

    def _rows(self, op: str, size: Any, length: int, dtype: Any, *arguments: Any) -> Any:
        """A new array of `size` rows, all with the same parameters."""
        out = np.empty((*_shape(size), length), dtype)
        _require(out.size)
        self._calls.fill(op, out if out.ndim < 3 else out.reshape(-1, length), *arguments)
        return out

    def _multinomials(self, n: Any, weights: Any, size: Any) -> Any:
        trials = _converted(n, np.int64)
        batch = np.broadcast_shapes(trials.shape, weights.shape[:-1]) if size is None else size
        shape = (*_shape(batch), weights.shape[-1])
        out = rows = np.empty(shape, np.int64)
        _require(out.size)
        if out.ndim > _laws.MOST_AXES:
            rows = out.reshape(-1, shape[-1])
            weights = np.broadcast_to(weights, shape).reshape(rows.shape)
            trials = np.broadcast_to(trials, shape[:-1]).reshape(-1)
        self._calls.fill("multinomial", rows, weights, trials if trials.ndim else trials.item())
        return out

    def _choose(self, places: Any, count: int, replace: bool, p: Any) -> None:
        _require(count > 0 and len(places))
        if p is None and replace:
            self._calls.fill("randint", places, 0, count)
        elif p is None:
            self._calls.fill("choose", places, count)
        else:
            op = "categorical" if replace else "choose_weighted"
            self._calls.fill(op, places, _probabilities(p, count))

    def _order(self, count: Any) -> Any:
        return self._calls.fill("choose", np.empty(count, np.int64), count)

    def _shuffle(self, items: Any, axis: Any, out: Any = None) -> None:
        """Into `out`, or else in place. The array is not empty, and has that axis."""
        out = items if out is None else out
        axis = operator.index(axis) % items.ndim
        is_array, has_objects = type(items) is np.ndarray, items.dtype.hasobject
        if is_array and not has_objects and items.itemsize:
            words = _as_words(items)
            if self._tries("shuffle", words if out is items else _as_words(out), words, axis):
                return
        order = self._order(items.shape[axis])
        if is_array and out is items and items.ndim == 1 and items.dtype.kind == "O":
            _native.reorder_objects(order, items)
        else:
            out[...] = items[(slice(None),) * axis + (order,)]

    def _shuffle_each(self, items: Any, axis: int) -> None:
        """In place. What the op cannot move goes by way of its places."""
        if items.dtype in _KERNEL_DTYPES and self._tries("shuffle_each", items, items, axis):
            return
        places = np.arange(items.size)
        lines = places.reshape(math.prod(items.shape[:axis]), items.shape[axis], -1)
        self._calls.fill("shuffle_each", lines, lines, 1)
        if items.dtype.kind == "O" and items.flags.c_contiguous:
            _native.reorder_objects(places, items.ravel())
        else:
            items[...] = items.take(places).reshape(items.shape)

    def _tries(self, op: str, out: Any, items: Any, axis: int) -> bool:
        """The shuffles refuse some layouts, such as a field of a record, and then take nothing."""
        try:
            self._calls.fill(op, out, items, axis)
        except InvalidError:
            return False
        return True

    def _shuffle_sequence(self, x: Any) -> None:
        if not isinstance(x, Sequence):
            warnings.warn(
                f"you are shuffling a {type(x).__name__!r} object, which is not a Sequence: if its "
                "items are views, as a tensor's rows are, it may hold duplicates afterwards",
                stacklevel=3,
            )
        for place, item in enumerate([x[place] for place in self._order(len(x)).tolist()]):
            x[place] = item


def _probabilities(p: Any, count: int) -> Any:
    given = np.asarray(p)
    weights = _converted(p if given.dtype == object else given, np.float64)
    _require(weights.shape == (count,))
    error = abs(weights.sum() - 1)
    _require(
        error <= _SUM_TOLERANCE
        or (given.dtype.kind == "f" and error <= math.sqrt(np.finfo(given.dtype).eps))
    )
    return weights


def _is_axis(axis: Any, items: Any) -> Any:
    try:
        return -items.ndim <= operator.index(axis) < items.ndim
    except TypeError:
        return False


def _as_words(array: Any) -> Any:
    """A view that `shuffle` can move, where a new last axis holds each text or record."""
    if array.dtype in _KERNEL_DTYPES:
        return array
    return array[..., None].view(f"u{math.gcd(array.itemsize, 8)}")


def _can_hold(out: Any, items: Any) -> bool:
    return (
        isinstance(out, np.ndarray)
        and out.flags.writeable
        and out.shape == items.shape
        and np.can_cast(items.dtype, out.dtype)
    )


for _name in _laws.LAWS:
    setattr(Generator, _name, _laws.method(_name))


def bit_generator_on(source: Any) -> BitGenerator:
    if isinstance(source, Draw) and source.offset + source.increment == 2**64 - 1:
        raise InvalidError(
            "a Draw with no increment has every later offset, so generators on two of them would "
            "repeat each other: give it an increment, or pass the plain seed [seed, offset]"
        )
    if isinstance(source, Grant | Item | Draw):
        bits = BitGenerator(source)
        bits._open_calls(goes_on=False)
    elif isinstance(source, Cursor):
        bits = BitGenerator(source, DRAW_COST)
        bits._open_calls(source, goes_on=False)
    elif isinstance(source, np.random.Generator | np.random.RandomState):
        bits = bit_generator_on(source._bit_generator)  # type: ignore[union-attr]
    elif isinstance(source, BitGenerator):
        bits = source
    elif isinstance(source, np.random.BitGenerator):
        bits = BitGenerator(source.random_raw(4))
    else:
        bits = BitGenerator(source)
    return bits


def default_rng(seed: Any = None) -> Generator:
    """A numpy.random.Generator whose every method runs on the kernels.

    `seed` is a Cursor, Grant, Item or Draw, or anything that numpy.random.default_rng takes. Only
    the first four come from a daemon. The values are the same on every machine and in every
    release, and are not NumPy's.
    """
    return seed if isinstance(seed, Generator) else Generator(bit_generator_on(seed))
