# Tests in virtual machines. See docs/tested.md.

GUESTS = linux-6.1 linux-6.12 shrink-6.1 shrink-6.12 rescue-6.1 rescue-6.12 large two-clocks \
	ticks tuned lift-v1 lift-v2 newest-slurm demo debian-13 packages ansible isolate-v1 isolate-v2 \
	isolate-v1-systemd isolate-v2-systemd no-libcgroup-v1 no-libcgroup-v2 observer-5.10 observer-6.1 \
	windows-6.1 windows-6.12

.PHONY: test-guests guest-images test-el test-pythons guest-programs

GUEST_DEPS = build lab test guest pack $(if $(filter lift-%,$(GUESTS)),kernel)

test-guests: ## Test other kernels, clocks and releases under qemu, as root; GUESTS= selects some
	tests/lab/install-deps $(GUEST_DEPS)
	$(RUN_PYTHON) -m guest $(GUESTS)

guest-images: ## Install and build what test-guests boots, ahead of it, as root
	tests/lab/install-deps $(GUEST_DEPS)
	$(RUN_PYTHON) -m guest --prepare $(GUESTS)

test-el: ## Build against the C libraries of EL8 and EL9, and run the unit tests on them; needs micromamba
	tests/lab/install-deps build test
	$(RUN_PYTHON) -m guest.enterprise

test-pythons: ## Test gc on conda-forge's Pythons; PYTHONS= selects some; needs micromamba
	tests/lab/install-deps build test
	$(RUN_PYTHON) -m guest.pythons $(PYTHONS)

guest-programs: all $(LAB_PROGRAMS)
