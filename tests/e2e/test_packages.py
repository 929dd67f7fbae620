"""Each package, installed outside the checkout, profiles the C sample."""

import json
import os
import shutil
import sys
from pathlib import Path

import pytest
from harness import ROOT, forbid_io_uring, forbidden, from_conda, iopf, run

NOBODY = 65534
SAMPLE_JOB = ["--device", "cpu", "--steps", 100, "--hidden", 1024, "--samples", 256]


@pytest.fixture(scope="module")
def release(tmp_path_factory):
    if not (shutil.which("micromamba") or shutil.which("conda")):
        forbidden(
            "the release's compiler comes from conda-forge, and there is no micromamba or conda"
        )
    folder = tmp_path_factory.mktemp("release")
    result = run([ROOT / "packaging/release.sh", folder], timeout=900)
    assert result.returncode == 0, result.stderr
    return folder


def assert_it_profiles(programs, start=(), **options):
    program = [*start, f"{programs}/iopf"]
    job = [f"{programs}/iopf-sample-train", "--data", "samples", *SAMPLE_JOB]
    result = run([*program, "run", "--", *job], **options)
    assert result.returncode == 0, result.stderr
    parsed = json.loads(run([*program, "report", "iopf-1.sqlite", "--format", "json"]).stdout)
    assert parsed["verdict"]["bound"] == "compute"
    assert parsed["places"][0]["reads"] > 1000
    result = run(
        [*program, "predict", "iopf-1.sqlite", "--on", "samples", "--duration", 0.2], **options
    )
    assert result.returncode == 0, result.stderr


def test_the_tarball_without_root_on_glibc_2_17_without_io_uring(release):
    old_glibc = from_conda("sysroot_linux-64=2.17") / "x86_64-conda-linux-gnu/sysroot"
    shutil.copytree(
        old_glibc / "lib64",
        "root/lib64",
        ignore=shutil.ignore_patterns("*.a", "gconv", "locale"),
        symlinks=True,
    )
    for folder in ("proc", "dev", "home"):
        os.mkdir(f"root/{folder}")
    os.chown("root/home", NOBODY, NOBODY)
    [tarball] = release.glob("*.tar.gz")
    with tarball.open() as archive:
        run(["tar", "-xz"], stdin=archive, cwd="root/home", user=NOBODY, check=True)
    [tree] = os.listdir("root/home")
    enter = f"""mount --rbind /dev root/dev && mount -t proc proc root/proc &&
        exec unshare --root root --wd /home --setuid {NOBODY} --setgid {NOBODY} "$@" """
    start = ["unshare", "--mount", "sh", "-c", enter, "sh"]
    assert_it_profiles(f"/home/{tree}/bin", start, preexec_fn=forbid_io_uring)
    assert Path("root/home/iopf-1.html").stat().st_uid == NOBODY


def install(requirement):
    run([sys.executable, "-m", "venv", "venv"], check=True)
    result = run(["venv/bin/pip", "install", requirement], timeout=900)
    assert result.returncode == 0, result.stderr
    assert_it_profiles("venv/bin")
    run(["venv/bin/python", "-c", "import iopf_marks"], check=True)
    assert Path("venv/libexec/iopf/python/loader_hook.py").exists()


def test_the_wheel(release):
    install(*release.glob("*.whl"))
    libraries = run(["sh", "-c", "readelf -d venv/bin/iopf* venv/libexec/iopf/*.so*"]).stdout
    assert str(ROOT) not in libraries


@pytest.mark.slow
def test_pip_install_target(release):
    [wheel] = release.glob("*.whl")
    run([sys.executable, "-m", "pip", "install", "--target", "my tools", wheel], check=True)
    assert_it_profiles("my tools/bin")


@pytest.mark.slow
def test_pip_from_a_git_url():
    install(f"git+{ROOT.as_uri()}")


@pytest.mark.slow
def test_the_release_for_arm_on_glibc_2_28_under_emulation():
    result = run([ROOT / "packaging/release.sh", "--arm", "dist"], timeout=900)
    assert result.returncode == 0, result.stderr
    [wheel], [tarball] = Path("dist").glob("*.whl"), Path("dist").glob("*-aarch64.tar.gz")
    platform = ["--platform", "manylinux_2_28_aarch64", "--only-binary", ":all:"]
    run([sys.executable, "-m", "pip", "install", "--target", "wheel", *platform, wheel], check=True)
    run(["tar", "-xf", tarball, "--one-top-level=tarball", "--strip-components=1"], check=True)
    system = ROOT / "build-release/arm/glibc/aarch64-conda-linux-gnu/sysroot"
    for tree in ("wheel", "tarball"):
        arm = ["qemu-aarch64-static", "-L", system]
        text = run([*arm, f"{tree}/bin/iopf", "report", ROOT / "tests/fixtures/format-1.sqlite"])
        assert text.stdout == iopf("report", ROOT / "tests/fixtures/format-1.sqlite").stdout
        shim = ["-E", f"LD_PRELOAD={tree}/libexec/iopf/libiopf-io.so"]
        job = run(
            [
                *arm,
                *shim,
                f"{tree}/bin/iopf-sample-train",
                "--data",
                "samples",
                *SAMPLE_JOB[:2],
                "--steps",
                2,
            ]
        )
        assert (job.returncode, job.stderr) == (0, "")
