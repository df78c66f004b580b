"""The valve's report and surfaces."""

from collections.abc import Callable, Iterator
from contextlib import suppress
from functools import cached_property, partial
from html import escape
from typing import cast

import numpy as np

from cardioseg.anatomy import (
    ANNULUS_COLOUR,
    COMMISSURES,
    CURVE_COLOUR,
    CUSPS,
    LINE_COLOUR,
    LUMEN,
    TRICUSPID,
    VALVE_STRUCTURES,
    VIRTUAL_VALVE_COLOUR,
    Cusp,
    Structure,
)
from cardioseg.cycle import Cycle
from cardioseg.errors import UnmeasurableError
from cardioseg.geometry.frame import Array, unit
from cardioseg.geometry.section import Section
from cardioseg.geometry.surfaces import Surface
from cardioseg.geometry.volume import Volume
from cardioseg.measure import projections
from cardioseg.measure.parts import SUPINE
from cardioseg.measure.result import valve_of
from cardioseg.measure.sizing import CHARTS
from cardioseg.measure.titles import VALVE_GROUPS, number
from cardioseg.measure.valve import VIRTUAL_VALVE_HEIGHT_MM, Valve
from cardioseg.report.curves import curves
from cardioseg.report.page import page
from cardioseg.report.pictures import Picture, css
from cardioseg.results import ValveResult

_LIMITS = (
    "The networks learned from simulated CT. Calcified, bicuspid and prosthetic valves were tested on simulation only. "
    "Sizes are a look-up, not advice; check the current instructions for use. The virtual valve is violet. "
) + " ".join(f"{chart.device}, compiled {chart.compiled}: {chart.source}." for chart in CHARTS)
_LANDMARK, _CALCIUM = (1.0, 0.55, 0.15), (0.97, 0.97, 0.92)
_OSTIUM_OF = {"rcc": "right", "lcc": "left"}


def surfaces(labels: Volume) -> dict[Structure, Surface]:
    """The root is the solid cast of the lumen, cusps included."""
    root = Surface.of(Volume(labels.array > 0, labels.grid), detail_mm=0.8)
    return {LUMEN: root} | {cusp: Surface.of(labels.mask(cusp.label), detail_mm=0.4) for cusp in CUSPS}


def report(result: ValveResult, label: str, shapes: dict[Structure, Surface]) -> str:
    figures = _Figures(result)
    return _page(
        result, label, [*figures.of_root(), *figures.of_cusps(shapes), *figures.of_angles()] if result.labels else []
    )


def cycle_report(result: ValveResult, cycle: Cycle, label: str) -> str:
    """The root in systole, the cusps in diastole, and the curves between."""
    if (systole := cycle.chosen["systole"]) is None:
        return _page(result, label, [])
    diastole = systole if cycle.chosen["diastole"] is None else cycle.chosen["diastole"]
    root, cusps = (_Figures(cast(ValveResult, cycle.results[i]), cycle.moments[i].label) for i in (systole, diastole))
    closed = cycle.results[diastole].labels
    figures = [*(root.of_root() if result.labels else []), *(cusps.of_cusps(surfaces(closed)) if closed else [])]
    figures += root.of_angles() if result.labels else []
    figures += curves(cycle, {"annulus_area": CURVE_COLOUR}, "Annulus area, mm²", from_zero=False)
    return _page(
        result, label, figures + curves(cycle, {"opening_area": LINE_COLOUR}, "Opening area, mm²", from_zero=True)
    )


def _page(result: ValveResult, label: str, figures: list[str]) -> str:
    facts = [result.valve_type.name] if result.valve_type else []
    facts += ["Confirmed by a reader"] if result.choices.confirmed else []
    return page(result, "Aortic valve", label, figures, VALVE_GROUPS, _LIMITS, facts)


class _Figures:
    """A picture whose landmarks or section cannot be had is left out."""

    def __init__(self, result: ValveResult, phase: str = "") -> None:
        self._result, self._phase = result, phase
        widest = result.measurements["sinus_max_diameter"].value or 0
        self._width_mm = float(max(60, np.ceil(0.16 * widest) * 10))

    @cached_property
    def _valve(self) -> Valve:
        return valve_of(self._result)

    @property
    def _white_hu(self) -> float:
        try:
            return 1.35 * self._valve.blood.median_hu + 100
        except UnmeasurableError:
            return 500

    def of_root(self) -> Iterator[str]:
        return self._made(self._annulus, self._sinuses, self._junction)

    def of_cusps(self, shapes: dict[Structure, Surface]) -> Iterator[str]:
        long_axes = (partial(self._long_axis, cusp) for cusp in CUSPS)
        return self._made(*long_axes, partial(self._in_3d, shapes, 0.0), partial(self._in_3d, shapes, 60.0))

    def of_angles(self) -> Iterator[str]:
        return self._made(self._s_curve)

    def _made(self, *makers: Callable[[], str]) -> Iterator[str]:
        ending = f" ({escape(self._phase)})</figcaption>" if self._phase else "</figcaption>"
        for make in makers:
            with suppress(UnmeasurableError):
                yield make().replace("</figcaption>", ending)

    def _value(self, key: str) -> str:
        return number(self._result.measurements[key]) or "none"

    def _on_scan(self, centre: Array, right: Array, up: Array, paths: list[str]) -> Picture:
        picture = Picture.facing(centre, right, up, self._width_mm)
        if self._valve.scan.voxels:
            picture.show_scan(self._valve.scan.voxels, -100, self._white_hu)
        for key in paths:
            if (path := self._result.measurements[key].path_lps) is not None:
                picture.line(path, LINE_COLOUR)
        return picture

    def _from_below(self, section: Section, paths: list[str]) -> Picture:
        """As in an axial slice, with the right cusp at the top."""
        up = self._valve.annular_plane.axes[:, 0]
        right = np.cross(section.plane.normal, up)
        picture = self._on_scan(section.centroid_lps, right, np.cross(right, section.plane.normal), paths)
        picture.line(section.loop_lps, ANNULUS_COLOUR)
        return picture

    def _annulus(self) -> str:
        picture = self._from_below(self._valve.annulus_section, ["annulus_min_diameter", "annulus_max_diameter"])
        for cusp in CUSPS:
            picture.point(self._valve.points(cusp.nadir)[0], cusp.colour, cusp.key[0].upper())
        return picture.figure(
            f"Annulus: {self._value('annulus_area')} mm², {self._value('nadir_ring_perimeter')} mm around"
        )

    def _sinuses(self) -> str:
        kinds = [f"diameter_{cusp.key}" for cusp in CUSPS]
        keys = [
            f"sinus_{kind}" for kind in (kinds if self._valve.type is TRICUSPID else ["min_diameter", "max_diameter"])
        ]
        picture = self._from_below(self._valve.sinus_section, keys)
        picture.outline(self._valve.labels, CUSPS)
        return picture.figure(f"Sinuses: {', '.join(map(self._value, keys))} mm")

    def _junction(self) -> str:
        picture = self._from_below(self._valve.junction_section, ["stj_min_diameter", "stj_max_diameter"])
        return picture.figure(f"Sinotubular junction: {self._value('stj_diameter')} mm")

    def _long_axis(self, cusp: Cusp) -> str:
        axis, (nadir,) = self._valve.axis, self._valve.points(cusp.nadir)
        outward = unit(nadir - axis.origin - axis.height(nadir) * axis.normal)
        picture = self._on_scan(axis.origin + 12 * axis.normal, outward, axis.normal, [f"effective_height_{cusp.key}"])
        picture.outline(self._valve.labels, VALVE_STRUCTURES, within=LUMEN)
        picture.line(axis.origin + np.outer([-0.4, 0.4], outward) * self._width_mm, ANNULUS_COLOUR)
        alone = not self._phase  # in a cycle, the table has the virtual valve and the ostia from another phase
        if alone and (width := self._result.measurements["virtual_valve_diameter"].value):
            for side in (-width / 2, width / 2):
                picture.line(
                    axis.origin + side * outward + np.outer([0, VIRTUAL_VALVE_HEIGHT_MM], axis.normal),
                    VIRTUAL_VALVE_COLOUR,
                )
        picture.point(nadir, cusp.colour)
        caption = cusp.name
        if alone and cusp.key in _OSTIUM_OF and (name := f"ostium_{cusp.key[0]}") in self._valve.landmarks:
            picture.point(self._valve.landmarks[name], _LANDMARK)
            caption += f"; ostium at {self._value(f'coronary_height_{_OSTIUM_OF[cusp.key]}')} mm"
        return picture.figure(caption)

    def _in_3d(self, shapes: dict[Structure, Surface], tilt_degrees: float) -> str:
        """From the aorta, or tilted towards the right cusp's side with the near wall taken away."""
        if shapes[LUMEN].is_empty:
            raise UnmeasurableError("nothing is labelled")
        x, y, z = self._valve.axis.axes.T
        centre = (self._valve.axis.origin + self._valve.points(*COMMISSURES).mean(axis=0)) / 2
        up = np.sin(np.radians(tilt_degrees)) * z - np.cos(np.radians(tilt_degrees)) * x
        picture = Picture.facing(centre, y, up, 0.8 * self._width_mm)
        shown = [(surface, structure.colour, structure is LUMEN) for structure, surface in shapes.items()]
        with suppress(UnmeasurableError):
            if self._result.measurements["calcium_volume_valve"].value is not None and (
                deposits := self._valve.calcium_image()
            ):
                shown.append((Surface.at_level(deposits, self._valve.calcium_threshold_hu), _CALCIUM, False))
        picture.shade(shown, dot_mm=0.9, ceiling=self._valve.commissure_plane.raised(4))
        return picture.figure(
            "Cut open, from above the right cusp" if tilt_degrees else "From the aorta; calcium is white"
        )

    def _s_curve(self) -> str:
        findings = self._result.findings
        if self._result.measurements["aortic_angulation"].value is None or any(SUPINE in f.withholds for f in findings):
            raise UnmeasurableError("the angles are withheld")
        lao = np.arange(-60.0, 61, 2)
        cranial = projections.s_curve(self._valve.scan.in_scanner(self._valve.annular_plane.normal), lao)
        curve = " ".join(f"{a:.0f},{-b:.1f}" for a, b in zip(lao, cranial, strict=True))
        marks = [f'<path stroke="#ddd" d="M-60 {at}H60M{at} -60V60"/>' for at in range(-40, 41, 20)]
        marks += [f'<path stroke="#777" d="M-60 0H60M0 -60V60"/><polyline points="{curve}" stroke="#06c"/>']
        for x, y, name in ((52, 4, "LAO"), (-52, 4, "RAO"), (9, -56, "CRA"), (9, 56, "CAU")):
            marks.append(f'<text x="{x}" y="{y}" fill="#777">{name}</text>')
        for key, name in (("three_cusp", "three cusps"), ("cusp_overlap", "cusp overlap")):
            a, b = (self._result.measurements[f"{key}_{angle}"].value for angle in ("lao", "cranial"))
            if a is None or b is None:
                continue
            marks.append(f'<circle cx="{a:.1f}" cy="{-b:.1f}" r="1.8" fill="{css(LINE_COLOUR)}"/>')
            marks.append(
                f'<text x="{a + 19 if a < 20 else a - 19:.1f}" y="{(4 if a < 20 else -4) - b:.1f}">{name}</text>'
            )
        return (
            f'<figure><svg viewBox="-60 -60 120 120" font-size="5.5" role="img" aria-label="S-curve">{"".join(marks)}'
            "</svg><figcaption>C-arm angles with the annulus edge-on; grid 20°</figcaption></figure>"
        )
