"""The package as users install it."""

import json
import os
import shutil
import subprocess
import sys
import sysconfig
import zipfile
from pathlib import Path

import pytest

import syntapse

ROOT = Path(__file__).parent.parent
FOLDERS = ["api", "evolve", "experiments", "grammar", "interpreter"]
TOP_FILES = ["__init__.py", "__main__.py", "py.typed"]
needs_uv = pytest.mark.skipif(not shutil.which("uv"), reason="builds with uv")


def call(*command, **options):
    done = subprocess.run(list(map(str, command)), capture_output=True, text=True, check=False, **options)
    assert done.returncode == 0, done.stderr
    return done.stdout


@pytest.fixture(scope="module")
def source(tmp_path_factory):
    copy = tmp_path_factory.mktemp("source")
    for folder in FOLDERS:
        shutil.copytree(ROOT / folder, copy / folder, ignore=shutil.ignore_patterns("__pycache__", ".*"))
    for file in ("pyproject.toml", "README.md", *TOP_FILES):
        shutil.copy(ROOT / file, copy)
    return copy


@pytest.fixture(scope="module")
def wheel(source, tmp_path_factory):
    built = tmp_path_factory.mktemp("built")
    call("uv", "build", "--wheel", "--out-dir", built, shutil.copytree(source, built / "source"))
    return next(built.glob("*.whl"))


@needs_uv
def test_the_wheel_holds_every_source_and_data_file(source, wheel):
    files = [file.relative_to(source).as_posix() for folder in FOLDERS for file in (source / folder).rglob("*.*")]
    held = [name for name in zipfile.ZipFile(wheel).namelist() if ".dist-info/" not in name]
    assert sorted(held) == sorted(f"syntapse/{file}" for file in [*files, *TOP_FILES])


@needs_uv
@pytest.mark.parametrize("origin", ["wheel", "git"])
def test_an_installed_copy_runs_a_shipped_config_beside_the_users_own_modules(origin, source, wheel, tmp_path):
    requirement = wheel
    if origin == "git":
        repository = shutil.copytree(source, tmp_path / "repository")
        author = ["-c", "user.name=test", "-c", "user.email=test@example.com"]
        for arguments in (["init"], ["add", "."], [*author, "commit", "--no-gpg-sign", "-m", "All"]):
            call("git", *arguments, cwd=repository)
        requirement = f"git+{repository.as_uri()}"
    site, elsewhere = tmp_path / "site", tmp_path / "elsewhere"
    call("uv", "pip", "install", "--python", sys.executable, "--no-deps", "--target", site, requirement, cwd=tmp_path)
    elsewhere.mkdir()
    for name in FOLDERS:
        (elsewhere / f"{name}.py").write_text("raise SystemExit('a module of the user was imported')")
    # Without `site` the checkout's editable install is out of sight, and only its libraries are borrowed.
    environment = os.environ | {"PYTHONPATH": os.pathsep.join([str(site), sysconfig.get_path("purelib")])}
    printed = call(sys.executable, "-S", "-m", "syntapse", "run", "xor", "--json", cwd=elsewhere, env=environment)
    assert json.loads(printed)["test_score"] == 1
    assert (site / "bin" / "syntapse").exists()


def test_every_public_name_exists():
    assert all(getattr(syntapse, name).__name__ == name for name in syntapse.__all__)
