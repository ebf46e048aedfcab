/* All that happens between two BM layers while they are tuned, in one pass each way: a gain and an
 * offset for each channel, the positive part, any rounding, and the padding.
 *
 * x is [pixels, channels, samples] and y is [padded, channels, samples]. Pixel j of x becomes pixel
 * place[j] of y, and the places ascend. k is [2, channels]: the offsets, then the gains. */
#ifndef BM_RUNTIME_BRANCH_INPUT_H
#define BM_RUNTIME_BRANCH_INPUT_H

#include "runtime/kernels/snap.h"

struct bm_branch_input_params {
    int32_t pixels, padded, channels, samples; /* samples is a multiple of VF_LANES */
    int32_t octave; /* if not 0, y is a whole number up to `high`, rounded as a log table does */
    float high;
};

/* The power of 2^(1 / octave) nearest to q, which is whole and not negative, or 0 for 0.
 * `half` is 2^(1 / (2 * octave)). */
BM_INLINE vf bm_snap_logarithm(vf q, int32_t octave, double half)
{
    vf mantissa = vf_mantissa(q), nearest = vf_splat(1);
    double level = 1;
    for (int32_t i = 0; i < octave; i++) {
        vf_mask above = vf_less(vf_splat((float)(level * half)), mantissa);
        level *= half * half;
        nearest = vf_select(above, vf_splat((float)level), nearest);
    }
    return vf_select(vf_less(vf_zero(), q), vf_mul(nearest, vf_pow2(vf_exponent(q))), vf_zero());
}

BM_KERNEL void bm_k_branch_input(const struct bm_branch_input_params *p, float *y, const float *x,
                                 const float *k, const int32_t *place)
{
    const struct bm_branch_input_params q = *p;
    double half = q.octave ? exp2(0.5 / q.octave) : 1;
    ptrdiff_t pixel = (ptrdiff_t)q.channels * q.samples, done = 0;
    for (int32_t j = 0; j < q.pixels; done = place[j++] + 1) {
        float *to = y + place[j] * pixel;
        memset(y + done * pixel, 0, sizeof *y * (size_t)((place[j] - done) * pixel));
        for (int32_t c = 0; c < q.channels; c++) {
            vf offset = vf_splat(k[c]), gain = vf_splat(k[q.channels + c]);
            for (int32_t i = 0; i < q.samples; i += VF_LANES, x += VF_LANES, to += VF_LANES) {
                vf v = vf_max(vf_fma(vf_load(x), gain, offset), vf_zero());
                if (q.octave) {
                    v = vf_min(vf_floor(vf_add(v, vf_splat(BM_SNAP_HALF))), vf_splat(q.high));
                    v = bm_snap_logarithm(v, q.octave, half);
                }
                vf_store(to, v);
            }
        }
    }
    memset(y + done * pixel, 0, sizeof *y * (size_t)((q.padded - done) * pixel));
}

/* The gradient sees through the rounding. `partial` is scratch of a vector for each value of k. */
BM_KERNEL void bm_k_branch_input_grad(const struct bm_branch_input_params *p, float *dx, float *dk,
                                      float *partial, const float *dy, const float *x,
                                      const float *k, const int32_t *place)
{
    const struct bm_branch_input_params q = *p;
    vf high = vf_splat(q.octave ? q.high : INFINITY);
    memset(partial, 0, sizeof *partial * 2 * VF_LANES * (size_t)q.channels);
    for (int32_t j = 0; j < q.pixels; j++) {
        const float *given = dy + (ptrdiff_t)place[j] * q.channels * q.samples;
        for (ptrdiff_t c = 0; c < q.channels; c++) {
            float *at_offset = partial + c * VF_LANES;
            float *at_gain = partial + (q.channels + c) * VF_LANES;
            vf offset = vf_splat(k[c]), gain = vf_splat(k[q.channels + c]);
            for (int32_t i = 0; i < q.samples; i += VF_LANES) {
                vf raw = vf_load(x + i), v = vf_fma(raw, gain, offset);
                vf share = vf_select(vf_less(vf_zero(), v), vf_load(given + i), vf_zero());
                share = vf_select(vf_less(high, v), vf_zero(), share);
                vf_store(at_offset, vf_add(vf_load(at_offset), share));
                vf_store(at_gain, vf_fma(share, raw, vf_load(at_gain)));
                vf_store(dx + i, vf_mul(share, gain));
            }
            x += q.samples;
            dx += q.samples;
            given += q.samples;
        }
    }
    for (ptrdiff_t i = 0; i < 2 * (ptrdiff_t)q.channels; i++)
        dk[i] = vf_sum(vf_load(partial + i * VF_LANES));
}

#endif
