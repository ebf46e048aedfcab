/* What passes need to know about axes: how an operator treats each, and how a reshape regroups
 * them. */
#ifndef BM_PASSES_AXES_H
#define BM_PASSES_AXES_H

#include "ir/graph.h"

bool bm_is_reduction(const struct bm_node *n);

/* Has BM_ALONG_AXIS, or is a batch norm, whose parameters lie along its axis. */
bool bm_is_along_axis(const struct bm_node *n);

/* How many of n's first inputs line up with its result, axis by axis. The others are parameters.
 * It is 0 for an operator whose axes cannot be renumbered by bm_add_on_axes(). */
int bm_aligned_inputs(const struct bm_node *n);

/* Whether such an operator does anything along `axis` but repeat itself at each position. */
bool bm_acts_along(const struct bm_node *n, int axis);

/* Adds such an operator on inputs whose axis i is n's axis from[i], or is new if that is -1. Along
 * axes that it does not act on, the inputs may have other sizes than n's. */
struct bm_node *bm_add_on_axes(struct bm_graph *g, const struct bm_node *n, struct bm_ints from,
                               struct bm_node *const *in);

/* The coarsest shape from which both sides of a reshape come by joining neighbouring axes. No
 * factor is 1. [6,4] to [2,12] has the factors 2, 3 and 4. */
struct bm_factors {
    int n;
    int64_t size[BM_MAX_RANK];
    int before[BM_MAX_RANK], after[BM_MAX_RANK]; /* the axis that holds each, on either side */
};

/* False if there is none, as for [6,4] to [4,6]. */
bool bm_factorise(const struct bm_type *before, const struct bm_type *after, struct bm_factors *f);

/* Lists the factors in their order once the axis that holds factor k is at place[axis[k]]. */
void bm_order_factors(const struct bm_factors *f, const int *axis, const int64_t *place,
                      int64_t order[BM_MAX_RANK]);

/* Like bm_reshape() and bm_transpose(), but they merge with a node of their own kind. */
struct bm_node *bm_reshape_merged(struct bm_graph *g, struct bm_node *x, struct bm_ints shape);
struct bm_node *bm_transpose_merged(struct bm_graph *g, struct bm_node *x, struct bm_ints perm);

struct bm_ints bm_perm_of(const struct bm_node *transpose);

/* The axis of an operator whose attributes start with one. */
int bm_axis_of(const struct bm_node *n);

#endif
