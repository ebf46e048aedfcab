/* Reductions along the middle axis of [outer, count, inner]. */
#ifndef BM_RUNTIME_REDUCE_H
#define BM_RUNTIME_REDUCE_H

#include "runtime/kernels/binary.h"

struct bm_reduce_params {
    enum bm_binary_op op; /* ADD, MUL, MIN or MAX */
    enum bm_dtype type;
    int32_t outer, count, inner;
    int32_t divisor;
    int64_t identity; /* for integers */
};

/* Sums go in blocks of this many terms, which keeps the rounding error of long ones small. */
enum { BM_REDUCE_BLOCK = 256 };

BM_INLINE vf vf_identity(enum bm_binary_op op)
{
    return vf_splat(op == BM_BINARY_ADD   ? 0.0F
                    : op == BM_BINARY_MUL ? 1.0F
                    : op == BM_BINARY_MIN ? INFINITY
                                          : -INFINITY);
}

/* Combines `count` vectors of `lanes` floats, which start `step` apart. */
BM_INLINE vf vf_reduce_columns(enum bm_binary_op op, const float *x, ptrdiff_t count,
                               ptrdiff_t step, ptrdiff_t lanes)
{
    vf total = vf_identity(op);
    for (ptrdiff_t from = 0; from < count; from += BM_REDUCE_BLOCK) {
        vf part = vf_identity(op);
        for (ptrdiff_t k = from; k < BM_MIN(count, from + BM_REDUCE_BLOCK); k++)
            part = vf_binary(op, part, vf_load_upto(x + k * step, lanes));
        total = vf_binary(op, total, part);
    }
    return total;
}

/* Combines `count` neighbours; every lane holds the result. */
BM_INLINE vf vf_reduce_row(enum bm_binary_op op, const float *x, ptrdiff_t count)
{
    ptrdiff_t vectors = count / VF_LANES;
    vf total = vf_identity(op);
    if (vectors && op == BM_BINARY_ADD) {
        total = vf_splat(vf_sum(vf_reduce_columns(op, x, vectors, VF_LANES, VF_LANES)));
    } else if (vectors) {
        float lanes[VF_LANES];
        vf_store(lanes, vf_reduce_columns(op, x, vectors, VF_LANES, VF_LANES));
        for (int i = 0; i < VF_LANES; i++)
            total = vf_binary(op, total, vf_splat(lanes[i]));
    }
    for (ptrdiff_t i = vectors * VF_LANES; i < count; i++)
        total = vf_binary(op, total, vf_splat(x[i]));
    return total;
}

/* The results for `lanes` of the inner elements. */
BM_INLINE vf vf_reduce(enum bm_binary_op op, const float *x, ptrdiff_t count, ptrdiff_t inner,
                       ptrdiff_t lanes)
{
    return inner == 1 ? vf_reduce_row(op, x, count) : vf_reduce_columns(op, x, count, inner, lanes);
}

BM_KERNEL void bm_k_reduce(const struct bm_reduce_params *p, float *y, const float *x)
{
    for (ptrdiff_t o = 0; o < p->outer; o++) {
        for (ptrdiff_t i = 0; i < p->inner; i += VF_LANES) {
            const float *from = x + o * p->count * p->inner + i;
            vf total = p->op == BM_BINARY_ADD
                           ? vf_reduce(BM_BINARY_ADD, from, p->count, p->inner, p->inner - i)
                           : vf_reduce(p->op, from, p->count, p->inner, p->inner - i);
            vf_store_upto(y + o * p->inner + i, vf_div(total, vf_splat((float)p->divisor)),
                          p->inner - i);
        }
    }
}

BM_KERNEL void bm_k_reduce_int(const struct bm_reduce_params *p, void *y, const void *x)
{
    for (ptrdiff_t o = 0; o < p->outer; o++) {
        for (ptrdiff_t i = 0; i < p->inner; i++) {
            int64_t total = p->identity;
            for (ptrdiff_t k = 0; k < p->count; k++)
                total = bm_int_binary(p->op, p->type, total,
                                      bm_load_int(x, p->type, (o * p->count + k) * p->inner + i));
            bm_store_int(y, p->type, o * p->inner + i, bm_int_quotient(p->type, total, p->divisor));
        }
    }
}

#endif
