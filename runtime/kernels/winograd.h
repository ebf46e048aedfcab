/* A convolution by Winograd's method, which takes a block of outputs from one product
 * for each point of its patch of inputs: 36 for 4x4 outputs of a 3x3 window, not 144.
 *
 * A batch of blocks at a time, each patch is spread over the points; each point is multiplied by
 * the weights, which were transformed to match; and the results are collected into outputs.
 *
 * A stride is taken in phases: every second pixel, say, and then the others, as further channels.
 * So is a long window, in pieces.
 *
 * Rounding is relative to the largest input of a patch, and an infinity or NaN spoils its block. */
#ifndef BM_RUNTIME_WINOGRAD_H
#define BM_RUNTIME_WINOGRAD_H

#include "runtime/kernels/product.h"
#include "runtime/kernels/toom_cook.h"

struct bm_winograd_axis_params {
    int32_t in, out, before; /* `out` is before pooling */
    int32_t dilation;        /* this many neighbouring blocks interleave */
    int32_t stride;          /* 1, if there is a dilation */
    int32_t phases;          /* the stride, times the window's pieces; 1, if there are groups */
    int32_t points, outputs; /* of each block */
    int32_t blocks;
    int32_t pooled; /* 1 if y holds only the larger of each two outputs */
};

struct bm_winograd_params {
    struct bm_ending_params ending;
    struct bm_winograd_axis_params down, across;
    int32_t images, groups, channels, filters; /* the last two in each group */
    int32_t rows, vectors;                     /* of the product's tile; a row is a block */
    int32_t batch;                             /* blocks at a time, in whole tiles */
    int32_t pitch;                             /* floats in a slot */
};

/* A block's image, and the place of its first output. */
struct bm_block_at {
    ptrdiff_t image, row, column;
};

/* Runs function(points, ...) with its first argument a constant. */
#define BM_WITH_POINTS(points, function, ...)   \
    ((points) == 6   ? function(6, __VA_ARGS__) \
     : (points) == 4 ? function(4, __VA_ARGS__) \
     : (points) == 8 ? function(8, __VA_ARGS__) \
                     : function(1, __VA_ARGS__))

BM_INLINE ptrdiff_t bm_block_start(const struct bm_winograd_axis_params *axis, int32_t block)
{
    int32_t phase = axis->dilation > 1 ? block % axis->dilation : 0;
    return (ptrdiff_t)(block - phase) * axis->outputs + phase;
}

BM_INLINE struct bm_block_at bm_winograd_block(const struct bm_winograd_params *p, int32_t number)
{
    int32_t line = number / p->across.blocks;
    struct bm_block_at at = {line / p->down.blocks, bm_block_start(&p->down, line % p->down.blocks),
                             bm_block_start(&p->across, number % p->across.blocks)};
    return at;
}

/* A block has a slot for each point, after a spare one; each result goes a slot before its point.
 */
BM_INLINE ptrdiff_t bm_block_floats(const struct bm_winograd_params *p)
{
    return (ptrdiff_t)(p->down.points * p->across.points + 1) * p->pitch;
}

/* Reads `count` channels of the patch whose corner is `at`, and spreads each of its rows. */
BM_INLINE void bm_spread_rows(int points, const struct bm_winograd_params *p, struct bm_block_at at,
                              float *slots, const float *x, ptrdiff_t count)
{
    ptrdiff_t channels = (ptrdiff_t)p->groups * p->channels;
    ptrdiff_t left = at.column, apart = (ptrdiff_t)p->across.dilation * p->across.stride;
    int whole = left >= 0 && left + (points - 1) * apart < p->across.in;
    for (ptrdiff_t i = 0; i < p->down.points; i++) {
        ptrdiff_t row = at.row + i * p->down.dilation * p->down.stride;
        ptrdiff_t first = ((at.image * p->down.in + row) * p->across.in + left) * channels;
        size_t width = (size_t)row < (size_t)p->down.in ? (size_t)p->across.in : 0;
        vf d[BM_MOST_POINTS], v[BM_MOST_POINTS];
        if (whole && width) {
            BM_UNROLL
            for (ptrdiff_t j = 0; j < points; j++)
                d[j] = vf_load_upto(x + (first + j * apart * channels), count);
        } else {
            BM_UNROLL
            for (ptrdiff_t j = 0; j < points; j++)
                d[j] = (size_t)(left + j * apart) < width
                           ? vf_load_upto(x + (first + j * apart * channels), count)
                           : vf_zero();
        }
        bm_toom_spread(points, v, d);
        BM_UNROLL
        for (ptrdiff_t j = 0; j < points; j++)
            vf_store(slots + (i * points + j) * p->pitch, v[j]);
    }
}

/* Spreads each column of a block's slots or, with `collect`, collects it into its first rows. */
BM_INLINE void bm_transform_columns(int points, const struct bm_winograd_params *p, float *slots,
                                    int collect)
{
    ptrdiff_t step = (ptrdiff_t)p->across.points * p->pitch;
    for (int j = 0; points > 1 && j < p->across.points; j++, slots += p->pitch) {
        vf d[BM_MOST_POINTS], v[BM_MOST_POINTS];
        BM_UNROLL
        for (int i = 0; i < points; i++)
            d[i] = vf_load(slots + i * step);
        if (collect)
            bm_toom_fold(points, d);
        else
            bm_toom_spread(points, v, d);
        BM_UNROLL
        for (int i = 0; i < points; i++) {
            if (!collect)
                vf_store(slots + i * step, v[i]);
            else if (i < points - 1 && i < p->down.outputs)
                vf_store(slots + i * step, bm_toom_output(points, d, i, p->down.outputs));
        }
    }
}

/* The first input that a phase reads for an output. */
BM_INLINE ptrdiff_t bm_phase_start(const struct bm_winograd_axis_params *axis, ptrdiff_t output,
                                   int32_t phase)
{
    int32_t lag = phase ? phase % axis->stride : 0, taps = axis->points - axis->outputs + 1;
    return output * axis->stride + (ptrdiff_t)(phase - lag) * taps * axis->dilation + lag -
           axis->before;
}

/* Each phase's last vector may run over the next phase's channels, which come later. */
BM_INLINE void bm_winograd_input(const struct bm_winograd_params *p, struct bm_block_at at,
                                 float *slots, const float *x)
{
    ptrdiff_t channels = (ptrdiff_t)p->groups * p->channels, rest = channels % VF_LANES;
    float *to = slots;
    for (int32_t i = 0; i < p->down.phases; i++) {
        for (int32_t j = 0; j < p->across.phases; j++, to += channels) {
            struct bm_block_at corner = {at.image, bm_phase_start(&p->down, at.row, i),
                                         bm_phase_start(&p->across, at.column, j)};
            for (ptrdiff_t c = 0; c < channels - rest; c += VF_LANES)
                BM_WITH_POINTS(p->across.points, bm_spread_rows, p, corner, to + c, x + c,
                               VF_LANES);
            if (rest)
                BM_WITH_POINTS(p->across.points, bm_spread_rows, p, corner, to + channels - rest,
                               x + channels - rest, rest);
        }
    }
    for (ptrdiff_t c = 0; c < to - slots; c += VF_LANES)
        BM_WITH_POINTS(p->down.points, bm_transform_columns, p, slots + c, 0);
}

/* The terms of each sum at a point. */
BM_INLINE ptrdiff_t bm_winograd_depth(const struct bm_winograd_params *p)
{
    return (ptrdiff_t)p->channels * p->down.phases * p->across.phases;
}

/* One panel of weights, at one point of some blocks. */
BM_INLINE void bm_winograd_panel(const struct bm_winograd_params *p, struct bm_tile tile,
                                 int32_t blocks, float *y, const float *a, const float *weights)
{
    ptrdiff_t apart = bm_block_floats(p), width = (ptrdiff_t)tile.vectors * VF_LANES;
    for (ptrdiff_t block = 0; block < blocks; block += tile.rows) {
        vf sum[BM_TILE_SUMS];
        const float *rows[BM_TILE_ROWS];
        BM_UNROLL
        for (int i = 0; i < tile.rows * tile.vectors; i++) {
            rows[i / tile.vectors] = a + (block + i / tile.vectors) * apart;
            sum[i] = vf_zero();
        }
        for (ptrdiff_t k = 0; k < bm_winograd_depth(p); k++)
            bm_tile_step(tile, rows, k, weights + k * width, 0, sum);
        BM_UNROLL
        for (int i = 0; i < tile.rows * tile.vectors; i++)
            vf_store(y + (block + i / tile.vectors) * apart +
                         (ptrdiff_t)(i % tile.vectors) * VF_LANES,
                     sum[i]);
    }
}

/* A group's last panel may run over the next group's results, which come later. */
BM_INLINE void bm_winograd_products(const struct bm_winograd_params *p, struct bm_tile tile,
                                    int32_t blocks, float *slot, const float *weights)
{
    ptrdiff_t width = (ptrdiff_t)tile.vectors * VF_LANES;
    for (int point = 0; point < p->down.points * p->across.points; point++, slot += p->pitch)
        for (ptrdiff_t group = 0; group < p->groups; group++)
            for (ptrdiff_t f = 0; f < p->filters;
                 f += width, weights += width * bm_winograd_depth(p))
                bm_winograd_panel(p, tile, blocks, slot + group * p->filters + f,
                                  slot + p->pitch + group * p->channels, weights);
}

/* Not inlined, or the transforms' constants would take registers that the sums need. */
BM_STEP void bm_winograd_multiply(const struct bm_winograd_params *p, int32_t blocks, float *slots,
                                  const float *weights)
{
    enum { TALL = VF_REGISTERS > 16 ? 8 : 6, WIDE = VF_REGISTERS > 16 ? 4 : 3 };
    if (p->vectors == 1)
        bm_winograd_products(p, (struct bm_tile){8, 1, 0}, blocks, slots, weights);
    else if (p->vectors == 2 && p->rows == 4)
        bm_winograd_products(p, (struct bm_tile){4, 2, 0}, blocks, slots, weights);
    else if (p->vectors == 2)
        bm_winograd_products(p, (struct bm_tile){TALL, 2, 0}, blocks, slots, weights);
    else if (p->vectors == 3)
        bm_winograd_products(p, (struct bm_tile){4, 3, 0}, blocks, slots, weights);
    else
        bm_winograd_products(p, (struct bm_tile){4, WIDE, 0}, blocks, slots, weights);
}

/* Where `count` filters of a block's outputs go. */
struct bm_block_end {
    float *y;
    const float *residual;
    vf bias;
    ptrdiff_t count;
};

/* Collects each row of a block's slots, whose columns have been collected, and ends it. */
BM_INLINE void bm_collect_rows(int points, const struct bm_winograd_params *p,
                               struct bm_block_at at, const float *slots, struct bm_block_end end)
{
    ptrdiff_t filters = (ptrdiff_t)p->groups * p->filters, apart = p->across.dilation;
    ptrdiff_t height = p->down.out >> p->down.pooled, width = p->across.out >> p->across.pooled;
    for (ptrdiff_t i = 0, row = at.row; i < p->down.outputs && row < p->down.out;
         i++, row += p->down.dilation) {
        ptrdiff_t line = (at.image * height + (row >> p->down.pooled)) * width;
        vf v[BM_MOST_POINTS], last = vf_zero();
        BM_UNROLL
        for (ptrdiff_t j = 0; j < points; j++)
            v[j] = vf_load(slots + (i * points + j) * p->pitch);
        bm_toom_fold(points, v);
        BM_UNROLL
        for (int j = 0; j < BM_MAX(points - 1, 1); j++) {
            if (j >= p->across.outputs || at.column + j * apart >= p->across.out)
                break;
            vf value = bm_toom_output(points, v, j, p->across.outputs);
            if (p->across.pooled && j % 2 == 0) {
                last = value;
                continue;
            }
            value = vf_add(p->across.pooled ? vf_larger(last, value) : value, end.bias);
            ptrdiff_t place = (line + ((at.column + j * apart) >> p->across.pooled)) * filters;
            value = bm_end(&p->ending, value, end.residual, place, end.count);
            if (i & p->down.pooled)
                value = vf_larger(value, vf_load_upto(end.y + place, end.count));
            vf_store_upto(end.y + place, value, end.count);
        }
    }
}

BM_INLINE void bm_winograd_output(const struct bm_winograd_params *p, struct bm_block_at at,
                                  float *y, float *slots, const float *bias, const float *residual)
{
    ptrdiff_t filters = (ptrdiff_t)p->groups * p->filters;
    for (ptrdiff_t f = 0; f < filters; f += VF_LANES)
        BM_WITH_POINTS(p->down.points, bm_transform_columns, p, slots + f, 1);
    for (ptrdiff_t f = 0; f < filters; f += VF_LANES) {
        ptrdiff_t count = filters % VF_LANES ? filters - f : VF_LANES;
        struct bm_block_end end = {y + f, p->ending.has_residual ? residual + f : NULL,
                                   vf_load_upto(bias + f, count), count};
        BM_WITH_POINTS(p->across.points, bm_collect_rows, p, at, slots + f, end);
    }
}

/* `slots` has room for a batch of blocks. The residual may be y. Threads share tiles of blocks. */
BM_KERNEL void bm_k_winograd(const struct bm_winograd_params *params, float *y, const float *x,
                             const float *weights, const float *bias, const float *residual,
                             float *slots, const int32_t *share)
{
    const struct bm_winograd_params p = *params; /* which no store can change */
    int32_t total = p.images * p.down.blocks * p.across.blocks;
    struct bm_range tiles = bm_share(share, (total + p.rows - 1) / p.rows);
    for (int32_t first = tiles.first * p.rows; first < tiles.end * p.rows; first += p.batch) {
        int32_t count = BM_MIN(p.batch, tiles.end * p.rows - first);
        /* The last block fills what is left of its tile. */
        for (int32_t i = 0; i < count; i++)
            bm_winograd_input(&p, bm_winograd_block(&p, BM_MIN(first + i, total - 1)),
                              slots + i * bm_block_floats(&p) + p.pitch, x);
        bm_winograd_multiply(params, count, slots, weights);
        for (int32_t i = 0; i < BM_MIN(count, total - first); i++)
            bm_winograd_output(&p, bm_winograd_block(&p, first + i), y,
                               slots + i * bm_block_floats(&p), bias, residual);
    }
}

#endif
