/* Giving a planned MLUTNet its weights. Both ways lead to a float graph that bm_mlutnet_harden()
 * has yet to see, and are NULL after an error. */
#ifndef BM_REWRITE_MLUTNET_H
#define BM_REWRITE_MLUTNET_H

#include "rewrite/bm_tune.h"
#include "rewrite/mlutnet_shape.h"
#include "train/train.h"

/* From a trained original. Without `lessons`, its weights are only converted. */
struct bm_graph *bm_mlutnet_tune(const struct bm_mlutnet_plan *plan,
                                 const struct bm_rewrite_options *options,
                                 const struct bm_lessons *lessons);

/* From nothing. It may change the plan's input_bits. */
struct bm_graph *bm_mlutnet_train(struct bm_mlutnet_plan *plan,
                                  const struct bm_rewrite_options *options);

/* "2 sub-layers of 392 x 392, binary, on 1-bit inputs", or NULL for a layer that is neither. */
const char *bm_mlutnet_describe(const struct bm_mlutnet_plan *plan, const struct bm_node *layer);

#endif
