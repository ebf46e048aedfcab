/* Softmax, or its logarithm, along the middle axis of [outer, count, inner]. y may be x. */
#ifndef BM_RUNTIME_SOFTMAX_H
#define BM_RUNTIME_SOFTMAX_H

#include "runtime/kernels/reduce.h"
#include "runtime/kernels/vector_math.h"

struct bm_softmax_params {
    int32_t outer, count, inner;
    int32_t log;
};

/* A row, if inner is 1, or else `lanes` columns side by side. */
BM_INLINE void bm_softmax_part(const struct bm_softmax_params *p, float *y, const float *x,
                               ptrdiff_t lanes)
{
    const int is_row = p->inner == 1;
    const ptrdiff_t step = is_row ? VF_LANES : p->inner, end = (ptrdiff_t)p->count * p->inner;
    vf largest = vf_reduce(BM_BINARY_MAX, x, p->count, p->inner, lanes);
    /* The largest terms are exactly 1. Counting them apart keeps the digits of a sum near 1. */
    vf ones = vf_zero(), rest = vf_zero();
    for (ptrdiff_t i = 0; i < end; i += step) {
        ptrdiff_t live = is_row ? end - i : lanes;
        vf shifted = vf_sub(vf_load_upto(x + i, live), largest);
        float powers[VF_LANES];
        vf_store(powers, vf_exp(shifted));
        vf power = vf_load_upto(powers, live), whole = vf_floor(power);
        ones = vf_add(ones, whole);
        rest = vf_add(rest, vf_sub(power, whole));
        vf_store_upto(y + i, p->log ? shifted : power, live);
    }
    if (is_row) {
        ones = vf_splat(vf_sum(ones));
        rest = vf_splat(vf_sum(rest));
    }
    vf sum = vf_add(ones, rest);
    if (p->log) {
        float logs[VF_LANES];
        vf_store(logs, vf_add(vf_sub(ones, vf_splat(1.0F)), rest));
        for (ptrdiff_t k = 0; k < BM_MIN(lanes, VF_LANES); k++)
            logs[k] = log1pf(logs[k]);
        sum = is_row ? vf_splat(logs[0]) : vf_load(logs);
    }
    for (ptrdiff_t i = 0; i < end; i += step) {
        ptrdiff_t live = is_row ? end - i : lanes;
        vf value = vf_load_upto(y + i, live);
        vf_store_upto(y + i, p->log ? vf_sub(value, sum) : vf_div(value, sum), live);
    }
}

BM_KERNEL void bm_k_softmax(const struct bm_softmax_params *p, float *y, const float *x)
{
    for (ptrdiff_t o = 0; o < p->outer; o++) {
        for (ptrdiff_t i = 0; i < p->inner; i += VF_LANES) {
            ptrdiff_t at = o * p->count * p->inner + i;
            bm_softmax_part(p, y + at, x + at, p->inner - i);
        }
    }
}

#endif
