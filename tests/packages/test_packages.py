"""make dist, deb and rpm, from a clean clone. The guest suite `packages` installs the debs."""

import re
import subprocess
import tarfile

import pytest

from lab import paths, release


def run(command, cwd=None):
    env = {**paths.BUILD_ENV, "LANG": "C.UTF-8"}
    done = subprocess.run(
        ["bash", "-ec", command], cwd=cwd, env=env, capture_output=True, text=True
    )
    assert done.returncode == 0, f"{command}\n{done.stdout[-3000:]}{done.stderr[-3000:]}"
    return done.stdout


def make_image(folder):
    """Enough of a system for the packages' scripts."""
    run(f"install -D /bin/busybox {folder}/bin/sh; install -D /dev/null {folder}/dev/null")
    run(f"for name in cat cp rm; do ln -s sh {folder}/bin/$name; done; mkdir {folder}/etc")
    run(f"install /dev/null {folder}/bin/deb-systemd-helper")
    return folder


@pytest.fixture(scope="module")
def clone(tmp_path_factory):
    folder = tmp_path_factory.mktemp("packages") / "clone"
    run(f"git clone --quiet file://{paths.CHECKOUT} {folder}")
    # Whatever the sample is by now, it differs from that of release 1.0.0.
    run(
        "echo '# news' >>etc/cosched.conf; git -c user.name=x -c user.email=x commit -qam x", folder
    )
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

    slurm = re.search(r"\d+\.\d+", run("dpkg-query --show libslurm-dev"))[0]
    assert f"(>= {slurm})" in depends("cosched-slurm")
    assert f"(<< {slurm}.999)" in depends("cosched-slurm")
    assert "python3-numpy" in depends("cosched-analysis")
    assert "python" not in depends("cosched") + depends("cosched-slurm") + depends("libcosched1")
    assert "slurm" not in depends("cosched")
    assert "libbpf" in depends("cosched")
    assert "libbpf" not in depends("cosched-slurm") + depends("libcosched1")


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
    required = run(f"rpm --query --requires --package {rpms}")
    assert "libbpf.so" in required and not re.search("cgroup|systemd|clang", required)
    assert set(re.findall("^slurm.*", required, re.M)) == {"slurm >= 99.11", "slurm < 99.11.999"}

    make_image(image)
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
    assert policy.with_suffix(".conf.rpmsave").read_text() == "ClassName=edited\n"


@pytest.fixture(scope="module", params=["deb", "rpm"])
def upgrade(request, clone, debs):
    """A command that installs a package into {0}; that of release 1.0.0; and this one's."""
    old = release.source("1.0.0")
    if request.param == "deb":
        run("make deb", old)
        dpkg = "mkdir -p {0}/var/lib/dpkg; dpkg --root={0} --force-depends --install"
        return dpkg, old / "build/debs/cosched_*.deb", debs / "cosched_*.deb"
    for folder in (old, clone):
        run("make rpm RPMFLAGS=--nodeps", folder)
    rpm = "rpm --root={0} --dbpath=/db --nodeps --force-debian --upgrade"
    return rpm, *(folder / "build/rpms/*/cosched-[0-9]*.rpm" for folder in (old, clone))


@pytest.mark.parametrize("edit", ["", "ClassName=edited\n"], ids=["unedited", "edited"])
def test_an_upgrade_from_1_0_0_leaves_the_policy_alone(upgrade, edit, tmp_path):
    command, old, new = upgrade
    policy = make_image(tmp_path) / "etc/cosched.conf"
    run(f"{command.format(tmp_path)} {old}")
    policy.write_text(before := policy.read_text() + edit)

    run(f"{command.format(tmp_path)} {new}")

    assert (tmp_path / "usr/share/cosched/cosched.conf").read_text().endswith("# news\n")
    assert policy.read_text() == before


def test_a_first_install_brings_the_sample(upgrade, tmp_path):
    command, _, new = upgrade
    run(f"{command.format(make_image(tmp_path))} {new}")
    assert (tmp_path / "etc/cosched.conf").read_text().endswith("# news\n")


@pytest.mark.parametrize(
    ("package", "required"),
    [("slurm-ohpc", ["slurm-ohpc < 23.02.999", "slurm-ohpc >= 23.02"]), ("none", [])],
)
def test_slurm_may_be_in_another_rpm_or_in_none(package, required):
    settings = {"cosched_version": "1", "slurm_package": package, "slurm_release": "23.02"}
    defined = " ".join(f"--define '{name} {value}'" for name, value in settings.items())
    shown = run(f"rpmspec --query --requires {defined} {paths.CHECKOUT}/etc/cosched.spec")
    assert sorted(re.findall("^(?:slurm|none).*", shown, re.M)) == required


def test_the_rpms_have_the_pmix_events_and_an_selinux_module(clone):
    run("test -d build/rpms || make rpm RPMFLAGS=--nodeps", clone)

    assert run(
        "rpm2cpio build/rpms/*/cosched-libs-*.rpm | grep -ac PMIx_Register_event_handler", clone
    )
    assert "selinux/packages/cosched.cil" in run("rpm -qlp build/rpms/*/cosched-[0-9]*.rpm", clone)


def test_the_selinux_module_compiles(tmp_path):
    """Against the least policy that has the names which it uses. No rule may drop out."""
    types = ("chronyd_t", "ptp4l_t", "unconfined_service_t", "var_run_t")
    (tmp_path / "base.cil").write_text(
        """
        (class unix_dgram_socket (sendto)) (class sock_file (getattr write))
        (classorder (unix_dgram_socket sock_file))
        (sid kernel) (sidorder (kernel)) (sensitivity s0) (sensitivityorder (s0))
        (user u) (role r) (userrole u r) (roletype r chronyd_t) (userlevel u (s0))
        (userrange u ((s0) (s0))) (sidcontext kernel (u r chronyd_t ((s0) (s0))))
        """
        + " ".join(f"(type {name})" for name in types)
    )
    module = (paths.CHECKOUT / "etc/cosched.cil").read_text()

    for text in (module, module.replace("(optional ", "(block ")):
        (tmp_path / "module.cil").write_text(text)
        run("secilc base.cil module.cil && test -s policy.*", tmp_path)
