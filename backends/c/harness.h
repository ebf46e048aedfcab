/* Building generated C with the user's compiler ($CC and $CFLAGS, or cc -O2, with -fopenmp if it
 * has threads), and running it,
 * under $EMULATOR if that is set. */
#ifndef BM_BACKENDS_C_HARNESS_H
#define BM_BACKENDS_C_HARNESS_H

#include "backends/c/emit.h"
#include "exec/interpret.h"

struct bm_harness {
    struct bm_ctx *ctx;
    const char *folder;
    const struct bm_graph *graphs[2]; /* of NAME_run, and of NAME_run_raw or NULL */
    struct bm_c_sizes sizes;
};

/* Each returns false after an error. */
bool bm_harness_build(struct bm_harness *harness, const struct bm_graph *g,
                      const struct bm_isa *isa);

/* Fills the runs' outputs and overflows, from NAME_run or NAME_run_raw, and gives the median time
 * of one run. */
bool bm_harness_run(const struct bm_harness *harness, bool raw, const struct bm_runs *runs,
                    double *seconds);

#endif
