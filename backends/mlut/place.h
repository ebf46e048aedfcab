/* Placing clusters by simulated annealing. */
#ifndef BM_BACKENDS_MLUT_PLACE_H
#define BM_BACKENDS_MLUT_PLACE_H

#include "backends/mlut/layout.h"
#include "backends/mlut/pack.h"

/* Gives every cell a half. `before` is NULL, or a layout of any size to start from, which is
 * quicker. False if there are too few tiles for the RAMs. */
bool bm_place(struct bm_layout *layout, const struct bm_packing *packing,
              const struct bm_layout *before, uint64_t seed);

#endif
