"""Strategies that damage a valid document a little, so that most of a parser is still reached.

PITBIRD_FUZZ=30 makes every search 30 times as long.
"""

import copy
import csv
import io
import json
import os

import yaml
from hypothesis import Phase, settings
from hypothesis import strategies as st

# None of these leads out of the folder of the file that holds it, or names a host.
ODD_TEXT = [
    *("", " ", "x", "a\nb", "\0", "\ud800", "é", "İ", "²", "٣", "x" * 300, "a,b;c|d", "yes", "null", "5%", "1,5"),
    *("nan", "inf", "1e999", "-0", "9" * 5000, "0s", "999999999d", "{{", "{{x}}", "{{input}}", "{% x", "{}", "{0"),
    *("(", "[", "*", "**x", "\\d", "a{99999999999}", "(" * 300 + ")" * 300, "$", "$[", "a..b", "#", "#/x", "file://x"),
    *("a:b", ":", "tag:", '{"a": 1e999}', "[1]", "[[]]"),
]
ODD = [
    *ODD_TEXT,
    *(None, True, False, 0, 1, -1, 2, 0.5, 101, 2**63, 10**400, 1e308, 1e-320, float("inf"), float("nan")),
    *([], {}, [[]], [{}], [None], [""], [1, "x"], {"": ""}, {"x": None}, {"x": {"y": [1]}}, {"$ref": "#"}),
]
_ODD_BYTES = [*(bytes([byte]) for byte in b"\0\r\n\t \"',;|:-#&*!?[]{}%\xff\xe9\x85"), b"\xef\xbb\xbf", b"\xff\xfe"]
_ODD_BYTES += [b"\n---\n", b"<<: ", b"&a ", b"*a", b'"\\ud800"', b'"\\U99999999"', b"1e999", b"9" * 5000, b"sep="]


def searching(examples):
    """Shrinking is left out: a damaged document is at most a few steps from a valid one."""
    return settings(max_examples=examples * int(os.environ.get("PITBIRD_FUZZ", "1")), phases=[Phase.generate])


def _slots(node):
    for key in list(node) if isinstance(node, dict) else range(len(node)):
        yield node, key
        if isinstance(node[key], dict | list):
            yield from _slots(node[key])


def _mutate(document, keys, chance):
    holder = [json.loads(json.dumps(document))]
    for _ in range(chance.choice([1, 1, 1, 2, 3])):
        slots = list(_slots(holder))
        (parent, key), (other, other_key) = chance.choice(slots), chance.choice(slots)
        value = copy.deepcopy(chance.choice(ODD) if chance.random() < 0.85 else other[other_key])
        step = chance.choice(["set", "set", "set", "drop", "add", "add", "rename"])
        if step == "set" or parent is holder:
            parent[key] = value
        elif step == "drop":
            del parent[key]
        elif isinstance(parent, list):
            parent.append(chance.choice([value, copy.deepcopy(parent[key])]))
        elif step == "add":
            parent[chance.choice(keys or ODD_TEXT)] = value
        else:
            parent[chance.choice(chance.choice([keys, ODD_TEXT]) or ODD_TEXT)] = parent.pop(key)
    return holder[0]


def _garble(content, chance):
    for _ in range(chance.randint(1, 3)):
        at = chance.randint(0, len(content))
        content = content[:at] + chance.choice(_ODD_BYTES) + content[at + chance.choice([0, 0, 1, 5, 10**6]) :]
    return content


def saved(data, suffix):
    """The bytes of a file of this kind. In a table, what is not text is spelt as JSON."""
    rows = data if isinstance(data, list) else [data]
    if suffix == "yaml":
        text = yaml.safe_dump(data, sort_keys=False)
    elif suffix == "json":
        text = json.dumps(data)
    elif suffix == "jsonl":
        text = "".join(json.dumps(row) + "\n" for row in rows)
    else:
        rows = [row if isinstance(row, dict) else {"": row} for row in rows]
        columns = list(dict.fromkeys(key for row in rows for key in row))
        cells = [[row.get(column, "") for column in columns] for row in rows]
        spelt = [[cell if isinstance(cell, str) else json.dumps(cell) for cell in row] for row in cells]
        csv.writer(table := io.StringIO()).writerows([columns, *spelt])
        text = table.getvalue()
    return text.encode(errors="replace")


def mutated(*documents, keys=()):
    """One of the documents, with values swapped for odd ones, and entries dropped, added or renamed to `keys`."""
    return st.randoms(use_true_random=True).map(lambda chance: _mutate(chance.choice(documents), sorted(keys), chance))


def damaged(suffix, *documents, keys=()):
    """The bytes of a mutated document, or now and then of a valid one with stray bytes."""

    def damage(chance):
        document = chance.choice(documents)
        if chance.random() < 0.2:
            return _garble(saved(document, suffix), chance)
        return saved(_mutate(document, sorted(keys), chance), suffix)

    return st.randoms(use_true_random=True).map(damage)
