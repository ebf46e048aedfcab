/* Chains of elementwise nodes that are functions of one tensor, and so can be one table.
 *
 *     y = mul(x, sigmoid(mul(x, 1.7)))   is a table of x, and the two nodes between need no words.
 */
#ifndef BM_REWRITE_QUANTISE_CHAIN_H
#define BM_REWRITE_QUANTISE_CHAIN_H

#include "rewrite/quantise_layer.h"

struct bm_chain_link {
    const struct bm_node *root; /* the tensor that it is a function of; itself if there is none */
    int depth;
    bool is_table;  /* it takes more than clips, squares and arithmetic with constants */
    bool is_needed; /* it is not only a step on the way to tables */
};

/* By node id, for a swept graph. */
const struct bm_chain_link *bm_find_chains(struct bm_ctx *ctx, const struct bm_graph *g);

/* y[i] = n, where its root is x[i]. False after an error. */
bool bm_evaluate_chain(struct bm_ctx *ctx, const struct bm_chain_link *links,
                       const struct bm_node *n, int64_t count, const float *x, float *y);

/* The operand of a binary node that is computed at run time, or the first if both are. */
static inline struct bm_node *variable_of(const struct bm_node *n)
{
    return n->in[0]->data ? n->in[1] : n->in[0];
}

static inline struct bm_node *constant_of(const struct bm_node *n)
{
    return n->in[0]->data ? n->in[0] : n->in[1]->data ? n->in[1] : NULL;
}

/* Whether a constant's elements are all one value. */
bool bm_is_uniform(const struct bm_node *constant);

/* Whether n is a ReLU, or a min or max with a uniform constant; and what it clips to. */
bool bm_is_clip(const struct bm_node *n, struct bm_real_range *clip);

/* Whether n is gain * x + offset, for constants of any shape. */
bool bm_is_affine(const struct bm_node *n);

#endif
