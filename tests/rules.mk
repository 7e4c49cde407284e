# Tests, linters, the demo and the benchmarks. Each target first installs what it lacks.

.PHONY: test test-all unit-programs test-programs test-sanitized test-packages test-arm64 soak
.PHONY: install-lab lint run-linters demo lab bench

UNIT_PROGRAMS = $(patsubst %.c,$(B)/%,$(wildcard tests/unit/test_*.c tests/unit/*_probe.c))
UNIT_SUPPORT = $(filter-out $(UNIT_PROGRAMS:=.o),$(call objects,tests/unit))
LAB_PROGRAMS = $(patsubst %.c,$(B)/%,$(wildcard tests/programs/*.c))
RUN_PYTHON = COSCHED_BUILD=$(B) PYTHONPATH=tests:noise $(PYTHON)
PYTEST = $(RUN_PYTHON) -m pytest
UNIT_TESTS = -m 'not rest' tests/unit
CLUSTER_TESTS = -m 'not rest' tests/cluster
# These watch the scheduler, to whose work the other unit tests would add.
RUN_ALONE = tests/unit/test_noise_measure.py tests/unit/test_observer_facts.py

$(B)/tests/unit/support.a: $(UNIT_SUPPORT) $(B)/cosched/topology/topology.o \
		$(patsubst %,$(B)/cosched/clerk/%.o,attacher origin script unit) \
		$(B)/pmix-hook/gc/pace.o $(B)/pmix-hook/lib/pattern.o
	@mkdir -p $(@D)
	rm -f $@ && $(AR) rcs $@ $^

# The simulated node holds several of our processes in one program.
SIM = $(call objects,tests/sim)
SIM_PROGRAMS = $(filter $(B)/tests/unit/test_sim_%,$(UNIT_PROGRAMS))
SIMULATED = $(filter-out %/main.o,$(foreach name,admit clerk daemon guard,$(call objects,cosched/$(name))))

$(SIM_PROGRAMS): %: %.o $(SIM) $(SIMULATED) $(ARCHIVES)
	$(LINK) $$($(NM) $(SIM) | sed -n 's/.* T __wrap_/-Wl,--wrap=/p') -lcmocka -lm

# This test has a /proc of its own.
$(B)/tests/unit/test_origin: WRAPPED = -Wl,--wrap=procfs_read,--wrap=getsid

$(filter-out $(SIM_PROGRAMS),$(UNIT_PROGRAMS)): %: %.o $(B)/tests/unit/support.a $(ARCHIVES)
	$(LINK) $(WRAPPED) -pthread -lcmocka -lm -lhwloc -lbpf

# A program whose name starts with mpi- is built with MPI and OpenMP, and with omp-, with OpenMP.
$(B)/tests/programs/%: tests/programs/%.c $(wildcard tests/programs/*.h) $(B)/config.h
	@mkdir -p $(@D)
	$(if $(filter mpi-%,$*),$(MPICC),$(CC)) $(if $(filter mpi-% omp-%,$*),-fopenmp) \
		$(ALL_CPPFLAGS) $(ALL_CFLAGS) $(ALL_LDFLAGS) -pthread -o $@ $< -lm

unit-programs: all $(UNIT_PROGRAMS)
test-programs: unit-programs $(LAB_PROGRAMS)

install-lab: $(LAB_PROGRAMS)
	install -D -m 755 -t '$(DESTDIR)$(bindir)' $^

test: ## Run the unit tests, and each feature once on the lab, as root; TESTS= selects any tests
	tests/lab/install-deps build lab test
	$(MAKE) -j2 test-programs
ifdef TESTS
	$(PYTEST) $(TESTS)
else
	$(PYTEST) --numprocesses=auto --dist=loadfile $(UNIT_TESTS) $(RUN_ALONE:%=--ignore=%)
	$(PYTEST) $(RUN_ALONE) $(CLUSTER_TESTS)
endif

test-all: test ## Run make test, and then the rest of the tests, as root
ifndef TESTS
	$(PYTEST) -m rest tests/unit tests/cluster $(LEFT_OUT:%=--ignore=%)
endif

# Fortified calls would pass the sanitizer by, and the simulated kernel too.
# UBSan traps, so that its findings reach AddressSanitizer's reports too. Slurm must preload the
# runtime for the plugin's sake, and its own leaks are none of our business. The whole matrix of
# waits would take too long.
REPORTS = /var/lib/cosched-sanitizer
SANITIZE = -O1 -g -fsanitize=address,undefined -fsanitize-undefined-trap-on-error \
	-U_FORTIFY_SOURCE -include tests/sanitizer.h
SANITIZED_LAB = LD_PRELOAD=$$($(CC) -print-file-name=libasan.so) \
	ASAN_OPTIONS=log_path=$(REPORTS)/report:handle_sigill=1:detect_leaks=0
# These test the analysis and the source's layout, which the sanitizers do not see.
ONLY_PYTHON = cost layout noise_readings noise_report outputs report report_noise report_page
SANITIZED_UNIT_TESTS = tests/unit $(ONLY_PYTHON:%=--ignore=tests/unit/test_%.py) \
	--deselect tests/unit/test_library.py::test_the_libraries_need_nothing_but_libc
SANITIZED_CLUSTER_TESTS = $(patsubst %,tests/cluster/test_%.py,main_job detach clients)

test-sanitized: ## Run the unit and main cluster tests under AddressSanitizer and UBSan, as root
	tests/lab/install-deps build
	rm -rf $(REPORTS) && mkdir -m 1777 $(REPORTS)
	SIM_CELLS=/10ms/class90/ ASAN_OPTIONS=verify_asan_link_order=0 COSCHED_LAB_ENV="$(SANITIZED_LAB)" \
		$(MAKE) test builddir=$(B)/sanitized CFLAGS='$(SANITIZE)' \
		UNIT_TESTS='$(SANITIZED_UNIT_TESTS)' CLUSTER_TESTS='$(SANITIZED_CLUSTER_TESTS)'; \
	status=$$?; rmdir $(REPORTS) || { cat $(REPORTS)/*; exit 1; }; exit $$status

test-packages: ## Build and inspect the debs and the rpms, as root
	tests/lab/install-deps build test pack
	$(PYTEST) tests/packages

test-arm64: ## Cross-compile for arm64, and run the unit tests under emulation, as root
	tests/lab/install-deps build test arm64
	$(RUN_PYTHON) -m guest.arm64

soak: ## Run 1,000 mixed steps with random kills, as root
	$(MAKE) test TESTS='--capture=no tests/cluster/soak.py'

demo: ## Watch a job, and then co-schedule it, on a two-node cluster, as root
	tests/lab/install-deps build lab
	$(RUN_PYTHON) -m lab.demo

lab: ## Keep a two-node cluster up and open a shell on it, as root
	tests/lab/install-deps build lab
	$(RUN_PYTHON) -m lab

bench: ## Measure against the speed and memory targets, as root; BENCH= selects some
	tests/lab/install-deps build lab test bench
	$(RUN_PYTHON) -m bench $(BENCH) || test $$? = 3 # a target that is not shown holds nothing up

tracked = $(shell git ls-files --cached --others --exclude-standard $(1))
TIDY_FLAGS = -std=c11 $(ALL_CPPFLAGS) -Ipmix-hook -fopenmp $(patsubst -I%,-isystem %,\
	$(shell $(PKG_CONFIG) --cflags-only-I ompi-c pmix hdf5-openmpi PETSc))

# Make looks for libraries before a recipe starts, so a second make follows the installation.
lint: ## Run the formatters, linters and type checker
	tests/lab/install-deps build lab test lint
	$(MAKE) run-linters

run-linters: $(B)/config.h $(B)/paths.h
	clang-format --dry-run --Werror $(call tracked,'*.c' '*.h' '*.cpp')
	printf '%s\n' $(filter-out %.bpf.c,$(call tracked,'*.c')) | \
		xargs -P2 -I{} clang-tidy --quiet {} -- $(TIDY_FLAGS)
	clang-tidy --quiet --checks=-performance-no-int-to-ptr $(call tracked,'*.bpf.c') -- $(BPF_FLAGS)
	build/venv/bin/ruff check .
	build/venv/bin/ruff format --check .
	build/venv/bin/mypy --exclude inside tests/lab tests/bench tests/guest pmix-hook/python \
		noise/analysis noise/cosched-analyze.py
	shellcheck $(shell grep -lE '^#!.*[/ ](ba)?sh$$' $(call tracked))

include tests/fuzz/rules.mk tests/guest/rules.mk
