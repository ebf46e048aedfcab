/* One step of an optimiser, over part of one parameter. */
#ifndef BM_RUNTIME_OPTIMISE_H
#define BM_RUNTIME_OPTIMISE_H

#include "vf.h"

struct bm_optimise_params {
    int32_t count;
    int32_t shards, stride; /* the gradient is the sum of this many arrays, this far apart */
    int32_t step;           /* from 1 */
    float rate;
    float decay; /* the share of each value that this step takes away */
};

BM_INLINE vf bm_summed_gradient(const struct bm_optimise_params *p, const float *gradients,
                                int32_t i)
{
    vf sum = vf_zero();
    for (ptrdiff_t shard = 0; shard < p->shards; shard++)
        sum = vf_add(sum, vf_load_upto(gradients + shard * p->stride + i, p->count - i));
    return sum;
}

/* Adam, with decoupled weight decay. `mean` and `square` are moving averages of the gradient and of
 * its square. */
BM_KERNEL void bm_k_adam(const struct bm_optimise_params *p, float *value, float *mean,
                         float *square, const float *gradients)
{
    const float beta1 = 0.9F, beta2 = 0.995F;
    vf rate = vf_splat(-p->rate * sqrtf(1 - powf(beta2, (float)p->step)) /
                       (1 - powf(beta1, (float)p->step)));
    for (int32_t i = 0; i < p->count; i += VF_LANES) {
        int32_t left = p->count - i;
        vf g = bm_summed_gradient(p, gradients, i);
        vf m = vf_fma(vf_sub(vf_load_upto(mean + i, left), g), vf_splat(beta1), g);
        vf s = vf_mul(g, g);
        s = vf_fma(vf_sub(vf_load_upto(square + i, left), s), vf_splat(beta2), s);
        vf kept = vf_mul(vf_load_upto(value + i, left), vf_splat(1 - p->decay));
        vf direction = vf_div(m, vf_add(vf_sqrt(s), vf_splat(1e-9F)));
        vf_store_upto(value + i, vf_fma(direction, rate, kept), left);
        vf_store_upto(mean + i, m, left);
        vf_store_upto(square + i, s, left);
    }
}

#endif
