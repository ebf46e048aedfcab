/* Evening out the channels of a float graph, since all those of a tensor will share one scale. */
#ifndef BM_REWRITE_QUANTISE_EQUALISE_H
#define BM_REWRITE_QUANTISE_EQUALISE_H

#include "rewrite/calibrate.h"

/* Moves powers of two between the layers of g, which is the surveyed graph, so that it computes the
 * same outputs. No channel grows past 1 / `slack` of its tensor's magnitude. The survey is stale
 * afterwards. False after an error. */
bool bm_equalise(struct bm_graph *g, const struct bm_survey *survey, double slack);

#endif
