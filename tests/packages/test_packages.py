"""make dist, deb and rpm, from a clean clone. The guest suite `packages` installs the debs."""

import re
import subprocess
import tarfile

import pytest

from lab import paths


def run(command, cwd=None):
    env = {"PATH": paths.SYSTEM_PATH, "LANG": "C.UTF-8"}
    done = subprocess.run(
        ["bash", "-ec", command], cwd=cwd, env=env, capture_output=True, text=True
    )
    assert done.returncode == 0, f"{command}\n{done.stdout[-3000:]}{done.stderr[-3000:]}"
    return done.stdout


@pytest.fixture(scope="module")
def clone(tmp_path_factory):
    folder = tmp_path_factory.mktemp("packages") / "clone"
    run(f"git clone --quiet file://{paths.CHECKOUT} {folder}")
    return folder


@pytest.fixture(scope="module")
def debs(clone):
    run("make deb", clone)
    return clone / "build/debs"


def test_the_debs_pass_lintian(debs):
    run("lintian --allow-root --fail-on error,warning *.deb", debs)


def test_what_each_deb_depends_on(debs):
    def depends(name):
        return run(f"dpkg-deb --field {name}_*.deb Depends", debs)

    release = re.search(r"\d+\.\d+", run("dpkg-query --show libslurm-dev"))[0]
    assert f"(>= {release})" in depends("cosched-slurm")
    assert f"(<< {release}.999)" in depends("cosched-slurm")
    assert "python3-numpy" in depends("cosched-analysis")
    assert "python" not in depends("cosched") + depends("cosched-slurm") + depends("libcosched1")
    assert "slurm" not in depends("cosched")


def test_the_rpms_build_offline_from_the_tarball_and_go_into_an_image(clone, tmp_path):
    run("make dist", clone)
    (tarball,) = clone.glob("build/*.tar.gz")
    with tarfile.open(tarball) as archive:
        assert not [name for name in archive.getnames() if re.search(r"/(build|\.git)/", name)]

    # A site's own Slurm, of another release than the system's.
    slurm = tmp_path / "slurm"
    run(f"mkdir -p {slurm}/include; cp -r /usr/include/slurm {slurm}/include")
    run(f"sed -i 's/\\(define SLURM_VERSION_NUMBER\\) .*/\\1 0x630b00/' {slurm}/include/slurm/*.h")
    # Debian's rpm does not know what dpkg has installed.
    make = f"unshare --net make -C cosched-* rpm slurm_prefix={slurm} RPMFLAGS=--nodeps"
    run(f"tar --extract --file={tarball}; {make}", tmp_path)
    rpms, image = f"{tmp_path}/cosched-*/build/rpms/*/*.rpm", tmp_path / "image"
    assert not re.search("cgroup|systemd", run(f"rpm --query --requires --package {rpms}"))

    run(f"install -D /bin/busybox {image}/bin/sh; install -D /dev/null {image}/dev/null")
    rpm = f"rpm --root={image} --dbpath=/db --nodeps"
    run(f"{rpm} --force-debian --install {rpms}")
    plugin = image / "usr/lib64/slurm/spank_cosched.so"
    assert b"built for Slurm 0x630b00" in plugin.read_bytes()
    assert "optional /usr/lib64/slurm/" in (image / "usr/share/cosched/plugstack.conf").read_text()
    assert "class90" in run(f"{image}/usr/bin/cosched check {image}/etc/cosched.conf")

    policy = image / "etc/cosched.conf"
    policy.write_text("ClassName=edited\n")
    run(f"{rpm} --force-debian --upgrade --force {rpms}")
    assert policy.read_text() == "ClassName=edited\n"
    run(f"{rpm} --force-debian --erase cosched cosched-{{slurm,analysis,libs,devel}}")
    assert not [file for file in (image / "usr").rglob("*") if file.is_file()]
