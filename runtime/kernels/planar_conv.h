/* A convolution with no stride, from planes to planes, with pixels across the vector. It needs no
 * transpose, and wastes no lanes on filters that do not exist.
 *
 * For a band of rows, each channel is copied once for each column of the window, shifted and
 * padded, in rows as wide as the result's. So every tap finds the whole band in one run. */
#ifndef BM_RUNTIME_PLANAR_CONV_H
#define BM_RUNTIME_PLANAR_CONV_H

#include "runtime/kernels/product.h"

#define BM_PLANAR_TILES 3

struct bm_planar_axis_params {
    int32_t in, out, kernel, before;
};

struct bm_planar_conv_params {
    struct bm_ending_params ending; /* with no residual */
    struct bm_planar_axis_params down, across;
    int32_t images, channels, filters;
    int32_t band_rows;
    int32_t tile;        /* below BM_PLANAR_TILES */
    int32_t copy_floats; /* copies are in order [column of the window, channel] */
};

/* Filters by vectors of pixels. */
BM_INLINE struct bm_tile bm_planar_tile(int registers, int which)
{
    return registers > 16 ? (struct bm_tile){8 - which, 3, 0} : (struct bm_tile){6 - which, 2, 0};
}

/* `lines` of one copy. Its first pixel is the plane's at `top` and `left`, which may be outside. */
BM_INLINE void bm_shifted_copy(const struct bm_planar_conv_params *p, float *to, const float *plane,
                               ptrdiff_t top, ptrdiff_t left, ptrdiff_t lines)
{
    const ptrdiff_t first = BM_MAX(-left, 0), end = BM_MIN(p->across.in - left, p->across.out);
    for (ptrdiff_t row = top; row < top + lines; row++, to += p->across.out) {
        const int is_inside = row >= 0 && row < p->down.in && first < end;
        for (ptrdiff_t i = 0; i < (is_inside ? first : p->across.out); i += VF_LANES)
            vf_store(to + i, vf_zero());
        if (!is_inside)
            continue;
        bm_band_copy(to + first, plane + (row * p->across.in + left + first), end - first);
        for (ptrdiff_t i = end; i < p->across.out; i += VF_LANES)
            vf_store(to + i, vf_zero());
    }
}

/* One tile, of which `filters` by `pixels` are wanted. Its weights follow its biases. */
BM_INLINE void bm_planar_sums(const struct bm_planar_conv_params *p, struct bm_tile tile, float *y,
                              const float *copies, const float *weights, const int32_t *offsets,
                              ptrdiff_t filters, ptrdiff_t pixels)
{
    const ptrdiff_t depth = (ptrdiff_t)p->down.kernel * p->across.kernel * p->channels;
    const float *rows[BM_TILE_ROWS];
    vf sum[BM_TILE_SUMS];
    BM_UNROLL
    for (int i = 0; i < tile.rows * tile.vectors; i++) {
        rows[i / tile.vectors] = weights + tile.rows + i / tile.vectors;
        sum[i] = vf_splat(weights[i / tile.vectors]);
    }
    for (ptrdiff_t k = 0; k < depth; k++)
        bm_tile_step(tile, rows, k * tile.rows, copies + offsets[k], 0, sum);
    BM_UNROLL
    for (int i = 0; i < tile.rows * tile.vectors; i++) {
        const ptrdiff_t filter = i / tile.vectors, pixel = (ptrdiff_t)(i % tile.vectors) * VF_LANES;
        if (filter < filters && pixel < pixels)
            vf_store_upto(y + filter * p->down.out * p->across.out + pixel,
                          bm_end(&p->ending, sum[i], y, 0, 0), pixels - pixel);
    }
}

BM_INLINE void bm_planar_band(const struct bm_planar_conv_params *p, struct bm_tile tile, float *y,
                              const float *copies, const float *weights, const int32_t *offsets,
                              ptrdiff_t pixels)
{
    const ptrdiff_t terms = 1 + (ptrdiff_t)p->down.kernel * p->across.kernel * p->channels;
    for (ptrdiff_t f = 0; f < p->filters; f += tile.rows)
        for (ptrdiff_t i = 0; i < pixels; i += (ptrdiff_t)tile.vectors * VF_LANES)
            bm_planar_sums(p, tile, y + f * p->down.out * p->across.out + i, copies + i,
                           weights + f * terms, offsets,
                           p->filters % tile.rows ? p->filters - f : tile.rows, pixels - i);
}

/* The weights are [tile, 1 + tap, filter], biases first, and `offsets` says where each tap is in
 * `copies`, which is scratch with a tile's width to spare. Threads share the bands. */
BM_KERNEL void bm_k_planar_conv(const struct bm_planar_conv_params *params, float *y,
                                const float *x, const float *weights, const int32_t *offsets,
                                float *copies, const int32_t *share)
{
    const struct bm_planar_conv_params p = *params; /* which no store can change */
    const int32_t bands = (p.down.out + p.band_rows - 1) / p.band_rows;
    const struct bm_range mine = bm_share(share, p.images * bands);
    for (int32_t band = mine.first; band < mine.end; band++) {
        const ptrdiff_t image = band / bands, row = (ptrdiff_t)(band % bands) * p.band_rows;
        const ptrdiff_t rows = BM_MIN(p.band_rows, p.down.out - row), pixels = rows * p.across.out;
        for (ptrdiff_t i = 0; i < (ptrdiff_t)p.across.kernel * p.channels; i++)
            bm_shifted_copy(&p, copies + i * p.copy_floats,
                            x + (image * p.channels + i % p.channels) * p.down.in * p.across.in,
                            row - p.down.before, i / p.channels - p.across.before,
                            rows + p.down.kernel - 1);
        float *to = y + (image * p.filters * p.down.out + row) * p.across.out;
        if (p.tile == 0)
            bm_planar_band(&p, bm_planar_tile(VF_REGISTERS, 0), to, copies, weights, offsets,
                           pixels);
        else if (p.tile == 1)
            bm_planar_band(&p, bm_planar_tile(VF_REGISTERS, 1), to, copies, weights, offsets,
                           pixels);
        else
            bm_planar_band(&p, bm_planar_tile(VF_REGISTERS, 2), to, copies, weights, offsets,
                           pixels);
    }
}

#endif
