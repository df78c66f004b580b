"""First use: installing torch and safetensors into Slicer's Python, and changing nothing that is there."""

import importlib
import os
import subprocess
import sysconfig
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from importlib import metadata
from pathlib import Path

import slicer
from packaging.requirements import Requirement

from cardioseg.channel import NO_WINDOW
from cardioseg.scene.worker_client import python_executable

TORCH, SAFETENSORS = Requirement("torch>=2.2"), Requirement("safetensors>=0.4")

_QUESTION = (
    "CardioSeg needs to download and install {packages} into Slicer. This is done once, and takes some minutes. "
    "PyTorch is 0.2 GB, or about 3 GB for an NVIDIA graphics card. No scan or other data is sent."
)


class SetupError(RuntimeError):
    """The packages are not installed. The message says why, and what to do."""


def missing_packages() -> list[Requirement]:
    """Read from the packages' records: importing torch would take seconds and lock its files."""
    importlib.invalidate_caches()

    def present(requirement: Requirement) -> bool:
        try:
            return requirement.specifier.contains(metadata.version(requirement.name), prereleases=True)
        except metadata.PackageNotFoundError:
            return False

    return [requirement for requirement in (TORCH, SAFETENSORS) if not present(requirement)]


def ensure_packages() -> None:
    """Ask once, then install what is missing. Torch comes through the PyTorch extension, which matches the GPU."""
    missing = missing_packages()
    if not missing:
        return
    _check_writable()
    if not slicer.util.confirmOkCancelDisplay(_QUESTION.format(packages=" and ".join(r.name for r in missing))):
        raise SetupError("The analysis needs PyTorch and safetensors. Saved results can be opened without them.")
    with _installed_versions_pinned():
        # One small request finds a missing network in seconds; the installs themselves would retry for minutes.
        probe = ["--dry-run", "--ignore-installed", "--no-deps", "--retries=0", "--timeout=8", SAFETENSORS.name]
        _pip(
            probe, "The package index cannot be reached. Check the network or proxy, or install from a folder of wheels"
        )
        if SAFETENSORS in missing:
            _pip([str(SAFETENSORS)], "safetensors could not be installed")
        if TORCH in missing:
            _install_torch()
    if still := missing_packages():
        raise SetupError(f"{still[0]} is still missing after installation; see Slicer's log.")


def install_from_folder(wheels: str | os.PathLike[str]) -> None:
    """Install what is missing from a folder of wheels, without any network."""
    if missing := missing_packages():
        _check_writable()
        with _installed_versions_pinned():
            _pip(
                ["--no-index", f"--find-links={Path(wheels).resolve()}", *map(str, missing)],
                f"{wheels} lacks a suitable wheel",
            )


def _install_torch() -> None:
    try:
        import PyTorchUtils
    except ImportError:
        slicer.app.extensionsManagerModel().installExtensionFromServer("PyTorch", True)  # asks, then offers a restart
        raise SetupError(
            "The PyTorch extension is needed. Once it is installed, restart Slicer and try again."
        ) from None
    pip = metadata.version("pip")
    try:
        PyTorchUtils.PyTorchUtilsLogic().installTorch(
            askConfirmation=False, torchVersionRequirement=str(TORCH.specifier)
        )
    except (subprocess.CalledProcessError, OSError, ImportError) as error:
        raise SetupError(f"PyTorch could not be installed or loaded; the Python console has more. ({error})") from error
    finally:
        if metadata.version("pip") != pip:  # the extension's installer, light-the-torch, works only with some versions
            _pip([f"pip=={pip}"], "Slicer's own pip could not be put back")


def _check_writable() -> None:
    folder = sysconfig.get_path("purelib")
    probe = Path(folder) / f"cardioseg-{os.getpid()}"  # not tempfile: on Windows it retries a refusal without end
    try:
        probe.touch()
        probe.unlink()
    except OSError as error:
        raise SetupError(
            f"Packages cannot be installed, because {folder} is read-only. Install Slicer in a folder of your own."
        ) from error


@contextmanager
def _installed_versions_pinned() -> Iterator[None]:
    """Make pip fail rather than replace any package that is installed, other than the ones asked for."""
    free = ("torch", SAFETENSORS.name, "nvidia", "triton")  # with what an earlier torch may have left behind
    names = {p.name for p in metadata.distributions() if p.name and not p.name.startswith(free)} - {"pip"}
    before = os.environ.get("PIP_CONSTRAINT")
    with tempfile.TemporaryDirectory() as folder:
        pins = Path(folder) / "pins.txt"
        pins.write_text("".join(f"{name}==={metadata.version(name)}\n" for name in names), encoding="utf-8")
        os.environ["PIP_CONSTRAINT"] = f"{before or ''} {pins.as_uri()}".strip()
        try:
            yield
        finally:
            os.environ.pop("PIP_CONSTRAINT")
            os.environ.update({} if before is None else {"PIP_CONSTRAINT": before})


def _pip(arguments: list[str], failure: str) -> None:
    command = [python_executable(), "-m", "pip", "install", "--disable-pip-version-check", *arguments]
    ran = subprocess.run(
        command, capture_output=True, encoding="utf-8", errors="replace", creationflags=NO_WINDOW, check=False
    )
    if ran.returncode:
        last_line = ran.stderr.strip().rpartition("\n")[2]
        raise SetupError(f"{failure}. ({last_line})")
