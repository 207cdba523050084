"""The documented ways in, other than a checkout's own .venv. These download packages."""

import shutil
import subprocess
import sys

import pytest

from hideseek.config.files import workflow_root

pytestmark = pytest.mark.slow

ROOT = workflow_root()
CONDA = shutil.which("micromamba") or shutil.which("conda")


def check_installation(prefix, folder):
    folder.mkdir()
    for arguments in (["run"], ["watch", "shelter", "--output", "shelter.html"]):
        subprocess.run([prefix / "bin" / "hideseek", *arguments], cwd=folder, check=True)
    assert "Did the teams learn?" in (folder / "results" / "quick" / "report.html").read_text()
    assert "<canvas" in (folder / "shelter.html").read_text()


@pytest.mark.parametrize("source", ["wheel", "git"])
def test_an_installed_copy_works_in_an_empty_folder(tmp_path, source):
    subprocess.run([sys.executable, "-m", "venv", tmp_path / "env"], check=True)
    pip, package = tmp_path / "env" / "bin" / "pip", f"git+{ROOT.as_uri()}"
    if source == "wheel":
        subprocess.run([pip, "wheel", "--quiet", "--no-deps", "--wheel-dir", tmp_path, ROOT], check=True)
        (package,) = tmp_path.glob("*.whl")
    subprocess.run([pip, "install", "--quiet", "--constraint", ROOT / "constraints.txt", package], check=True)
    check_installation(tmp_path / "env", tmp_path / "empty")


@pytest.mark.skipif(not CONDA, reason="needs micromamba or conda")
def test_the_conda_route(tmp_path):
    subprocess.run(["git", "clone", "--quiet", ROOT, tmp_path / "clone"], check=True)
    create = [CONDA, "env", "create", "--yes", "--quiet", "--file", "environment.yml", "--prefix", tmp_path / "env"]
    subprocess.run(create, cwd=tmp_path / "clone", check=True)
    check_installation(tmp_path / "env", tmp_path / "empty")
