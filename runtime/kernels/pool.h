/* Pooling over [images, three axes, channels], and its gradients. Windows are clipped to the image,
 * so one that holds only padding gives 0 as its mean, and the lowest value as its maximum. */
#ifndef BM_RUNTIME_POOL_H
#define BM_RUNTIME_POOL_H

#include "runtime/element.h"
#include "runtime/kernels/vector_math.h"

enum bm_pooling {
    BM_POOL_MAX,
    BM_POOL_MEAN,
    BM_POOL_MAX_BYTES,
    BM_POOL_MAX_WORDS,
    BM_POOL_ARGMAX,
    BM_POOL_MAX_GRAD,
    BM_POOL_MEAN_GRAD
};

struct bm_pool_params {
    int32_t images, channels;
    int32_t in[3], out[3], kernel[3], stride[3], dilation[3], before[3];
    int32_t padded, overlapping;
    enum bm_dtype type;
    int32_t lowest; /* of signed words; 0 for unsigned ones */
    float share;    /* of one tap in a mean */
};

/* The part of a window that is in the image: its first element, and its taps along each axis. */
struct bm_taps {
    ptrdiff_t first, count[3], step[3];
};

struct bm_pool_data {
    void *y;
    const void *x;
    const float *pooled, *gradient;
};

BM_INLINE void bm_taps_clip(const struct bm_pool_params *p, int axis, int32_t i,
                            struct bm_taps *taps)
{
    int32_t apart = p->dilation[axis];
    int32_t start = i * p->stride[axis] - p->before[axis];
    int32_t count = p->kernel[axis];
    if (p->padded) {
        int32_t skipped = start < 0 ? (apart - 1 - start) / apart : 0;
        start += skipped * apart;
        count = BM_MIN(count - skipped, (p->in[axis] - start + apart - 1) / apart);
    }
    taps->first = taps->first * p->in[axis] + start;
    taps->count[axis] = count;
}

/* Runs the next statement with `at` at each tap's first channel. */
#define BM_FOR_TAPS(at, taps)                                                                  \
    for (ptrdiff_t i_ = 0; i_ < (taps)->count[0]; i_++)                                        \
        for (ptrdiff_t j_ = 0; j_ < (taps)->count[1]; j_++)                                    \
            for (ptrdiff_t k_ = 0,                                                             \
                           (at) = (taps)->first + i_ * (taps)->step[0] + j_ * (taps)->step[1]; \
                 k_ < (taps)->count[2]; k_++, (at) += (taps)->step[2])

BM_INLINE void bm_pool_floats(const struct bm_pool_params *p, const struct bm_taps *taps, int mean,
                              float *y, const float *x)
{
    for (ptrdiff_t c = 0; c < p->channels; c += VF_LANES) {
        ptrdiff_t count = p->channels % VF_LANES ? p->channels - c : VF_LANES;
        vf result = vf_splat(mean ? 0.0F : -INFINITY);
        BM_FOR_TAPS(at, taps)
        {
            vf value = vf_load_upto(x + at + c, count);
            result = mean ? vf_add(value, result) : vf_larger(value, result);
        }
        vf_store_upto(y + c, mean ? vf_mul(result, vf_splat(p->share)) : result, count);
    }
}

/* `count` channels, at most 16. Flipping the top bit makes signed bytes compare as unsigned. */
BM_INLINE void bm_pool_some_bytes(const struct bm_pool_params *p, const struct bm_taps *taps,
                                  int count, uint8_t *y, const uint8_t *x)
{
    uint8_t flip = p->type == BM_I8 ? 0x80 : 0;
    uint8_t best[16];
    for (int c = 0; c < count; c++)
        best[c] = (uint8_t)(p->lowest ^ flip);
    BM_FOR_TAPS(at, taps)
    {
        for (int c = 0; c < count; c++) {
            uint8_t value = (uint8_t)(x[at + c] ^ flip);
            best[c] = BM_MAX(best[c], value);
        }
    }
    for (int c = 0; c < count; c++)
        y[c] = (uint8_t)(best[c] ^ flip);
}

/* In pieces of fixed size, which compilers vectorise. The last may overlap the one before. */
BM_INLINE void bm_pool_bytes(const struct bm_pool_params *p, const struct bm_taps *taps, uint8_t *y,
                             const uint8_t *x)
{
    int piece = p->channels >= 16 ? 16 : p->channels >= 8 ? 8 : 1;
    for (ptrdiff_t next = 0; next < p->channels; next += piece) {
        ptrdiff_t c = BM_MIN(next, p->channels - piece);
        if (piece == 16)
            bm_pool_some_bytes(p, taps, 16, y + c, x + c);
        else if (piece == 8)
            bm_pool_some_bytes(p, taps, 8, y + c, x + c);
        else
            bm_pool_some_bytes(p, taps, 1, y + c, x + c);
    }
}

BM_INLINE void bm_pool_words(const struct bm_pool_params *p, const struct bm_taps *taps, void *y,
                             ptrdiff_t place, const void *x)
{
    for (ptrdiff_t c = 0; c < p->channels; c++) {
        int64_t best = p->lowest;
        BM_FOR_TAPS(at, taps)
        {
            int64_t value = bm_load_int(x, p->type, at + c);
            best = BM_MAX(best, value);
        }
        bm_store_int(y, p->type, place + c, best);
    }
}

/* Which pixel of its image holds each window's first maximum; -1 if none does. */
BM_INLINE void bm_pool_argmax(const struct bm_pool_params *p, const struct bm_taps *taps,
                              int64_t *y, const float *x)
{
    ptrdiff_t pixels = (ptrdiff_t)p->in[0] * p->in[1] * p->in[2];
    for (ptrdiff_t c = 0; c < p->channels; c++) {
        ptrdiff_t best = -1;
        BM_FOR_TAPS(at, taps)
        {
            if (best < 0 || x[at + c] > x[best + c])
                best = at;
        }
        y[c] = best < 0 ? -1 : best / p->channels % pixels;
    }
}

/* Shares one output's gradient among its taps, or gives it to the first that holds the maximum. */
BM_INLINE void bm_pool_back(const struct bm_pool_params *p, const struct bm_taps *taps, int mean,
                            const struct bm_pool_data *data, ptrdiff_t place)
{
    for (ptrdiff_t c = 0; c < p->channels; c += VF_LANES) {
        ptrdiff_t count = p->channels - c;
        vf left = vf_load_upto(data->gradient + place + c, count);
        vf best = mean ? vf_zero() : vf_load_upto(data->pooled + place + c, count);
        BM_FOR_TAPS(at, taps)
        {
            float *dx = (float *)data->y + at + c;
            vf given = vf_mul(left, vf_splat(p->share));
            if (!mean) {
                vf_mask won = vf_equal(vf_load_upto((const float *)data->x + at + c, count), best);
                given = vf_select(won, left, vf_zero());
                left = vf_select(won, vf_zero(), left);
            }
            if (p->overlapping)
                given = vf_add(given, vf_load_upto(dx, count));
            vf_store_upto(dx, given, count);
        }
    }
}

BM_INLINE void bm_pool_window(const struct bm_pool_params *p, enum bm_pooling kind,
                              const struct bm_taps *taps, const struct bm_pool_data *data,
                              ptrdiff_t place)
{
    if (kind == BM_POOL_MAX || kind == BM_POOL_MEAN)
        bm_pool_floats(p, taps, kind == BM_POOL_MEAN, (float *)data->y + place,
                       (const float *)data->x);
    else if (kind == BM_POOL_MAX_BYTES)
        bm_pool_bytes(p, taps, (uint8_t *)data->y + place, (const uint8_t *)data->x);
    else if (kind == BM_POOL_MAX_WORDS)
        bm_pool_words(p, taps, data->y, place, data->x);
    else if (kind == BM_POOL_ARGMAX)
        bm_pool_argmax(p, taps, (int64_t *)data->y + place, (const float *)data->x);
    else
        bm_pool_back(p, taps, kind == BM_POOL_MEAN_GRAD, data, place);
}

BM_INLINE void bm_pool_windows(const struct bm_pool_params *p, enum bm_pooling kind,
                               struct bm_pool_data data)
{
    struct bm_taps taps;
    taps.step[2] = (ptrdiff_t)p->dilation[2] * p->channels;
    taps.step[1] = (ptrdiff_t)p->dilation[1] * p->in[2] * p->channels;
    taps.step[0] = (ptrdiff_t)p->dilation[0] * p->in[1] * p->in[2] * p->channels;
    ptrdiff_t place = 0;
    for (int32_t line = 0; line < p->images * p->out[0]; line++) {
        for (int32_t row = 0; row < p->out[1]; row++) {
            taps.first = line / p->out[0];
            bm_taps_clip(p, 0, line % p->out[0], &taps);
            bm_taps_clip(p, 1, row, &taps);
            ptrdiff_t first_row = taps.first;
            for (int32_t column = 0; column < p->out[2]; column++, place += p->channels) {
                taps.first = first_row;
                bm_taps_clip(p, 2, column, &taps);
                taps.first *= p->channels;
                bm_pool_window(p, kind, &taps, &data, place);
            }
        }
    }
}

/* The interpreter has no constant parameters, so the commonest window is made one here. */
BM_INLINE void bm_pool(const struct bm_pool_params *p, enum bm_pooling kind,
                       struct bm_pool_data data)
{
    struct bm_pool_params known = *p;
    if ((kind == BM_POOL_MAX || kind == BM_POOL_MAX_GRAD) && !p->padded && !p->overlapping &&
        p->kernel[0] == 2 && p->kernel[1] == 1 && p->kernel[2] == 2) {
        known.kernel[0] = known.kernel[2] = 2;
        known.kernel[1] = 1;
        known.padded = known.overlapping = 0;
        bm_pool_windows(&known, kind, data);
    } else {
        bm_pool_windows(&known, kind, data);
    }
}

BM_KERNEL void bm_k_pool_max(const struct bm_pool_params *p, float *y, const float *x)
{
    bm_pool(p, BM_POOL_MAX, (struct bm_pool_data){y, x, NULL, NULL});
}

BM_KERNEL void bm_k_pool_mean(const struct bm_pool_params *p, float *y, const float *x)
{
    bm_pool(p, BM_POOL_MEAN, (struct bm_pool_data){y, x, NULL, NULL});
}

BM_KERNEL void bm_k_pool_max_bytes(const struct bm_pool_params *p, void *y, const void *x)
{
    bm_pool(p, BM_POOL_MAX_BYTES, (struct bm_pool_data){y, x, NULL, NULL});
}

BM_KERNEL void bm_k_pool_max_words(const struct bm_pool_params *p, void *y, const void *x)
{
    bm_pool(p, BM_POOL_MAX_WORDS, (struct bm_pool_data){y, x, NULL, NULL});
}

BM_KERNEL void bm_k_pool_argmax(const struct bm_pool_params *p, int64_t *y, const float *x)
{
    bm_pool(p, BM_POOL_ARGMAX, (struct bm_pool_data){y, x, NULL, NULL});
}

/* In these two, dx starts as zeros, unless the windows cover it exactly once. */
BM_KERNEL void bm_k_pool_max_grad(const struct bm_pool_params *p, float *dx, const float *x,
                                  const float *dy, const float *y)
{
    bm_pool(p, BM_POOL_MAX_GRAD, (struct bm_pool_data){dx, x, y, dy});
}

BM_KERNEL void bm_k_pool_mean_grad(const struct bm_pool_params *p, float *dx, const float *dy)
{
    bm_pool(p, BM_POOL_MEAN_GRAD, (struct bm_pool_data){dx, NULL, NULL, dy});
}

#endif
