/* What a network's logits are compared with, and how. */
#ifndef BM_TRAIN_LOSS_H
#define BM_TRAIN_LOSS_H

#include "ir/graph.h"

/* What makes a model's output of its logits. */
enum bm_link { BM_NO_LINK, BM_SOFTMAX_LINK, BM_SIGMOID_LINK };

enum bm_loss_id { BM_USUAL_LOSS, BM_CROSS_ENTROPY, BM_BINARY_CROSS_ENTROPY, BM_SQUARED_ERROR };
extern const char *const bm_loss_names[]; /* from BM_CROSS_ENTROPY, and then NULL */

/* Each node is f32 [samples, width], and one of the last two may be NULL. */
struct bm_loss_terms {
    enum bm_link link;
    struct bm_node *logits;
    struct bm_node *target;  /* the right output: one-hot for a class */
    struct bm_node *teacher; /* another network's logits */
};

/* The sum of the samples' losses. NULL after an error. */
struct bm_node *bm_loss(struct bm_graph *g, enum bm_loss_id loss,
                        const struct bm_loss_terms *terms);

#endif
