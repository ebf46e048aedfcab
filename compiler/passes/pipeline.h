/* The order in which passes run. */
#ifndef BM_PASSES_PIPELINE_H
#define BM_PASSES_PIPELINE_H

#include "passes/pass.h"

/* Tidies layouts and constants, but keeps batch norm and dropout, which training needs. */
bool bm_tidy(struct bm_graph *g);

/* All that bm_tidy() does, then what holds only for inference. Every target starts from this. */
bool bm_simplify(struct bm_graph *g);

/* A copy of g fused and laid out for one instruction set: only for bm_program_new(). */
struct bm_graph *bm_for_cpu(struct bm_ctx *ctx, const struct bm_graph *g, const struct bm_isa *isa);

/* Every pass, once each, NULL-terminated. */
extern const struct bm_pass *const bm_passes[];

#endif
