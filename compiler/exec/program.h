/* The interpreter: a graph lowered to kernel calls, with its memory planned, and run in process. */
#ifndef BM_EXEC_PROGRAM_H
#define BM_EXEC_PROGRAM_H

#include "ops/lower.h"

struct bm_program {
    const struct bm_graph *graph;
    struct bm_plan *plan;
    size_t workspace_bytes; /* from an address aligned to the ISA's vector_bytes */
    size_t live_bytes;      /* the most that tensors and scratch hold at once: its lower bound */
};

/* The best instruction set that this machine runs, and whether it runs a given one. */
const struct bm_isa *bm_host_isa(void);
bool bm_host_runs(const struct bm_isa *isa);

/* Lowers a swept graph. With `watch_overflow`, machines tell when an integer saturates. */
struct bm_program *bm_program_new(struct bm_ctx *ctx, const struct bm_graph *g,
                                  const struct bm_isa *isa, bool watch_overflow);

/* A program with a workspace of its own. Several may run at once. */
struct bm_machine;
struct bm_machine *bm_machine_new(struct bm_ctx *ctx, const struct bm_program *program);

/* Takes one pointer for each input and output of the graph; none may overlap an output. Returns
 * true if a watched value overflowed. */
bool bm_machine_run(struct bm_machine *machine, const void *const *inputs, void *const *outputs);

/* Zeroed memory for each of g's inputs or outputs, `runs` tensors long. */
void **bm_new_inputs(struct bm_ctx *ctx, const struct bm_graph *g, int runs);
void **bm_new_outputs(struct bm_ctx *ctx, const struct bm_graph *g, int runs);

/* Folds constants, on the portable kernels, so that the result is the same on every machine. */
bm_evaluator bm_evaluate;

#endif
