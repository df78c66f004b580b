"""All that it takes to go on with one network's training."""

import pickle
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path

import torch

from cardioseg.errors import InputError

History = list[dict[str, float]]
"""For some steps, `step`, the parts of the loss since the last row, and at times the `validation` loss."""


@dataclass
class Checkpoint:
    """`identity` tells this training from any other that has used the same folder."""

    path: Path
    identity: str
    parts: Mapping[str, torch.nn.Module | torch.optim.Optimizer]
    step: int = 0
    history: History = field(default_factory=list)

    def restore(self) -> None:
        if not self.path.exists():
            return
        try:
            stored = torch.load(self.path, map_location="cpu", weights_only=True)
            if stored.get("identity", self.identity) != self.identity:
                raise ValueError
            for name, part in self.parts.items():
                part.load_state_dict(stored[name])
        except (ValueError, KeyError, RuntimeError, EOFError, pickle.UnpicklingError) as error:
            cause = "is damaged, or is of other data, or of another network, seed or start"
            raise InputError(f"{self.path} {cause}; delete it, or choose another folder") from error
        self.step, self.history = stored["step"], stored.get("history", [])

    def save(self) -> None:
        draft, states = self.path.with_suffix(".draft"), {name: part.state_dict() for name, part in self.parts.items()}
        torch.save({"identity": self.identity, "step": self.step, "history": self.history, **states}, draft)
        draft.replace(self.path)
