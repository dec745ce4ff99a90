"""Ranks the pairs whose likeness stands out from the rest of the class."""

from collections.abc import Hashable, Iterable, Iterator
from dataclasses import dataclass
from functools import lru_cache
from heapq import nlargest
from statistics import median_low

from autograder.notebook.submission import Submission
from autograder.similarity.census import Census, usual_limit
from autograder.similarity.mistakes import mistakes_in
from autograder.similarity.passages import Located, passages
from autograder.similarity.reading import MAX_CHARACTERS, TRAITS, Block, Given, Trait
from autograder.similarity.records import Comparison, Pair, PieceOfWork, SharedMistake

# What is enough alone, in tokens or words that nobody else has, where the two are otherwise the
# same. The less alike they are, the more it takes: up to so many times a usual closest match more.
_ENOUGH: dict[Trait, float] = {"shape": 60, "spelling": 50, "words": 15}
_TIMES_USUAL = 3
_MISTAKE = 0.3  # the strength of a mistake that nobody else made


@dataclass(frozen=True)
class _KeptWork:
    """What is kept of a piece of work: no data files, pictures or outputs."""

    owner: str
    partners: list[str]
    blocks: list[Block]
    mistakes: list[tuple[str, str]]


def similar_pairs(
    work: Iterable[PieceOfWork], handout: Submission, *, common_above: int | None = None
) -> Comparison:
    """Find the pairs that stand out. What more than `common_above` share is no evidence."""
    given = Given(handout)
    entries, notes = _read(work, given)
    limit = common_above or usual_limit(len(entries))
    held: dict[Trait, list[dict[Hashable, float]]] = {t: [{} for _ in entries] for t in TRAITS}
    for piece, entry in enumerate(entries):
        for _, trait, (key, size, _, _) in given.fingerprints(entry.blocks):
            held[trait][piece][key] = size
    censuses = {trait: Census(held[trait], limit) for trait in TRAITS}
    mistakes = Census([dict.fromkeys(entry.mistakes, _MISTAKE) for entry in entries], limit)

    @lru_cache(maxsize=64)
    def located(piece: int) -> Located:
        return Located(entries[piece].blocks, given)

    pairs = [
        Pair(
            students=(entries[a].owner, entries[b].owner),
            partners=(entries[a].partners, entries[b].partners),
            strength=round(strength, 2),
            code=round(censuses["shape"].share(a, b), 2),
            prose=round(censuses["words"].share(a, b), 2),
            mistakes=[
                SharedMistake(*mistake, len(mistakes.holders[mistake]))
                for mistake in entries[a].mistakes
                if mistake in entries[b].mistakes and mistakes.is_rare(mistake)
            ],
            passages=passages(located(a), located(b), censuses),
        )
        for a, b, strength in _strengths(entries, censuses, mistakes, limit)
        if strength >= 1
    ]
    pairs.sort(key=lambda pair: (-pair.strength, pair.students))
    return Comparison(pairs=pairs, compared=len(entries), common_above=limit, notes=notes)


def _read(work: Iterable[PieceOfWork], given: Given) -> tuple[list[_KeptWork], list[str]]:
    """Read the pieces, without untouched handouts, which would make common answers look rare."""
    entries, notes = [], []
    for piece in work:
        blocks, is_whole = given.own_blocks(piece.submission)
        if problem := piece.submission.problem:
            notes.append(f"{piece.owner} was left out: {problem}")
        elif blocks:
            entries.append(
                _KeptWork(piece.owner, piece.partners, blocks, mistakes_in(piece.result))
            )
        if not is_whole:
            notes.append(f"Only {MAX_CHARACTERS:,} characters of {piece.owner}'s were compared.")
    return sorted(entries, key=lambda entry: entry.owner), notes


def _strengths(
    entries: list[_KeptWork], censuses: dict[Trait, Census], mistakes: Census, limit: int
) -> Iterator[tuple[int, int, float]]:
    """Score each piece against its closest matches only, so the work grows with the class."""
    members = [{entry.owner, *entry.partners} for entry in entries]
    closest: dict[Trait, list[float]] = {trait: [] for trait in TRAITS}
    candidates: dict[tuple[int, int], tuple[dict[Trait, float], float]] = {}
    for a in range(len(entries)):
        found = {trait: census.evidence(a) for trait, census in censuses.items()}
        slips = mistakes.evidence(a)
        at_most = dict(slips)
        for trait, evidence in found.items():
            others = [b for b in evidence if members[a].isdisjoint(members[b])]
            closest[trait].append(max(map(evidence.__getitem__, others), default=0))
            for b in others:
                at_most[b] = at_most.get(b, 0) + evidence[b] / _ENOUGH[trait]
        for b in nlargest(limit, at_most, key=at_most.__getitem__):
            if at_most[b] >= 1 and members[a].isdisjoint(members[b]):
                weights = {trait: found[trait].get(b, 0) for trait in TRAITS}
                candidates.setdefault((min(a, b), max(a, b)), (weights, slips.get(b, 0)))

    usual = {trait: median_low(closest[trait] or [0]) for trait in TRAITS}
    for (a, b), (weights, strength) in sorted(candidates.items()):
        for trait, weight in weights.items():
            unlike = 1 - censuses[trait].share(a, b) if weight else 1
            strength += weight / (_ENOUGH[trait] + _TIMES_USUAL * usual[trait] * unlike)
        yield a, b, strength
