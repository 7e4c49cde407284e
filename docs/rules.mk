# The man pages.

with_man := $(shell command -v scdoc >/dev/null && echo yes || echo no)

$(B)/man/%: docs/man/%.scd
	@mkdir -p $(@D)
	scdoc <$< >$@

$(B)/man/cosched_%.3:
	@mkdir -p $(@D)
	echo '.so man3/libcosched.3' >$@

MAN_PAGES = $(basename $(notdir $(wildcard docs/man/*.scd))) \
	$(patsubst %,cosched_%.3,attach detach next_window state)
ifeq ($(with_man),yes)
$(foreach page,$(MAN_PAGES),$(eval \
	$(call installs,644,$(B)/man/$(page),$(mandir)/man$(subst .,,$(suffix $(page)))/$(page))))
endif
