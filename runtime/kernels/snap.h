/* Rounding floats to the values that an integer model can hold, and a gradient that sees through
 * the rounding. */
#ifndef BM_RUNTIME_SNAP_H
#define BM_RUNTIME_SNAP_H

#include "vf.h"

struct bm_snap_params {
    int32_t count;
    float step, low, high; /* the bounds count steps */
};

/* Halves round up, as they do before a shift, even when float error has left them a little short.
 */
#define BM_SNAP_HALF (0.5F + 0x1p-10F)

/* y may equal x. */
BM_KERNEL void bm_k_snap(const struct bm_snap_params *p, float *y, const float *x)
{
    vf step = vf_splat(p->step), per_step = vf_splat(1 / p->step);
    vf low = vf_splat(p->low), high = vf_splat(p->high);
    for (int32_t i = 0; i < p->count; i += VF_LANES) {
        vf q = vf_fma(vf_load_upto(x + i, p->count - i), per_step, vf_splat(BM_SNAP_HALF));
        q = vf_min(vf_max(vf_floor(q), low), high);
        vf_store_upto(y + i, vf_mul(q, step), p->count - i);
    }
}

/* dx = dy where x is within the bounds, and 0 elsewhere. dx may equal either input. */
BM_KERNEL void bm_k_snap_grad(const struct bm_snap_params *p, float *dx, const float *x,
                              const float *dy)
{
    vf low = vf_splat(p->low * p->step), high = vf_splat(p->high * p->step);
    for (int32_t i = 0; i < p->count; i += VF_LANES) {
        vf v = vf_load_upto(x + i, p->count - i), given = vf_load_upto(dy + i, p->count - i);
        vf_mask inside = vf_equal(v, vf_min(vf_max(v, low), high));
        vf_store_upto(dx + i, vf_select(inside, given, vf_zero()), p->count - i);
    }
}

#endif
