/* Sharing a deep network's branches out, so that there are more only where the error is. */
#ifndef BM_REWRITE_BM_NEED_H
#define BM_REWRITE_BM_NEED_H

#include "rewrite/bm_plan.h"

/* Sets each chosen layer's `need`, from the harm that its form does as it stands. False after an
 * error. */
bool bm_measure_needs(struct bm_rewrite_plan *plan, const struct bm_calibration *calibration);

#endif
