/* The steps of the pass fuse_float that have files of their own, and what they share. */
#ifndef BM_PASSES_FUSE_FLOAT_H
#define BM_PASSES_FUSE_FLOAT_H

#include "ops/layer/conv.h"
#include "passes/pass.h"

static inline bool bm_is_float_layer(const struct bm_node *n)
{
    return n->op == &bm_op_fconv || n->op == &bm_op_fconv_fused;
}

/* Those of a float layer, fused or not. */
struct bm_fused_conv bm_fused_attrs(struct bm_graph *g, const struct bm_node *layer);

/* `visit` hooks, of constant_channels.c and float_layout.c. */
bool bm_drop_constant_channels(struct bm_graph *g, struct bm_node *n);
bool bm_stay_planar(struct bm_graph *g, struct bm_node *n);
bool bm_read_planes(struct bm_graph *g, struct bm_node *n);
bool bm_write_planes(struct bm_graph *g, struct bm_node *n);
bool bm_lengthen_rows(struct bm_graph *g, struct bm_node *n);

#endif
