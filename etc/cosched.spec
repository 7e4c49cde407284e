# Built by `make rpm`. Untested on RHEL and with SELinux.

%global debug_package %{nil}
%global policy %{_sysconfdir}/cosched.conf
%global sample %{_datadir}/cosched/cosched.conf
%global module %{_datadir}/selinux/packages/cosched.cil
%global settings prefix=%{_prefix} libdir=%{_libdir} sysconfdir=%{_sysconfdir} \\\
    pythondir=%{_datadir}/cosched/python slurm_prefix=%{slurm_prefix} WERROR= \\\
    with_libcgroup=no with_pmix=yes with_mpi=no with_fortran=no

Name: cosched
Version: %{cosched_version}
Release: 1%{?dist}
Summary: Co-scheduler for Slurm: the daemon and the command
License: LicenseRef-none-chosen
Source0: cosched-%{version}.tar.gz
BuildRequires: clang gcc make pkgconfig hwloc-devel jansson-devel libbpf-devel pmix-devel scdoc
Requires(post,preun): coreutils
Suggests: linuxptp

%description
cosched runs a parallel job at real-time priority for most of each second, and
lets the system work in the rest, at the same instants on every node.

%package slurm
Summary: Co-scheduler for Slurm: the plugin
Requires: cosched = %{version}-%{release}
Requires: cosched-libs = %{version}-%{release}
%if "%{slurm_package}" != "none"
Requires: %{slurm_package} >= %{slurm_release}, %{slurm_package} < %{slurm_release}.999
%endif

%description slurm
The SPANK plugin behind srun --cosched. It loads only into the major release of
Slurm that it was built against.

%package analysis
Summary: Co-scheduler for Slurm: reports and predictions
Requires: cosched = %{version}-%{release}
Requires: python3 >= 3.9, python3-numpy, python3-matplotlib

%description analysis
The subcommands report, profile, compare, noise report and noise simulate.

%package libs
Summary: Co-scheduler for Slurm: the libraries

%description libs
libcosched, its Python module, and the hook for MPI and PMIx.

%package devel
Summary: Co-scheduler for Slurm: the headers
Requires: cosched-libs = %{version}-%{release}

%description devel
What C, C++ and Fortran programs need to call libcosched.

%prep
%setup -q

%build
make %{?_smp_mflags} %{settings} CFLAGS='%{optflags}'

%install
make install DESTDIR=%{buildroot} %{settings} CFLAGS='%{optflags}'
install -D -m 644 etc/cosched.cil %{buildroot}%{module}

# The policy is a ghost, since rpm would replace an unedited one with each new sample.
%post
if [ "$1" = 1 ] && [ ! -e %{policy} ]; then
    cp -p %{sample} %{policy}
fi
if [ -e /etc/selinux/config ] && command -v semodule >/dev/null; then
    semodule --priority 200 --install %{module} || :
fi

# In an image, neither systemd nor a daemon runs.
%preun
if [ "$1" = 0 ] && [ -e %{policy} ] && [ "$(cat %{policy})" != "$(cat %{sample})" ]; then
    cp -p %{policy} %{policy}.rpmsave
fi
if [ "$1" = 0 ] && [ -d /run/systemd/system ]; then
    systemctl disable --now coschedd.service cosched-ticks.service cosched-metrics.timer || :
fi
if [ "$1" = 0 ] && { [ -e /run/cosched/journal ] || [ -e /run/cosched/isolation ]; }; then
    %{_prefix}/sbin/coschedd --stop || :
fi
if [ "$1" = 0 ] && [ -e /etc/selinux/config ] && command -v semodule >/dev/null; then
    semodule --priority 200 --remove cosched || :
fi

%files
%doc %{_datadir}/doc/cosched
%ghost %config(noreplace) %{policy}
%{sample}
%{module}
%{_bindir}/cosched
%{_prefix}/sbin/coschedd
%dir %{_libdir}/cosched
%{_libdir}/cosched/cosched-{admit,attach,clerk,guard,inject,isolate,measure,record,topology}
%{_prefix}/lib/systemd/system/{coschedd,cosched-metrics,cosched-ticks}.service
%{_prefix}/lib/systemd/system/cosched-metrics.timer
# The rule needs systemd 249.
%if 0%{?rhel} == 8
%exclude %{_prefix}/lib/tmpfiles.d/cosched.conf
%else
%{_prefix}/lib/tmpfiles.d/cosched.conf
%endif
%{_datadir}/cosched/monitoring
%{_datadir}/cosched/tuned
%{_datadir}/bash-completion/completions/cosched
%{_mandir}/man[157]/*
%{_mandir}/man8/coschedd.8*

%files slurm
%{_libdir}/slurm/spank_cosched.so
%{_datadir}/cosched/plugstack.conf
%{_mandir}/man8/spank_cosched.8*

%files analysis
%{_libdir}/cosched/analysis
%{_libdir}/cosched/cosched-analyze.py
%{_libdir}/cosched/cosched-simulate

%files libs
%{_libdir}/libcosched*.so.1
%{_libdir}/cosched/site
%dir %{_datadir}/cosched
%{_datadir}/cosched/python

%files devel
%{_includedir}/cosched.*
%{_libdir}/libcosched*.so
%{_libdir}/pkgconfig/cosched.pc
%{_mandir}/man3/*
