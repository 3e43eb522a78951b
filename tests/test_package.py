"""The package as users install it, and the layering of its folders."""

import ast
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
MAY_IMPORT = {"grammar": [], "interpreter": ["grammar"], "evolve": ["grammar"]}
MAY_IMPORT["experiments"] = [*MAY_IMPORT]
FOLDERS = [*MAY_IMPORT, "api"]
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
    for file in ("pyproject.toml", "README.md"):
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
    assert sorted(held) == sorted(f"syntapse/{file.removeprefix('api/')}" for file in files)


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


@pytest.mark.parametrize("folder", MAY_IMPORT)
def test_folders_import_only_those_below_them(folder):
    imported = set()
    for file in (ROOT / folder).rglob("*.py"):
        for node in ast.walk(ast.parse(file.read_text(encoding="utf-8"))):
            if isinstance(node, ast.ImportFrom | ast.Import):
                imported |= {node.module} if isinstance(node, ast.ImportFrom) else {each.name for each in node.names}
    ours = {[*name.split("."), "api"][1] for name in imported if name.split(".")[0] == "syntapse"}
    assert ours - {folder} == set(MAY_IMPORT[folder])


def test_every_public_name_exists():
    assert all(getattr(syntapse, name).__name__ == name for name in syntapse.__all__)
