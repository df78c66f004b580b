"""Every measurement of the valve: its key, group, title and unit, how it is taken and what it depends on."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import partial
from operator import attrgetter

from cardioseg.anatomy import COMMISSURES, CUSPS, NADIRS, Cusp
from cardioseg.geometry.section import Section
from cardioseg.measure import recipes
from cardioseg.measure.parts import CALCIUM, CONTOUR, CUSP_COUNT, SEGMENTS, SIZING, SUPINE
from cardioseg.measure.sizing import CHARTS
from cardioseg.measure.valve import ASCENDING_HEIGHT_MM, Valve
from cardioseg.results import Measurement

_PLANE = (*NADIRS, CONTOUR)
_SECTION = (*_PLANE, SEGMENTS)
_ROOT = (*_SECTION, *COMMISSURES)
_OSTIA = {"right": "ostium_r", "left": "ostium_l"}

Recipe = Callable[[Valve], Measurement]


@dataclass(frozen=True)
class Entry:
    """`needs` has the names of landmarks, and of other `parts`."""

    key: str
    title: str
    unit: str
    recipe: Recipe
    needs: tuple[str, ...]


def _of(section: str, recipe: Callable[[Section], Measurement]) -> Recipe:
    return lambda valve: recipe(attrgetter(f"{section}_section")(valve))


def _of_lvot(recipe: Callable[[Section], Measurement]) -> Recipe:
    return lambda valve: replace(recipe(valve.lvot_section), note=f"{valve.lvot_depth_mm:g} mm below the annulus")


def _ring(name: str, perimeter_key: str, of: Callable[[Callable[[Section], Measurement]], Recipe]) -> Iterator[Entry]:
    for recipe, title, unit in (
        (recipes.area, "Area", "mm2"),
        (recipes.perimeter, "Perimeter", "mm"),
        (recipes.area_diameter, "Diameter from area", "mm"),
        (recipes.perimeter_diameter, "Diameter from perimeter", "mm"),
        (recipes.min_diameter, "Least diameter", "mm"),
        (recipes.max_diameter, "Greatest diameter", "mm"),
        (recipes.eccentricity, "Eccentricity", ""),
    ):
        key = perimeter_key if recipe is recipes.perimeter else f"{name}_{recipe.__name__}"
        yield Entry(key, title, unit, of(recipe), _SECTION)


def _sizing() -> Iterator[Entry]:
    needs = (*_SECTION, SIZING)
    for chart in CHARTS:
        yield Entry(f"size_{chart.key}", chart.device, "mm", _of("annulus", chart.size_for), needs)
    yield Entry("virtual_valve_diameter", "Virtual valve", "mm", recipes.virtual_valve_diameter, needs)
    for side, ostium in _OSTIA.items():
        recipe = partial(recipes.valve_to_coronary, ostium=ostium)
        yield Entry(f"valve_to_coronary_{side}", f"Valve to {side} ostium", "mm", recipe, (*needs, ostium))


def _root() -> Iterator[Entry]:
    for cusp in CUSPS:
        title, recipe = f"{cusp.name.removesuffix(' cusp')} sinus", partial(recipes.sinus_diameter, cusp=cusp)
        yield Entry(f"sinus_diameter_{cusp.key}", title, "mm", recipe, (*_ROOT, CUSP_COUNT))
    yield Entry("sinus_diameter_mean", "Mean sinus diameter", "mm", recipes.mean_sinus_diameter, (*_ROOT, CUSP_COUNT))
    chords = (recipes.min_diameter, "least"), (recipes.max_diameter, "greatest")
    for chord, kind in chords:
        yield Entry(f"sinus_{chord.__name__}", f"Sinuses, {kind} diameter", "mm", _of("sinus", chord), _ROOT)
    above = (*COMMISSURES, SEGMENTS)
    for chord, kind in ((recipes.diameter, "mean"), *chords):
        yield Entry(f"stj_{chord.__name__}", f"Junction, {kind} diameter", "mm", _of("junction", chord), above)
    yield Entry("stj_height", "Junction height", "mm", recipes.junction_height, _ROOT)
    title = f"Aorta at {ASCENDING_HEIGHT_MM:.0f} mm"
    yield Entry("ascending_aorta_diameter", title, "mm", _of("ascending", recipes.diameter), _SECTION)


def _height(key: str, title: str, landmark: str, *needs: str) -> Entry:
    return Entry(key, title, "mm", partial(recipes.landmark_height, name=landmark), (*_PLANE, landmark, *needs))


def _angles() -> Iterator[Entry]:
    yield Entry("aortic_angulation", "Aortic angulation", "deg", recipes.aortic_angulation, _PLANE)
    yield Entry("aortic_angulation_3d", "The same in 3D", "deg", recipes.aortic_tilt, _PLANE)
    for key, title, weights in (
        ("three_cusp", "Three cusps", (1, -0.5, -0.5)),
        ("cusp_overlap", "Cusp overlap", (1, -1, 0)),
    ):
        for which, angle in enumerate(("LAO", "cranial")):
            recipe = partial(recipes.c_arm_angle, weights=weights, which=which)
            yield Entry(f"{key}_{angle.lower()}", f"{title}, {angle}", "deg", recipe, (*_PLANE, CUSP_COUNT, SUPINE))


def _calcium() -> Iterator[Entry]:
    yield Entry("calcium_volume_valve", "Whole valve", "mm3", recipes.valve_calcium, (*_ROOT, CALCIUM))
    for cusp in CUSPS:
        recipe = partial(recipes.cusp_calcium, cusp=cusp)
        yield Entry(f"calcium_volume_{cusp.key}", cusp.name, "mm3", recipe, (*_ROOT, CALCIUM, CUSP_COUNT))
    yield Entry("calcium_volume_lvot", "Outflow tract", "mm3", recipes.lvot_calcium, (*_SECTION, CALCIUM))
    yield Entry("calcium_threshold", "Threshold", "HU", recipes.calcium_threshold, (SEGMENTS,))


def _valve() -> Iterator[Entry]:
    surfaces = (*_ROOT, *(cusp.key for cusp in CUSPS))
    yield Entry("opening_area", "Opening area", "mm2", recipes.opening_area, surfaces)
    yield Entry("coaptation_length", "Coaptation length", "mm", recipes.coaptation_length, (*surfaces, CUSP_COUNT))
    for name, title in zip(COMMISSURES, ("Right-left", "Right-non", "Left-non"), strict=True):
        yield _height(name.replace("_", "_height_"), f"{title} commissure height", name, CUSP_COUNT)
    ring, needs = _of("commissure", recipes.perimeter), (*COMMISSURES, SEGMENTS, CUSP_COUNT)
    yield Entry("commissure_ring_perimeter", "Commissure ring perimeter", "mm", ring, needs)
    yield Entry("commissural_angle", "Commissural angle", "deg", recipes.commissural_angle, _ROOT)


def _cusp(cusp: Cusp) -> Iterator[Entry]:
    surface = (cusp.key, cusp.arantius)
    for recipe, needs in (
        (recipes.effective_height, (*_ROOT, *surface)),
        (recipes.geometric_height, (*_ROOT, *surface)),
        (recipes.free_margin_length, (*_SECTION, *cusp.commissures, *surface)),
        (recipes.insertion_length, (*_SECTION, *cusp.commissures, *surface)),
        (recipes.commissural_distance, cusp.commissures),
    ):
        title = recipe.__name__.replace("_", " ").capitalize()
        yield Entry(f"{recipe.__name__}_{cusp.key}", title, "mm", partial(recipe, cusp=cusp), (*needs, CUSP_COUNT))


GROUPS = {
    "Annulus": list(_ring("annulus", "nadir_ring_perimeter", partial(_of, "annulus"))),
    "Coronary ostia": [
        _height(f"coronary_height_{side}", f"{side.capitalize()} ostium height", name) for side, name in _OSTIA.items()
    ],
    "Sizing charts": list(_sizing()),
    "Sinuses and aorta": list(_root()),
    "Outflow tract": list(_ring("lvot", "lvot_perimeter", _of_lvot)),
    "Angles": list(_angles()),
    "Calcium": list(_calcium()),
    "Valve": list(_valve()),
    **{cusp.name: list(_cusp(cusp)) for cusp in CUSPS},
}
ENTRIES = {entry.key: entry for group in GROUPS.values() for entry in group}

_OF_A_CUSP = ("effective_height", "geometric_height", "insertion_length", "free_margin_length", "commissural_distance")
PAPER_KINDS = {
    **{kind: tuple(f"{kind}_{cusp.key}" for cusp in CUSPS) for kind in _OF_A_CUSP},
    **{key: (key,) for key in ("nadir_ring_perimeter", "commissure_ring_perimeter")},
    "coronary_height": tuple(f"coronary_height_{side}" for side in _OSTIA),
}
"""The eight kinds of measurement in the paper's Table 3, with their 19 keys."""
PAPER_KEYS = tuple(key for keys in PAPER_KINDS.values() for key in keys)


def dependents(*parts: str) -> set[str]:
    """The measurements that rest on any of these landmarks or other parts."""
    return {key for key, entry in ENTRIES.items() if not set(parts).isdisjoint(entry.needs)}


FROM_VOXELS = {entry.key for entry in GROUPS["Calcium"]}
"""Those that are taken from the scan itself."""
