"""NumPy's elementwise samplers as ops: a table, from which native/methods.c makes the methods."""

from __future__ import annotations

import contextlib
import functools
import math
import sys
from collections.abc import Callable
from inspect import Parameter, Signature
from typing import Any, NamedTuple

import numpy as np

from . import _native
from .errors import InvalidError

MOST_AXES = 8


class _Parameter(NamedTuple):
    """One of NumPy's parameters: the op's name for it, and what NumPy refuses beside the op."""

    name: str
    default: float | None = None
    is_whole: bool = False
    is_unsigned: bool = False  # -0.0 is refused too
    limit: float = math.inf


def _unsigned(name: str, default: float | None = None) -> _Parameter:
    return _Parameter(name, default, is_unsigned=True)


def _whole(name: str, limit: float = math.inf) -> _Parameter:
    return _Parameter(name, is_whole=True, limit=limit)


class _Law(NamedTuple):
    op: str
    parameters: dict[str, _Parameter]
    options: dict[str, Any]
    fixed: dict[str, int]


def _law(op: str, options: dict[str, Any] | None = None, /, **parameters: _Parameter) -> _Law:
    return _Law(op, parameters, {"size": None} | (options or {}), {})


_any = _Parameter
_TYPED = {"dtype": np.float64, "out": None}
_PLACED = {"loc": _any("loc", 0.0), "scale": _unsigned("scale", 1.0)}
_HALF_RANGE = 2.0**1023  # within it, high - low cannot overflow

LAWS = {
    "beta": _law("beta", a=_any("alpha"), b=_any("beta")),
    "binomial": _law("binomial", n=_whole("n"), p=_any("p")),
    "chisquare": _law("chi_square", df=_any("df")),
    "exponential": _law("exponential", scale=_unsigned("scale", 1.0)),
    "f": _law("f", dfnum=_any("df1"), dfden=_any("df2")),
    "gamma": _law("gamma", shape=_unsigned("alpha"), scale=_unsigned("scale", 1.0)),
    "geometric": _law("geometric", p=_any("p"))._replace(fixed={"saturate": 1}),
    "gumbel": _law("gumbel", **_PLACED),
    "hypergeometric": _law(
        "hypergeometric",
        ngood=_whole("good", 1e9),
        nbad=_whole("bad", 1e9),
        nsample=_whole("sample"),
    ),
    "laplace": _law("laplace", **_PLACED),
    "logistic": _law("logistic", **_PLACED),
    "lognormal": _law("lognormal", mean=_any("mean", 0.0), sigma=_unsigned("std", 1.0)),
    "logseries": _law("logseries", p=_any("p")),
    "negative_binomial": _law("negative_binomial", n=_any("n"), p=_any("p")),
    "noncentral_chisquare": _law(
        "noncentral_chi_square", df=_any("df"), nonc=_unsigned("noncentrality")
    ),
    "noncentral_f": _law(
        "noncentral_f", dfnum=_any("df1"), dfden=_any("df2"), nonc=_unsigned("noncentrality")
    ),
    "normal": _law("normal", loc=_any("mean", 0.0), scale=_unsigned("std", 1.0)),
    "pareto": _law("pareto", a=_any("alpha")),
    "poisson": _law("poisson", lam=_any("rate", 1.0)),
    "power": _law("power", a=_any("alpha")),
    "random": _law("uniform", _TYPED),
    "rayleigh": _law("rayleigh", scale=_unsigned("scale", 1.0)),
    "standard_cauchy": _law("cauchy"),
    "standard_exponential": _law(
        "exponential", {"dtype": np.float64, "method": "zig", "out": None}
    ),
    "standard_gamma": _law("gamma", _TYPED, shape=_unsigned("alpha")),
    "standard_normal": _law("normal", _TYPED),
    "standard_t": _law("student_t", df=_any("df")),
    "triangular": _law("triangular", left=_any("low"), mode=_any("mode"), right=_any("high")),
    "uniform": _law(
        "uniform",
        low=_any("low", 0.0, limit=_HALF_RANGE),
        high=_any("high", 1.0, limit=_HALF_RANGE),
    ),
    "vonmises": _law("von_mises", mu=_any("loc"), kappa=_unsigned("kappa")),
    "wald": _law("wald", mean=_any("mean"), scale=_any("scale")),
    "weibull": _law("weibull", a=_unsigned("alpha")),
    "zipf": _law("zipf", a=_any("a")),
}


def fill_elements(calls: _native.Calls, op: str, out: Any, *arguments: Any) -> Any:
    """Calls.fill for an elementwise op and a new array, with any number of axes."""
    if out.ndim <= MOST_AXES:
        return calls.fill(op, out, *arguments)
    flat = [np.broadcast_to(a, out.shape).ravel() if np.ndim(a) else a for a in arguments]
    calls.fill(op, out.reshape(-1), *flat)
    return out


def _redraw_finite(calls: _native.Calls, law: _Law, given: dict[str, Any], result: Any) -> None:
    """Draws the elements whose parameters are finite, as one call for those elements alone."""
    values: dict[str, Any] = {
        parameter.name: np.asarray(given[name], np.int64 if parameter.is_whole else np.float64)
        for name, parameter in law.parameters.items()
    }
    finite = functools.reduce(
        np.logical_and, map(np.isfinite, values.values()), np.ones(result.shape, bool)
    )
    values = law.fixed | {
        name: np.broadcast_to(value, result.shape)[finite] if value.ndim else value.item()
        for name, value in values.items()
    }
    arguments = [values.get(name) for name in _native.op_parameters(law.op)]
    # An op refuses a few finite extremes that NumPy lets through, such as a mean that overflows.
    with contextlib.suppress(InvalidError):
        result[finite] = calls.fill(law.op, np.empty(finite.sum(), result.dtype), *arguments)


def _otherwise(name: str, law: _Law, signature: Signature) -> Callable[..., Any]:
    """For the calls that are not ordinary. NumPy's own method raises its error, or else gives the
    result's shape and what it makes of NaN and infinite parameters."""
    numpys = getattr(np.random.Generator, name)

    def otherwise(self: Any, /, *args: Any, **kwargs: Any) -> Any:
        result = numpys(self, *args, **kwargs)
        if not np.size(result):
            return result
        given = signature.bind(self, *args, **kwargs)
        given.apply_defaults()
        is_array = isinstance(result, np.ndarray)
        array = result if is_array else np.array(result, given.arguments.get("dtype"))
        _redraw_finite(self._calls, law, given.arguments, array)
        return array if is_array else array.item()

    return otherwise


def as_method(name: str, op: str, function: Any, law: _Law | None = None) -> Any:
    """A method that gives `function` the calls which it does not do itself."""
    function.__name__, function.__qualname__ = name, f"Generator.{name}"
    function.__doc__ = getattr(np.random.Generator, name).__doc__
    signature = function.__signature__ = Signature.from_callable(function)
    names = tuple(map(sys.intern, signature.parameters))[1:]
    parameters = tuple(law.parameters.values()) if law else ()
    return _native.Method(op, names, parameters, law.fixed if law else {}, function)


def method(name: str) -> Any:
    law = LAWS[name]
    defaults = {"self": Parameter.empty} | {
        key: Parameter.empty if parameter.default is None else parameter.default
        for key, parameter in law.parameters.items()
    }
    signature = Signature(
        [
            Parameter(key, Parameter.POSITIONAL_OR_KEYWORD, default=default)
            for key, default in (defaults | law.options).items()
        ]
    )
    function: Any = _otherwise(name, law, signature)
    function.__signature__ = signature
    return as_method(name, law.op, function, law)
