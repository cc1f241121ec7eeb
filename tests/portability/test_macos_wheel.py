import subprocess
import sys
from pathlib import Path

MODULE = Path(__file__).parents[2] / "cmake" / "MoltenVK.cmake"


def test_moltenvk_and_its_licence_go_where_the_library_looks(tmp_path):
    release = tmp_path / "release"
    library = release / "MoltenVK/dynamic/dylib/macOS/libMoltenVK.dylib"
    library.parent.mkdir(parents=True)
    library.touch()
    (release / "LICENSE").touch()
    (tmp_path / "CMakeLists.txt").write_text(
        f"cmake_minimum_required(VERSION 3.28)\nproject(wheel NONE)\ninclude({MODULE})\n"
    )
    for arguments in (
        ["-B", "build", "-G", "Ninja", f"-DFETCHCONTENT_SOURCE_DIR_MOLTENVK={release}"],
        ["--install", "build", "--prefix", "wheel"],
    ):
        subprocess.run([f"{sys.prefix}/bin/cmake", *arguments], cwd=tmp_path, check=True)
    folder = tmp_path / "wheel/torch_vk/lib"
    assert (folder / library.name).exists() and (folder / "licences/MoltenVK/LICENSE").exists()
