/* Tensors as BM layers have them while they are tuned: [pixels, channels, samples], with the
 * samples across a vector's lanes, where the IR has them first.
 *
 * A pass over such a tensor costs about as much as a layer's weight does, so scaling and relu are
 * put off until something needs their result. A BM layer never does: it applies them as it reads.
 */
#ifndef BM_REWRITE_BM_LANES_H
#define BM_REWRITE_BM_LANES_H

#include "train/network.h"

/* Stands for offset + gain * x, and then perhaps its positive part. */
struct bm_lanes {
    struct bm_node *x;             /* NULL for no tensor, or after an error */
    struct bm_node *offset, *gain; /* [1, channels]; both NULL for x as it is */
    bool rectified;
};

/* Each of these takes the source's node that the tensor stands for. */
struct bm_lanes bm_to_lanes(struct bm_graph *g, struct bm_node *x, const struct bm_node *n);
struct bm_node *bm_from_lanes(struct bm_graph *g, struct bm_lanes t, const struct bm_node *n);

/* The tensor that t stands for. */
struct bm_node *bm_lanes_settle(struct bm_graph *g, struct bm_lanes t);

/* [2, channels]: t's offsets and then its gains, times `factor`. */
struct bm_node *bm_lanes_coefficients(struct bm_graph *g, struct bm_lanes t, double factor);

/* Does the work of the source's node n in lanes, if an input is there and n is of a kind that can;
 * else it adds nothing, and gives no tensor. The tables are by the source's node id. */
struct bm_lanes bm_lanes_follow(struct bm_network *net, const struct bm_weights *weights,
                                const struct bm_node *n, struct bm_node *const *made,
                                const struct bm_lanes *lanes);

/* Whether n is the sum of two computed tensors of its own shape, as where a shortcut rejoins. */
bool bm_is_join(const struct bm_node *n);

#endif
