"""What to load, and how to decode."""

import re
from collections.abc import Sequence
from typing import NamedTuple

from pydantic import Field

from pitbird.domain.values import Object, Strict, Texts


class Weights(NamedTuple):
    """Arms with equal weights share one model in memory."""

    name: str
    version: str
    """The commit of a hub model, or the hash of a folder."""
    is_folder: bool
    dtype: str = "auto"
    quantization: str | None = None
    device: str = "auto"

    def source(self) -> dict[str, str]:
        """The arguments for `from_pretrained`."""
        return {"pretrained_model_name_or_path": self.name} | ({} if self.is_folder else {"revision": self.version})


class Decoding(Strict):
    """The `params` of a local model. Its own generation defaults are not applied, so the config says it all."""

    max_tokens: int = Field(256, ge=1)
    temperature: float = Field(0, ge=0)
    top_p: float = Field(1, gt=0, le=1)
    top_k: int = Field(0, ge=0)
    repetition_penalty: float = Field(1, gt=0)
    stop: Texts = Field([])
    seed: int = 0
    chat_template_kwargs: Object = Field({})


def word_pattern(words: Sequence[str]) -> re.Pattern[str] | None:
    """Matches any of these as a whole word or phrase, in any letter case."""
    spelt = "|".join(r"\s+".join(map(re.escape, word.split())) for word in words if word.strip())
    return re.compile(rf"(?<!\w)(?:{spelt})(?!\w)", re.IGNORECASE) if spelt else None
