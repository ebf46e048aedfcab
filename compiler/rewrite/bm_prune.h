/* Taking away the weights and branches that the loss has lately been least sensitive to. */
#ifndef BM_REWRITE_BM_PRUNE_H
#define BM_REWRITE_BM_PRUNE_H

#include "rewrite/bm_layer.h"

/* [branches, length]: what the loss owes to the l-th best weight of the k-th best branch, summed
 * over filters, signs and parts. The layers of one student can be compared. */
double *bm_layer_sensitivities(struct bm_ctx *ctx, const struct bm_layer *layer);

/* Keeps `branches` for each sign and part, of at most `length` weights; a length of 0 keeps all. */
void bm_layer_prune(struct bm_ctx *ctx, struct bm_layer *layer, int branches, int length);

#endif
