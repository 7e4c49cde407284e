# What applications link, preload or import.

ifeq ($(origin FC),default)
FC = gfortran
endif
with_fortran := $(shell command -v $(FC) >/dev/null && echo yes || echo no)
with_pmix := $(shell $(PKG_CONFIG) --exists pmix && echo yes || echo no)

# A folder under the prefix that Python searches by itself, if there is one.
pythondir := $(firstword $(filter $(prefix)/lib%,\
	$(shell $(PYTHON) -c 'import site; print(*site.getsitepackages())' 2>/dev/null)) \
	$(datadir)/cosched/python)

# These must load under musl and old glibc too. So they are linked against an empty stand-in for the
# C library, which leaves their symbols without versions, and call only what all of those have.
STAND_IN = $(B)/stand-in/libc.so
$(STAND_IN): $(B)/config.h
	@mkdir -p $(@D)
	$(CC) -shared -nostdlib -Wl,-soname,libc.so.6 -o $@ -x c /dev/null

PORTABLE_FLAGS = -U_FORTIFY_SOURCE -D_FORTIFY_SOURCE=0
SYMBOLS = $(B)/cosched/linux/symbols.o
$(B)/pmix-hook/%.o $(B)/cosched/wire/%.o $(SYMBOLS): ALL_CFLAGS += $(PORTABLE_FLAGS)

# They leave fork handlers behind, and the hook a thread, so none can be unloaded.
LINK_LIBRARY = $(LINK) -shared -L$(B)/stand-in -Wl,-soname,$(@F),-z,nodelete,--no-as-needed

$(B)/lib/libcosched.so.1: $(call objects,pmix-hook/lib) $(B)/libwire.a pmix-hook/lib/versions.map $(STAND_IN)
	@mkdir -p $(@D)
	$(LINK_LIBRARY) -Wl,--version-script=$(filter %.map,$^)

# Python supplies the symbols that this one lacks.
$(B)/lib/libcosched-gc.so.1: $(call objects,pmix-hook/gc) $(B)/libwire.a $(STAND_IN)
	@mkdir -p $(@D)
	$(LINK_LIBRARY)

HOOK = $(call objects,pmix-hook/hook) $(SYMBOLS)
# These run before any constructor, and so before a sanitizer is ready.
$(patsubst %,$(B)/pmix-hook/hook/%.o,interpose withdraw wrapper) $(SYMBOLS): ALL_CFLAGS += -fno-sanitize=all
# Link-time optimization, which packages use, does not see symbols that assembly defines.
$(B)/pmix-hook/hook/anchors.o: ALL_CFLAGS += -fno-lto
ifeq ($(with_pmix),yes)
$(B)/pmix-hook/hook/events.o: ALL_CPPFLAGS += $(patsubst -I%,-isystem %,\
	$(shell $(PKG_CONFIG) --cflags-only-I pmix))
else
HOOK := $(filter-out %/events.o,$(HOOK))
endif

# The old kind of run path comes before LD_LIBRARY_PATH, which may hold another release's libcosched.
$(B)/lib/libcosched-pmix.so.1: $(HOOK) $(B)/libwire.a $(B)/lib/libcosched.so.1
	$(if $(filter yes,$(with_pmix)),,@echo 'Without PMIx headers, the hook ignores PMIx events.')
	$(LINK_LIBRARY) $(B)/lib/libcosched.so.1 -Wl,--disable-new-dtags,-rpath,'$$ORIGIN'

# The compiler leaves the time of an unchanged module alone.
$(B)/fortran/cosched.mod: pmix-hook/fortran/cosched.f90
	@mkdir -p $(@D)
	cd $(@D) && $(FC) -c $(abspath $<) && touch $(@F)

$(B)/cosched.pc: pmix-hook/cosched.pc.in FORCE
	$(FILL_IN)

$(B)/python/cosched/__init__.py: pmix-hook/python/cosched/__init__.py FORCE
	$(FILL_IN)

$(B)/python/usercustomize.py: pmix-hook/python/site/sitecustomize.py
	install -D -m 644 $< $@

TRIAL_STARTS = sitecustomize.py usercustomize.py
$(TRIAL_STARTS:%=$(B)/python/trial-%): pmix-hook/python/trial/start.py
	install -D -m 644 $< $@

LIBRARIES = libcosched.so libcosched-pmix.so
$(foreach name,$(LIBRARIES),\
	$(eval $(call installs,755,$(B)/lib/$(name).1,$(libdir)/$(name).1)))
$(eval $(call installs,755,$(B)/lib/libcosched-gc.so.1,$(libdir)/libcosched-gc.so.1))
SITE_FILES = sitecustomize.py cosched_site.py $(addprefix cosched_site.dist-info/,METADATA entry_points.txt)
$(foreach name,$(SITE_FILES),\
	$(eval $(call installs,644,pmix-hook/python/site/$(name),$(sitedir)/$(name))))
$(eval $(call installs,644,$(B)/python/usercustomize.py,$(sitedir)/usercustomize.py))
TRIAL_FILES = cosched_steps.py cosched_torch.py
$(foreach name,$(TRIAL_FILES),\
	$(eval $(call installs,644,pmix-hook/python/trial/$(name),$(sitedir)/trial/$(name))))
$(foreach name,$(TRIAL_STARTS),\
	$(eval $(call installs,644,$(B)/python/trial-$(name),$(sitedir)/trial/$(name))))
$(eval $(call installs,644,pmix-hook/cosched.h,$(includedir)/cosched.h))
$(eval $(call installs,644,pmix-hook/fortran/cosched.f90,$(includedir)/cosched.f90))
$(eval $(call installs,644,$(B)/cosched.pc,$(libdir)/pkgconfig/cosched.pc))
$(eval $(call installs,644,$(B)/python/cosched/__init__.py,$(pythondir)/cosched/__init__.py))
$(eval $(call installs,644,pmix-hook/python/cosched/py.typed,$(pythondir)/cosched/py.typed))
ifeq ($(with_fortran),yes)
$(eval $(call installs,644,$(B)/fortran/cosched.mod,$(includedir)/cosched.mod))
endif

# AddressSanitizer stops a program unless the name of its first library holds "libasan.so", lest that
# library hide its functions. The hook hides none, and is preloaded under this name. It must be a link:
# a program with a static runtime stops if the name of a mapped file holds the same.
PRELOADED_HOOK = libcosched-pmix-before-libasan.so.1

.PHONY: install-links install-libraries
install: install-links
install-links: $(LIBRARIES:%=install-%.1)
	$(foreach name,$(LIBRARIES),ln -sf $(name).1 '$(DESTDIR)$(libdir)/$(name)' &&) :
	ln -sf libcosched-pmix.so.1 '$(DESTDIR)$(libdir)/$(PRELOADED_HOOK)'
INSTALLED += $(addprefix $(libdir)/,$(LIBRARIES) $(PRELOADED_HOOK))

install-libraries: ## Install only what applications use, as for a container image
install-libraries: install-links $(addprefix install-,libcosched-gc.so.1 \
	$(notdir $(SITE_FILES)) usercustomize.py $(TRIAL_FILES) $(TRIAL_STARTS:%=trial-%) \
	cosched.h cosched.f90 cosched.pc __init__.py py.typed $(if $(filter yes,$(with_fortran)),cosched.mod))
