"""Masks what could identify a person, in text that is to be committed. Names and addresses are not found."""

import re

_EMAIL = re.compile(r"(?<![\w.+%-])[\w.+%'-]{1,64} ?@ ?[\w-]{1,63}(?:\.[\w-]{1,63}){1,8}")
_DIGITS = re.compile(r"(?<![\d])(?:\+ ?)?\(?\d(?:[ .\u00a0\u2011/()-]{0,2}\d){6,}")
_NOT_PERSONAL = re.compile(r"\d{4}-\d\d-\d\d( \d\d)?|\d\d?[./-]\d\d?[./-]\d{4}|(19|20)\d\d ?- ?(19|20)\d\d")
_SHORTEST_CARD = 13


def masked(text: str) -> str:
    """Any run of seven digits or more that is no date is taken for a phone or a card: too much beats too little."""

    def number(match: re.Match[str]) -> str:
        if _NOT_PERSONAL.fullmatch(match[0]):
            return match[0]
        return "[card]" if sum(map(str.isdigit, match[0])) >= _SHORTEST_CARD and "+" not in match[0] else "[phone]"

    return _DIGITS.sub(number, _EMAIL.sub("[email]", text))
