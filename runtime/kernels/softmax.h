/* Softmax, or its logarithm, along the middle axis of [outer, count, inner]. y may be x. */
#ifndef BM_RUNTIME_SOFTMAX_H
#define BM_RUNTIME_SOFTMAX_H

#include "runtime/kernels/reduce.h"
#include "runtime/kernels/vector_math.h"

struct bm_softmax_params {
    int32_t outer, count, inner;
    int32_t log;
};

/* A NaN may be passed over here, but it reaches the sum. */
BM_INLINE vf bm_softmax_largest(const struct bm_softmax_params *p, const float *x, ptrdiff_t lanes)
{
    if (p->inner > 1 || p->count < VF_LANES)
        return vf_reduce(BM_BINARY_MAX, x, p->count, p->inner, lanes);
    vf largest = vf_load(x + p->count - VF_LANES);
    for (ptrdiff_t i = 0; i + VF_LANES < p->count; i += VF_LANES)
        largest = vf_max(largest, vf_load(x + i));
    return vf_splat(vf_largest(largest));
}

/* A row, if inner is 1, or else `lanes` columns side by side. The last vector waits in a register,
 * because part of one is slow to read back. */
BM_INLINE void bm_softmax_part(const struct bm_softmax_params *p, float *y, const float *x,
                               ptrdiff_t lanes)
{
    static const float lane_numbers[] = {0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15};
    const int is_row = p->inner == 1,
              whole_vectors = (is_row ? p->count : p->inner) % VF_LANES == 0;
    const ptrdiff_t step = is_row ? VF_LANES : p->inner, end = (ptrdiff_t)p->count * p->inner;
    vf largest = bm_softmax_largest(p, x, lanes), one = vf_splat(1.0F);
    /* The largest terms are exactly 1. Counting them apart keeps the digits of a sum near 1, which
     * its logarithm needs. */
    vf ones = vf_zero(), rest = vf_zero(), held = vf_zero();
    for (ptrdiff_t i = 0; i < end; i += step) {
        ptrdiff_t live = whole_vectors ? VF_LANES : is_row ? end - i : lanes;
        vf shifted = vf_sub(vf_load_upto(x + i, live), largest), power = vf_exp(shifted);
        if (live < VF_LANES)
            power =
                vf_select(vf_less(vf_load(lane_numbers), vf_splat((float)live)), power, vf_zero());
        held = p->log ? shifted : power;
        if (i + step < end)
            vf_store_upto(y + i, held, live);
        if (p->log) {
            vf whole = vf_select(vf_equal(power, one), one, vf_zero());
            ones = vf_add(ones, whole);
            power = vf_sub(power, whole);
        }
        rest = vf_add(rest, power);
    }
    if (is_row) {
        ones = vf_splat(vf_sum(ones));
        rest = vf_splat(vf_sum(rest));
    }
    vf sum = rest;
    if (p->log) {
        float logs[VF_LANES];
        vf_store(logs, vf_add(vf_sub(ones, one), rest));
        for (ptrdiff_t k = 0; k < BM_MIN(lanes, VF_LANES); k++)
            logs[k] = log1pf(logs[k]);
        sum = is_row ? vf_splat(logs[0]) : vf_load(logs);
    }
    for (ptrdiff_t i = 0; i < end; i += step) {
        ptrdiff_t live = whole_vectors ? VF_LANES : is_row ? end - i : lanes;
        vf value = i + step < end ? vf_load_upto(y + i, live) : held;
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
