/* Arithmetic primitives, and builders for them. They take f32 and, where it has a meaning, any
 * integer type or bool. The builders broadcast as NumPy does. */
#ifndef BM_OPS_MATH_MATH_H
#define BM_OPS_MATH_MATH_H

#include "ir/graph.h"

/* Elementwise, without attributes. */
extern const struct bm_op bm_op_relu, bm_op_neg, bm_op_abs, bm_op_sign, bm_op_sqrt, bm_op_exp,
    bm_op_log, bm_op_tanh, bm_op_sigmoid, bm_op_floor, bm_op_ceil, bm_op_round;
extern const struct bm_op bm_op_add, bm_op_sub, bm_op_mul, bm_op_div, bm_op_pow, bm_op_min,
    bm_op_max;
extern const struct bm_op bm_op_equal, bm_op_less, bm_op_less_equal; /* to bool */
extern const struct bm_op bm_op_where;
extern const struct bm_op bm_op_erf, bm_op_softplus, bm_op_sin, bm_op_cos;
extern const struct bm_op bm_op_rem;                                  /* has the dividend's sign */
extern const struct bm_op bm_op_bit_and, bm_op_bit_or, bm_op_bit_xor; /* on bool too */
extern const struct bm_op bm_op_shift_left, bm_op_shift_right;
/* gate(a, b) is a where b > 0, and 0 elsewhere: relu's gradient. */
extern const struct bm_op bm_op_gate;

struct bm_node *bm_unary(struct bm_graph *g, const struct bm_op *op, struct bm_node *x);
struct bm_node *bm_binary(struct bm_graph *g, const struct bm_op *op, struct bm_node *a,
                          struct bm_node *b);
/* With a constant of a's type as the second operand. */
struct bm_node *bm_binary_scalar(struct bm_graph *g, const struct bm_op *op, struct bm_node *a,
                                 double b);
struct bm_node *bm_where(struct bm_graph *g, struct bm_node *condition, struct bm_node *a,
                         struct bm_node *b);

/* Converts as ONNX's Cast does. The only primitive that computes on f16 and f64. */
struct bm_cast {
    enum bm_dtype to;
};
extern const struct bm_op bm_op_cast;
struct bm_node *bm_cast(struct bm_graph *g, struct bm_node *x, enum bm_dtype to);

/* Reductions. The axes ascend, and stay in the result with size 1. */
struct bm_reduce {
    struct bm_ints axes;
};
extern const struct bm_op bm_op_reduce_sum, bm_op_reduce_mean, bm_op_reduce_max, bm_op_reduce_min,
    bm_op_reduce_prod;
struct bm_node *bm_reduce(struct bm_graph *g, const struct bm_op *op, struct bm_node *x,
                          struct bm_ints axes);

/* Undoes broadcasting in a gradient: sums dy along the axes where `like`, of its rank, has 1. */
struct bm_node *bm_sum_like(struct bm_graph *g, struct bm_node *dy, const struct bm_node *like);

/* Running sums or products. With `exclusive`, an element does not count towards its own. */
struct bm_scan {
    int64_t axis;
    bool exclusive, reverse;
};
extern const struct bm_op bm_op_cumsum, bm_op_cumprod;

/* The i64 positions of the k largest or smallest elements along an axis, best first. Among equals
 * the first wins, or the last. NaN is larger than any number, but wins outright if k is 1. */
struct bm_top_k {
    int64_t axis, k;
    bool smallest, last;
};
extern const struct bm_op bm_op_top_k;

struct bm_softmax {
    int64_t axis;
    bool log;
};
extern const struct bm_op bm_op_softmax;

/* batch_norm(x, scale, bias, mean, variance), with the stored statistics, each of shape [C]. It
 * lasts until a pass folds it, so that training can find it. */
struct bm_batch_norm {
    int64_t axis;
    float epsilon;
};
extern const struct bm_op bm_op_batch_norm;

/* The identity, except in training. A pass removes it. */
struct bm_dropout {
    float ratio;
};
extern const struct bm_op bm_op_dropout;

#endif
