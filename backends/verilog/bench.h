/* The self-checking test bench that goes with a design. */
#ifndef BM_BACKENDS_VERILOG_BENCH_H
#define BM_BACKENDS_VERILOG_BENCH_H

#include "backends/verilog/design.h"

enum { BM_STALLED_SAMPLES = 2 };

/* Adds NAME_tb.v, with seeded samples and the interpreter's results for them. */
void bm_add_test_bench(struct bm_files *files, const struct bm_design *design, uint64_t seed);

/* The manifest's timing, as definitions that Verilog and C++ read alike: "CYCLES = 784, ...". */
const char *bm_bench_timing(const struct bm_design *design);

#endif
