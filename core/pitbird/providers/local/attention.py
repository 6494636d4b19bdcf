"""Attention that computes and stores a prompt prefix once for a whole batch.

The library's own cache holds a copy of the prefix for every row and copies all of it again at every token, which is
most of the cost of a batch with a long system prompt. Here each row stores only its own tokens, and attends to the
one shared copy.
"""

from dataclasses import dataclass, field
from typing import Any

import torch
import transformers

from pitbird.providers.local.hub import is_out_of_memory

NAME = "pitbird_shared_prefix"
_GROWTH = 64  # slots added to a row's memory at a time


@dataclass
class Memory:
    """The keys and values of a batch, by layer. Padding goes between the prefix and a row's own tokens."""

    prefix: "Memory | None" = None
    layers: dict[int, tuple[Any, Any]] = field(default_factory=dict)
    positions: Any = None
    """The position of each stored token, by row; -1 for padding."""

    @property
    def length(self) -> int:
        return 0 if self.positions is None else int(self.positions.shape[1])

    def keep(self, rows: Any) -> None:
        self.positions = self.positions[rows]
        for layer, (keys, values) in self.layers.items():
            self.layers[layer] = keys[rows.to(keys.device)], values[rows.to(keys.device)]

    def store(self, layer: int, keys: Any, values: Any) -> tuple[Any, Any]:
        """Add the newest tokens, and return everything that the layer holds."""
        end, held = self.length, self.layers.get(layer)
        start = end - keys.shape[2]
        if held is None:
            self.layers[layer] = keys, values
            return keys, values
        if held[0].shape[2] < end:
            held = self.layers[layer] = _grown(held[0]), _grown(held[1])
        held[0][:, :, start:end], held[1][:, :, start:end] = keys, values
        return held[0][:, :, :end], held[1][:, :, :end]

    def shared(self, layer: int) -> tuple[Any, Any] | None:
        return self.prefix.layers[layer] if self.prefix else None


def _grown(tensor: Any) -> Any:
    return torch.nn.functional.pad(tensor, (0, 0, 0, _GROWTH))


def forward(network: Any, memory: Memory, tokens: Any, positions: Any) -> Any:
    """Feed more tokens to every row, and return the scores of each row's next token."""
    memory.positions = positions if memory.positions is None else torch.cat([memory.positions, positions], dim=1)
    output = network(
        input_ids=tokens,
        position_ids=positions.clamp(min=0),
        use_cache=False,
        logits_to_keep=1,
        pitbird=_Step(memory, positions),
    )
    return output.logits[:, -1].float()


class _Step:
    """One forward pass. Every layer with the same window shares one mask."""

    def __init__(self, memory: Memory, positions: Any) -> None:
        self.memory, self.positions = memory, positions
        self._masks: dict[int | None, Any] = {}

    def visible(self, window: int | None) -> Any:
        if window not in self._masks:
            seen = self.memory.positions
            if self.memory.prefix:
                seen = torch.cat([self.memory.prefix.positions.expand(len(seen), -1), seen], dim=1)
            asking, seen = self.positions[:, :, None], seen[:, None, :]
            mask = (seen <= asking) & (seen >= 0)
            if window:
                mask &= asking - seen < window
            self._masks[window] = (mask | (asking < 0))[:, None]  # padding must see something, or it turns to NaN
        return self._masks[window]


def _attend(module: Any, query: Any, keys: Any, values: Any, _mask: Any, **options: Any) -> tuple[Any, None]:
    if options.get("softcap") or options.get("s_aux") is not None:
        raise NotImplementedError("this model's attention is not the plain kind")
    step: _Step = options["pitbird"]
    own, shared = step.memory.store(module.layer_idx, keys, values), step.memory.shared(module.layer_idx)
    visible = step.visible(options.get("sliding_window")).to(query.device)
    scale = options.get("scaling") or query.shape[-1] ** -0.5
    if shared and query.shape[2] == 1:
        return _attend_to_both(query * scale, shared, own, visible), None
    if shared:
        keys, values = (torch.cat([s.expand(len(o), -1, -1, -1), o], dim=2) for s, o in zip(shared, own, strict=True))
        own = keys, values
    output = torch.nn.functional.scaled_dot_product_attention(
        query, *(part.repeat_interleave(query.shape[1] // part.shape[1], dim=1) for part in own), visible, scale=scale
    )
    return output.transpose(1, 2).contiguous(), None


def _attend_to_both(query: Any, shared: tuple[Any, Any], own: tuple[Any, Any], visible: Any) -> Any:
    """One new token a row. All rows' queries meet the prefix in a single product, with no copy of it."""
    rows, heads, _, width = query.shape
    query = query.reshape(rows, own[0].shape[1], -1, width)
    to_shared = torch.einsum("bhgd,hsd->bhgs", query, shared[0][0])
    scores = torch.cat([to_shared, query @ own[0].transpose(2, 3)], dim=-1).float()
    weights = scores.masked_fill_(~visible, -torch.inf).softmax(dim=-1).to(query.dtype)
    split = to_shared.shape[-1]
    output = torch.einsum("bhgs,hsd->bhgd", weights[..., :split], shared[1][0]) + weights[..., split:] @ own[1]
    return output.reshape(rows, 1, heads, -1)


transformers.AttentionInterface.register(NAME, _attend)


def adopt(network: Any) -> bool:
    """Switch a model to this attention if a trial shows that it then computes what it computed before."""
    config = network.config.get_text_config()
    rope = str(getattr(config, "rope_parameters", ""))
    # What a short trial cannot show: chunked attention, and positions that rescale with the longest row.
    if (
        config.is_encoder_decoder
        or getattr(config, "attention_chunk_size", None)
        or "dynamic" in rope
        or "longrope" in rope
    ):
        return False
    tokens = torch.arange(10, 22, device=network.device)[None]
    positions = tokens - 10
    expected = network(input_ids=tokens, use_cache=False).logits[:, -1].float()
    native = network.config._attn_implementation
    try:
        network.set_attn_implementation(NAME)
        prefix = Memory()
        forward(network, prefix, tokens[:, :6], positions[:, :6])
        memory = Memory(prefix)
        forward(network, memory, tokens[:, 6:-1], positions[:, 6:-1])
        error = (forward(network, memory, tokens[:, -1:], positions[:, -1:]) - expected).norm() / expected.norm()
        every_layer = len(memory.layers) == config.num_hidden_layers
        if every_layer and error < (1e-3 if network.dtype == torch.float32 else 0.1):
            return True
    except Exception as failure:
        if is_out_of_memory(failure):
            raise
    network.set_attn_implementation(native)
    return False
