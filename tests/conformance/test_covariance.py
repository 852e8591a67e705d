"""sw_covariance_factor against its specification and its purpose."""

import ctypes

import numpy as np
import pytest

from .reference.laws import covariance_factor

pytestmark = pytest.mark.quick

F64 = 13  # SW_F64


class View(ctypes.Structure):
    _fields_ = [
        ("data", ctypes.c_void_p),
        ("device", ctypes.c_int * 2),
        ("dtype", ctypes.c_int),
        ("ndim", ctypes.c_int),
        ("shape", ctypes.c_int64 * 8),
        ("strides", ctypes.c_int64 * 8),
    ]

    @classmethod
    def of(cls, array):
        strides = tuple(stride // 8 for stride in array.strides)
        return ctypes.byref(cls(array.ctypes.data, (0, 0), F64, array.ndim, array.shape, strides))


@pytest.fixture(scope="module")
def factorise(build):
    function = ctypes.CDLL(build / "libseedwell_kernels.so").sw_covariance_factor

    def factorise(covariance, strict=True):
        """The factor and its residual, or None if the call was refused."""
        factor, residual = np.full((len(covariance),) * 2, 7.0), ctypes.c_double()
        place = None if strict else ctypes.byref(residual)
        if function(View.of(factor), View.of(covariance), place, None):
            assert (factor == 7).all()
            return None
        return factor, residual.value

    return factorise


@pytest.mark.parametrize(("size", "rank"), [(1, 1), (3, 0), (5, 5), (9, 2), (40, 40), (40, 17)])
def test_a_covariance_of_any_rank_and_units_is_factored_as_specified(factorise, size, rank):
    rng = np.random.default_rng(size + rank)
    root = rng.normal(size=(size, rank)) * 10 ** rng.uniform(-50, 50, (size, 1))
    covariance = root @ root.T
    factor, _ = factorise(covariance.T)
    units = np.sqrt(covariance.diagonal())
    assert (abs(factor @ factor.T - covariance) <= 1e-13 * np.outer(units, units)).all()
    assert factor.any(axis=0).sum() == rank
    assert factor.tobytes() == covariance_factor(covariance.T).tobytes()


@pytest.mark.parametrize(
    ("covariance", "residual"),
    [([[1, 2], [2, 1]], 3), ([[1, 0.5], [0, 1]], 0.5), ([[-1]], 1), ([[0, 1], [1, 0]], 1)],
)
def test_what_is_no_covariance_is_refused_or_measured(factorise, covariance, residual):
    covariance = np.array(covariance, float)
    assert factorise(covariance) is None
    assert factorise(covariance, strict=False)[1] == residual


@pytest.mark.parametrize("matrix", [[[np.nan]], [[np.inf]], [[1.0, 0.0]], [1.0]])
def test_other_input_is_always_refused(factorise, matrix):
    assert factorise(np.array(matrix), strict=False) is None
