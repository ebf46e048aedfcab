/* The two halves of batch norm in training. Each takes a struct bm_along, for the channels' axis.
 */
#ifndef BM_OPS_TRAIN_CHANNEL_H
#define BM_OPS_TRAIN_CHANNEL_H

#include "ops/move/move.h"

/* channel_moments(x) is [2, C]: the means, then the variances. */
extern const struct bm_op bm_op_channel_moments;

/* channel_affine(x, k) = k[0] + k[1] x, where k is [2, C]. A third input is added to that. */
extern const struct bm_op bm_op_channel_affine;

/* That, from its two rows, each of shape [1, C]. */
struct bm_node *bm_channel_affine(struct bm_graph *g, struct bm_node *x, int axis,
                                  struct bm_node *offset, struct bm_node *gain);

#endif
