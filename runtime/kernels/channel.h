/* The passes of batch norm in training, over [outer, channels, inner]. Vectors run along `inner`
 * or, if that is 1, along the channels. Statistics and coefficients are [2, channels]. */
#ifndef BM_RUNTIME_CHANNEL_H
#define BM_RUNTIME_CHANNEL_H

#include "vf.h"

#define BM_CHANNEL_ROWS 32 /* of `outer`, summed in registers at a time */

struct bm_channel_params {
    int32_t outer, channels, inner;
};

/* The part of y that one vector of sums, or all its lanes together, belongs to. */
BM_INLINE void bm_channel_add(const struct bm_channel_params *p, float *y, ptrdiff_t c, vf sum)
{
    if (p->inner == 1)
        vf_store_upto(y + c, vf_add(vf_load_upto(y + c, p->channels - c), sum), p->channels - c);
    else
        y[c] += vf_sum(sum);
}

/* Adds up u and u v, over some rows and one channel or one vector of them. With `shifted`, v is u,
 * and both are taken from the channel's first element. */
BM_INLINE void bm_channel_block(const struct bm_channel_params *p, float *y, const float *u,
                                const float *v, int shifted, ptrdiff_t top, ptrdiff_t c)
{
    ptrdiff_t inner = p->inner, bottom = BM_MIN(top + BM_CHANNEL_ROWS, p->outer);
    float shift[VF_LANES];
    vf first = vf_zero(), second = vf_zero();
    if (shifted)
        vf_store(shift, inner == 1 ? vf_load_upto(u + c, p->channels - c) : vf_splat(u[c * inner]));
    for (ptrdiff_t row = top; row < bottom; row++) {
        for (ptrdiff_t i = 0; i < inner; i += VF_LANES) {
            ptrdiff_t at = (row * p->channels + c) * inner + i;
            ptrdiff_t count = inner == 1 ? p->channels - c : inner - i;
            vf a = vf_load_upto(u + at, count);
            if (shifted)
                a = vf_sub(a, vf_load_upto(shift, count));
            first = vf_add(first, a);
            second = vf_fma(a, shifted ? a : vf_load_upto(v + at, count), second);
        }
    }
    bm_channel_add(p, y, c, first);
    bm_channel_add(p, y + p->channels, c, second);
}

BM_INLINE void bm_channel_sums(const struct bm_channel_params *p, float *y, const float *u,
                               const float *v, int shifted)
{
    struct bm_channel_params known = *p, last = {p->outer, p->channels, 1};
    memset(y, 0, 2 * (size_t)p->channels * sizeof *y);
    for (ptrdiff_t top = 0; top < known.outer; top += BM_CHANNEL_ROWS) {
        for (ptrdiff_t c = 0; known.inner == 1 && c < known.channels; c += VF_LANES)
            bm_channel_block(&last, y, u, v, shifted, top, c);
        for (ptrdiff_t c = 0; known.inner > 1 && c < known.channels; c++)
            bm_channel_block(&known, y, u, v, shifted, top, c);
    }
}

/* Each channel's mean, then its variance, in one pass. The shift keeps a large mean from cancelling
 * the variance away. */
BM_KERNEL void bm_k_channel_moments(const struct bm_channel_params *p, float *y, const float *x)
{
    float count = (float)p->outer * (float)p->inner;
    bm_channel_sums(p, y, x, x, 1);
    for (ptrdiff_t c = 0; c < p->channels; c++) {
        float mean = y[c] / count, variance = y[p->channels + c] / count - mean * mean;
        y[c] = mean + x[c * p->inner];
        y[p->channels + c] = variance < 0 ? 0 : variance;
    }
}

BM_INLINE void bm_channel_map(float *y, const float *x, const float *addend, ptrdiff_t at, vf gain,
                              vf offset, ptrdiff_t count)
{
    if (addend)
        offset = vf_add(offset, vf_load_upto(addend + at, count));
    vf_store_upto(y + at, vf_fma(vf_load_upto(x + at, count), gain, offset), count);
}

/* y = k[0] + k[1] x, plus the addend unless that is NULL. y may equal x or the addend. */
BM_KERNEL void bm_k_channel_affine(const struct bm_channel_params *p, float *y, const float *x,
                                   const float *k, const float *addend)
{
    ptrdiff_t channels = p->channels, inner = p->inner, end = p->outer * channels * inner;
    const float *gain = k + channels;
    for (ptrdiff_t row = 0; row < end; row += channels * inner) {
        for (ptrdiff_t c = 0; inner == 1 && c < channels; c += VF_LANES)
            bm_channel_map(y, x, addend, row + c, vf_load_upto(gain + c, channels - c),
                           vf_load_upto(k + c, channels - c), channels - c);
        for (ptrdiff_t c = 0; inner > 1 && c < channels; c++)
            for (ptrdiff_t i = 0; i < inner; i += VF_LANES)
                bm_channel_map(y, x, addend, row + c * inner + i, vf_splat(gain[c]), vf_splat(k[c]),
                               inner - i);
    }
}

/* The gradient at that k. */
BM_KERNEL void bm_k_channel_affine_grad(const struct bm_channel_params *p, float *dk,
                                        const float *x, const float *dy)
{
    bm_channel_sums(p, dk, dy, x, 0);
}

#endif
