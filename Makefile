# `make help` lists the targets and settings.

VERSION = 2.0.0

prefix = /usr/local
bindir = $(prefix)/bin
sbindir = $(prefix)/sbin
libdir = $(prefix)/lib
programsdir = $(libdir)/cosched
sitedir = $(programsdir)/site
includedir = $(prefix)/include
datadir = $(prefix)/share
mandir = $(datadir)/man
docdir = $(datadir)/doc/cosched
unitdir = $(prefix)/lib/systemd/system
sysconfdir = /etc
slurm_prefix = /usr
builddir = build

CLANG = clang
NM = nm
PKG_CONFIG = pkg-config
PYTHON = /usr/bin/python3
MPICC = mpicc
CFLAGS ?= -O2 -g
WERROR = -Werror

with_libcgroup := $(shell $(PKG_CONFIG) --exists libcgroup && echo yes || echo no)
with_mpi := $(shell command -v $(MPICC) >/dev/null && echo yes || echo no)

B = $(builddir)
ALL_CPPFLAGS = -D_GNU_SOURCE -I. -I$(B) $(CPPFLAGS)
ALL_CFLAGS = -std=c11 -Wall -Wextra -Wshadow -Wformat=2 -Wno-format-truncation $(WERROR) \
	-fPIC -fvisibility=hidden -ffunction-sections -fstack-protector-strong \
	-fstack-clash-protection -U_FORTIFY_SOURCE -D_FORTIFY_SOURCE=2 $(CFLAGS)
ALL_LDFLAGS = -Wl,-z,relro,-z,now,-z,noexecstack,--as-needed,--gc-sections $(LDFLAGS)
LINK = $(CC) $(ALL_CFLAGS) $(ALL_LDFLAGS) -o $@ $(filter %.o %.a,$^)

# The BPF programs take the headers of the target from $(CC), and nothing from the running kernel.
BPF_FLAGS = -target bpf -mcpu=v2 -std=gnu11 -O2 -g -fdebug-prefix-map=$(CURDIR)=. -ffreestanding \
	-fno-stack-protector -Wall -Wextra $(WERROR) -I. $(CPPFLAGS) -nostdlibinc \
	$(shell LC_ALL=C $(CC) -E -v - </dev/null 2>&1 | sed -n 's|^ \(/[^ ]*\)$$|-idirafter \1|p')

# Of a folder and its subfolders.
objects = $(patsubst %.c,$(B)/%.o,$(wildcard $(1)/*.c $(1)/*/*.c))
archives = $(patsubst %,$(B)/lib%.a,$(1))
# Each may use only those after it.
ARCHIVES = $(call archives,json orders observer journal linux wire core clocksync)
HELPERS = admit attach clerk guard isolate record topology
LIBCGROUP = $(if $(filter yes,$(with_libcgroup)),-lcgroup)

.PHONY: all install uninstall clean help FORCE
.DELETE_ON_ERROR:
.SECONDARY:

all: $(B)/bin/cosched $(B)/bin/coschedd $(B)/spank_cosched.so ## Build everything

# Paths are compiled in. The header changes only with a setting, and then rebuilds everything.
$(B)/config.h: FORCE
	@mkdir -p $(@D)
	@printf '%s\n' '/* $(CC) $(CFLAGS) $(slurm_prefix) */' \
		'#define COSCHED_VERSION "$(VERSION)"' '#define RUN_DIR "/run/cosched"' \
		'#define HAVE_LIBCGROUP $(if $(filter yes,$(with_libcgroup)),1,0)' >$@.new
	@cmp -s $@.new $@ && rm $@.new || mv $@.new $@

# These rebuild only the few files that name a path.
$(B)/paths.h: FORCE
	@mkdir -p $(@D)
	@printf '%s\n' '#define POLICY_PATH "$(sysconfdir)/cosched.conf"' \
		'#define DAEMON_PATH "$(sbindir)/coschedd"' \
		'#define COMMAND_PATH "$(bindir)/cosched"' \
		'#define PLUGIN_PATH "$(libdir)/slurm/spank_cosched.so"' \
		'#define PROGRAMS_PATH "$(programsdir)"' \
		'#define MANUAL_PATH "$(docdir)"' \
		'#define PYTHON_PATH "$(PYTHON)"' \
		'#define HOOK_PATH "$(libdir)/$(PRELOADED_HOOK)"' \
		'#define SITE_PATH "$(sitedir)"' \
		'#define SLURM_PREFIX "$(slurm_prefix)"' \
		'#define SCANCEL_PATH "$(slurm_prefix)/bin/scancel"' >$@.new
	@cmp -s $@.new $@ && rm $@.new || mv $@.new $@

$(B)/%.o: %.c $(B)/config.h | $(B)/paths.h
	@mkdir -p $(@D)
	$(CC) $(ALL_CPPFLAGS) $(ALL_CFLAGS) -MMD -MP -c -o $@ $<

$(B)/%.bpf.elf: %.bpf.c $(B)/config.h
	@mkdir -p $(@D)
	$(CLANG) $(BPF_FLAGS) -MMD -MP -c -o $@ $<

# So the object of NAME.bpf.c is an ordinary one, which defines NAME_image.
$(B)/%.bpf.image.c: $(B)/%.bpf.elf
	@{ echo '#include "cosched/observer/loader.h"' && \
		echo 'static const _Alignas(8) unsigned char bytes[] = {' && \
		od -An -v -tu1 $< | sed 's/[0-9]\+/&,/g' && \
		echo '}; const struct image $(*F)_image = {bytes, sizeof(bytes)};'; } >$@

$(patsubst %.c,$(B)/%.o,$(wildcard */*/*.bpf.c)): %.o: %.image.c cosched/observer/loader.h
	$(CC) $(ALL_CPPFLAGS) $(ALL_CFLAGS) -c -o $@ $<

.SECONDEXPANSION:
$(B)/libclocksync.a: $(call objects,clocksync)
$(filter-out %/libclocksync.a,$(ARCHIVES)): $(B)/lib%.a: $$(call objects,cosched/$$*)
$(ARCHIVES):
	rm -f $@ && $(AR) rcs $@ $^

# All that loop_run() can reach, and nothing else.
$(B)/loop.so: $(call objects,cosched/daemon) $(ARCHIVES) cosched/daemon/loop-calls
	$(LINK) -shared -Wl,--entry=loop_run
	NM=$(NM) cosched/daemon/loop-calls $@

$(B)/bin/coschedd: $(call objects,cosched/daemon) $(ARCHIVES) $(B)/loop.so
	@mkdir -p $(@D)
	$(LINK) -pie -lm $(LIBCGROUP)

$(HELPERS:%=$(B)/libexec/cosched-%): $(B)/libexec/cosched-%: $$(call objects,cosched/$$*) $(ARCHIVES)
	@mkdir -p $(@D)
	$(LINK) -pie -pthread -lbpf -lhwloc -ljansson -lm $(LIBCGROUP)

$(B)/bin/cosched: $(call objects,cosched/cli) $(ARCHIVES)
	@mkdir -p $(@D)
	$(LINK) -pie -ljansson -lm

$(B)/spank/%.o: ALL_CPPFLAGS += $(if $(filter-out /usr,$(slurm_prefix)),-isystem $(slurm_prefix)/include)
$(B)/spank_cosched.so: $(call objects,spank) $(call archives,linux wire core)
	$(LINK) -shared -pthread -Wl,-z,nodelete -lm

# $(call installs,MODE,SOURCE,DESTINATION) adds a file to `all`, `install` and `uninstall`.
define installs
all: $(2)
install: install-$(notdir $(2))
.PHONY: install-$(notdir $(2))
install-$(notdir $(2)): $(2)
	umask 022 && install -D -m $(1) $(2) '$$(DESTDIR)$(3)'
INSTALLED += $(3)
endef

# Programs find the library by a run path, unless it lies where the dynamic linker looks anyway.
RPATH_FLAG = -Wl,-rpath,$${libdir}

# A recipe that copies its source, with the settings for each @name@.
define FILL_IN
@mkdir -p $(@D)
@sed $(foreach name,prefix bindir sbindir libdir includedir pythondir VERSION,-e 's|@$(name)@|$($(name))|') \
	-e 's|@rpath@|$(if $(filter /usr/lib% /lib%,$(libdir)),,$(RPATH_FLAG))|' $< >$@
endef

$(eval $(call installs,755,$(B)/bin/cosched,$(bindir)/cosched))
$(eval $(call installs,755,$(B)/bin/coschedd,$(sbindir)/coschedd))
$(eval $(call installs,644,$(B)/spank_cosched.so,$(libdir)/slurm/spank_cosched.so))
$(foreach name,$(HELPERS),\
	$(eval $(call installs,755,$(B)/libexec/cosched-$(name),$(programsdir)/cosched-$(name))))

include noise/rules.mk
include pmix-hook/rules.mk
include docs/rules.mk
include etc/rules.mk

install: ## Install; an existing cosched.conf is kept
	test -e '$(DESTDIR)$(sysconfdir)/cosched.conf' || { umask 022 && \
		install -D -m 644 etc/cosched.conf '$(DESTDIR)$(sysconfdir)/cosched.conf'; }

uninstall: ## Remove what was installed, but for an edited cosched.conf
	rm -f $(foreach file,$(INSTALLED),'$(DESTDIR)$(file)')
	if cmp -s etc/cosched.conf '$(DESTDIR)$(sysconfdir)/cosched.conf'; then \
		rm '$(DESTDIR)$(sysconfdir)/cosched.conf'; fi

include tests/rules.mk

clean: ## Remove the build folder
	rm -rf $(B)

help: ## Show this list
	@sed -n 's/^\([a-z-]*\):.*## /\1\t/p' $(filter-out %.d,$(MAKEFILE_LIST)) | expand -t 16
	@printf '\nSettings:\n'
	@$(foreach name,DESTDIR prefix libdir sysconfdir docdir slurm_prefix builddir \
		with_libcgroup with_mpi,echo '  $(name)=$($(name))';)

-include $(wildcard $(patsubst %,$(B)/%/*.d,clocksync cosched/* cosched/*/* noise noise/* pmix-hook pmix-hook/* spank tests/*))
