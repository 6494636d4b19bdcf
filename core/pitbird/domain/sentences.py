"""Splits text into sentences, and finds which of them speak of the same thing."""

import re
import unicodedata

_BOUNDARY = re.compile(r"(?<=[.!?…])(?<!\b[A-Z]\.)(?<!\b[a-z]\.[a-z]\.)(?<!\b[DMS]r\.)[\"')\]]*\s+|(?<=[。！？])|\n+")
_MARKUP = re.compile(r"^[\s*#>•-]*(?:\d{1,2}[.)](?:\s+|$))?|\*\*|__")
_STEM = 5
_COMMON = frozenset(
    "the and for are you your our can will has have with that this from any all was but not its "  # noqa: SIM905
    "los las del que con por para una sus les des est pour dans vous nous sur".split()
)


def folded(text: str) -> str:
    """In lower case and without accents."""
    letters = unicodedata.normalize("NFD", text.casefold())
    return "".join(letter for letter in letters if not unicodedata.combining(letter))


def sentences(text: str) -> list[str]:
    parts = (_MARKUP.sub("", part).strip() for part in _BOUNDARY.split(text))
    return [part for part in parts if any(map(str.isalnum, part))]


def topic(text: str) -> frozenset[str]:
    """The stems of the words that carry meaning."""
    words = re.findall(r"\w+", text.casefold())
    return frozenset(word[:_STEM] for word in words if (len(word) > 2 or word.isdigit()) and word not in _COMMON)


def passages(parts: list[str], most_characters: int) -> list[str]:
    """Neighbouring sentences, joined up to a length."""
    joined: list[str] = []
    for part in parts:
        if joined and len(joined[-1]) + len(part) < most_characters:
            joined[-1] += f" {part}"
        else:
            joined.append(part)
    return joined
