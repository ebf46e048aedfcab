/* How far apart two sets of results are. */
#ifndef BM_EXEC_COMPARE_H
#define BM_EXEC_COMPARE_H

#include "exec/interpret.h"

/* Over all outputs. Each difference is a share of its output's largest expected magnitude. */
struct bm_difference {
    int unequal_runs; /* with any bit different */
    int distant_runs; /* with a float past tolerance, or any other element different */
    double largest, rms;
    double relative_rms;  /* as a share of the expected values' own root mean square */
    int rows, same_class; /* rows of the first output, and those whose largest is in one place */
};

/* Float tolerance is 1e-3 of the expected value, plus 1e-4 of the output's largest magnitude in
 * that run. NaN matches NaN. */
struct bm_difference bm_compare(const struct bm_graph *g, const struct bm_runs *expected,
                                const struct bm_runs *got);

#endif
