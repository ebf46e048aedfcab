/* The two changes of graph that make a MLUTNet. Between them it is an ordinary float graph, which
 * any trainer or tuner can work on. */
#ifndef BM_REWRITE_MLUTNET_SHAPE_H
#define BM_REWRITE_MLUTNET_SHAPE_H

#include "rewrite/mlutnet_plan.h"

/* The plan's source with its layers split, and binarise nodes for what will be binary. Weights
 * start from the original's. It is made in `ctx`. NULL after an error. */
struct bm_graph *bm_mlutnet_shape(struct bm_ctx *ctx, const struct bm_mlutnet_plan *plan);

float bm_root_mean_square(const struct bm_node *constant);

/* Says on standard error where the plan leaves outputs that do not see every input. */
void bm_mlutnet_note_depth(const struct bm_mlutnet_plan *plan);

/* Replaces the binarise nodes of a simplified graph by thresholds and integer binary layers. A
 * graph that has none comes back as it is. NULL after an error. */
struct bm_graph *bm_mlutnet_harden(struct bm_graph *g);

#endif
