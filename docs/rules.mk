# The manual and the man pages.

# Installed, the pages lie in one folder, and the man pages' sources are not among them.
PAGES = $(wildcard *.md docs/*.md)
$(addprefix $(B)/manual/,$(notdir $(PAGES))): $(B)/manual/%: $$(filter $$* docs/$$*,$(PAGES))
	@mkdir -p $(@D)
	@sed -E 's,\]\((docs|\.\.)/,](,g; s,\[([^]]*)\]\(man[^)]*\),\1,g' $< >$@

$(foreach page,$(notdir $(PAGES)),$(eval $(call installs,644,$(B)/manual/$(page),$(docdir)/$(page))))
$(foreach file,$(wildcard docs/*.png docs/examples/*.*),\
	$(eval $(call installs,644,$(file),$(file:docs/%=$(docdir)/%))))

with_man := $(shell command -v scdoc >/dev/null && echo yes || echo no)

$(B)/man/%: docs/man/%.scd
	@mkdir -p $(@D)
	scdoc <$< >$@

$(B)/man/cosched_%.3:
	@mkdir -p $(@D)
	echo '.so man3/libcosched.3' >$@

MAN_PAGES = $(basename $(notdir $(wildcard docs/man/*.scd))) \
	$(patsubst %,cosched_%.3,attach detach next_window progress state)
ifeq ($(with_man),yes)
$(foreach page,$(MAN_PAGES),$(eval \
	$(call installs,644,$(B)/man/$(page),$(mandir)/man$(subst .,,$(suffix $(page)))/$(page))))
endif
