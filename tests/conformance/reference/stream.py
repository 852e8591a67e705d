"""Blocks, fields and attempts."""

from dataclasses import dataclass

import numpy as np

LAST_ATTEMPT = 255


@dataclass(frozen=True)
class Stream:
    seed: int
    offset: int
    indices: np.ndarray  # of the elements wanted
    whole: int
    shape: tuple[int, ...]  # of the output

    @classmethod
    def of(cls, draw):
        count, shape = int(np.prod(draw.shape)), tuple(map(int, np.atleast_1d(draw.shape)))
        indices = np.arange(draw.start, draw.start + count, dtype=np.uint64)
        return cls(draw.seed, draw.offset, indices, draw.whole or count, shape)

    def blocks(self, j):
        """Philox4x32-10, as a row of 16 bytes for each block number."""
        mask = 2**32 - 1
        k0, k1 = self.seed & mask, self.seed >> 32
        c0, c1 = (np.full_like(j, part) for part in (self.offset // 4 & mask, self.offset >> 34))
        c2, c3 = j & mask, j >> 32
        for _ in range(10):
            first, second = c0 * 0xD2511F53, c2 * 0xCD9E8D57
            c0, c1, c2, c3 = (
                second >> 32 ^ c1 ^ k0,
                second & mask,
                first >> 32 ^ c3 ^ k1,
                first & mask,
            )
            k0, k1 = (k0 + 0x9E3779B9) & mask, (k1 + 0xBB67AE85) & mask
        return np.stack([c0, c1, c2, c3], axis=1).astype("<u4").view(np.uint8)

    def fields(self, numbers, size):
        per_block = 16 // size
        blocks = self.blocks(numbers // per_block).reshape(len(numbers), per_block, size)
        return blocks[np.arange(len(numbers)), numbers % per_block]

    def sample(self, sampler, word_bytes, words=1, pairs=False):
        """Runs `sampler(attempt, *words)`, which gives (value, pending), or for pairs two of those.
        An attempt has its number `t`, and the places in the output `at` that it is for."""
        first = self.indices & ~np.uint64(1) if pairs else self.indices
        fields = self.fields(first >> int(pairs), word_bytes * words)
        at, out = np.arange(len(first)), None
        for t in range(LAST_ATTEMPT + 1):
            result = sampler(Attempt(t, at), *fields.copy().view(f"<u{word_bytes}").T)
            if pairs:
                is_second = self.indices[at] & 1 == 1
                result = [np.where(is_second, b, a) for a, b in zip(*result, strict=True)]
            values, pending = result
            out = np.empty_like(values) if out is None else out
            out[at] = values
            at = at[np.broadcast_to(pending, at.shape)]
            if not len(at):
                break
            fields = self.blocks(first[at] + np.uint64((t + 1) << 56 & 2**64 - 1))
            fields = fields[:, : word_bytes * words]
        return out


@dataclass(frozen=True)
class Attempt:
    t: int
    at: np.ndarray
