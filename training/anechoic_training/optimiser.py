"""Muon (Jordan et al., 2024) for the hidden matrices and convolutions, and AdamW for everything else."""

from collections import defaultdict

import torch
from torch import Tensor, nn

_STEPS = ((7.866, -21.997, 15.602), (3.495, -2.521, 0.483), (2.532, -1.812, 0.409), (1.916, -1.273, 0.359))
"""Minimax odd quintics that, one after another, take singular values from 0.012..1 to about 1."""
MOMENTUM = 0.95
DECAY = 0.03


def orthogonalise(matrices: Tensor) -> Tensor:
    """Sets the singular values of (count, rows, columns) matrices, no taller than wide, to about 1."""
    x = (matrices / (matrices.norm(dim=(1, 2), keepdim=True) + 1e-12)).bfloat16()
    for a, b, c in _STEPS:
        gram = x @ x.mT
        x = torch.baddbmm(x, torch.baddbmm(gram, gram, gram, beta=b, alpha=c), x, beta=a)
    return x


def _wide(tensor: Tensor) -> Tensor:
    """A view of a contiguous weight as a matrix no taller than wide."""
    matrix = tensor.view(len(tensor), -1)
    return matrix.T if matrix.shape[0] > matrix.shape[1] else matrix


class Optimiser:
    """Both optimisers under one learning rate. Matrices of one shape are orthogonalised together."""

    def __init__(self, network: nn.Module) -> None:
        groups, rest = defaultdict(list), []
        for name, weight in network.named_parameters():
            if name.endswith("weight") and not name.startswith(("heads", "flags")):
                groups[_wide(weight).shape].append(weight)
            else:
                rest.append(weight)
        self.groups = list(groups.values())
        self.momenta = [torch.stack([torch.zeros_like(_wide(w)) for w in group]).contiguous() for group in self.groups]
        self.adam = torch.optim.AdamW(rest, betas=(0.9, 0.99), weight_decay=0, fused=True)

    @torch.no_grad()
    def step(self, rate: float) -> None:
        self.adam.param_groups[0]["lr"] = rate
        self.adam.step()
        for group, momentum in zip(self.groups, self.momenta):
            gradient = torch.stack([_wide(weight.grad.contiguous()) for weight in group if weight.grad is not None])
            momentum.lerp_(gradient, 1 - MOMENTUM)
            updates = orthogonalise(gradient.lerp_(momentum, MOMENTUM))
            # This scale gives each entry about the step that Adam would.
            scale = 0.2 * updates.shape[2] ** 0.5
            for weight, update in zip(group, updates):
                _wide(weight).mul_(1 - rate * DECAY).sub_(update, alpha=rate * scale)

    def state(self) -> dict[str, object]:
        return {"adam": self.adam.state_dict(), "momenta": self.momenta}

    def restore(self, adam: dict[str, object], momenta: list[Tensor]) -> None:
        self.adam.load_state_dict(adam)
        self.momenta = momenta
