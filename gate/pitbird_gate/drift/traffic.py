"""Input drift: the share of live requests that no golden case covers, and the clusters among them."""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any, Literal

import numpy as np

from pitbird.domain.language import language_of
from pitbird.domain.sentences import topic
from pitbird.stats.intervals import Interval, wilson
from pitbird.stats.paired import Tally, fisher

ALPHA = 0.01
"""Shared by the test of the whole share and those of the clusters."""
SMALLEST_SHARE, SMALLEST_CLUSTER = 0.03, 5
_NEIGHBOUR, _MEMBER, _MOST_CLUSTERS, _EXAMPLES = 0.4, 0.45, 20, 3
MASKS = re.compile(r"\(?\[(?:email|phone|card)\]\)?")
_SMALL_TALK = frozenset(
    "a afternoon again all alright awesome bye cheers cool day evening fine good goodbye got great hello hey hi "  # noqa: SIM905
    "it k lot many morning much nice no nope ok okay perfect please right so sounds sure thank thanks thx ty very "
    "yeah yep yes you gracias hola vale merci bonjour oui danke hallo ja grazie ciao obrigado obrigada bedankt".split()
)


@dataclass
class Cluster:
    kind: Literal["topic", "language"]
    name: str
    size: int
    share: float
    earlier_share: float | None
    p_value: float | None
    new: bool
    members: list[int] = field(default_factory=list)
    """Positions among the recent requests, the most typical and distinct ones first."""


@dataclass
class Traffic:
    requests: int
    uncovered: float
    interval: Interval
    earlier_requests: int
    earlier_uncovered: float | None
    p_value: float | None
    rose: bool
    clusters: list[Cluster]
    covered: list[bool]

    @property
    def drifted(self) -> bool:
        return self.rose or any(cluster.new for cluster in self.clusters)


def analyse(
    golden: Sequence[str], recent: Sequence[str], earlier: Sequence[str], vectors: dict[str, Any], near: float
) -> Traffic:
    """Clusters are found in both windows together, so that testing one window against the other is fair."""
    texts, count = [*recent, *earlier], len(recent)
    points, cases = (np.array([vectors[text] for text in own], dtype=np.float32) for own in (texts, golden))
    spoken = {language for text in golden if (language := language_of(text))}
    foreign = [language if (language := language_of(text, besides=spoken)) and spoken else None for text in texts]
    nearest = np.concatenate([(points[n : n + 500] @ cases.T).max(axis=1) for n in range(0, len(points), 500)])
    covered = (nearest >= near) & np.array([language is None for language in foreign])
    groups: list[tuple[Literal["topic", "language"], list[int]]] = [
        ("language", [n for n, own in enumerate(foreign) if own == language])
        for language in dict.fromkeys(filter(None, foreign))
    ]
    asking = [int(n) for n in np.flatnonzero(~covered) if not foreign[n] and not _is_small_talk(texts[n])]
    groups += [("topic", members) for members in _topics(points, asking)]
    alpha, clusters = ALPHA / (1 + len(groups)), []
    for kind, members in groups:
        own = [n for n in members if n < count]
        if len(own) >= max(SMALLEST_CLUSTER, SMALLEST_SHARE * count):
            was, p_value = _compared(len(own), count, len(members) - len(own), len(earlier))
            name = _keywords([texts[n] for n in own], texts) if kind == "topic" else foreign[own[0]] or ""
            new = p_value is None or p_value <= alpha
            clusters.append(Cluster(kind, name, len(own), len(own) / count, was, p_value, new, _typical(points, own)))
    loose = int((~covered[:count]).sum())
    was, p_value = _compared(loose, count, int((~covered[count:]).sum()), len(earlier))
    rose = p_value is not None and p_value <= alpha
    clusters.sort(key=lambda cluster: (not cluster.new, -cluster.size))
    return Traffic(
        count, loose / count, wilson(loose, count), len(earlier), was, p_value, rose, clusters, covered[:count].tolist()
    )


def _is_small_talk(text: str) -> bool:
    """Greetings, thanks and assent lie close together, and are no topic."""
    return _SMALL_TALK.issuperset(re.findall(r"\w+", MASKS.sub("", text).casefold()))


def _compared(hits: int, count: int, earlier_hits: int, earlier: int) -> tuple[float | None, float | None]:
    return (
        (earlier_hits / earlier, fisher(Tally(hits, count), Tally(earlier_hits, earlier))) if earlier else (None, None)
    )


def _topics(points: Any, loose: list[int]) -> list[list[int]]:
    """Again and again: start from the request with the most neighbours, and take all that lie near their centre."""
    own, found = points[loose], list[list[int]]()
    neighbours, free = own @ own.T >= _NEIGHBOUR, np.ones(len(loose), dtype=bool)
    while free.any() and len(found) < _MOST_CLUSTERS:
        members = neighbours[((neighbours & free).sum(axis=1) * free).argmax()] & free
        for _ in range(5):
            centre = own[members].mean(axis=0)
            members = free & (own @ centre >= _MEMBER * np.linalg.norm(centre))
        if members.sum() < SMALLEST_CLUSTER:
            break
        found.append([int(loose[n]) for n in np.flatnonzero(members)])
        free &= ~members
    return found


def _typical(points: Any, members: list[int]) -> list[int]:
    ranked = [members[n] for n in np.argsort(-(points[members] @ points[members].mean(axis=0)), kind="stable")]
    examples: list[int] = []
    for member in ranked:
        if len(examples) < _EXAMPLES and all(points[member] @ points[other] < 0.85 for other in examples):
            examples.append(member)
    return examples + [member for member in ranked if member not in examples]


def _keywords(own: list[str], everything: list[str]) -> str:
    inside, overall = (
        Counter(w for text in texts for w in set(re.findall(r"[^\W\d]{4,}", MASKS.sub("", text).lower())))
        for texts in (own, everything)
    )
    words = sorted(
        (word for word in inside if topic(word)), key=lambda word: (-(inside[word] ** 2) / overall[word], word)
    )
    return ", ".join(words[:3]) or "no common word"
