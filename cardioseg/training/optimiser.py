"""The optimisers: the papers' for their networks, and Muon beside Adam for the compact ones."""

from collections.abc import Callable, Iterable
from functools import partial
from typing import Any

import torch
from torch import Tensor, nn

from cardioseg.training.recipes import Recipe

_PUBLISHED: dict[str, Callable[..., torch.optim.Optimizer]] = {
    "adam": partial(torch.optim.Adam, betas=(0.9, 0.999)),
    "sgd": partial(torch.optim.SGD, momentum=0.99, nesterov=True, weight_decay=3e-5),
    "adadelta": partial(torch.optim.Adadelta, rho=0.95, eps=1e-7),  # as Keras has them
}


class Muon(torch.optim.Optimizer):
    """Momentum with orthogonalised steps, which learns more from each sample than Adam does.

    Each kernel is taken as a matrix with one row for each entry of its first axis. Torch's own Muon takes matrices
    only, works in bfloat16, which most processors emulate slowly, and is not in torch 2.2.
    """

    def __init__(self, kernels: Iterable[Tensor], *, lr: float, momentum: float = 0.92, decay: float = 0.03) -> None:
        super().__init__(kernels, {"lr": lr, "momentum": momentum, "decay": decay})

    @torch.no_grad()
    def step(self) -> None:  # type: ignore[override]
        for group in self.param_groups:
            for kernel in group["params"]:
                velocity = self.state[kernel].setdefault("velocity", torch.zeros_like(kernel))
                velocity.lerp_(kernel.grad, 1 - group["momentum"])
                direction = kernel.grad.lerp(velocity, group["momentum"]).flatten(1)
                direction /= direction.norm() + 1e-20
                squares, basis = torch.linalg.eigh((direction @ direction.T).double())
                whitening = (basis * (squares + 1e-6).rsqrt()) @ basis.T
                kernel.mul_(1 - group["lr"] * group["decay"])
                kernel.sub_((whitening.float() @ direction).view(kernel.shape), alpha=group["lr"])


def _scaler(device: torch.device) -> Any:
    return torch.GradScaler(device.type) if hasattr(torch, "GradScaler") else torch.cuda.amp.GradScaler()  # torch 2.2


class Optimisers:
    """A recipe's optimisers. With `scaled`, the loss is scaled up so that float16 gradients do not vanish."""

    def __init__(self, network: nn.Module, recipe: Recipe, *, scaled: bool = False) -> None:
        for part in recipe.frozen:
            (getattr(network, part, None) or nn.Module()).requires_grad_(False)
        free = {name: value for name, value in network.named_parameters() if value.requires_grad}
        self._network, self._clip, rate = network, recipe.clip, recipe.rate
        self.by_name: dict[str, torch.optim.Optimizer]
        if recipe.optimiser == "muon":
            inner = [
                name for name, value in free.items() if value.dim() > 1 and "head" not in name and "stem" not in name
            ]
            self.by_name = {
                "muon": Muon([free.pop(name) for name in inner], lr=rate),
                "adam": torch.optim.Adam(free.values(), rate / 4, betas=(0.9, 0.99)),
            }
        else:
            self.by_name = {recipe.optimiser: _PUBLISHED[recipe.optimiser](free.values(), lr=rate)}
        self._rates = {own: own.param_groups[0]["lr"] for own in self.by_name.values()}
        self._scaler = _scaler(next(network.parameters()).device) if scaled else None

    def step(self, loss: Tensor, rate_factor: float) -> None:
        scaler = self._scaler
        self._network.zero_grad()
        (scaler.scale(loss) if scaler else loss).backward()
        if scaler:
            for optimiser in self._rates:
                scaler.unscale_(optimiser)
        if nn.utils.clip_grad_norm_(self._network.parameters(), self._clip).isfinite():
            for optimiser, rate in self._rates.items():
                optimiser.param_groups[0]["lr"] = rate * rate_factor
                optimiser.step()
        if scaler:
            scaler.update()
