"""Masks what could identify a person, in text that is to be committed. Names and addresses are not found."""

import re

_EMAIL = re.compile(r"[\w.+%'-]{1,64} ?(?:[@\uff20]|%40|%2540) ?[\w-]{1,63}(?:\.[\w-]{1,63}){1,8}")
_GAP = r"[\s./()\u00ad\u00b7\u200b-\u200d\u2010-\u2015\u2060\u2212\uff0d-]"
_DIGITS = re.compile(rf"(?<!\d)(?:\d{{4}}(?:, ?\d{{4}}){{3}}(?!\d)|(?:\+ ?)?\(?\d(?:{_GAP}{{0,4}}\d){{6,}})")
_YEAR, _DAY = r"(?:19|20)\d\d", r"(?:[0-2]?\d|3[01])"
_DATE = rf"(?:{_YEAR}-[01]\d-[0-3]\d(?: [0-2]\d)?|{_DAY}[./-]{_DAY}[./-]{_YEAR})"
_NOT_PERSONAL = re.compile(rf"\(?(?:{_DATE}(?:{_GAP}{{1,4}}{_DATE})*|{_YEAR} ?[\u2013-] ?{_YEAR})")
_SHORTEST_CARD = 13


def masked(text: str) -> str:
    """Any run of seven digits or more that is no date is taken for a phone or a card: too much beats too little."""

    def number(match: re.Match[str]) -> str:
        if _NOT_PERSONAL.fullmatch(match[0]):
            return match[0]
        return "[card]" if sum(map(str.isdigit, match[0])) >= _SHORTEST_CARD and "+" not in match[0] else "[phone]"

    return _DIGITS.sub(number, _EMAIL.sub("[email]", text))
