/* A depthwise convolution of one or two axes, with channels across the vector.
 *
 * A tile is some neighbouring pixels of a row. Each input that it reads is loaded once for all the
 * taps that meet it, and padding is skipped, so the image needs no copy. */
#ifndef BM_RUNTIME_DEPTHWISE_H
#define BM_RUNTIME_DEPTHWISE_H

#include "runtime/kernels/product.h"

#define BM_DEPTHWISE_PIXELS 8
#define BM_DEPTHWISE_TAPS 7

/* Axis 0 is down. Across, the window has 3, 5 or 7 neighbouring taps and a stride of 1 or 2, and
 * only a row's first and last tiles read padding. */
struct bm_depthwise_params {
    struct bm_ending_params ending;
    int32_t images, channels;
    int32_t in[2], out[2], kernel[2], stride[2], before[2];
    int32_t dilation; /* down */
};

/* One row of the result, and the rows of the window that lie in the image. */
struct bm_depthwise_row {
    float *y;
    const float *x, *weight, *bias, *residual;
    ptrdiff_t lines;
};

/* Constant in each copy of a tile's code. */
struct bm_depthwise_shape {
    int taps, stride, at_edge;
};

BM_INLINE void bm_depthwise_line(const struct bm_depthwise_params *p,
                                 struct bm_depthwise_shape shape, vf *sum, const float *x,
                                 ptrdiff_t left, const float *weight)
{
    vf w[BM_DEPTHWISE_TAPS];
    BM_UNROLL
    for (ptrdiff_t k = 0; k < shape.taps; k++)
        w[k] = vf_load(weight + k * p->channels);
    BM_UNROLL
    for (int j = 0; j < (BM_DEPTHWISE_PIXELS - 1) * shape.stride + shape.taps; j++) {
        if (shape.at_edge && (size_t)(left + j) >= (size_t)p->in[1])
            continue;
        vf value = vf_load(x + (left + j) * p->channels);
        BM_UNROLL
        for (int k = 0; k < shape.taps; k++) {
            int i = (j - k) / shape.stride;
            if (k <= j && i * shape.stride + k == j && i < BM_DEPTHWISE_PIXELS)
                sum[i] = vf_fma(value, w[k], sum[i]);
        }
    }
}

/* A vector of channels from c on, of the tile that starts at `column`. */
BM_INLINE void bm_depthwise_tile(const struct bm_depthwise_params *p,
                                 struct bm_depthwise_shape shape,
                                 const struct bm_depthwise_row *row, ptrdiff_t column, ptrdiff_t c)
{
    ptrdiff_t channels = p->channels;
    vf sum[BM_DEPTHWISE_PIXELS];
    BM_UNROLL
    for (int i = 0; i < BM_DEPTHWISE_PIXELS; i++)
        sum[i] = vf_load(row->bias + c);
    for (ptrdiff_t line = 0; line < row->lines; line++)
        bm_depthwise_line(p, shape, sum, row->x + line * p->dilation * p->in[1] * channels + c,
                          column * shape.stride - p->before[1],
                          row->weight + line * shape.taps * channels + c);
    BM_UNROLL
    for (int i = 0; i < BM_DEPTHWISE_PIXELS; i++) {
        if (shape.at_edge && column + i >= p->out[1])
            break;
        ptrdiff_t place = (column + i) * channels + c;
        vf_store(row->y + place, bm_end(&p->ending, sum[i], row->residual, place, VF_LANES));
    }
}

/* The last vector of channels may overlap the one before. */
BM_INLINE void bm_depthwise_channels(const struct bm_depthwise_params *p,
                                     struct bm_depthwise_shape shape,
                                     const struct bm_depthwise_row *row, ptrdiff_t column)
{
    for (ptrdiff_t c = 0; c < p->channels; c += VF_LANES)
        bm_depthwise_tile(p, shape, row, column, BM_MIN(c, p->channels - VF_LANES));
}

BM_INLINE void bm_depthwise_tiles(const struct bm_depthwise_params *p, int taps, int stride,
                                  const struct bm_depthwise_row *row)
{
    struct bm_depthwise_shape edge = {taps, stride, 1}, middle = {taps, stride, 0};
    ptrdiff_t last = (ptrdiff_t)(p->out[1] - 1) / BM_DEPTHWISE_PIXELS * BM_DEPTHWISE_PIXELS;
    bm_depthwise_channels(p, edge, row, 0);
    for (ptrdiff_t column = BM_DEPTHWISE_PIXELS; column < last; column += BM_DEPTHWISE_PIXELS)
        bm_depthwise_channels(p, middle, row, column);
    if (last > 0)
        bm_depthwise_channels(p, edge, row, last);
}

BM_INLINE void bm_depthwise_strided(const struct bm_depthwise_params *p, int taps,
                                    const struct bm_depthwise_row *row)
{
    if (p->stride[1] == 1)
        bm_depthwise_tiles(p, taps, 1, row);
    else
        bm_depthwise_tiles(p, taps, 2, row);
}

/* The channels fill at least one vector, and whole ones if the residual is y. Threads share the
 * rows. */
BM_KERNEL void bm_k_depthwise_rows(const struct bm_depthwise_params *params, float *y,
                                   const float *x, const float *weight, const float *bias,
                                   const float *residual, const int32_t *share)
{
    const struct bm_depthwise_params p = *params; /* which no store can change */
    struct bm_range mine = bm_share(share, p.images * p.out[0]);
    for (int32_t i = mine.first; i < mine.end; i++) {
        ptrdiff_t top = (ptrdiff_t)(i % p.out[0]) * p.stride[0] - p.before[0];
        ptrdiff_t skipped = top < 0 ? (p.dilation - 1 - top) / p.dilation : 0;
        ptrdiff_t end = BM_MIN(p.kernel[0], (p.in[0] - top + p.dilation - 1) / p.dilation);
        ptrdiff_t line = (ptrdiff_t)(i / p.out[0]) * p.in[0] + top + skipped * p.dilation;
        ptrdiff_t place = (ptrdiff_t)i * p.out[1] * p.channels;
        struct bm_depthwise_row row = {y + place, x, weight, bias, NULL, end - skipped};
        if (row.lines > 0) {
            row.x += line * p.in[1] * p.channels;
            row.weight += skipped * p.kernel[1] * p.channels;
        }
        if (p.ending.has_residual)
            row.residual = residual + place;
        if (p.kernel[1] == 3)
            bm_depthwise_strided(&p, 3, &row);
        else if (p.kernel[1] == 5)
            bm_depthwise_strided(&p, 5, &row);
        else
            bm_depthwise_strided(&p, 7, &row);
    }
}

#endif
