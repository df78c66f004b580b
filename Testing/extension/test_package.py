import json
import os
import shutil
import subprocess
import sys
import zipfile
from pathlib import Path

import pytest

from tools import package

MODULES = "lib/Slicer-5.12/qt-scripted-modules"


@pytest.mark.parametrize(
    ("system", "inside"), [("linux", ""), ("win", ""), ("macosx", "Slicer.app/Contents/Extensions-34000/CardioSeg/")]
)
def test_the_layout_is_what_the_extensions_manager_expects(tmp_path, system, inside):
    with zipfile.ZipFile(package.build(tmp_path, "5.12", system, "34000")) as archive:
        tops, names = zip(*(name.split("/", 1) for name in archive.namelist()), strict=True)
    assert len(set(tops)) == 1
    assert [name for name in names if name.endswith(".s4ext")] == [f"{inside}share/Slicer-5.12/CardioSeg.s4ext"]
    assert f"{inside}{MODULES}/cardioseg/weights/valve_cusps.safetensors" in names
    # Slicer takes every script directly in this folder for a module.
    assert [Path(name).name for name in names if Path(name).parent.name == "qt-scripted-modules"] == [
        "AorticValveSeg.py",
        "PointGuidedSeg.py",
    ]


def test_cmake_installs_the_same_files_as_the_archive(tmp_path):
    if not shutil.which("cmake"):
        pytest.skip("no cmake")
    subprocess.run(["cmake", "-S", package.ROOT, "-B", tmp_path, f"-DSlicer_DIR={Path(__file__).parent}"], check=True)
    installed = {
        path.relative_to(tmp_path / "modules").as_posix()
        for path in (tmp_path / "modules").rglob("*")
        if path.is_file()
    }
    assert installed == set(package.module_files())


def test_the_index_entry_and_cmake_agree_with_the_one_address():
    entry = json.loads(package.INDEX_ENTRY.read_text())
    assert entry["scm_url"] == f"{package.address()}.git"
    assert entry["build_dependencies"] == package.setting("DEPENDS").split()
    assert package.setting("HOMEPAGE") == package.address()
    for address in (package.setting("ICONURL"), *package.setting("SCREENSHOTURLS").split()):
        assert (package.ROOT / address.removeprefix(f"{package.address()}/raw/main/")).is_file()


def test_the_modules_tests_pass_from_the_unpacked_archive(tmp_path):
    shutil.unpack_archive(package.build(tmp_path, "5.12", "linux"), tmp_path / "unpacked")
    (modules,) = (tmp_path / "unpacked").glob(f"*/{MODULES}")
    shutil.copytree(package.ROOT / "Testing", tmp_path / "copy" / "Testing")
    (tmp_path / "shared").symlink_to(package.ROOT.parent / "shared")
    # Without its site module, Python never reads the file by which the checkout is installed.
    libraries = [path for path in sys.path if path.endswith("site-packages")]
    environment = os.environ | {
        "CARDIOSEG_MODULES": str(modules),
        "PYTHONPATH": os.pathsep.join([str(modules), *libraries]),
    }
    tests = [
        "Testing/extension/test_widget.py",
        "Testing/extension/test_logic.py",
        "Testing/extension/test_chamber_widget.py",
    ]
    subprocess.run(
        [sys.executable, "-S", "-m", "pytest", "-qx", "--import-mode=importlib", *tests],
        cwd=tmp_path / "copy",
        env=environment,
        check=True,
    )
