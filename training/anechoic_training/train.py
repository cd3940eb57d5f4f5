"""The training loop: seeded, resumable, and paced by steps or by the clock."""

import copy
import ctypes
import platform
import time
from collections import deque
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import torch
from torch import Tensor

from . import loss, weights
from .mixing import CLIP, LONG_CLIP, Batch, Example, Mixer, collate
from .model import Network
from .optimiser import Optimiser
from .sounds import Sounds
from .spectra import HOP, RATE

WARM_UP_STEPS = 150
DECAY_FROM = 0.35
"""The learning rate falls in a straight line from this share of the run to its end."""
AVERAGE_STEPS = 400
POOL_SIZE = 600
POOL_REUSE = 7
"""Each clip that went through WPE gives about this many examples, cut at different places."""
POOL_SHARE = 0.5
CAUSAL_POOL_SHARE = 0.3
ARRAY_SHARE = 0.08
CAUSAL_ARRAY_SHARE = 0.03
_COMPILER: dict[str, Any] = {"cpp.enable_tiling_heuristics": False}
"""Vectorises loops even when they read interleaved real and imaginary parts."""


@dataclass(frozen=True)
class Plan:
    """A run ends after `steps` steps or at `deadline` (seconds since the epoch), whichever is given."""

    cache: Path
    folder: Path
    steps: int | None = None
    deadline: float | None = None
    batch: int = 6
    rate: float = 3e-3
    second_pass_from: float = 0.3
    """The share of the run after which examples go through WPE."""
    seed: int = 0
    variety: int = 6000
    validation_batches: int = 16
    save_every: int = 1000
    device: str = "cpu"
    bfloat16: bool = True
    compile: bool = True


def _keep_freed_memory() -> None:
    """Stops glibc handing large blocks back to the kernel, only to fault them in again at the next step."""
    if platform.libc_ver()[0] == "glibc":
        trim_threshold, most_mappings = -1, -4
        libc = ctypes.CDLL(None)
        libc.mallopt(trim_threshold, 2**31 - 1)
        libc.mallopt(most_mappings, 0)


class Trainer:
    """Trains `network`, or carries on from the checkpoint in the plan's folder if there is one."""

    def __init__(self, network: Network, plan: Plan) -> None:
        _keep_freed_memory()
        torch.set_flush_denormal(True)
        self.plan = plan
        self.device = torch.device(plan.device)
        self.network = network.to(self.device)
        self.average = copy.deepcopy(self.network).requires_grad_(False)
        self.optimiser = Optimiser(self.network)
        self.loss = loss.Loss().to(self.device)
        self.forward = self.network.forward
        if plan.compile:
            self.forward = torch.compile(self.forward, dynamic=False, options=_COMPILER)
            for name in ("masked", "terms"):
                setattr(self.loss, name, torch.compile(getattr(self.loss, name), dynamic=False, options=_COMPILER))
        self.mixer = Mixer(Sounds(plan.cache, False, plan.variety, plan.seed, self.device))
        self.pool: deque[Example] = deque(maxlen=POOL_SIZE)
        self.validation: list[Batch] = []
        self.step, self.progress, self.best = 0, 0.0, float("inf")
        self.checkpoint = plan.folder / "checkpoint.pt"
        plan.folder.mkdir(parents=True, exist_ok=True)
        if self.checkpoint.exists():
            self._resume()

    def _resume(self) -> None:
        state = torch.load(self.checkpoint, self.device)
        self.network.load_state_dict(state["network"])
        self.average.load_state_dict(state["average"])
        self.optimiser.restore(**state["optimiser"])
        self.mixer.rng.bit_generator.state = state["rng"]
        self.step, self.progress, self.best = state["step"], state["progress"], state["best"]

    def _save(self) -> None:
        state = {
            "network": self.network.state_dict(),
            "average": self.average.state_dict(),
            "optimiser": self.optimiser.state(),
            "rng": self.mixer.rng.bit_generator.state,
            "step": self.step,
            "progress": self.progress,
            "best": self.best,
        }
        partial = self.checkpoint.with_suffix(".partial")
        torch.save(state, partial)
        partial.replace(self.checkpoint)

    def _autocast(self) -> torch.autocast:
        return torch.autocast(self.device.type, torch.bfloat16, self.plan.bfloat16)

    def _example(self) -> Example:
        rng = self.mixer.rng
        kind, late = rng.random(), self.progress >= self.plan.second_pass_from
        causal = self.network.config.causal
        if kind < (CAUSAL_ARRAY_SHARE if causal else ARRAY_SHARE):
            return self.mixer.array_pass()
        if late and kind < ARRAY_SHARE + (CAUSAL_POOL_SHARE if causal else POOL_SHARE):
            if rng.random() < 1 / POOL_REUSE or len(self.pool) < POOL_SIZE // 10:
                with self._autocast():
                    self.pool.append((self.mixer.recursive_pass if causal else self.mixer.second_pass)(self.average))
            return self.pool[rng.integers(len(self.pool))].cut(int(rng.integers((LONG_CLIP - CLIP) // HOP)))
        # Second passes are mostly reverberant, so first passes make up the noise.
        return self.mixer.first_pass((0.35 if causal else 0.45) if late else 0.58)

    def _terms(self, batch: Batch) -> Tensor:
        with self._autocast():
            output = self.forward(batch.heard, batch.filtered)
        return self.loss.forward(output, batch)

    def train_step(self) -> Tensor:
        """One update, skipped if its gradient is not finite. Returns the loss's terms."""
        terms = self._terms(collate([self._example() for _ in range(self.plan.batch)]))
        self.network.zero_grad()
        torch.autograd.backward(loss.total(terms))
        self.step += 1
        if torch.nn.utils.clip_grad_norm_(self.network.parameters(), 0.5, foreach=True).isfinite():
            decay = min(1, 0.01 + (1 - self.progress) / (1 - DECAY_FROM))
            self.optimiser.step(self.plan.rate * min(1, self.step / WARM_UP_STEPS) * decay)
        else:
            print(f"step {self.step}: skipped, the gradient is not finite", flush=True)
        if self.step % 4 == 0:
            with torch.no_grad():
                for mean, weight in zip(self.average.parameters(), self.network.parameters()):
                    mean.lerp_(weight, min(1, max(4 / AVERAGE_STEPS, 60 / self.step)))
        return terms.detach().nan_to_num()

    def validate(self) -> Tensor:
        """The averaged weights' loss terms on fixed mixtures of held-out talkers, noises and rooms."""
        if not self.validation:
            count, size = self.plan.validation_batches, self.plan.batch
            mixer = Mixer(Sounds(self.plan.cache, True, count * size, 0, self.device))
            for _ in range(count):
                examples = [mixer.first_pass(0.58) if index % 4 < 3 else mixer.array_pass() for index in range(size)]
                self.validation.append(collate(examples))
        # The averaged weights are lent to the network in training, whose compiled code is thus reused.
        trained = copy.deepcopy(self.network.state_dict())
        self.network.load_state_dict(self.average.state_dict())
        terms = torch.stack([self._terms(batch).detach() for batch in self.validation]).mean(0)
        self.network.load_state_dict(trained)
        return terms

    def _report(self, recent: list[Tensor], speed: float) -> None:
        terms = self.validate()
        score = float(loss.total(terms))
        weights.export(self.average, self.plan.folder / "latest.safetensors")
        if score < self.best:
            self.best = score
            weights.export(self.average, self.plan.folder / "best.safetensors")
        self._save()
        hours = self.step * self.plan.batch * CLIP / RATE / 3600
        details = ", ".join(f"{name} {value:.4f}" for name, value in zip(loss.WEIGHTS, terms.tolist()))
        print(
            f"step {self.step} ({self.progress:.0%}, {hours:.1f} h of audio, {speed:.0f} s per CPU second): "
            f"training {float(loss.total(torch.stack(recent).mean(0))):.4f}, validation {score:.4f} ({details})",
            flush=True,
        )

    def run(self) -> None:
        plan, recent = self.plan, []
        began, began_at, cpu = time.time(), self.progress, time.process_time()
        if plan.steps is not None:
            self.progress = self.step / plan.steps
        while self.progress < 1:
            recent.append(self.train_step())
            if plan.steps is not None:
                self.progress = self.step / plan.steps
            elif plan.deadline is not None:
                elapsed = (time.time() - began) / max(plan.deadline - began, 1e-9)
                self.progress = min(1.0, began_at + (1 - began_at) * elapsed)
            if self.step % plan.save_every == 0 or self.progress >= 1:
                self._report(recent, len(recent) * plan.batch * CLIP / RATE / (time.process_time() - cpu))
                recent, cpu = [], time.process_time()
