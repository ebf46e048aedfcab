/* --bind, for both front ends. */
#ifndef BM_FRONTEND_BIND_H
#define BM_FRONTEND_BIND_H

#include "ir/graph.h"

/* The values that are given for the input `port`, as `dtype`. NULL, after an error, if that cannot
 * hold one. */
const void *bm_bound_values(struct bm_graph *g, const char *port, const struct bm_tensor *given,
                            enum bm_dtype dtype);

#endif
