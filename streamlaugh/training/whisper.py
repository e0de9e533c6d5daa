"""Pretrained Whisper encoders, and the surgery that turns the smallest into the fast model's starting point."""

from typing import Any

import torch
from torch import Tensor
from torch.nn import functional
from transformers import WhisperModel

from streamlaugh.training.melbank import MELS
from streamlaugh.training.network import WIDTH, Block, Encoder


def pretrained_encoder(name: str) -> Any:
    return WhisperModel.from_pretrained(name).encoder.eval().requires_grad_(False)


def convolved(whisper: Any, mel: Tensor) -> Tensor:
    """The input of Whisper's first layer, at 20 ms frames, for audio of any length up to 30 s."""
    x = functional.pad(functional.gelu(whisper.conv1(mel.transpose(1, 2))), (1, 1)).transpose(1, 2)
    # The second convolution as a matrix product, which int8 makes a quarter of the size.
    taps = torch.cat([x[:, 0:-2:2], x[:, 1:-1:2], x[:, 2::2]], dim=2)
    kernel = whisper.conv2.weight.permute(2, 1, 0).reshape(-1, whisper.conv2.out_channels)
    frames = int(x.shape[1]) // 2 - 1  # a plain number, so that an export keeps only these positions
    return functional.gelu(taps @ kernel + whisper.conv2.bias) + whisper.embed_positions.weight[:frames]


def attention_heads(projection: Tensor, heads: int) -> Tensor:
    return projection.unflatten(2, (heads, -1)).transpose(1, 2)


@torch.no_grad()
def transplant(whisper: Any, encoder: Encoder, mel: Tensor) -> None:
    """Give `encoder` Whisper's weights. `mel` is sample audio, which shows what attention and neurons do."""
    _transplant_stem(whisper, encoder)
    x = convolved(whisper, mel)
    for index, (layer, block) in enumerate(zip(whisper.layers, encoder.blocks, strict=False)):
        assert isinstance(block, Block)
        x = x + _transplant_attention(layer, block, x)
        x = x + _transplant_feed_forward(layer, block, x)
        if index == 0:
            block.out.bias.add_(whisper.embed_positions.weight[: x.shape[1]].mean(0))


def _transplant_stem(whisper: Any, encoder: Any) -> None:
    """The first convolution at two places in a frame's four hops, and the second over those two."""
    first, second = encoder.stem[0], encoder.stem[2]
    taps = whisper.conv1.weight.transpose(1, 2).flatten(1)
    first.weight.copy_(torch.cat([functional.pad(taps, (0, MELS)), functional.pad(taps, (MELS, 0))]))
    first.bias.copy_(whisper.conv1.bias.repeat(2))
    early, middle, late = whisper.conv2.weight.unbind(2)
    second.weight.copy_(torch.cat([early + middle / 2, late + middle / 2], dim=1))
    second.bias.copy_(whisper.conv2.bias)


def _transplant_attention(layer: Any, block: Block, x: Tensor) -> Tensor:
    """Each head's kernel starts as its mean attention by distance, with the future folded onto the past."""
    attention, normed = layer.self_attn, layer.self_attn_layer_norm(x)
    query, key, value = (
        attention_heads(project(normed), attention.num_heads)
        for project in (attention.q_proj, attention.k_proj, attention.v_proj)
    )
    weights = (query @ key.transpose(2, 3) * query.shape[-1] ** -0.5).softmax(-1)
    frames = torch.arange(x.shape[1])
    distance = ((frames[:, None] - frames).abs() + 1) // 2  # in 40 ms frames
    mean = weights.mean(0)
    profile = torch.stack([(mean * (distance == d)).sum(2).mean(1) for d in range(block.past_frames, -1, -1)], dim=1)
    kernel = profile.repeat_interleave(WIDTH // attention.num_heads, dim=0)

    block.mix_norm.load_state_dict(layer.self_attn_layer_norm.state_dict())
    block.value.weight.copy_(attention.v_proj.weight)
    block.mix.weight.copy_(kernel[:, None, None])
    block.out.weight.copy_(attention.out_proj.weight)
    result = attention.out_proj((weights @ value).transpose(1, 2).flatten(2))
    near = block.value(normed).mean((0, 1)) * kernel.sum(1)
    block.out.bias.copy_(result.mean((0, 1)) - block.out.weight @ near)  # what far frames add, on average
    return result


def _transplant_feed_forward(layer: Any, block: Block, x: Tensor) -> Tensor:
    """Keep the neurons that change the output most; the mean of the others goes into the bias."""
    hidden = functional.gelu(layer.fc1(layer.final_layer_norm(x)))
    order = (hidden.std((0, 1)) * layer.fc2.weight.norm(dim=0)).argsort(descending=True)
    kept, dropped = order[: block.widen.out_features], order[block.widen.out_features :]
    block.feed_norm.load_state_dict(layer.final_layer_norm.state_dict())
    block.widen.weight.copy_(layer.fc1.weight[kept])
    block.widen.bias.copy_(layer.fc1.bias[kept])
    block.narrow.weight.copy_(layer.fc2.weight[:, kept])
    block.narrow.bias.copy_(layer.fc2.bias + layer.fc2.weight[:, dropped] @ hidden.mean((0, 1))[dropped])
    return layer.fc2(hidden)
