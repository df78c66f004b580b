"""Choosing where the networks run."""

import functools
import shutil

import torch

from cardioseg.errors import InputError


def choose_device(name: str = "auto") -> tuple[torch.device, str]:
    """Return the device for `auto`, `cpu`, `cuda` or `cuda:N`, and a description for the user.

    A GPU is tried with a real convolution, since a driver or a build of torch that does not suit it shows only
    then. `auto` falls back to the CPU and says why; a GPU that was asked for by name is an error instead.
    """
    has_gpu = shutil.which("nvidia-smi") is not None  # torch sees none behind an old driver, or in a CPU-only build
    if name == "cpu" or (name == "auto" and not has_gpu and not torch.cuda.is_available()):
        return torch.device("cpu"), "CPU"
    if name != "auto" and name.partition(":")[0] != "cuda":
        raise InputError(f"the device must be auto, cpu, cuda or cuda:N, not {name!r}")
    try:
        device = torch.device("cuda" if name == "auto" else name)
        probe = torch.ones(1, 1, 4, 4, 4, device=device)
        torch.conv3d(probe, probe).item()
    except (RuntimeError, AssertionError) as error:  # a CPU-only torch raises the latter
        if name != "auto":
            raise InputError(f"{name} is not usable: {first_line(error)}") from error
        return torch.device("cpu"), f"CPU, because the GPU is not usable: {first_line(error)}"
    return device, torch.cuda.get_device_name(device)


def first_line(error: BaseException) -> str:
    return str(error).strip().partition("\n")[0]


@functools.cache
def reduced_precision(device: torch.device, *, learning: bool) -> torch.dtype | None:
    """The 16-bit type to compute in, if any. Where one is only emulated, it is slower than float32.

    Bfloat16 serves only for learning: its rounding would make the same scan's areas differ from run to run.
    """
    if device.type == "cuda":
        return torch.bfloat16 if learning and torch.cuda.get_device_capability(device) >= (8, 0) else torch.float16
    return torch.bfloat16 if learning and getattr(torch.cpu, "_is_avx512_bf16_supported", bool)() else None
