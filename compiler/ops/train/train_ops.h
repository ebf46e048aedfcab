/* Primitives that only tuning builds. They compute in floats what an integer BM layer computes, and
 * have gradients. */
#ifndef BM_OPS_TRAIN_TRAIN_OPS_H
#define BM_OPS_TRAIN_TRAIN_OPS_H

#include "ir/graph.h"

/* The number of samples must be a multiple of this, which is one of every vector's length. */
enum { BM_SAMPLE_LANES = 16 };

enum { BM_MAX_OCTAVE = 64 }; /* steps of a logarithm, to an octave */

/* branch_sum(x, weight, row, origin[, p]) gives f32 [P, F, N]:
 *
 *     term   = weight[f, s, k, l] * x[origin[j] + row[f, s, k, l], n]
 *     branch = MAX over l of term, or with p, (SUM over l of term^p)^(1 / p)
 *     y      = SUM branch[s = 0, k] - SUM branch[s = 1, k]
 *
 * Neither x nor a weight is negative. The p-norm is good to about 0.2%, for p from 1 to 8 and
 * results above 2^(-40 / p). */
enum {
    BM_BRANCH_X,      /* f32 [R, N] */
    BM_BRANCH_WEIGHT, /* f32 [F, 2, K, L] */
    BM_BRANCH_ROW,    /* constant i32 [F, 2, K, L] */
    BM_BRANCH_ORIGIN, /* constant i32 [P] */
    BM_BRANCH_POWER,  /* f32 [], which gets no gradient */
    BM_BRANCH_INPUTS
};
struct bm_branch_sum {
    float ceiling; /* if not 0, a maximum stops here and is rounded, and one of 1 or less is 0 */
};
extern const struct bm_op bm_op_branch_sum;

/* branch_input(x, k, place) gives what branch_sum reads, f32 [padded * C, N], from x [P, C, N]:
 *
 *     y[place[j], c, n] = max(k[0, c] + k[1, c] * x[j, c, n], 0), and 0 at other places
 *
 * With `octave`, that is rounded as snap would round it, with a step of 1, up to `high`. */
struct bm_branch_input {
    int64_t padded, octave;
    float high;
};
extern const struct bm_op bm_op_branch_input;

/* For an operator whose first two inputs get their gradients from one node, op(dy, n's inputs...),
 * end to end. The first is that node's `infer`, once its type is that of n, and the second is n's
 * `grad`. */
bool bm_infer_both_gradients(struct bm_graph *g, struct bm_node *both, int64_t count);
struct bm_node *bm_one_of_both_gradients(struct bm_graph *g, const struct bm_op *op,
                                         const void *attrs, const struct bm_node *n,
                                         struct bm_node *dy, int input);

/* snap(x) = step * clamp(round(x / step), low, high). The gradient is 1 between the
 * bounds, as if nothing were rounded. */
struct bm_snap {
    float step;
    int64_t low, high;
};
extern const struct bm_op bm_op_snap;

#endif
