"""How far annotators agree."""

from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Mapping
from itertools import combinations

Confusion = Counter[tuple[str, str]]


def confusions(films: Iterable[Mapping[str, str]]) -> dict[tuple[str, str], Confusion]:
    """From each film's answers by annotator: for each pair, films by the two answers."""
    pairs: dict[tuple[str, str], Confusion] = defaultdict(Counter)
    for answers in films:
        for first, second in combinations(sorted(answers), 2):
            pairs[first, second][answers[first], answers[second]] += 1
    return dict(sorted(pairs.items()))


def cohen_kappa(confusion: Confusion) -> float | None:
    """None where it is undefined: both gave one and the same answer throughout."""
    from sklearn.metrics import cohen_kappa_score  # Slow to load.

    if len({answer for pair in confusion for answer in pair}) < 2:
        return None
    first, second = zip(*confusion, strict=True)
    return float(cohen_kappa_score(first, second, sample_weight=list(confusion.values())))


def fleiss_kappa(films: Iterable[Collection[str]]) -> float | None:
    """Over the films with two answers or more. Their numbers may differ; films weigh the same."""
    counted = [(Counter(answers), len(answers)) for answers in films if len(answers) > 1]
    shares: dict[str, float] = defaultdict(float)
    observed = 0.0
    for counts, total in counted:
        observed += sum(n * (n - 1) for n in counts.values()) / (total * (total - 1)) / len(counted)
        for answer, n in counts.items():
            shares[answer] += n / total / len(counted)
    chance = sum(share**2 for share in shares.values())
    return (observed - chance) / (1 - chance) if len(shares) > 1 else None
