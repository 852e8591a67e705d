"""The specification's functions, at one working width."""

import ctypes
import ctypes.util

import numpy as np

from . import page

LN2 = float.fromhex("0x1.62e42fefa39efp-1")

libm_fma = ctypes.CDLL(ctypes.util.find_library("m")).fma
libm_fma.argtypes, libm_fma.restype = [ctypes.c_double] * 3, ctypes.c_double


def fma64(a, b, c):
    return np.asarray(np.frompyfunc(libm_fma, 3, 1)(a, b, c), np.float64)


def fma32(a, b, c):
    """The product is exact in f64. Rounding the sum to odd there makes the second rounding safe."""
    product, c = a.astype(np.float64) * b, c.astype(np.float64)
    total = product + c
    part = total - product
    lost = (product - (total - part)) + (c - part)
    is_even = np.asarray(total).view(np.uint64) & 1 == 0
    nudge = is_even & (lost != 0) & np.isfinite(total)
    return np.where(nudge, np.nextafter(total, lost * np.inf), total).astype(np.float32)


class Reals:
    def __init__(self, dtype):
        self.W = 64 if dtype == "f64" else 32
        self.F, self.B = (52, 1023) if self.W == 64 else (23, 127)
        self.name, self.size = f"f{self.W}", self.W // 8
        self.float, self.word, self.signed = (np.dtype(f"{kind}{self.size}") for kind in "fui")

    def real(self, x):
        return np.asarray(x).astype(self.float)

    def bits(self, x):
        return self.real(x).view(self.word)

    def min(self, a, b):
        return np.where(a < self.real(b), a, self.real(b))

    def max(self, a, b):
        return np.where(a > self.real(b), a, self.real(b))

    def fma(self, *operands):
        return (fma64 if self.W == 64 else fma32)(*map(self.real, operands))

    def poly(self, x, *coefficients):
        total = coefficients[-1]
        for coefficient in coefficients[-2::-1]:
            total = self.fma(total, x, coefficient)
        return total

    def octave(self, x):
        return (
            self.bits(x) + self.bits(1) - self.bits(float.fromhex("0x1.6a09e667f3bcdp-1"))
        ) >> self.F

    def log1p(self, t):
        if self.W == 32:
            return t * self.poly(t, *page.LOG[32])
        s = t / (t + 2)
        return s * self.poly(s * s, *page.LOG[64])

    def log(self, x):
        e = self.octave(x)
        m = (self.bits(x) - ((e - self.B) << self.F)).view(self.float)
        return self.fma(self.real(e) - self.B, LN2, self.log1p(m - 1))

    def exp(self, x):
        x = self.min(self.max(self.real(x), -self.B), self.B)
        magic = 1.5 * 2**self.F
        n = self.fma(x, float.fromhex("0x1.71547652b82fep+0"), magic) - magic
        r = self.fma(n, page.LOW[self.W][0], self.fma(n, -LN2, x))
        h = np.floor(n / 2)
        first, second = (np.ldexp(self.real(1), power.astype(int)) for power in (h, n - h))
        return self.poly(r, *page.EXP[self.W]) * first * second

    def E(self, w):
        s = self.B + self.W - 1 - self.octave(self.real(w >> 1) + 0.5)
        t = self.real(((w | 1) << (s % self.W)).view(self.signed)) * 2.0**-self.W
        return self.fma(s, LN2, -self.log1p(t))

    def polar(self, e, angle, swap, negate):
        x = self.real(angle.view(self.signed)) * 2.0 ** (1 - self.W)
        s = x * self.poly(x * x, *page.SIN[self.W])
        c = self.poly(x * x, *page.COS[self.W])
        r = np.where(negate, -np.sqrt(e), np.sqrt(e))
        return r * np.where(swap, s, c), r * np.where(swap, c, s)

    def normals(self, a, b):
        return self.polar(self.E(a), b | 1, b & 1, a & 1)

    def U(self, w):
        return self.real(w >> (self.W - self.F - 1))
