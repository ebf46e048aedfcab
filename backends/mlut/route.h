/* Routing by negotiated congestion, in which cells may move too. */
#ifndef BM_BACKENDS_MLUT_ROUTE_H
#define BM_BACKENDS_MLUT_ROUTE_H

#include "backends/mlut/wiring.h"

/* A whole negotiation. A few sweeps of it are enough to show where the array is crowded. */
enum { BM_ROUTING_SWEEPS = 400 };

/* Wires a placed layout, and changes its placement. It has succeeded if the result has no excess.
 */
struct bm_wiring *bm_route(struct bm_ctx *ctx, struct bm_layout *layout, int sweeps, uint64_t seed);

#endif
