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
    vf sum = vf_zero();
    for (ptrdiff_t i = 0; i < end; i += step) {
        ptrdiff_t live = is_row ? end - i : lanes;
        vf shifted = vf_sub(vf_load_upto(x + i, live), largest);
        float powers[VF_LANES];
        vf_store(powers, vf_exp(shifted));
        sum = vf_add(sum, vf_load_upto(powers, live));
        vf_store_upto(y + i, p->log ? shifted : vf_load(powers), live);
    }
    if (is_row)
        sum = vf_splat(vf_sum(sum));
    if (p->log) {
        float sums[VF_LANES];
        vf_store(sums, sum);
        for (ptrdiff_t k = 0; k < BM_MIN(lanes, VF_LANES); k++)
            sums[k] = logf(sums[k]);
        sum = is_row ? vf_splat(sums[0]) : vf_load(sums);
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
