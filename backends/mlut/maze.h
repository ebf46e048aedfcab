/* Joining loose hops to their nets by the cheapest paths. */
#ifndef BM_BACKENDS_MLUT_MAZE_H
#define BM_BACKENDS_MLUT_MAZE_H

#include "backends/mlut/wiring.h"

struct bm_maze;
struct bm_maze *bm_maze_new(struct bm_ctx *ctx, struct bm_wiring *wiring);

#define BM_ANY_COST (INT64_MAX / 2)

/* Joins them all. Gives up, with some still loose, if a hop is walled in by its own net, or if the
 * wiring's cost would pass `most_cost`. */
bool bm_join_loose(struct bm_maze *maze, int64_t most_cost);

#endif
