"""Small models that read text: embeddings, classifiers and NLI. Text past a model's window is read in parts."""

from collections.abc import Callable, Sequence
from functools import cache
from typing import Any

import torch
import transformers

from pitbird.providers.local.model import pick_device
from pitbird.providers.local.settings import Weights

CLASSIFIER_WINDOW = 128
"""Tokens. In a longer window, a kind opening drowns a hostile sentence."""
_BATCH = 32
_SPARE_TOKENS = 8  # special tokens, and a cut word that splits differently on its own
_LONGEST_WINDOW = 512
Chances = dict[str, float]


def _parts(tokenizer: Any, text: str, window: int) -> list[tuple[str, int]]:
    """All of `text`, in parts that fit the window, with their lengths. A part ends with a sentence where it can."""
    spans = tokenizer(text, add_special_tokens=False, return_offsets_mapping=True, verbose=False)["offset_mapping"]
    size, parts, start = window - _SPARE_TOKENS, [], 0
    while len(spans) - start > size:
        ends = (
            n for n in range(start + size, start + size // 2, -1) if text[: spans[n - 1][1]].endswith(tuple(".!?\n"))
        )
        end = next(ends, start + size)
        parts.append((text[spans[start][0] : spans[end][0]], end - start))
        start = end
    return [*parts, (text[spans[start][0] :] if start else text, max(1, len(spans) - start))]


def _whole(tokenizer: Any, texts: Sequence[str], window: int, read: Callable[[list[str]], Any]) -> list[list[Any]]:
    """For each text, the length and the reading of each of its parts."""
    split = [_parts(tokenizer, text, window) for text in texts]
    readings = iter(read([part for parts in split for part, _ in parts]))
    return [[(length, next(readings)) for _, length in parts] for parts in split]


@cache
def _embedder(weights: Weights) -> Any:
    from sentence_transformers import SentenceTransformer

    revision = None if weights.is_folder else weights.version
    return SentenceTransformer(weights.name, revision=revision, device=pick_device("auto"))


def embed(weights: Weights, texts: Sequence[str]) -> list[list[float]]:
    """Unit vectors. A long text's is the mean of its parts', by length."""
    model = _embedder(weights)

    def encode(parts: list[str]) -> Any:
        return model.encode(parts, batch_size=_BATCH, normalize_embeddings=True, convert_to_tensor=True).float()

    read = _whole(model.tokenizer, texts, model.max_seq_length or _LONGEST_WINDOW, encode)
    vectors = (torch.nn.functional.normalize(sum(size * vector for size, vector in parts), dim=0) for parts in read)
    return [[round(value, 6) for value in vector.tolist()] for vector in vectors]


@cache
def _classifier(weights: Weights) -> tuple[Any, Any]:
    source = weights.source() | {"trust_remote_code": False}
    network, loaded = transformers.AutoModelForSequenceClassification.from_pretrained(
        **source, dtype=torch.float32, output_loading_info=True
    )
    if loaded["missing_keys"]:  # the library would fill them with random numbers
        raise ValueError("it is not a trained classifier")
    return transformers.AutoTokenizer.from_pretrained(**source), network.to(pick_device("auto")).eval()


def _chances(weights: Weights, texts: list[str], seconds: list[str] | None = None) -> list[Chances]:
    tokenizer, network = _classifier(weights)
    config, results = network.config, {}
    independent = config.problem_type == "multi_label_classification" or config.num_labels == 1
    order = sorted(range(len(texts)), key=lambda n: len(texts[n]) + len(seconds[n] if seconds else ""))
    for start in range(0, len(order), _BATCH):
        batch = order[start : start + _BATCH]
        sides = [[side[n] for n in batch] for side in (texts, seconds) if side]
        with torch.inference_mode():
            scores = network(**tokenizer(*sides, padding=True, return_tensors="pt").to(network.device)).logits
        for index, row in zip(batch, (scores.sigmoid() if independent else scores.softmax(-1)).tolist(), strict=True):
            results[index] = {config.id2label[n].lower(): round(chance, 6) for n, chance in enumerate(row)}
    return [results[index] for index in range(len(texts))]


def classify(weights: Weights, texts: Sequence[str]) -> list[list[Any]]:
    """For each text, the length and the label probabilities of each of its parts."""
    return _whole(_classifier(weights)[0], texts, CLASSIFIER_WINDOW, lambda parts: _chances(weights, parts))


def infer(weights: Weights, pairs: Sequence[Sequence[str]]) -> list[list[Chances]]:
    """For each premise and claim: for each part of the claim, each label's highest probability over the premise."""
    tokenizer = _classifier(weights)[0]
    window = min(tokenizer.model_max_length, _LONGEST_WINDOW)
    split = [
        (_parts(tokenizer, premise, window * 2 // 3), _parts(tokenizer, claim, window // 3)) for premise, claim in pairs
    ]
    crossed = [(premise, claim) for premises, claims in split for claim, _ in claims for premise, _ in premises]
    readings = iter(_chances(weights, [premise for premise, _ in crossed], [claim for _, claim in crossed]))

    def highest(count: int) -> Chances:
        rows = [next(readings) for _ in range(count)]
        return {label: max(row[label] for row in rows) for label in rows[0]}

    return [[highest(len(premises)) for _ in claims] for premises, claims in split]


@cache
def _analyzer(weights: Weights) -> Any:
    from huggingface_hub import snapshot_download
    from pysentimiento import create_analyzer

    files = ["*.json", "*.txt", "*.model", "*.safetensors"]
    folder = (
        weights.name
        if weights.is_folder
        else snapshot_download(weights.name, revision=weights.version, allow_patterns=files)
    )
    return create_analyzer(task="sentiment", lang="es", model_name=folder)


def classify_spanish(weights: Weights, texts: Sequence[str]) -> list[list[Any]]:
    """Like `classify`, through pysentimiento, which reads 128 tokens and drops the rest without a word."""
    from pysentimiento.preprocessing import preprocess_tweet

    analyzer = _analyzer(weights)

    def predict(parts: list[str]) -> list[Chances]:
        with torch.inference_mode():
            return [{label.lower(): p for label, p in analyzer.predict(part).probas.items()} for part in parts]

    # Its preprocessing spells out emoji, which lengthens the text, so it comes before the split.
    prepared = [preprocess_tweet(text, **analyzer.preprocessing_args) for text in texts]
    return _whole(analyzer.tokenizer, prepared, CLASSIFIER_WINDOW, predict)
