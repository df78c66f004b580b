"""Weights files: float16 safetensors that carry their network's plan and how it was trained."""

import json
from dataclasses import asdict
from pathlib import Path

import torch
from safetensors import SafetensorError, safe_open
from safetensors.torch import save

from cardioseg.errors import InputError
from cardioseg.io.files import write_whole
from cardioseg.networks.landmarks import SpatialConfigurationNet
from cardioseg.networks.network import Network
from cardioseg.networks.presets import Plan
from cardioseg.networks.published import PublishedSCN, PublishedUNet
from cardioseg.networks.unet import UNet


def build(plan: Plan) -> Network:
    compact = SpatialConfigurationNet if plan.landmarks else UNet
    network = {"compact": compact, "scn": PublishedSCN, "nnunet": PublishedUNet}[plan.design](plan)
    return network.to(memory_format=torch.channels_last_3d)  # type: ignore[call-overload]


def save_network(network: Network, path: Path, provenance: dict[str, str]) -> None:
    tensors = {name: value.half().cpu().contiguous() for name, value in network.state_dict().items()}
    write_whole(path, save(tensors, metadata={"plan": json.dumps(asdict(network.plan)), **provenance}))


def provenance_of(path: Path) -> dict[str, str]:
    with safe_open(path, framework="pt") as stored:
        return {name: text for name, text in stored.metadata().items() if name != "plan"}


def load_network(path: Path) -> Network:
    """Rebuild a network from its file, ready for inference. No code in the file is ever run."""
    try:
        with safe_open(path, framework="pt") as stored:
            fields = json.loads(stored.metadata()["plan"])
            network = build(Plan(**fields | {key: tuple(v) for key, v in fields.items() if isinstance(v, list)}))
            network.load_state_dict({name: stored.get_tensor(name) for name in stored.keys()})  # noqa: SIM118
    except (OSError, SafetensorError, KeyError, TypeError, ValueError, RuntimeError) as error:
        raise InputError(f"{path} is missing or is not a CardioSeg weights file") from error
    return network.eval()
