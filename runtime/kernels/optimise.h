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

/* Takes a step of `rate` along `direction`, with weight decay that is no part of the gradient. */
BM_INLINE void bm_descend(const struct bm_optimise_params *p, float *value, int32_t i, vf direction,
                          float rate)
{
    vf kept = vf_mul(vf_load_upto(value + i, p->count - i), vf_splat(1 - p->decay));
    vf_store_upto(value + i, vf_fma(direction, vf_splat(-rate), kept), p->count - i);
}

/* Moves an average towards x, keeping the share `beta` of it, and returns the result. */
BM_INLINE vf bm_move_average(float *average, int32_t left, vf x, float beta)
{
    vf moved = vf_fma(vf_sub(vf_load_upto(average, left), x), vf_splat(beta), x);
    vf_store_upto(average, moved, left);
    return moved;
}

/* `mean` and `square` are moving averages of the gradient and of its square. */
BM_KERNEL void bm_k_adam(const struct bm_optimise_params *p, float *value, float *mean,
                         float *square, const float *gradients)
{
    const float beta1 = 0.9F, beta2 = 0.995F;
    const struct bm_optimise_params q = *p; /* which no store can change */
    float rate = q.rate * sqrtf(1 - powf(beta2, (float)q.step)) / (1 - powf(beta1, (float)q.step));
    for (int32_t i = 0; i < q.count; i += VF_LANES) {
        vf g = bm_summed_gradient(&q, gradients, i);
        vf m = bm_move_average(mean + i, q.count - i, g, beta1);
        vf s = bm_move_average(square + i, q.count - i, vf_mul(g, g), beta2);
        bm_descend(&q, value, i, vf_div(m, vf_add(vf_sqrt(s), vf_splat(1e-9F))), rate);
    }
}

/* With a momentum of 0.9: `mean` is the velocity. It keeps `square` only for those who prune. */
BM_KERNEL void bm_k_sgd(const struct bm_optimise_params *p, float *value, float *mean,
                        float *square, const float *gradients)
{
    const struct bm_optimise_params q = *p;
    for (int32_t i = 0; i < q.count; i += VF_LANES) {
        vf g = bm_summed_gradient(&q, gradients, i);
        vf velocity = vf_fma(vf_load_upto(mean + i, q.count - i), vf_splat(0.9F), g);
        bm_move_average(square + i, q.count - i, vf_mul(g, g), 0.99F);
        vf_store_upto(mean + i, velocity, q.count - i);
        bm_descend(&q, value, i, velocity, q.rate);
    }
}

BM_KERNEL void bm_k_rmsprop(const struct bm_optimise_params *p, float *value, float *mean,
                            float *square, const float *gradients)
{
    const struct bm_optimise_params q = *p;
    (void)mean;
    for (int32_t i = 0; i < q.count; i += VF_LANES) {
        vf g = bm_summed_gradient(&q, gradients, i);
        vf s = bm_move_average(square + i, q.count - i, vf_mul(g, g), 0.99F);
        bm_descend(&q, value, i, vf_div(g, vf_add(vf_sqrt(s), vf_splat(1e-8F))), q.rate);
    }
}

#endif
