/* Running a graph many times over, on every core. */
#ifndef BM_EXEC_INTERPRET_H
#define BM_EXEC_INTERPRET_H

#include "exec/program.h"

/* For each port of a graph, `count` tensors, end to end. */
struct bm_runs {
    int count;
    void **inputs, **outputs;
    bool *overflow; /* for each run */
};

/* Runs on the given inputs, with room for their results. */
struct bm_runs bm_runs_new(struct bm_ctx *ctx, const struct bm_graph *g, int count, void **inputs);

/* Graphs compute in float. False, after an error, for doubles whose size no float comes near. */
bool bm_check_float_range(struct bm_ctx *ctx, const char *path, const struct bm_tensor *input);

struct bm_runs bm_interpret(struct bm_ctx *ctx, const struct bm_graph *g, const struct bm_isa *isa,
                            int count, void **inputs);

#endif
