# Tests in virtual machines. See docs/tested.md.

.PHONY: guest-programs

guest-programs: all $(LAB_PROGRAMS)
