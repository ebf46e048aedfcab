/* Learning from a routed layout which clusters need more room around them. */
#ifndef BM_BACKENDS_MLUT_CROWDING_H
#define BM_BACKENDS_MLUT_CROWDING_H

#include "backends/mlut/pack.h"
#include "backends/mlut/wiring.h"

/* Adjusts each cluster's `room`. */
void bm_learn_crowding(struct bm_packing *packing, const struct bm_wiring *wiring);

#endif
