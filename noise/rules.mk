# The programs behind cosched noise, profile and compare, and the Allreduce benchmark.

NOISE_SHARED = $(B)/noise/node.o $(B)/noise/usage.o $(CORE) $(WIRE)

$(B)/libexec/cosched-measure: $(call objects,noise/measure) $(NOISE_SHARED)
$(B)/libexec/cosched-inject: $(call objects,noise/inject) $(NOISE_SHARED)
$(B)/libexec/cosched-simulate: $(call objects,noise/simulate) $(NOISE_SHARED)
$(B)/libexec/cosched-%:
	@mkdir -p $(@D)
	$(LINK) -pie -pthread -ljansson -lm

$(foreach name,measure inject simulate,\
	$(eval $(call installs,755,$(B)/libexec/cosched-$(name),$(programsdir)/cosched-$(name))))
$(eval $(call installs,644,noise/cosched-analyze.py,$(programsdir)/cosched-analyze.py))

ANALYSIS = $(wildcard noise/analysis/*.py)
.PHONY: install-analysis
install: install-analysis
install-analysis:
	umask 022 && install -D -m 644 -t '$(DESTDIR)$(programsdir)/analysis' $(ANALYSIS)
INSTALLED += $(ANALYSIS:noise/%=$(programsdir)/%)

$(B)/bin/cosched-allreduce: noise/allreduce.c $(B)/config.h
	@mkdir -p $(@D)
	$(MPICC) $(ALL_CPPFLAGS) $(ALL_CFLAGS) $(ALL_LDFLAGS) -o $@ $< -lm

ifeq ($(with_mpi),yes)
$(eval $(call installs,755,$(B)/bin/cosched-allreduce,$(bindir)/cosched-allreduce))
endif
