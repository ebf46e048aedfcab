/* What the files of this folder share: shorthand for formulas, and checks of operands. Like the
 * builders they wrap, the functions that return a node pass NULL through. */
#ifndef BM_OPS_MATH_ALGEBRA_H
#define BM_OPS_MATH_ALGEBRA_H

#include <inttypes.h>

#include "ops/lower.h"
#include "ops/math/math.h"
#include "ops/move/move.h"

#define EXAMPLES(...) .examples = ((const char *const[]){__VA_ARGS__, NULL})

/* Three fields of a kernel's parameters: the sizes before, along and after an axis. */
#define AROUND_AXIS(type, axis)                                               \
    (int32_t) bm_type_span(type, 0, (int)(axis)), (int32_t)(type)->dim[axis], \
        (int32_t)bm_type_span(type, (int)(axis) + 1, (type)->rank)

/* Sets of element types. */
enum bm_kinds {
    BM_FLOATS = 1,
    BM_INTEGERS = 2,
    BM_BOOLS = 4,
    BM_NUMBERS = BM_FLOATS | BM_INTEGERS,
    BM_BITS = BM_INTEGERS | BM_BOOLS,
    BM_ANY_KIND = BM_NUMBERS | BM_BOOLS,
};

/* These return false after an error. */
bool bm_need_kind(struct bm_graph *g, const struct bm_node *x, enum bm_kinds kinds);
bool bm_need_rank(struct bm_graph *g, const struct bm_node *x, int least);
bool bm_need_shape(struct bm_graph *g, const struct bm_node *x, struct bm_ints shape,
                   const char *what);
/* That broadcasting x against `to` would leave the shape of `to` as it is. */
bool bm_need_broadcast_to(struct bm_graph *g, const struct bm_node *x, const struct bm_node *to,
                          const char *what);

/* For `infer` hooks: checks the first input's kind and gives n its shape and element type. The
 * second also checks an axis. */
bool bm_infer_kind(struct bm_graph *g, struct bm_node *n, enum bm_kinds kinds);
bool bm_infer_along(struct bm_graph *g, struct bm_node *n, enum bm_kinds kinds, int64_t axis);

/* x's dimensions, from `axis` on, among `rank` that are otherwise 1. They must fit. */
struct bm_node *bm_place_at(struct bm_graph *g, struct bm_node *x, int axis, int rank);

/* A tensor of one element, which has any rank, as a scalar. */
struct bm_node *bm_as_scalar(struct bm_graph *g, struct bm_node *x, const char *what);

/* A constant of one element, with x's element type and rank. */
struct bm_node *bm_number_like(struct bm_graph *g, const struct bm_node *x, double value);

/* i64 0, 1, 2 ... count - 1, along `axis` of `rank`. */
struct bm_node *bm_iota(struct bm_graph *g, int64_t count, int axis, int rank);

/* The axes from `from` up to but not including `to`, and all but one. */
struct bm_ints bm_axis_range(struct bm_graph *g, int from, int to);
struct bm_ints bm_other_axes(struct bm_graph *g, int rank, int axis);

/* Sorts ONNX's axes, which may count from the end. False after an error. */
bool bm_check_axes(struct bm_graph *g, struct bm_ints *axes, int rank);

/* Without the given axes, which ascend and have size 1. */
struct bm_node *bm_drop_axes(struct bm_graph *g, struct bm_node *x, struct bm_ints axes);

/* Reads a constant of one integer. False after an error. */
bool bm_read_int(struct bm_graph *g, struct bm_node *x, const char *what, int64_t *value);

/* x over its 1-norm or 2-norm along an axis or, where p is infinite, over its largest element. It
 * stays as it is where that is 0. */
struct bm_node *bm_unit_length(struct bm_graph *g, struct bm_node *x, int axis, double p);

/* The input of Softmax or its like, shaped so that the operator works along one axis, which this
 * settles too. Before opset 13, all the axes from `axis` on count as one. */
struct bm_node *bm_softmax_rows(struct bm_graph *g, const struct bm_use *use, int64_t *axis);

/* As ONNX's GatherElements. */
struct bm_node *bm_pick(struct bm_graph *g, struct bm_node *x, struct bm_node *indices, int axis);

/* For `expand` hooks with one output. */
static inline bool yield(const struct bm_use *use, struct bm_node *y)
{
    use->out[0] = y;
    return y != NULL;
}

static inline struct bm_node *add(struct bm_graph *g, struct bm_node *a, struct bm_node *b)
{
    return bm_binary(g, &bm_op_add, a, b);
}

static inline struct bm_node *sub(struct bm_graph *g, struct bm_node *a, struct bm_node *b)
{
    return bm_binary(g, &bm_op_sub, a, b);
}

static inline struct bm_node *mul(struct bm_graph *g, struct bm_node *a, struct bm_node *b)
{
    return bm_binary(g, &bm_op_mul, a, b);
}

static inline struct bm_node *divide(struct bm_graph *g, struct bm_node *a, struct bm_node *b)
{
    return bm_binary(g, &bm_op_div, a, b);
}

static inline struct bm_node *square(struct bm_graph *g, struct bm_node *x)
{
    return mul(g, x, x);
}

static inline struct bm_node *plus(struct bm_graph *g, struct bm_node *x, double term)
{
    return term == 0 ? x : bm_binary_scalar(g, &bm_op_add, x, term);
}

static inline struct bm_node *times(struct bm_graph *g, struct bm_node *x, double factor)
{
    return factor == 1 ? x : bm_binary_scalar(g, &bm_op_mul, x, factor);
}

static inline struct bm_node *one_minus(struct bm_graph *g, struct bm_node *x)
{
    return sub(g, bm_number_like(g, x, 1), x);
}

static inline struct bm_node *clamp(struct bm_graph *g, struct bm_node *x, double low, double high)
{
    return bm_binary_scalar(g, &bm_op_min, bm_binary_scalar(g, &bm_op_max, x, low), high);
}

static inline struct bm_node *negation(struct bm_graph *g, struct bm_node *truth)
{
    return bm_binary_scalar(g, &bm_op_bit_xor, truth, 1);
}

#endif
