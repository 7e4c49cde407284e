# What ties cosched into a system, and the packages.

$(B)/%.service: etc/%.service.in FORCE
	$(FILL_IN)

$(B)/plugstack.conf: etc/plugstack.conf FORCE
	@mkdir -p $(@D)
	@sed 's|/usr/local/lib/|$(libdir)/|' $< >$@

$(eval $(call installs,644,$(B)/coschedd.service,$(unitdir)/coschedd.service))
$(eval $(call installs,644,$(B)/cosched-ticks.service,$(unitdir)/cosched-ticks.service))
$(eval $(call installs,644,$(B)/monitoring/cosched-metrics.service,$(unitdir)/cosched-metrics.service))
$(eval $(call installs,644,etc/monitoring/cosched-metrics.timer,$(unitdir)/cosched-metrics.timer))
$(foreach name,rules.yml dashboard.json,\
	$(eval $(call installs,644,etc/monitoring/$(name),$(datadir)/cosched/monitoring/$(name))))
$(eval $(call installs,644,etc/tmpfiles.conf,$(prefix)/lib/tmpfiles.d/cosched.conf))
$(eval $(call installs,644,etc/tuned.conf,$(datadir)/cosched/tuned/tuned.conf))
$(eval $(call installs,644,$(B)/plugstack.conf,$(datadir)/cosched/plugstack.conf))
$(eval $(call installs,644,etc/cosched.conf,$(datadir)/cosched/cosched.conf))
$(eval $(call installs,644,etc/completion.bash,$(datadir)/bash-completion/completions/cosched))

MAINTAINER = cosched developers <cosched@example.org>
RELEASE = cosched-$(VERSION)
TARBALL = $(B)/$(RELEASE).tar.gz

.PHONY: dist deb rpm

# An unpacked release has no git, and is packed as it is.
dist: ## Pack the last commit into build/cosched-VERSION.tar.gz
	@mkdir -p $(B)
	if [ -e .git ]; then git archive --prefix=$(RELEASE)/ --output=$(TARBALL) HEAD; else \
		tar --create --gzip --file=$(TARBALL) --exclude=./$(B) --transform='s|^\.|$(RELEASE)|S' .; fi

deb: dist ## Build the Debian packages into build/debs
	rm -rf $(B)/deb $(B)/debs && mkdir -p $(B)/deb $(B)/debs/symbols
	umask 022 && tar --extract --no-same-permissions --file=$(TARBALL) --directory=$(B)/deb
	cd $(B)/deb/$(RELEASE) && umask 022 && mv etc/debian debian && \
		sed -i 's|@MAINTAINER@|$(MAINTAINER)|' debian/control && \
		printf 'cosched (%s) unstable; urgency=medium\n\n  * Release %s.\n\n -- %s  %s\n' \
			$(VERSION) $(VERSION) '$(MAINTAINER)' "$$(date -R -r Makefile)" >debian/changelog && \
		MAKEFLAGS= dpkg-buildpackage --build=binary --no-sign
	find $(B)/deb -maxdepth 1 -name '*-dbgsym_*.deb' -exec mv -t $(B)/debs/symbols {} +
	mv $(B)/deb/*.deb $(B)/debs

# The rpm that holds Slurm, or none. Its release, such as 24.11, is that of the headers.
slurm_package = slurm
SLURM_RELEASE = $(shell n=$$(($$(echo SLURM_VERSION_NUMBER | $(CC) -E -P -I$(slurm_prefix)/include \
	-include slurm/slurm.h - | tail -n 1))) && printf %d.%02d $$((n >> 16)) $$((n >> 8 & 255)))

rpm: dist ## Build the rpms into build/rpms, for the Slurm in slurm_prefix; RPMFLAGS= go to rpmbuild
	rm -rf $(B)/rpm $(B)/rpms
	MAKEFLAGS= rpmbuild -bb etc/cosched.spec --define '_topdir $(abspath $(B))/rpm' \
		--define '_sourcedir $(abspath $(B))' --define '_rpmdir $(abspath $(B))/rpms' \
		--define 'cosched_version $(VERSION)' --define 'slurm_prefix $(slurm_prefix)' \
		--define 'slurm_package $(slurm_package)' --define 'slurm_release $(SLURM_RELEASE)' $(RPMFLAGS)
