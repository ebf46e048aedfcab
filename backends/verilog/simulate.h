/* The harness that `bmcc verify` runs: a C++ program around any class Vdesign that has a design's
 * ports and an eval(). */
#ifndef BM_BACKENDS_VERILOG_SIMULATE_H
#define BM_BACKENDS_VERILOG_SIMULATE_H

#include "backends/verilog/design.h"

/* Where it lies in a folder, beside its samples and all else that is built. */
#define BM_HARNESS "build/harness"

/* Adds its source, BM_HARNESS ".cpp". */
void bm_add_harness(struct bm_files *files, const struct bm_design *design);

/* Builds that and NAME.v, which are in `folder`, into BM_HARNESS. Its logic must settle within
 * that many `passes`. False after an error. */
bool bm_verilate_harness(const struct bm_design *design, const char *folder, int passes);

/* Runs BM_HARNESS in `folder` to do what bm_simulate_verilog() promises. */
bool bm_run_harness(const struct bm_design *design, const char *folder, uint64_t seed,
                    const struct bm_vectors *vectors, bool *overflow);

#endif
