/* Primitives that move elements of any type without changing them, and builders for them. A builder
 * returns its input where there is nothing to do. Axes count from 0. */
#ifndef BM_OPS_MOVE_MOVE_H
#define BM_OPS_MOVE_MOVE_H

#include "ir/graph.h"
#include "runtime/kernels/indexed.h"

extern const struct bm_op bm_op_reshape, bm_op_broadcast, bm_op_transpose, bm_op_slice, bm_op_pad,
    bm_op_concat, bm_op_gather, bm_op_scatter;

/* Of reshape, and of broadcast, which keeps the rank and repeats dimensions of size 1. */
struct bm_new_shape {
    struct bm_ints shape;
};
struct bm_node *bm_reshape(struct bm_graph *g, struct bm_node *x, struct bm_ints shape);
/* Adds leading dimensions first, if `shape` has more. */
struct bm_node *bm_broadcast(struct bm_graph *g, struct bm_node *x, struct bm_ints shape);

/* Axis i of the result is axis perm[i] of x. */
struct bm_transpose {
    struct bm_ints perm;
};
struct bm_node *bm_transpose(struct bm_graph *g, struct bm_node *x, struct bm_ints perm);
struct bm_node *bm_channels_last(struct bm_graph *g, struct bm_node *x);  /* from [N, C, ...] */
struct bm_node *bm_channels_first(struct bm_graph *g, struct bm_node *x); /* and back */
/* Whether that transpose of x leaves the elements in their order, moving only axes of size 1. */
bool bm_transpose_is_view(const struct bm_type *x, struct bm_ints perm);
/* The permutation that undoes `perm`, held in `room`. */
struct bm_ints bm_inverse_perm(struct bm_ints perm, int64_t room[BM_MAX_RANK]);

/* Along each axis, `shape` elements from `start`, `step` apart; a step may be negative. */
struct bm_slice {
    struct bm_ints start, step, shape;
};
struct bm_node *bm_slice_axis(struct bm_graph *g, struct bm_node *x, int axis, int64_t start,
                              int64_t count);
struct bm_node *bm_slice_step(struct bm_graph *g, struct bm_node *x, int axis, int64_t start,
                              int64_t count, int64_t step);

/* pad(x, value): along each axis, copies of the scalar `value` before, after and, if `between` is
 * given, between neighbours. No amount is negative. */
struct bm_pad {
    struct bm_ints before, after, between;
};
struct bm_node *bm_pad(struct bm_graph *g, struct bm_node *x, struct bm_node *value,
                       struct bm_pad amounts);

static inline bool bm_any_nonzero(struct bm_ints list)
{
    for (int i = 0; i < list.n; i++)
        if (list.v[i])
            return true;
    return false;
}

/* Of concat and gather. */
struct bm_along {
    int64_t axis;
};
struct bm_node *bm_concat(struct bm_graph *g, int axis, int count, struct bm_node *const *parts);
/* As ONNX's Gather. A constant index out of range is refused; at run time, it is taken as the
 * nearest in range. */
struct bm_node *bm_gather(struct bm_graph *g, struct bm_node *x, struct bm_node *indices, int axis);

/* scatter(x, indices, updates): x, with `updates` merged in order into the elements that gather
 * would read. */
struct bm_scatter {
    int64_t axis;
    enum bm_merge reduction;
};

#endif
