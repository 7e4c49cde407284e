# libFuzzer on each parser, under AddressSanitizer and UBSan. The corpus grows from run to run in
# $(FUZZ)/corpus, and an input that fails is left in $(FUZZ): give it to the fuzzer to replay it.

FUZZERS = policy option signature wire ptp_reply chrony_reply
FUZZ_SECONDS = 600

FUZZ = $(B)/fuzz
FUZZ_CC = clang -std=c11 -O1 -g -fsanitize=address,undefined -fno-sanitize-recover=all
FUZZ_OBJECTS = $(patsubst %.c,$(FUZZ)/%.o,$(wildcard cosched/core/*.c cosched/wire/*.c clocksync/*.c))

.PHONY: fuzz

$(FUZZ)/%.o: %.c $(B)/config.h
	@mkdir -p $(@D)
	$(FUZZ_CC) -fsanitize=fuzzer-no-link $(ALL_CPPFLAGS) -MMD -MP -c -o $@ $<

$(FUZZ)/parsers.a: $(FUZZ_OBJECTS)
	rm -f $@ && $(AR) rcs $@ $^

$(FUZZ)/fuzz-%: $(FUZZ)/tests/fuzz/%.o $(FUZZ)/parsers.a
	$(FUZZ_CC) -fsanitize=fuzzer -o $@ $^ -lm

$(FUZZ)/seeds: $(B)/tests/fuzz/seeds.o $(B)/tests/unit/clock_recorded.o $(B)/libwire.a
	@mkdir -p $(@D)
	$(LINK)

fuzz: ## Fuzz each parser for FUZZ_SECONDS=600; FUZZERS= selects some
	tests/lab/install-deps build fuzz
	$(MAKE) $(FUZZ)/seeds $(FUZZERS:%=$(FUZZ)/fuzz-%)
	mkdir -p $(addprefix $(FUZZ)/corpus/,policy option signature wire ptp_reply chrony_reply)
	cp etc/cosched.conf $(FUZZ)/corpus/policy
	cd $(FUZZ)/corpus && ../seeds
	for name in $(FUZZERS); do \
		$(FUZZ)/fuzz-$$name -max_total_time=$(FUZZ_SECONDS) -print_final_stats=1 \
			$$(test ! -e tests/fuzz/$$name.dict || echo -dict=tests/fuzz/$$name.dict) \
			-artifact_prefix=$(FUZZ)/$$name- $(FUZZ)/corpus/$$name || exit; \
	done

-include $(wildcard $(FUZZ)/*/*/*.d)
