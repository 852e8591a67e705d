"""Goodness of fit. Every sample is seeded, so a test that passes once always passes."""

import numpy as np
from scipy import stats

from .dtypes import FORMATS, rounded, spacing

LEVEL = 1e-5  # over some 500 tests, a right library would fail one for about 1 seed in 200
LEAST_EXPECTED = 20


def counts_fit(observed, probabilities):
    """Pearson's test. Rare cells are pooled, and an impossible one must be empty."""
    observed = np.ravel(observed)
    expected = np.broadcast_to(np.ravel(probabilities), observed.shape) * observed.sum()
    if observed[expected == 0].any():
        return False
    rare = expected < LEAST_EXPECTED
    pooled = stats.poisson(expected[rare].sum())
    if min(pooled.cdf(observed[rare].sum()), pooled.sf(observed[rare].sum() - 1)) < LEVEL / 10:
        return False
    excess = (observed - expected)[~rare] ** 2 / expected[~rare]
    return len(excess) < 2 or stats.chi2.sf(excess.sum(), len(excess) - 1) > LEVEL


def rate_fits(hits, trials, p):
    return stats.binomtest(int(hits), trials, p).pvalue > LEVEL


def cuts(law, count):
    """100 bins of equal probability, and finer ones as far into each tail as the sample reaches."""
    tail = np.geomspace(2 * LEAST_EXPECTED / count, 0.005, 8)
    return np.concatenate([law.ppf(tail), law.ppf(np.arange(1, 100) / 100), law.isf(tail)])


def bins_fit(sample, edges, below):
    """`below` is the probability of a value at or under each edge."""
    observed = np.diff(
        np.searchsorted(np.sort(sample), edges, "right"), prepend=0, append=len(sample)
    )
    return counts_fit(observed, np.diff(below, prepend=0, append=1))


def floats_fit(sample, law, dtype):
    """Whether the sample is `law` rounded to the nearest value of the dtype within its support."""
    greatest = FORMATS[dtype][2]
    edges = np.unique(rounded(np.clip(cuts(law, len(sample)), -greatest, greatest), dtype))
    gaps = spacing(np.where(edges < 0, np.nextafter(edges, 0), edges), dtype)
    low, high = law.support()
    inside = (edges > low) & (edges + gaps < high)
    below = law.cdf(edges + gaps / 2)
    return not np.isnan(sample).any() and bins_fit(sample, edges[inside], below[inside])


def integers_fit(sample, law):
    edges = np.unique(cuts(law, len(sample)))
    return bins_fit(sample, edges, law.cdf(edges))


def independent(first, second):
    """A contingency test on the octiles of two samples."""
    cells = []
    for sample in (first, second):
        edges = np.unique(np.quantile(sample[:10000], np.arange(1, 8) / 8, method="lower"))
        cells.append(np.searchsorted(edges, sample))
    table = np.bincount(cells[0] * 8 + cells[1], minlength=64).reshape(8, 8)
    table = table[table.any(axis=1)][:, table.any(axis=0)]
    return stats.chi2_contingency(table).pvalue > LEVEL
