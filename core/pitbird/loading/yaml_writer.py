"""Writes YAML that people edit, and that reads back as the same data."""

from typing import Any

import yaml

from pitbird.loading.yaml_reader import is_bare


class _Dumper(yaml.SafeDumper):
    def ignore_aliases(self, data: Any) -> bool:
        return True


def _text(dumper: _Dumper, text: str) -> yaml.ScalarNode:
    plain_lines = "\n" in text and text.replace("\n", "").isprintable()
    style = "|" if plain_lines else '"' if is_bare(text) or not text.isprintable() else None
    return dumper.represent_scalar("tag:yaml.org,2002:str", str(text), style)


_Dumper.add_representer(str, _text)


def as_yaml(data: Any) -> str:
    return yaml.dump(data, Dumper=_Dumper, sort_keys=False, allow_unicode=True, width=116).removesuffix("...\n")
