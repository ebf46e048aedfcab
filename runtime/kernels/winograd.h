/* A 3x3 convolution by Winograd's F(2x2, 3x3): 16 products for each block of 2x2 outputs, not 36.
 *
 * A few blocks at a time, each 4x4 patch d becomes B' d B; each of its 16 points is multiplied by
 * the weights, which were transformed to match; and the results m become the outputs A' m A.
 *
 *     B' = [1 0 -1 0; 0 1 1 0; 0 -1 1 0; 0 1 0 -1]        A' = [1 1 1 0; 0 1 -1 -1]
 *
 * Rounding is relative to the largest input of a patch, and an infinity spoils its whole block. */
#ifndef BM_RUNTIME_WINOGRAD_H
#define BM_RUNTIME_WINOGRAD_H

#include "runtime/kernels/product.h"

struct bm_winograd_params {
    struct bm_ending_params ending;
    int32_t rows, vectors;              /* of the product's tile, which takes `rows` blocks */
    int32_t channels, filters, columns; /* the last is `filters`, rounded up to whole tiles */
    int32_t images, in[2], out[2], before[2], blocks[2];
    int32_t pooled; /* y holds only the largest output of each block, and `out` is `blocks` */
};

struct bm_block_at {
    ptrdiff_t image, row, column;
};

BM_INLINE struct bm_block_at bm_winograd_block(const struct bm_winograd_params *p, int32_t number)
{
    int32_t line = number / p->blocks[1];
    struct bm_block_at at = {line / p->blocks[0], line % p->blocks[0], number % p->blocks[1]};
    return at;
}

/* v = B' v, on four vectors `step` apart. */
BM_INLINE void bm_winograd_spread(vf *v, ptrdiff_t step)
{
    vf second = v[step];
    vf third = v[2 * step];
    v[0] = vf_sub(v[0], third);
    v[step] = vf_add(second, third);
    v[2 * step] = vf_sub(third, second);
    v[3 * step] = vf_sub(second, v[3 * step]);
}

/* The first two become A' v. */
BM_INLINE void bm_winograd_collect(vf *v, ptrdiff_t step)
{
    v[0] = vf_add(vf_add(v[0], v[step]), v[2 * step]);
    v[step] = vf_sub(vf_sub(v[step], v[2 * step]), v[3 * step]);
}

/* The channels fill whole vectors. */
BM_INLINE void bm_winograd_input(const struct bm_winograd_params *p, struct bm_block_at at,
                                 float *points, const float *x)
{
    ptrdiff_t channels = p->channels;
    ptrdiff_t top = 2 * at.row - p->before[0];
    ptrdiff_t left = 2 * at.column - p->before[1];
    ptrdiff_t corner = ((at.image * p->in[0] + top) * p->in[1] + left) * channels;
    for (ptrdiff_t c = 0; c < channels; c += VF_LANES) {
        vf d[16];
        BM_UNROLL
        for (int i = 0; i < 16; i++) {
            int inside = (size_t)(top + i / 4) < (size_t)p->in[0] &&
                         (size_t)(left + i % 4) < (size_t)p->in[1];
            d[i] = inside ? vf_load(x + (corner + (i / 4 * p->in[1] + i % 4) * channels + c))
                          : vf_zero();
        }
        BM_UNROLL
        for (ptrdiff_t i = 0; i < 4; i++)
            bm_winograd_spread(d + 4 * i, 1);
        BM_UNROLL
        for (int i = 0; i < 4; i++)
            bm_winograd_spread(d + i, 4);
        BM_UNROLL
        for (int i = 0; i < 16; i++)
            vf_store(points + i * channels * p->rows + c, d[i]);
    }
}

BM_INLINE void bm_winograd_multiply(const struct bm_winograd_params *p, struct bm_tile tile,
                                    float *results, const float *points, const float *weights)
{
    ptrdiff_t width = (ptrdiff_t)tile.vectors * VF_LANES;
    for (ptrdiff_t point = 0; point < 16; point++) {
        for (ptrdiff_t column = 0; column < p->columns; column += width) {
            vf sum[BM_TILE_SUMS];
            const float *rows[BM_TILE_ROWS];
            BM_UNROLL
            for (int i = 0; i < tile.rows * tile.vectors; i++) {
                rows[i / tile.vectors] =
                    points + (point * tile.rows + i / tile.vectors) * p->channels;
                sum[i] = vf_zero();
            }
            for (ptrdiff_t k = 0; k < p->channels; k++, weights += width)
                bm_tile_step(tile, rows, k, weights, 0, sum);
            float *to = results + point * tile.rows * p->columns + column;
            BM_UNROLL
            for (int i = 0; i < tile.rows * tile.vectors; i++)
                vf_store(to + i / tile.vectors * p->columns + i % tile.vectors * VF_LANES, sum[i]);
        }
    }
}

BM_INLINE void bm_winograd_output(const struct bm_winograd_params *p, struct bm_block_at at,
                                  float *y, const float *points, const float *bias,
                                  const float *residual)
{
    ptrdiff_t filters = p->filters;
    int side = p->pooled ? 1 : 2;
    ptrdiff_t corner =
        ((at.image * p->out[0] + side * at.row) * p->out[1] + side * at.column) * filters;
    for (ptrdiff_t f = 0; f < filters; f += VF_LANES) {
        ptrdiff_t count = filters % VF_LANES ? filters - f : VF_LANES;
        vf m[16];
        BM_UNROLL
        for (int i = 0; i < 16; i++)
            m[i] = vf_load(points + (ptrdiff_t)i * p->columns * p->rows + f);
        m[5] = vf_add(m[5], vf_load_upto(bias + f, count)); /* which every output takes once */
        BM_UNROLL
        for (ptrdiff_t i = 0; i < 4; i++)
            bm_winograd_collect(m + 4 * i, 1);
        bm_winograd_collect(m, 4);
        bm_winograd_collect(m + 1, 4);
        if (p->pooled)
            m[0] = vf_max(vf_max(m[0], m[1]), vf_max(m[4], m[5]));
        BM_UNROLL
        for (int i = 0; i < 4; i++) {
            int down = i / 2;
            int right = i % 2;
            if (i > 0 && (p->pooled || (p->out[0] % 2 && 2 * at.row + down == p->out[0]) ||
                          (p->out[1] % 2 && 2 * at.column + right == p->out[1])))
                continue;
            ptrdiff_t place = corner + (down * p->out[1] + right) * filters + f;
            vf_store_upto(y + place,
                          bm_end(&p->ending, m[4 * down + right], residual, place, count), count);
        }
    }
}

/* `points` has room for [16][rows][channels + columns] floats. The residual may be y. */
BM_KERNEL void bm_k_winograd(const struct bm_winograd_params *p, float *y, const float *x,
                             const float *weights, const float *bias, const float *residual,
                             float *points)
{

    float *results = points + (ptrdiff_t)16 * p->rows * p->channels;
    int32_t total = p->images * p->blocks[0] * p->blocks[1];
    for (int32_t first = 0; first < total; first += p->rows) {
        /* After the first turn, rows that are not needed hold old points, which do no harm. */
        int32_t count = BM_MIN(p->rows, total - first);
        for (int32_t i = 0; i < count; i++)
            bm_winograd_input(p, bm_winograd_block(p, first + i),
                              points + (ptrdiff_t)i * p->channels, x);
        if (p->vectors == 2)
            bm_winograd_multiply(p, (struct bm_tile){VF_REGISTERS > 16 ? 8 : 6, 2, 0}, results,
                                 points, weights);
        else
            bm_winograd_multiply(p, (struct bm_tile){8, 1, 0}, results, points, weights);
        for (int32_t i = 0; i < count; i++)
            bm_winograd_output(p, bm_winograd_block(p, first + i), y,
                               results + (ptrdiff_t)i * p->columns, bias, residual);
    }
}

#endif
