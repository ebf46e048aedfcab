/* An ordinary layer by Winograd's F(2, 3), on 16-bit halves, for processors whose products of bytes
 * would saturate. It is exact: the weights are doubled along each axis, so nothing is divided until
 * the sums are whole.
 *
 * A patch is two results along each axis that is transformed. Longer and strided kernels are cut
 * into pieces of three taps a stride apart, and the pieces' channels lie side by side. */
#ifndef BM_RUNTIME_QCONV_WINOGRAD_H
#define BM_RUNTIME_QCONV_WINOGRAD_H

#include "runtime/kernels/dot_tile.h"
#include "runtime/kernels/share.h"

#define BM_PATCH_POINTS 4 /* along an axis */
#define BM_PATCH_VECTORS 2
#define BM_DOT_PATCHES 4

struct bm_qconv_winograd_params {
    int32_t both_axes;                         /* or else only along rows */
    int32_t batch, rows, columns, filters;     /* of the result, whose words are bytes */
    int32_t image_step, row_step, column_step; /* between windows, in bytes */
    int32_t pieces, channel_bytes; /* the latter of one piece, a whole number of steps */
    int32_t patch_bytes;           /* of one point: all pieces, and a vector to spare */
    struct bm_stage_params stage;
};

/* A patch that would pass the last row or column moves back, and has `done` results already. */
struct bm_patch_place {
    ptrdiff_t window, out;
    int done[2];
};

BM_INLINE struct bm_patch_place bm_place_patch(const struct bm_qconv_winograd_params *p, int height,
                                               int32_t patch)
{
    const int32_t across = (p->columns + 1) / 2;
    const int32_t down = (p->rows + height - 1) / height;
    const ptrdiff_t sample = patch / across / down;
    const int32_t row = patch / across % down * height;
    const int32_t column = patch % across * 2;
    const ptrdiff_t top = BM_MIN(row, p->rows - height);
    const ptrdiff_t left = BM_MIN(column, p->columns - 2);
    return (struct bm_patch_place){sample * p->image_step + top * p->row_step +
                                       left * p->column_step,
                                   ((sample * p->rows + top) * p->columns + left) * p->filters,
                                   {(int)(row - top), (int)(column - left)}};
}

BM_INLINE void bm_to_points(vi *d, ptrdiff_t apart)
{
    const vi second = d[apart];
    const vi third = d[2 * apart];
    d[0] = vi_sub_i16(d[0], third);
    d[apart] = vi_add_i16(second, third);
    d[2 * apart] = vi_sub_i16(second, third);
    d[3 * apart] = vi_sub_i16(d[3 * apart], second);
}

/* One vector of channels. Points lie a tile of patches apart. */
BM_INLINE void bm_patch_points(const struct bm_qconv_winograd_params *p, int lines, uint8_t *points,
                               const uint8_t *x)
{
    vi d[BM_PATCH_POINTS * BM_PATCH_POINTS];
    BM_UNROLL
    for (ptrdiff_t i = 0; i < lines; i++) {
        BM_UNROLL
        for (ptrdiff_t j = 0; j < BM_PATCH_POINTS; j++)
            d[i * BM_PATCH_POINTS + j] = vi_load(x + i * p->row_step + j * p->column_step);
        bm_to_points(d + i * BM_PATCH_POINTS, 1);
    }
    BM_UNROLL
    for (ptrdiff_t j = 0; j < BM_PATCH_POINTS; j++) {
        if (lines > 1)
            bm_to_points(d + j, BM_PATCH_POINTS);
        BM_UNROLL
        for (ptrdiff_t i = 0; i < lines; i++)
            vi_store(points + (i * BM_PATCH_POINTS + j) * BM_DOT_PATCHES * p->patch_bytes,
                     d[i * BM_PATCH_POINTS + j]);
    }
}

/* The first or second result along an axis, from its four points. */
BM_INLINE vi bm_from_points(const vi *m, ptrdiff_t apart, ptrdiff_t which)
{
    return which ? vi_add_i32(vi_sub_i32(m[apart], m[2 * apart]), m[3 * apart])
                 : vi_add_i32(vi_add_i32(m[apart], m[2 * apart]), m[0]);
}

/* One patch's words for a block of filters. `m` is [point, patch of the tile, vector]. */
BM_INLINE void bm_patch_results(const struct bm_qconv_winograd_params *p, int height, uint8_t *y,
                                const struct bm_patch_place *at, int32_t first, const vi *m,
                                const int32_t *stage, int32_t *overflow)
{
    enum { POINT = BM_DOT_PATCHES * BM_PATCH_VECTORS, SIZE = BM_PATCH_VECTORS * BM_WORD_LANES };
    vi sums[4 * BM_PATCH_VECTORS];
    BM_UNROLL
    for (ptrdiff_t v = 0; v < BM_PATCH_VECTORS; v++) {
        const vi bias = bm_stage_row(stage + v * BM_STAGE_SIZE, BM_STAGE_BIAS);
        BM_UNROLL
        for (ptrdiff_t j = 0; j < 2; j++) {
            vi column[BM_PATCH_POINTS];
            BM_UNROLL
            for (ptrdiff_t i = 0; i < BM_PATCH_POINTS; i++)
                column[i] = bm_from_points(m + (height > 1 ? i : 0) * BM_PATCH_POINTS * POINT + v,
                                           POINT, j);
            BM_UNROLL
            for (ptrdiff_t i = 0; i < height; i++) {
                vi whole = height > 1 ? bm_from_points(column, 1, i) : column[0];
                sums[(2 * i + j) * BM_PATCH_VECTORS + v] =
                    vi_add_i32(vi_right_i32(whole, height), bias);
            }
        }
    }
    uint8_t bytes[4 * SIZE];
    bm_stage_bytes(&p->stage, bytes, sums, 2 * height * BM_PATCH_VECTORS, BM_PATCH_VECTORS, stage,
                   overflow);
    BM_UNROLL
    for (ptrdiff_t k = 0; k < 2 * (ptrdiff_t)height; k++)
        if (k / 2 >= at->done[0] && k % 2 >= at->done[1])
            bm_copy_block(y + at->out + (k / 2 * p->columns + k % 2) * p->filters + first,
                          bytes + k * SIZE, SIZE, first, p->filters);
}

struct bm_patch_data {
    uint8_t *y;
    const uint8_t *image;
    const int32_t *pieces;
    const uint8_t *weights;
    const int32_t *stage;
    uint8_t *points;
    vi *products;
    int32_t *overflow;
};

/* Every point of a tile of patches, by one block of filters. Returns the next block's weights. */
BM_INLINE const uint8_t *bm_multiply_points(const struct bm_qconv_winograd_params *p, int lines,
                                            const struct bm_patch_data *data,
                                            const uint8_t *weights)
{
    enum { SUMS = BM_DOT_PATCHES * BM_PATCH_VECTORS };
    const int32_t steps = p->pieces * p->channel_bytes / 4;
    struct bm_dot_block block = {{NULL}, 0, NULL, weights, 0};
    for (ptrdiff_t point = 0; point < (ptrdiff_t)lines * BM_PATCH_POINTS; point++) {
        vi sums[SUMS];
        BM_UNROLL
        for (ptrdiff_t i = 0; i < SUMS; i++) {
            block.window[i % BM_DOT_PATCHES] =
                data->points + (point * BM_DOT_PATCHES + i % BM_DOT_PATCHES) * p->patch_bytes;
            sums[i] = vi_splat_i32(0);
        }
        bm_dot_tile(sums, (struct bm_dot_shape){BM_DOT_PATCHES, BM_PATCH_VECTORS, 0, 0}, &block,
                    steps);
        BM_UNROLL
        for (ptrdiff_t i = 0; i < SUMS; i++)
            data->products[point * SUMS + i] = sums[i];
        block.weights += (ptrdiff_t)steps * BM_PATCH_VECTORS * VI_BYTES;
    }
    return block.weights;
}

BM_INLINE void bm_dot_patch_tiles(const struct bm_qconv_winograd_params *p, int height,
                                  const struct bm_patch_data *data, const int32_t *share)
{
    const int lines = height > 1 ? BM_PATCH_POINTS : 1;
    const int32_t patches = p->batch * ((p->rows + height - 1) / height) * ((p->columns + 1) / 2);
    const struct bm_range mine = bm_share(share, (patches + BM_DOT_PATCHES - 1) / BM_DOT_PATCHES);
    for (int32_t tile = mine.first; tile < mine.end; tile++) {
        const int32_t count = BM_MIN(BM_DOT_PATCHES, patches - tile * BM_DOT_PATCHES);
        struct bm_patch_place at[BM_DOT_PATCHES];
        for (int32_t i = 0; i < count; i++) {
            at[i] = bm_place_patch(p, height, tile * BM_DOT_PATCHES + i);
            uint8_t *to = data->points + (ptrdiff_t)i * p->patch_bytes;
            for (ptrdiff_t piece = 0; piece < p->pieces; piece++, to += p->channel_bytes)
                for (ptrdiff_t c = 0; c < p->channel_bytes; c += VI_BYTES)
                    bm_patch_points(p, lines, to + c,
                                    data->image + at[i].window + data->pieces[piece] + c);
        }
        const uint8_t *weights = data->weights;
        for (int32_t f = 0; f < p->filters; f += BM_PATCH_VECTORS * BM_WORD_LANES) {
            weights = bm_multiply_points(p, lines, data, weights);
            for (ptrdiff_t i = 0; i < count; i++)
                bm_patch_results(p, height, data->y, &at[i], f,
                                 data->products + i * BM_PATCH_VECTORS,
                                 data->stage + (ptrdiff_t)f * BM_STAGE_ROWS, data->overflow);
        }
    }
}

/* `pieces` says where each starts in the window. The weights are [block, point, step, vector]. The
 * scratch holds a tile's `points`, and their `products` with one block. */
BM_KERNEL void bm_k_qconv_winograd(const struct bm_qconv_winograd_params *params, uint8_t *y,
                                   const uint8_t *image, const int32_t *pieces, const void *weights,
                                   const int32_t *stage, uint8_t *points, void *products,
                                   int32_t *overflow, const int32_t *share)
{
    if (!VI_IS_NATIVE)
        return;
    const struct bm_qconv_winograd_params p = *params; /* which stores of bytes cannot alias */
    const struct bm_patch_data data = {y,     image,  pieces,         (const uint8_t *)weights,
                                       stage, points, (vi *)products, overflow};
    if (p.both_axes)
        bm_dot_patch_tiles(&p, 2, &data, share);
    else
        bm_dot_patch_tiles(&p, 1, &data, share);
}

#endif
