"""The network: a local stream of channels at each frequency position, and a full-band stream of one vector a frame."""

from dataclasses import dataclass, replace
from typing import NamedTuple

import torch
from torch import Tensor, nn
from torch.nn import functional

from . import features
from .spectra import BINS, analyse, apply_gain, synthesise

FLAGS = ("speech", "music", "clean", "room")
"""The per-frame logits: someone talks; music plays; there is nothing to remove; the speech is reverberant."""


@dataclass(frozen=True)
class Config:
    """Every size of the network. It is stored in the weights file."""

    bands: tuple[tuple[int, int], ...] = ((16, 4), (8, 8), (8, 16))
    """(positions, bins folded into each), from 0 Hz up."""
    channels: int = 64
    squeezed: int = 16
    """Channels of each position that pass to and from the full-band stream."""
    width: int = 192
    hidden: int = 512
    local: tuple[tuple[int, ...], ...] = ((1, 2), (4, 8), (3, 1))
    """Dilations of the local blocks, in groups. A full-band stage stands between each two groups."""
    full: tuple[tuple[int, ...], ...] = ((1, 3, 9), (6, 1))
    """Dilations of each full-band stage's blocks."""
    level_past: int = 48
    level_future: int = 48
    causal: bool = False
    """Convolutions look only back. Set `level_future` to 0 with it."""

    @property
    def positions(self) -> int:
        return sum(count for count, _ in self.bands)


class Output(NamedTuple):
    """Gains are compressed: raise them to 1 / 0.3, as `expand` does, before use."""

    dry: Tensor
    """(batch, frames, 256): takes the filtered spectrum to the direct sound."""
    wet: Tensor
    """(batch, frames, 256): takes the heard spectrum to the reverberant speech without noise."""
    flags: Tensor
    """(batch, frames, len(FLAGS)) logits."""


def expand(gain: Tensor) -> Tensor:
    """A compressed gain as an amplitude gain."""
    return (gain.clamp_min(1e-4).log() / features.COMPRESSION).exp()


def _gain(logit: Tensor) -> Tensor:
    """0 to 1.3, with a plateau at exactly 1 that gradients pass through."""
    rising = 1.4 * torch.sigmoid(logit.float())
    level = torch.where(rising > 1, (rising - 0.1).clamp_min(1), rising)
    return level.detach() + (rising - rising.detach())


class LocalBlock(nn.Module):
    """Three taps in time, SiLU, three taps in frequency, added to (batch, frames, positions, channels)."""

    def __init__(self, config: Config, dilation: int) -> None:
        super().__init__()
        self.lead = 2 * dilation if config.causal else 0
        padding = 0 if config.causal else dilation
        self.time = nn.Conv2d(config.channels, config.channels, (3, 1), dilation=(dilation, 1), padding=(padding, 0))
        self.frequency = nn.Conv2d(config.channels, config.channels, (1, 3), padding=(0, 1))

    def forward(self, local: Tensor) -> Tensor:
        padded = functional.pad(local, (0, 0, 0, 0, self.lead, 0)) if self.lead else local
        inner = functional.silu(self.time(padded.permute(0, 3, 1, 2)))
        return local + self.frequency(inner).permute(0, 2, 3, 1)


class FullBlock(nn.Module):
    """RMS norm, five taps in time for each channel and a two-layer perceptron, added to (batch, frames, width)."""

    TAPS = 5

    def __init__(self, config: Config, dilation: int) -> None:
        super().__init__()
        self.dilation = dilation
        self.now = self.TAPS - 1 if config.causal else self.TAPS // 2
        taps = 0.25 * torch.randn(self.TAPS, config.width)
        taps[self.now] += 0.7
        self.taps = nn.Parameter(taps)
        self.up = nn.Linear(config.width, config.hidden)
        self.down = nn.Linear(config.hidden, config.width)

    def forward(self, full: Tensor) -> Tensor:
        frames, step = full.shape[1], self.dilation
        padded = functional.pad(_normalise(full), (0, 0, self.now * step, (self.TAPS - 1 - self.now) * step))
        mixed = sum(self.taps[k] * padded[:, k * step : k * step + frames] for k in range(self.TAPS))
        return full + self.down(functional.silu(self.up(mixed)))


def _normalise(full: Tensor) -> Tensor:
    return full * (full.square().mean(-1, keepdim=True) + 1e-5).rsqrt()


class FullStage(nn.Module):
    """Gathers the local stream into the full-band one, runs its blocks, and scatters the result back."""

    def __init__(self, config: Config, dilations: tuple[int, ...]) -> None:
        super().__init__()
        flat = config.positions * config.squeezed
        self.squeeze = nn.Linear(config.channels, config.squeezed)
        self.gather = nn.Linear(flat, config.width)
        self.blocks = nn.ModuleList(FullBlock(config, dilation) for dilation in dilations)
        self.scatter = nn.Linear(config.width, flat)
        self.widen = nn.Linear(config.squeezed, config.channels)

    def forward(self, local: Tensor, full: Tensor) -> tuple[Tensor, Tensor]:
        full = full + self.gather(self.squeeze(local).flatten(2))
        for block in self.blocks:
            full = block(full)
        return local + self.widen(self.scatter(_normalise(full)).unflatten(2, (local.shape[2], -1))), full


class Network(nn.Module):
    """Predicts two gains for each cell and a few flags for each frame."""

    def __init__(self, config: Config) -> None:
        super().__init__()
        if sum(count * fold for count, fold in config.bands) != BINS:
            raise ValueError(f"the bands {config.bands} must cover {BINS} bins")
        if len(config.local) != len(config.full) + 1:
            raise ValueError("there must be one more group of local blocks than full-band stages")
        self.config = config
        self.stems = nn.ModuleList(
            nn.Linear(fold * features.COUNT, config.channels, bias=False) for _, fold in config.bands
        )
        self.position = nn.Parameter(0.1 * torch.randn(config.positions, config.channels))
        self.local = nn.ModuleList(nn.Sequential(*(LocalBlock(config, d) for d in group)) for group in config.local)
        self.full = nn.ModuleList(FullStage(config, dilations) for dilations in config.full)
        heads = [nn.Linear(config.channels, 2 * fold) for _, fold in config.bands]
        for head in heads:
            nn.init.normal_(head.weight, std=0.02)
        self.heads = nn.ModuleList(heads)
        self.flags = nn.Linear(config.width, len(FLAGS))

    def forward(self, heard: Tensor, filtered: Tensor) -> Output:
        """Both spectra are (batch, frames, 256 or more bins, 2), real and imaginary parts last."""
        config = self.config
        with torch.autocast(heard.device.type, enabled=False):
            cells = features.features(heard[:, :, :BINS], filtered[:, :, :BINS], config.level_past, config.level_future)
        bands = cells.split([count * fold for count, fold in config.bands], 2)
        folded = (band.flatten(2).unflatten(2, (count, -1)) for band, (count, _) in zip(bands, config.bands))
        local = torch.cat([stem(band) for stem, band in zip(self.stems, folded)], 2)
        local = self.local[0](local + self.position.to(local.dtype))

        full = heard.new_zeros(())
        for index, stage in enumerate(self.full):
            local, full = stage(local, full.expand(*local.shape[:2], config.width))
            local = self.local[index + 1](local)

        parts = local.split([count for count, _ in config.bands], 2)
        logits = torch.cat(
            [head(part).unflatten(3, (2, -1)).transpose(2, 3).flatten(3) for head, part in zip(self.heads, parts)], 3
        )
        return Output(_gain(logits[:, :, 0]), _gain(logits[:, :, 1]), self.flags(_normalise(full)).float())

    def enhance(self, heard: Tensor, filtered: Tensor) -> Tensor:
        """The direct sound in (batch, n) samples at 16 kHz. Memory grows with the square of n: this is for clips."""
        cells = analyse(filtered)
        output = self(torch.view_as_real(analyse(heard)), torch.view_as_real(cells))
        return synthesise(apply_gain(cells, expand(output.dry)))[:, : heard.shape[1]]


@torch.no_grad()
def looking_back(network: Network) -> Network:
    """A causal network to train on from: taps on the past keep their lags, and those on the future join the present."""
    config = network.config
    if config.causal:
        return network
    causal = Network(replace(config, causal=True, level_past=config.level_past + config.level_future, level_future=0))
    causal.load_state_dict(network.state_dict())
    for module in causal.modules():
        if isinstance(module, LocalBlock | FullBlock):
            taps = module.time.weight.movedim(2, 0) if isinstance(module, LocalBlock) else module.taps
            ahead = len(taps) // 2
            present = taps[ahead] + 0.5 * taps[ahead + 1 :].sum(0)
            taps.copy_(torch.cat([torch.zeros_like(taps[:ahead]), taps[:ahead], present[None]]))
    return causal
