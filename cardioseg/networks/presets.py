"""The sizes of the networks and of what each one sees. A preset is data; weights files carry their own."""

from dataclasses import dataclass, replace
from pathlib import Path

from cardioseg.anatomy import CHAMBERS, LANDMARKS, VALVE_TYPES

SHIPPED = Path(__file__).parents[1] / "weights"


@dataclass(frozen=True)
class Plan:
    """One network.

    Attributes:
        spacing_mm: The voxel size of its input, for a structure of usual size.
        shape: The size of its input. Only the locator takes any other at inference.
        classes: The number of labels, background included. Compact landmark networks learn labels as a side task.
        landmarks: The number of heat maps, for the first so many of `LANDMARKS`.
        widths: Channels at each level. In the compact design the first is at half the input's resolution.
        encoder: Compact convolutions at each level on the way down.
        decoder: Compact convolutions at each level but the last on the way up.
        inputs: The number of channels of its input.
        types: The number of valve types that a landmark network tells apart, if any.
        design: `compact`, or the published `scn` or `nnunet`, which see the published crops.
        greys: For a published design, the least and greatest HU, and the HU that become 0 and span 1.
        mirrored: Whether it learns from mirror images too, and answers with the mean of all eight.
        points: The one number of points that a published shape network learns from.
    """

    spacing_mm: float
    shape: tuple[int, ...]
    classes: int
    landmarks: int = 0
    widths: tuple[int, ...] = (24, 48, 64, 64)
    encoder: tuple[int, ...] = (1, 2, 2, 1)
    decoder: tuple[int, ...] = (1, 2, 1)
    inputs: int = 1
    types: int = 0
    design: str = "compact"
    greys: tuple[float, ...] = ()
    mirrored: bool = False
    points: int = 0

    @property
    def stride(self) -> int:
        """Every side of an input must be a multiple of this."""
        return 2 ** len(self.widths)

    @property
    def is_published(self) -> bool:
        return self.design != "compact"

    @property
    def heat_binning(self) -> int:
        """How many voxels of the input lie along one of a heat map."""
        return 1 if self.is_published else 2


VALVE_STAGES = ("locator", "coarse", "root", "fine", "cusps")
SHAPE_STAGES = tuple(chamber.key for chamber in CHAMBERS)
CHAMBER_STAGES = (*SHAPE_STAGES, "joint")
STAGES = (*VALVE_STAGES, *CHAMBER_STAGES, "shapes", "types")
"""`shapes` learns all four chambers from points, as a start for each. `types` fits only the type head of `fine`."""
STAGES_RUN_BY = {"valve": VALVE_STAGES, "chambers": ("locator", *CHAMBER_STAGES)}
PAPER_POINT_COUNTS = (10, 15, 20, 30, 50, 100)

_SHAPE = Plan(3.0, (40, 40, 40), 2, widths=(24, 48, 56), encoder=(1, 2, 3), decoder=(1, 2), inputs=3)
_PAPER = Plan(0.4, (128, 128, 128), 2, widths=(32, 64, 128, 256, 320, 320), encoder=(), decoder=(), design="nnunet")
_SCN = replace(
    _PAPER, classes=0, landmarks=len(LANDMARKS), widths=(64,) * 4, design="scn", greys=(-2048, 2048, 0, 2048)
)

PRESETS = {
    "compact": {
        "locator": Plan(4.0, (48, 48, 48), 7, widths=(24, 48, 64), encoder=(1, 2, 2), decoder=(1, 2)),
        "coarse": Plan(1.9, (48, 48, 48), 6, len(LANDMARKS)),
        "root": Plan(1.4, (64, 64, 48), 2, decoder=(1, 2, 0)),
        "fine": Plan(0.9, (64, 64, 48), 5, len(LANDMARKS), decoder=(2, 2, 1), types=len(VALVE_TYPES)),
        "cusps": Plan(0.56, (72, 72, 48), 5, 6, widths=(24, 48, 64), encoder=(1, 2, 2), decoder=(2, 2)),
        **dict.fromkeys((*SHAPE_STAGES, "shapes"), _SHAPE),
        "joint": Plan(2.3, (64, 64, 64), 5, encoder=(1, 2, 3, 2), decoder=(1, 2, 2), inputs=9),
    },
    "paper": {
        "coarse": replace(_SCN, spacing_mm=1.5),
        "root": replace(_PAPER, mirrored=True),
        "fine": replace(_SCN, spacing_mm=0.5),
        "cusps": replace(_PAPER, classes=4),
        **dict.fromkeys(SHAPE_STAGES, replace(_PAPER, spacing_mm=1.5, shape=(128, 128, 64), widths=(32, 64, 128, 256))),
    },
}


def weights_file(folder: Path, stage: str) -> Path:
    return folder / f"{'valve' if stage in VALVE_STAGES else 'chambers'}_{stage}.safetensors"
