/* The harness that `bmcc verify` runs: a C++ program around any class Vdesign that has a design's
 * ports and an eval(). */
#ifndef BM_BACKENDS_VERILOG_SIMULATE_H
#define BM_BACKENDS_VERILOG_SIMULATE_H

#include "backends/verilog/design.h"

/* Adds harness.cpp. */
void bm_add_harness(struct bm_files *files, const struct bm_design *design);

/* Builds that and NAME.v, which are in `folder`, into obj_dir/harness. Its logic must settle within
 * that many `passes`. False after an error. */
bool bm_verilate_harness(const struct bm_design *design, const char *folder, int passes);

/* Runs `program` in `folder` to do what bm_simulate_verilog() promises. */
bool bm_run_harness(const struct bm_design *design, const char *folder, const char *program,
                    uint64_t seed, const struct bm_vectors *vectors, bool *overflow);

#endif
