import json
import subprocess
import sys

import numpy as np
import pytest

from cardioseg.cli import main
from cardioseg.geometry.volume import Grid, Volume
from cardioseg.io.images import read_volume, write_volume


def run(*arguments):
    return main([str(argument) for argument in arguments])


def numbers(folder):
    return {
        key: m["value"] for key, m in json.loads((folder / "valve" / "result.json").read_text())["measurements"].items()
    }


def test_valve_then_measure_agree_with_python(ct_file, result, tmp_path, capsys):
    assert run("valve", ct_file, "-o", tmp_path / "a") == 0
    assert "Segmenting the cusps" in capsys.readouterr().err
    folder = tmp_path / "a" / "valve"
    assert (
        run(
            "measure",
            folder / "segmentation.seg.nrrd",
            "--landmarks",
            folder / "landmarks.mrk.json",
            "-o",
            tmp_path / "b",
        )
        == 0
    )
    expected = {key: measurement.value for key, measurement in result.measurements.items()}
    assert numbers(tmp_path / "a") == pytest.approx(expected, abs=0.002)
    without_ct = {key: None if key.startswith("calcium") else value for key, value in expected.items()}
    assert numbers(tmp_path / "b") == pytest.approx(without_ct, abs=0.002)
    for made in ("a", "b"):
        assert read_volume(tmp_path / made / "valve" / "labels.nii.gz").grid.corners() == pytest.approx(
            result.ct_grid.corners(), abs=1e-3
        )


def test_a_refusal_exits_with_3_and_says_why(tmp_path, capsys):
    write_volume(
        Volume(np.zeros((40, 40, 40), np.int16), Grid((40, 40, 40), np.zeros(3), np.eye(3) * 3)),
        tmp_path / "water.nrrd",
    )
    assert run("valve", tmp_path / "water.nrrd", "-o", tmp_path) == 3
    summary = json.loads((tmp_path / "valve" / "result.json").read_text())
    assert (summary["status"], summary["findings"][0]["code"]) == ("refused", "no_heart")
    assert "No aortic root" in capsys.readouterr().err


@pytest.mark.parametrize(
    "arguments",
    [
        ["valve", "absent.nii"],
        ["valve", __file__],
        ["valve", "CT", "--device", "tpu"],
        ["valve", "CT", "--weights", "nowhere"],
        ["valve"],
        ["simulate", "-n", "0"],
        ["measure", "CT", "--landmarks", __file__],
    ],
)
def test_a_wrong_call_is_one_line_and_writes_nothing(ct_file, tmp_path, capfd, arguments):
    assert run(*[ct_file if word == "CT" else word for word in arguments], "-o", tmp_path / "out") == 2
    assert len(capfd.readouterr().err.splitlines()) == 1
    assert not (tmp_path / "out").exists()


def test_simulate_writes_a_case_and_never_overwrites_one(tmp_path):
    assert run("simulate", "-n", 1, "-o", tmp_path) == 0
    ct, labels = (read_volume(tmp_path / "case_000" / name) for name in ("ct.nii.gz", "valve/labels.nii.gz"))
    assert np.median(ct.array[labels.array == 1]) > 290
    assert None not in numbers(tmp_path / "case_000").values()
    assert run("simulate", "-n", 1, "-o", tmp_path) == 2
    assert run("demo", "-o", tmp_path / "case_000") == 2


@pytest.mark.parametrize(
    ("statement", "unwanted"),
    [
        ("import cardioseg, cardioseg.cli", ["torch", "numpy"]),
        ("from cardioseg import measure_valve, open_chambers; import cardioseg.report.folder", ["torch"]),
        ("from cardioseg import segment_chambers", ["cardioseg.simulation", "cardioseg.training"]),
        ("from cardioseg import segment_valve", ["cardioseg.simulation", "cardioseg.training", "cardioseg.evaluation"]),
        ("import cardioseg.training.loop, cardioseg.training.sources", ["SimpleITK", "vtkmodules", "matplotlib"]),
    ],
)
def test_nothing_heavy_is_imported_needlessly(statement, unwanted):
    loaded = subprocess.check_output([sys.executable, "-c", f"{statement}; import sys; print(*sys.modules)"], text=True)
    assert not set(unwanted) & set(loaded.split())


def test_both_jobs_run_without_a_network(heart, tmp_path, monkeypatch):
    monkeypatch.setattr("socket.socket.__init__", lambda *_, **__: pytest.fail("a socket was opened"))
    assert [main([job, str(heart.file), "-o", str(tmp_path)]) for job in ("valve", "chambers")] == [0, 0]
