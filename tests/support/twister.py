"""std::mt19937_64 seeded through a std::seed_seq of one value, from the C++ standard's text."""


def seed_seq(seed, count=624):
    words, mask = [0x8B8B8B8B] * count, 2**32 - 1
    p, q = (count - 11) // 2, (count - 11) // 2 + 11
    for k in range(count):
        mixed = words[k] ^ words[(k + p) % count] ^ words[k - 1]
        r1 = 1664525 * (mixed ^ mixed >> 27) & mask
        r2 = r1 + (1 if k == 0 else 1 + seed if k == 1 else k) & mask
        words[(k + p) % count] = words[(k + p) % count] + r1 & mask
        words[(k + q) % count] = words[(k + q) % count] + r2 & mask
        words[k] = r2
    for k in range(count):
        mixed = words[k] + words[(k + p) % count] + words[k - 1] & mask
        r3 = 1566083941 * (mixed ^ mixed >> 27) & mask
        r4 = r3 - k & mask
        words[(k + p) % count] ^= r3
        words[(k + q) % count] ^= r4
        words[k] = r4
    return words


class Twister:
    def __init__(self, seed):
        halves = seed_seq(seed)
        self.words = [halves[2 * i] | halves[2 * i + 1] << 32 for i in range(312)]
        self.position = 312

    def next(self):
        x = self.words
        if self.position == 312:
            for i in range(312):
                y = x[i] >> 31 << 31 | x[(i + 1) % 312] & 2**31 - 1
                x[i] = x[(i + 156) % 312] ^ y >> 1 ^ (y & 1) * 0xB5026F5AA96619E9
            self.position = 0
        z = x[self.position]
        self.position += 1
        z ^= z >> 29 & 0x5555555555555555
        z ^= z << 17 & 0x71D67FFFEDA60000
        z ^= z << 37 & 0xFFF7EEE000000000
        return z ^ z >> 43

    def take(self, count):
        """As decimal strings, like the daemon's answers."""
        return [str(self.next()) for _ in range(count)]

    def json(self):
        return {"words": [str(word) for word in self.words], "position": self.position}
