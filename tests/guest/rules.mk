# Tests in virtual machines. See docs/tested.md.

GUESTS = linux-6.1 linux-6.12 two-clocks demo debian-13 packages isolate-v1 isolate-v2 \
	isolate-v1-systemd isolate-v2-systemd

.PHONY: test-guests guest-programs

test-guests: ## Test other kernels, clocks and releases under qemu, as root; GUESTS= selects some
	tests/lab/install-deps build lab guest pack
	$(RUN_PYTHON) -m guest $(GUESTS)

guest-programs: all $(LAB_PROGRAMS)
