/* Which of a model's layers an option means. */
#ifndef BM_REWRITE_LAYER_NAMES_H
#define BM_REWRITE_LAYER_NAMES_H

#include "ops/layer/layer.h"

static inline bool bm_is_conv(const struct bm_node *layer)
{
    return ((const struct bm_window *)layer->attrs)->kernel.n > 0;
}

/* A float layer that computes something, with constant weights. */
static inline bool bm_is_rewritable(const struct bm_node *n)
{
    return n->op == &bm_op_fconv && n->in[1]->data && n->in[2]->data &&
           bm_type_count(&n->type) > 0 && bm_fan_in(n) > 0;
}

/* "conv", "fc" and "all" name layers by their kind. */
bool bm_names_a_kind(const char *text);

/* Marks, by node id, the layers of the kind that `text` is, or those that it names between commas.
 * `what` says where the text came from: "--split". NULL after an error. */
bool *bm_find_layers(const struct bm_graph *g, const char *what, const char *text);

/* Marks the layers of one name. False after an error. */
bool bm_find_layer(const struct bm_graph *g, const char *what, const char *name, bool *marks);

#endif
