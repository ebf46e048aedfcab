/* Floats that take two values, and a gradient that sees through the jump between them. */
#ifndef BM_RUNTIME_BINARISE_H
#define BM_RUNTIME_BINARISE_H

#include "vf.h"

struct bm_binarise_params {
    int32_t count;
    float at, low, width;
};

/* y = 1 where x >= at, and `low` elsewhere. y may equal x. */
BM_KERNEL void bm_k_binarise(const struct bm_binarise_params *p, float *y, const float *x)
{
    vf at = vf_splat(p->at), low = vf_splat(p->low), one = vf_splat(1);
    int32_t whole = p->count - p->count % VF_LANES, left = p->count - whole;
    for (int32_t i = 0; i < whole; i += VF_LANES)
        vf_store(y + i, vf_select(vf_less_equal(at, vf_load(x + i)), one, low));
    if (left)
        vf_store_upto(y + whole,
                      vf_select(vf_less_equal(at, vf_load_upto(x + whole, left)), one, low), left);
}

/* dx = dy times a triangle that peaks at `at`, ends `width` to either side, and has the jump's
 * area. dx may equal either input. */
BM_KERNEL void bm_k_binarise_grad(const struct bm_binarise_params *p, float *dx, const float *x,
                                  const float *dy)
{
    float peak = (1 - p->low) / p->width;
    vf at = vf_splat(p->at), top = vf_splat(peak), fall = vf_splat(-peak / p->width);
    for (int32_t i = 0, count = p->count; i < count; i += VF_LANES) {
        vf distance = vf_abs(vf_sub(vf_load_upto(x + i, count - i), at));
        vf slope = vf_max(vf_fma(distance, fall, top), vf_zero());
        vf_store_upto(dx + i, vf_mul(slope, vf_load_upto(dy + i, count - i)), count - i);
    }
}

#endif
