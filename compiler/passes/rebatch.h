/* Rebuilding a graph for another number of samples, whatever batch its file baked in. */
#ifndef BM_PASSES_REBATCH_H
#define BM_PASSES_REBATCH_H

#include "ir/graph.h"

/* A copy of g whose ports have `samples` as their first dimension. Constants are shared and nodes
 * keep their locations. NULL, after an error that names the node, if g mixes its samples. */
struct bm_graph *bm_rebatch(struct bm_ctx *ctx, const struct bm_graph *g, int64_t samples);

#endif
