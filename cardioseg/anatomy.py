"""Structures and landmarks, with their label values, colours and codes, named once."""

from collections.abc import Sequence
from dataclasses import dataclass


@dataclass(frozen=True)
class Structure:
    """One segment of a result. `code` is its SNOMED CT identifier."""

    label: int
    key: str
    name: str
    colour: tuple[float, float, float]
    code: str

    @property
    def terminology(self) -> str:
        """The segment's entry in the form that 3D Slicer stores."""
        kind = f"SCT^123037004^Anatomical Structure~SCT^{self.code}^{self.name}"
        return f"CardioSeg~{kind}~^^~Anatomic codes - DICOM master list~^^~^^"


@dataclass(frozen=True)
class Cusp(Structure):
    """A cusp. Its commissures are listed anticlockwise, as seen from the aorta."""

    commissures: tuple[str, str]

    @property
    def nadir(self) -> str:
        return f"nadir_{self.key}"

    @property
    def arantius(self) -> str:
        return f"arantius_{self.key}"


@dataclass(frozen=True)
class Chamber(Structure):
    """A heart chamber. `includes` says where it ends, in the words that the table uses."""

    includes: str


def identify(structures: Sequence[Structure], *, name: str, terminology: str, segment_id: str) -> Structure | None:
    """Which structure a segment shows. Its name counts first, being what a reader sees, then its code, then its ID."""
    named = [s for s in structures if name.strip().casefold() in (s.key, s.name.casefold())]
    coded = [s for s in structures if f"^{s.code}^" in terminology]
    return next(iter(named + coded + [s for s in structures if segment_id == s.key]), None)


LUMEN = Structure(1, "root", "Aortic root lumen", (0.85, 0.42, 0.38), "8128003")
RCC = Cusp(2, "rcc", "Right coronary cusp", (0.25, 0.75, 0.35), "45324002", ("commissure_rn", "commissure_rl"))
LCC = Cusp(3, "lcc", "Left coronary cusp", (0.25, 0.55, 0.95), "63059004", ("commissure_rl", "commissure_ln"))
NCC = Cusp(4, "ncc", "Non-coronary cusp", (0.98, 0.82, 0.22), "69374003", ("commissure_ln", "commissure_rn"))

CUSPS = (RCC, LCC, NCC)
VALVE_STRUCTURES = (LUMEN, *CUSPS)

NADIRS = tuple(cusp.nadir for cusp in CUSPS)
COMMISSURES = ("commissure_rl", "commissure_rn", "commissure_ln")
OSTIA = ("ostium_r", "ostium_l")
LANDMARKS = NADIRS + COMMISSURES + OSTIA
LANDMARK_TITLES = {
    **{cusp.nadir: f"nadir of the {cusp.name.lower()}" for cusp in CUSPS},
    "commissure_rl": "right-left commissure",
    "commissure_rn": "right-non commissure",
    "commissure_ln": "left-non commissure",
    "ostium_r": "right ostium's lower edge",
    "ostium_l": "left ostium's lower edge",
}
MARGIN_POINTS = tuple(cusp.arantius for cusp in CUSPS)
"""The middles of the free margins. They come from the labels, and are landmarks only where a reader has set them."""
POINT_NAMES = LANDMARKS + MARGIN_POINTS


@dataclass(frozen=True)
class ValveType:
    """`raphe` is the commissure that a fused valve lacks."""

    key: str
    name: str
    raphe: str | None = None

    @property
    def is_bicuspid(self) -> bool:
        return self.key.startswith("bicuspid")


TRICUSPID = ValveType("tricuspid", "Tricuspid")
FUSED = (
    ValveType("bicuspid_rl", "Bicuspid, right and left cusps fused", "commissure_rl"),
    ValveType("bicuspid_ln", "Bicuspid, left and non-coronary cusps fused", "commissure_ln"),
    ValveType("bicuspid_rn", "Bicuspid, right and non-coronary cusps fused", "commissure_rn"),
)
"""The type at each index joins the cusp at that index of `CUSPS` to the next."""
TWO_SINUS = ValveType("bicuspid_two_sinus", "Bicuspid with two sinuses")
PROSTHESIS = ValveType("prosthesis", "Prosthetic")
VALVE_TYPES = (TRICUSPID, *FUSED, TWO_SINUS, PROSTHESIS)

ANNULUS_COLOUR, VIRTUAL_VALVE_COLOUR = (0.1, 0.9, 0.95), (0.75, 0.6, 1.0)
LINE_COLOUR, CURVE_COLOUR = (1.0, 0.3, 0.7), (0.0, 0.4, 0.8)

SOFT_TISSUE_HU = 40.0

ROOT_EXTENT_MM = (-10.0, 45.0)
"""The heights above the annular plane between which the lumen is labelled as root."""

_VENTRICLE = "Cavity with papillary muscles and trabeculae, up to the {} and {} valve planes"
LV = Chamber(1, "lv", "Left ventricle", (0.90, 0.30, 0.28), "87878005", _VENTRICLE.format("mitral", "aortic"))
RV = Chamber(2, "rv", "Right ventricle", (0.28, 0.52, 0.95), "53085002", _VENTRICLE.format("tricuspid", "pulmonary"))
LA = Chamber(
    3, "la", "Left atrium", (0.98, 0.72, 0.22), "82471001", "Cavity without the pulmonary veins and the appendage"
)
RA = Chamber(4, "ra", "Right atrium", (0.25, 0.78, 0.62), "73829009", "Cavity up to the mouths of the venae cavae")
CHAMBERS = (LV, RV, LA, RA)

FEWEST_POINTS = 6
"""It takes this many points on a chamber's border to give its shape without the image."""
