/* The integer model's products and tables. Like the primitives of ops/integer/integer.h, they are a
 * file format, and end in its result stage. */
#ifndef BM_OPS_INTEGER_ELEMENTWISE_H
#define BM_OPS_INTEGER_ELEMENTWISE_H

#include "ops/integer/integer.h"

/* Of qmul and qtable. */
struct bm_shifted {
    struct bm_result result;
    int64_t shift; /* 0 to 62 */
};
extern const struct bm_attr bm_shifted_attrs[];

/* qmul(a, b), which broadcast: sum = (a - a.zero) * (b - b.zero), s = shift. */
extern const struct bm_op bm_op_qmul;

/* A function of one word, in n straight pieces of any lengths:
 *
 *     i   = how many starts are at most x
 *     sum = offsets[i] + x * slopes[i],  s = shift
 *
 * x is the word itself, with no zero point taken off. */
enum {
    BM_QTABLE_X,
    BM_QTABLE_STARTS,  /* i64 [n - 1], never falling, and within x's range */
    BM_QTABLE_OFFSETS, /* i64 [n] */
    BM_QTABLE_SLOPES,  /* i32 [n] */
    BM_QTABLE_INPUTS
};
enum { BM_MAX_PIECES = 4096 };
extern const struct bm_op bm_op_qtable;

int64_t bm_qtable_sum(const struct bm_node *n, int64_t x);

#endif
