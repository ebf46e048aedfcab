# Each target links with libFuzzer for `make fuzz`, and with replay.c for `make check`.

fuzz_sources = tests/fuzz/fuzz.c tests/fuzz/fuzz.h
test_programs += tests/fuzz/replay_data tests/fuzz/replay_dsl tests/fuzz/replay_onnx
tests_fuzz_replay_data_SOURCES = tests/fuzz/data.c tests/fuzz/replay.c $(fuzz_sources)
tests_fuzz_replay_dsl_SOURCES = tests/fuzz/dsl.c tests/fuzz/replay.c $(fuzz_sources)
tests_fuzz_replay_onnx_SOURCES = tests/fuzz/onnx.c tests/fuzz/replay.c $(fuzz_sources)
scripts += tests/fuzz/targets.sh
EXTRA_DIST += tests/fuzz/fuzz.sh tests/fuzz/numbers.dict tests/fuzz/seeds.py

tests/fuzz/fuzz_%: tests/fuzz/%.o tests/fuzz/fuzz.o libbmcc.a $(isa_libraries)
	$(AM_V_CCLD)$(LINK) -fsanitize=fuzzer $< tests/fuzz/fuzz.o $(LDADD)

.PHONY: fuzz
fuzz:
	@SRCDIR='$(abs_srcdir)' bash $(srcdir)/tests/fuzz/fuzz.sh
