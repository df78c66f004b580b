"""A valve to be measured, and the planes, sections and surfaces that several measurements share."""

from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cached_property, lru_cache

import numpy as np

from cardioseg.anatomy import COMMISSURES, NADIRS, TRICUSPID, Cusp, ValveType
from cardioseg.choices import Choices
from cardioseg.errors import UnmeasurableError
from cardioseg.geometry.curves import closed_spline, length
from cardioseg.geometry.frame import Array, Frame, plane_fitting, plane_through, unit
from cardioseg.geometry.section import Section
from cardioseg.geometry.volume import Volume
from cardioseg.measure import calcium, orifice, rings, wall
from cardioseg.measure.blood import Blood, blood_in
from cardioseg.measure.cusp import CuspSurface
from cardioseg.results import Annulus, Landmarks, Scan

ASCENDING_HEIGHT_MM = 40.0
VIRTUAL_VALVE_HEIGHT_MM = 20.0

_LVOT_DEPTH_MM = 4.0
_ANNULUS_CONTROLS = 16
_LEAST_TRIANGLE_MM2 = 10.0


@lru_cache(maxsize=2)
def _root(labels: Volume) -> Volume:
    return Volume(labels.array > 0, labels.grid).trimmed(2)


@lru_cache(maxsize=8)  # a drag moves the annular plane or the commissures', never both
def _cut(how: Callable[..., Section], labels: Volume, origin: bytes, axes: bytes, **options: float) -> Section:
    return how(_root(labels), Frame(np.frombuffer(origin), np.frombuffer(axes).reshape(3, 3)), **options)


@dataclass(frozen=True, eq=False)
class Valve:
    """Labels (1 lumen, 2 RCC, 3 LCC, 4 NCC), landmarks, what a reader has set, and what is known of the scan."""

    labels: Volume
    landmarks: Landmarks
    edited_annulus_lps: Array | None = None
    scan: Scan = field(default_factory=Scan)
    choices: Choices = field(default_factory=Choices)
    found_type: ValveType | None = None
    _surfaces: dict[Cusp, CuspSurface] = field(default_factory=dict, init=False, repr=False)

    @property
    def type(self) -> ValveType:
        """Labels from elsewhere have three cusps unless a reader says otherwise."""
        return self.choices.valve_type or self.found_type or TRICUSPID

    def points(self, *names: str) -> Array:
        missing = [name for name in names if name not in self.landmarks]
        if missing:
            raise UnmeasurableError(f"no landmark {', '.join(missing)}")
        return np.array([self.landmarks[name] for name in names])

    def _plane(self, names: tuple[str, ...], above_lps: Array) -> Frame:
        corners = self.points(*names)
        if np.linalg.norm(np.cross(*(corners[1:] - corners[0]))) / 2 < _LEAST_TRIANGLE_MM2:
            raise UnmeasurableError(f"{', '.join(names)} lie too nearly on a line to fix a plane")
        return plane_through(corners, above_lps=above_lps)

    @cached_property
    def root(self) -> Volume:
        return _root(self.labels)

    @cached_property
    def annular_plane(self) -> Frame:
        """Through the nadirs, or fitted to an edited contour. Its normal points into the aorta."""
        higher = [point for name, point in self.landmarks.items() if name not in NADIRS]
        above = np.array(higher) if higher else self.root.grid.corners()
        plane = self._plane(NADIRS, above[0])
        if np.median(plane.height(above)) < 0:  # by a majority, so that no one point can turn it over
            plane = self._plane(NADIRS, plane.origin - plane.normal)
        if self.edited_annulus_lps is None:
            return plane
        points = self.edited_annulus_lps
        if len(points) < 3 or np.linalg.svd(points - points.mean(axis=0), compute_uv=False)[1] < 2:
            raise UnmeasurableError("the annulus contour has too few points, or they lie on a line")
        return plane_fitting(points, like=plane)

    @cached_property
    def commissure_plane(self) -> Frame:
        """Its normal points away from the nadirs, or from the middle of the labels if there are none."""
        lower = [point for name, point in self.landmarks.items() if name in NADIRS] or self.root.grid.corners()
        return self._plane(COMMISSURES, 2 * self.points(*COMMISSURES).mean(axis=0) - np.mean(lower, axis=0))

    @cached_property
    def annulus(self) -> Annulus:
        if self.edited_annulus_lps is not None:
            return Annulus(self.edited_annulus_lps, edited=True)
        contour = self._section(
            rings.section, self.annular_plane, smoothing_degrees=rings.ANNULUS_SMOOTHING_DEGREES
        ).outline_lps
        return Annulus(contour[:: len(contour) // _ANNULUS_CONTROLS])

    def _section(self, how: Callable[..., Section], plane: Frame, **options: float) -> Section:
        return self._whole(_cut(how, self.labels, plane.origin.tobytes(), plane.axes.tobytes(), **options))

    def _whole(self, section: Section) -> Section:
        """Labels end at the scan's edge, which would pass for a wall."""
        beyond = section.outline_lps + unit(section.outline_lps - section.outline_lps.mean(axis=0))
        if self.scan.grid and not self.scan.grid.contains(beyond).all():
            raise UnmeasurableError("the scan's edge cuts this section")
        return section

    def surface(self, cusp: Cusp) -> CuspSurface:
        if cusp not in self._surfaces:
            nadir, commissures = self.points(cusp.nadir)[0], self.points(*cusp.commissures)
            if length(commissures) < 5:
                raise UnmeasurableError("the cusp's commissures nearly coincide")
            mask = self.labels.mask(cusp.label)
            self._surfaces[cusp] = CuspSurface(
                mask, nadir, commissures, self.annular_plane, self.landmarks.get(cusp.arantius)
            )
        return self._surfaces[cusp]

    @cached_property
    def annulus_section(self) -> Section:
        plane = self.annular_plane
        return Section(plane.to_lps(closed_spline(plane.to_local(self.annulus.points_lps) * [1, 1, 0])), plane)

    @cached_property
    def axis(self) -> Frame:
        """The annular plane, with its origin at the annulus's centroid."""
        return Frame(self.annulus_section.centroid_lps, self.annular_plane.axes)

    @property
    def lvot_depth_mm(self) -> float:
        return self.choices.lvot_depth_mm or _LVOT_DEPTH_MM

    @cached_property
    def lvot_section(self) -> Section:
        level = self.annular_plane.raised(-self.lvot_depth_mm)
        return self._section(rings.section, level, smoothing_degrees=rings.ANNULUS_SMOOTHING_DEGREES)

    @cached_property
    def commissure_section(self) -> Section:
        return self._section(rings.section, self.commissure_plane, smoothing_degrees=1.5)

    @cached_property
    def virtual_valve(self) -> Section:
        """The foot of a cylinder about the axis: as wide as the reader has chosen, or else of the annulus's area."""
        chosen = self.choices.virtual_valve_mm
        radius = chosen / 2 if chosen else np.sqrt(self.annulus_section.area_mm2 / np.pi)
        angles = np.linspace(0, 2 * np.pi, 72, endpoint=False)
        return Section(
            self.axis.to_lps(radius * np.column_stack([np.cos(angles), np.sin(angles), 0 * angles])), self.axis
        )

    @cached_property
    def commissure_height_mm(self) -> float:
        return float(self.annular_plane.height(self.points(*COMMISSURES)).mean())

    @cached_property
    def sinus_section(self) -> Section:
        return self._whole(rings.widest_section(self.root, self.annular_plane, self.commissure_height_mm))

    @cached_property
    def junction_section(self) -> Section:
        return self._section(rings.waist, self.commissure_plane)

    @cached_property
    def ascending_section(self) -> Section:
        level = self.annular_plane.raised(ASCENDING_HEIGHT_MM)
        section = rings.section_across(self.root, level)
        # The centreline's course is taken from up to 3 mm higher, so the scan must reach there too.
        course = section.plane.normal / (section.plane.normal @ level.normal)
        self._whole(Section(section.outline_lps + np.outer(4 - level.height(section.outline_lps), course), level))
        return section

    @cached_property
    def orifice(self) -> Section | None:
        """The opening between the cusps, or None if the valve is closed."""
        return orifice.opening(self.labels, self.annular_plane, self.points(*COMMISSURES))

    @property
    def blood(self) -> Blood:
        return blood_in(self.scan.require_voxels(), self.labels)

    @property
    def edge_width_mm(self) -> float | None:
        return wall.edge_width_mm(self.scan.require_voxels(), self.labels, self.scan.axes[:, 2].tobytes())

    @property
    def calcium_threshold_hu(self) -> float:
        return self.choices.calcium_threshold_hu or self.blood.calcium_threshold_hu

    @property
    def calcium_lps(self) -> Array:
        """The centres of the scan's voxels that are calcium in or on the root."""
        return calcium.deposits(self.scan.require_voxels(), self.labels, self.calcium_threshold_hu)

    def calcium_image(self) -> Volume | None:
        """An image whose surface at the threshold is that calcium; None if there is none."""
        return calcium.surface_image(self.scan.require_voxels(), self.calcium_lps, self.calcium_threshold_hu)
