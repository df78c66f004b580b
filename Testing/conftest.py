import json
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest
from hypothesis import settings

settings.register_profile("quick", derandomize=True, deadline=None, max_examples=25, database=None)
settings.load_profile("quick")

SHARED_DATA = Path(__file__).parents[2] / "shared" / "data"


@pytest.fixture(scope="session")
def real_data():
    """The folder of real scans and hearts, and what is expected of each scan."""
    if not SHARED_DATA.is_dir():
        pytest.skip("no real scans beside the checkout")
    return SHARED_DATA, json.loads((SHARED_DATA / "reference.json").read_bytes())


@pytest.fixture(scope="session")
def case():
    from cardioseg.simulation.cases import Case

    return Case.gated(11, 0)


@pytest.fixture(scope="session")
def ct(case):
    return case.ct(case.ct_grid((110, 110, 100)))


@pytest.fixture(scope="session")
def truth(case, ct):
    return case.truth(ct.grid)


@pytest.fixture(scope="session")
def ct_file(ct, tmp_path_factory):
    from cardioseg.io.images import write_volume

    path = tmp_path_factory.mktemp("scan") / "scan ü 心.nrrd"
    write_volume(ct, path)
    return path


@pytest.fixture(scope="session")
def result(ct_file):
    from cardioseg import segment_valve

    return segment_valve(ct_file)


@pytest.fixture(scope="session")
def heart(case, tmp_path_factory):
    """A whole simulated heart: its `ct`, that as a `file`, its `truth`, and `clicks(key, count)` on true borders."""
    from cardioseg.anatomy import CHAMBERS
    from cardioseg.geometry.masks import surface_lps
    from cardioseg.io.images import write_volume
    from cardioseg.simulation.heart_cases import HeartCase

    case, file = HeartCase(case), tmp_path_factory.mktemp("heart") / "heart ü 心.nrrd"
    truth = case.truth(ct := case.ct(1.25))
    write_volume(ct, file)
    borders = {chamber.key: surface_lps(truth.labels, chamber.label) for chamber in CHAMBERS}
    return SimpleNamespace(
        ct=ct,
        file=file,
        truth=truth,
        clicks=lambda key, count: np.random.default_rng(3).choice(borders[key], count, False),
    )


@pytest.fixture(scope="session")
def proposal(heart):
    from cardioseg import segment_chambers

    return segment_chambers(heart.file)


@pytest.fixture(scope="session")
def tube_result():
    """A result that needs no network."""
    from cardioseg import measure_valve
    from Testing.shapes import TubeValve

    valve = TubeValve(turn=(0.3, -0.5, 0.2), shift=(60, -90, 200))
    return measure_valve(valve.labels((0.6, 0.5, 0.5)), valve.landmarks())


@pytest.fixture(scope="session")
def beat(tmp_path_factory):
    """A beating heart as 4D files: `whole` has eight phases, `root` three. `fraction` is its true LV EF."""
    import SimpleITK as sitk

    from cardioseg.geometry.volume import Grid
    from cardioseg.io.image_files import place
    from cardioseg.simulation.beat import Beat

    def joined(name, scans):
        images = [sitk.GetImageFromArray(scan.array) for scan in scans]
        for image in images:
            place(image, scans[0].grid)
        sitk.WriteImage(sitk.JoinSeries(images), folder / name)
        return folder / name

    heart, folder = Beat(11, 0), tmp_path_factory.mktemp("beat")
    phases = [heart.at(percent) for percent in np.arange(0, 100, 12.5)]
    sizes = [np.count_nonzero(phase.labels(3.0).array == 1) for phase in phases]
    around = Grid.around(np.array([[-40, -40, -35], [40, 40, 50]]), np.eye(3)[:, ::-1], 0.9, margin_mm=0)
    return SimpleNamespace(
        whole=joined("whole.nii", [phase.ct(2.0) for phase in phases]),
        root=joined("root.nii", [heart.at(percent).case.ct(around) for percent in (75, heart.widest, 12)]),
        fraction=100 * (1 - min(sizes) / max(sizes)),
    )


@pytest.fixture(scope="session")
def labelled(ct, truth, tmp_path_factory):
    """A data set of the one simulated valve, as `a`. Copy it to change it."""
    from cardioseg.io.case import save_result
    from cardioseg.io.case_scan import write_scan

    folder = tmp_path_factory.mktemp("labelled")
    save_result(truth, folder / "a")
    write_scan([ct], folder / "a")
    return folder
