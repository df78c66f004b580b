"""The aortic valve and the heart chambers, segmented and measured in CT. For research; not a medical device."""

from importlib import import_module
from typing import TYPE_CHECKING

from cardioseg.errors import InputError

if TYPE_CHECKING:
    from cardioseg.batch.folder import open_batch
    from cardioseg.batch.run import run_batch
    from cardioseg.chambers.job import segment_chambers
    from cardioseg.evaluation.job import evaluate
    from cardioseg.io.dicom.export import export_dicom
    from cardioseg.io.images import find_series, list_series
    from cardioseg.measure.job import measure_valve
    from cardioseg.measure.saved_chambers import open_chambers
    from cardioseg.measure.saved_valve import open_valve
    from cardioseg.results import ChambersResult, ValveResult
    from cardioseg.training.job import train
    from cardioseg.valve.job import segment_valve

__version__ = "0.2.0"
__all__ = [
    "ChambersResult",
    "InputError",
    "ValveResult",
    "evaluate",
    "export_dicom",
    "find_series",
    "list_series",
    "measure_valve",
    "open_batch",
    "open_chambers",
    "open_valve",
    "run_batch",
    "segment_chambers",
    "segment_valve",
    "train",
]

# Loaded on first use, so that measuring never pays for torch.
_LAZY = {
    "segment_valve": "valve.job",
    "measure_valve": "measure.job",
    "open_valve": "measure.saved_valve",
    "ValveResult": "results",
    "segment_chambers": "chambers.job",
    "open_chambers": "measure.saved_chambers",
    "ChambersResult": "results",
    "list_series": "io.images",
    "find_series": "io.images",
    "export_dicom": "io.dicom.export",
    "run_batch": "batch.run",
    "open_batch": "batch.folder",
    "train": "training.job",
    "evaluate": "evaluation.job",
}


def __getattr__(name: str) -> object:
    if name not in _LAZY:
        raise AttributeError(f"module 'cardioseg' has no attribute {name!r}")
    return getattr(import_module(f"cardioseg.{_LAZY[name]}"), name)
