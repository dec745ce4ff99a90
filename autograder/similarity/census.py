"""Who has which fingerprint, and so how much it says that two have it."""

from collections import defaultdict
from collections.abc import Hashable, Iterable
from math import fsum, isqrt, log, sqrt


def usual_limit(pieces: int) -> int:
    """Return the most pieces that can share something rare: a ring of four, but never all."""
    return max(2, min(pieces - 1, max(4, isqrt(pieces)), 30))


class Census:
    """Counts who shares each fingerprint. Pieces of work go by their index."""

    def __init__(self, held: list[dict[Hashable, float]], common_above: int) -> None:
        self._held, self._common_above = held, common_above
        self.holders: dict[Hashable, list[int]] = defaultdict(list)
        for piece, sizes in enumerate(held):
            for key in sizes:
                self.holders[key].append(piece)
        # By the number of holders: 1 for two, falling to nearly 0 for the whole class.
        n = max(len(held), 2)
        self._rarity = [log(n / max(holders - 1, 1), n) for holders in range(n + 1)]
        self._totals = [self._weight(piece, sizes) for piece, sizes in enumerate(held)]

    def is_rare(self, key: Hashable) -> bool:
        return len(self.holders[key]) <= self._common_above

    def evidence(self, piece: int) -> dict[int, float]:
        """Return the weight of the rare fingerprints that each other piece shares with this one."""
        found: dict[int, float] = defaultdict(float)
        for key, size in self._held[piece].items():
            if 1 < len(holders := self.holders[key]) <= self._common_above:
                weight = size * self._rarity[len(holders)]
                for other in holders:
                    found[other] += weight
        found.pop(piece, None)
        return found

    def shared(self, a: int, b: int) -> set[Hashable]:
        return self._held[a].keys() & self._held[b].keys()

    def share(self, a: int, b: int) -> float:
        """Return how much of two pieces is the same, from 0 to 1. Common things count for less."""
        whole = sqrt(self._totals[a] * self._totals[b])
        return min(self._weight(a, self.shared(a, b)) / whole, 1) if whole else 0

    def _weight(self, piece: int, keys: Iterable[Hashable]) -> float:
        sizes, rarity, holders = self._held[piece], self._rarity, self.holders
        return fsum([sizes[key] * rarity[len(holders[key])] for key in keys])
