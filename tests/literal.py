"""The formulas written out slowly, comparison by comparison, to check the fast code against."""

import itertools
import math
from collections import Counter
from functools import cache

import numpy as np
from scipy.integrate import quad


def random_matrix(rng, n, levels=None, gaps=0.0):
    """A symmetric dissimilarity with `levels` different values, and a share of missing pairs."""
    d = rng.random((n, n)) if levels is None else rng.integers(1, levels + 1, (n, n)).astype(float)
    d[rng.random((n, n)) < gaps] = np.nan
    d[1, 0] = d[0, 1] = 1
    d = np.where(np.tri(n, dtype=bool), d.T, d)
    np.fill_diagonal(d, 0)
    return d


def mixed_matrix(rng, n):
    return random_matrix(rng, n, rng.choice([None, 2, 4, 12]), rng.choice([0, 0, 0.15, 0.4]))


def observed(d, both_directions=False):
    ends = (itertools.permutations if both_directions else itertools.combinations)(range(len(d)), 2)
    return [(i, j) for i, j in ends if not math.isnan(d[i, j])]


def counts(d, z, anchored=False, both_directions=False):
    """Constraints and errors."""
    pairs = observed(d, both_directions or anchored)
    u = e = 0
    for (i, j), (k, m) in itertools.product(pairs, pairs):
        if z[i] == z[j] and z[k] != z[m] and (i == k or not anchored):
            u += 1
            e += (d[i, j] > d[k, m]) + (d[i, j] == d[k, m]) / 2
    return u, e


@cache
def stirling(n, k):
    if k in (0, n) or k > n:
        return int(k == n)
    return k * stirling(n - 1, k) + stirling(n - 1, k - 1)


def partition_bits(z, code="stirling"):
    n, sizes = len(z), Counter(z).values()
    if code == "stirling":
        return math.log2(n * stirling(n, len(sizes)))
    if code == "uniform":
        return math.log2(sum(stirling(n, k) for k in range(n + 1)))
    alpha = 1 / math.e
    chance = math.prod(alpha * math.factorial(m - 1) for m in sizes)
    return -math.log2(chance / math.prod(alpha + i for i in range(n)))


def log2_factorial(x):
    return math.lgamma(x + 1) / math.log(2)


def log2_choose(n, k):
    return log2_factorial(n) - log2_factorial(k) - log2_factorial(n - k)


def error_bits(u, e, code="binomial"):
    if code == "binomial":
        return math.log2(u + 1) + log2_choose(u, min(e, u / 2))
    if code == "list":
        return (e + 1) * math.log2(u + 1)

    def chance(t):
        return math.sin(t) ** (2 * e) * math.cos(t) ** (2 * (u - e))

    return -math.log2(quad(chance, 0, math.pi / 4, epsabs=0, epsrel=1e-11)[0] * 4 / math.pi)


def rank_total(d, z):
    pairs = observed(d)
    p, w = len(pairs), sum(z[i] == z[j] for i, j in pairs)
    total = partition_bits(z) + log2_factorial(w) + log2_factorial(p - w)
    if 0 < w < p:
        e, steps = counts(d, z)[1], math.ceil(math.sqrt(p) * math.log(16 * p**1.5))
        rates = 16 * np.exp(-np.arange(steps) / math.sqrt(p))
        ways = sum(
            np.log(np.expm1(-rates * (p - i)) / np.expm1(-rates * (i + 1))) for i in range(w)
        )
        total += math.log2(steps) + (rates * e + ways).min() / math.log(2)
    return total


def links_total(d, z):
    pairs = observed(d)
    linked = [pair for pair in pairs if d[pair] < max(d[each] for each in pairs)]
    p, t = len(pairs), len(linked)
    w, x = (sum(z[i] == z[j] for i, j in some) for some in (pairs, linked))
    x = max(x, (w + 1) * (t + 1) // (p + 2))
    which = log2_choose(w, x) + log2_choose(p - w, t - x) - log2_choose(p, t)
    return log2_factorial(p) + math.log2(t + 1) + which + partition_bits(z)


def levels_total(d, levels, both_directions=False):
    """The ordering given a level for each pair, at the best rate of the `rank` coding's grid."""
    i, j = np.triu_indices(len(d), 1)
    values = np.append(d[i, j], d[j, i]) if both_directions else d[i, j]
    levels = np.tile(levels, 1 + both_directions)[~np.isnan(values)]
    values = values[~np.isnan(values)]
    p, sizes = len(values), np.unique(levels, return_counts=True)[1]
    if len(sizes) == 1:
        return log2_factorial(p)
    errors = ((np.sign(values[:, None] - values) + 1) / 2)[levels[:, None] < levels].sum()
    rates = 16 * np.exp(-np.arange(math.ceil(p**0.5 * math.log(16 * p**1.5))) / p**0.5)
    factorials = np.cumsum(np.log2(-np.expm1(-np.outer(np.arange(1, p + 1), rates))), axis=0)
    interleaving = errors * rates / math.log(2) + factorials[-1] - factorials[sizes - 1].sum(axis=0)
    return math.log2(len(rates)) + interleaving.min() + sum(map(log2_factorial, sizes))
