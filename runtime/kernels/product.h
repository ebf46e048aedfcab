/* One register-tiled product beneath conv, fc, matmul and their gradients:
 *
 *     y[y_row(i) + j] = bias[j] + SUM over k of a[a_row(i) + a_depth(k)] * b[k][j]
 *
 * Vectors run along j, and b is read in panels as wide as a tile. Offsets advance by a step or come
 * from a list, so a window needs no unfolded copy. All offsets and steps count floats. */
#ifndef BM_RUNTIME_PRODUCT_H
#define BM_RUNTIME_PRODUCT_H

#include "runtime/kernels/band.h"
#include "runtime/kernels/nest.h"
#include "runtime/kernels/share.h"
#include "runtime/kernels/vector_math.h"

#define BM_TILE_ROWS 8
#define BM_TILE_SUMS 24

/* Offset i is i * step, or offsets[list + i] if `listed`. */
struct bm_walk_params {
    int32_t step, listed, list;
};

/* What becomes of a finished sum, in this order. */
struct bm_ending_params {
    int32_t has_residual; /* which is laid out as y, and may be y */
    int32_t has_min, has_max;
    float min, max;
};

enum bm_bias_kind { BM_BIAS_NONE, BM_BIAS_BY_COLUMN, BM_BIAS_BY_ROW };

struct bm_product_params {
    struct bm_nest_params nest; /* one product for each turn */
    struct bm_band_params band; /* if a is padded */
    int32_t rows, depth, columns;
    struct bm_walk_params a_row, y_row, a_depth;
    int32_t even_rows; /* within a tile, a's rows are a_row.step apart */
    int32_t b_row_step;
    int64_t b_panel_step; /* every panel is whole, whatever `columns` is */
    enum bm_bias_kind bias;
    struct bm_ending_params ending;
    int32_t shifts; /* y is the largest of this many results, with a moved by a_shift */
    struct bm_walk_params a_shift;
};

/* What does not change from tile to tile of a panel. */
struct bm_panel {
    float *y;
    const float *a, *b, *bias, *residual;
    const int32_t *offsets;
    ptrdiff_t columns; /* that remain, from this panel on */
};

/* Constant in each kernel, so that the sums stay in registers. */
struct bm_tile {
    int rows, vectors;
    int depthwise; /* column j reads a[... + j] */
};

BM_INLINE ptrdiff_t bm_walk(const struct bm_walk_params *walk, const int32_t *offsets, ptrdiff_t i)
{
    return walk->listed ? offsets[walk->list + i] : i * walk->step;
}

/* One step of the sum: a column of a, at `offset` in each row, times a row of b. */
BM_INLINE void bm_tile_step(struct bm_tile tile, const float *const *rows, ptrdiff_t offset,
                            const float *b, ptrdiff_t columns, vf *sum)
{
    BM_UNROLL
    for (int r = 0; r < tile.rows; r++) {
        vf x = tile.depthwise ? vf_load_upto(rows[r] + offset, columns) : vf_splat(rows[r][offset]);
        BM_UNROLL
        for (int v = 0; v < tile.vectors; v++)
            sum[r * tile.vectors + v] =
                vf_fma(x, vf_load(b + (ptrdiff_t)v * VF_LANES), sum[r * tile.vectors + v]);
    }
}

/* sum += a * b, for the tile that starts at `row`. Rows past the end repeat the last. */
BM_INLINE void bm_tile_multiply(const struct bm_product_params *p, const struct bm_panel *at,
                                struct bm_tile tile, ptrdiff_t row, const float *a, vf *sum)
{
    const float *rows[BM_TILE_ROWS];
    BM_UNROLL
    for (int r = 0; r < tile.rows; r++)
        rows[r] = r && p->even_rows
                      ? rows[0] + (ptrdiff_t)r * p->a_row.step
                      : a + bm_walk(&p->a_row, at->offsets, BM_MIN(row + r, p->rows - 1));
    /* Two loops, because a test in one would take the registers that the rows need. */
    if (p->a_depth.listed) {
        const int32_t *list = at->offsets + p->a_depth.list;
        for (ptrdiff_t k = 0; k < p->depth; k++)
            bm_tile_step(tile, rows, list[k], at->b + k * p->b_row_step, at->columns, sum);
    } else {
        for (ptrdiff_t k = 0; k < p->depth; k++)
            bm_tile_step(tile, rows, k * p->a_depth.step, at->b + k * p->b_row_step, at->columns,
                         sum);
    }
}

BM_INLINE vf bm_end(const struct bm_ending_params *p, vf sum, const float *residual,
                    ptrdiff_t place, ptrdiff_t count)
{
    if (p->has_residual)
        sum = vf_add(sum, vf_load_upto(residual + place, count));
    if (p->has_min)
        sum = vf_max(vf_splat(p->min), sum);
    return p->has_max ? vf_min(vf_splat(p->max), sum) : sum;
}

/* `count` columns of one sum. */
BM_INLINE void bm_store_sum(const struct bm_product_params *p, const struct bm_panel *at,
                            ptrdiff_t place, ptrdiff_t count, int keep_larger, vf sum)
{
    sum = bm_end(&p->ending, sum, at->residual, place, count);
    if (keep_larger)
        sum = vf_larger(sum, vf_load_upto(at->y + place, count));
    vf_store_upto(at->y + place, sum, count);
}

/* Row by row, because rows of y may overlap where y is its own residual. */
BM_INLINE void bm_tile_store(const struct bm_product_params *p, const struct bm_panel *at,
                             struct bm_tile tile, ptrdiff_t row, int keep_larger, const vf *sum)
{
    BM_UNROLL
    for (int r = 0; r < tile.rows; r++) {
        if (!p->even_rows && row + r >= p->rows)
            break;
        ptrdiff_t start = bm_walk(&p->y_row, at->offsets, row + r);
        BM_UNROLL
        for (ptrdiff_t v = 0; v < tile.vectors; v++) {
            ptrdiff_t count = at->columns - v * VF_LANES;
            if (count <= 0)
                break;
            bm_store_sum(p, at, start + v * VF_LANES, count, keep_larger,
                         sum[r * tile.vectors + v]);
        }
    }
}

/* The bias is read again for each tile: held over, it would take registers that the sums need. */
BM_INLINE void bm_tile_start(const struct bm_product_params *p, const struct bm_panel *at,
                             struct bm_tile tile, ptrdiff_t row, vf *sum)
{
    BM_UNROLL
    for (int i = 0; i < tile.rows * tile.vectors; i++)
        sum[i] = vf_zero();
    if (p->bias == BM_BIAS_BY_ROW) {
        BM_UNROLL
        for (int i = 0; i < tile.rows * tile.vectors; i++)
            sum[i] = vf_splat(at->bias[BM_MIN(row + i / tile.vectors, p->rows - 1)]);
    } else if (p->bias == BM_BIAS_BY_COLUMN) {
        BM_UNROLL
        for (ptrdiff_t v = 0; v < tile.vectors; v++)
            if (v * VF_LANES < at->columns)
                sum[v] = vf_load_upto(at->bias + v * VF_LANES, at->columns - v * VF_LANES);
        BM_UNROLL
        for (int i = tile.vectors; i < tile.rows * tile.vectors; i++)
            sum[i] = sum[i % tile.vectors];
    }
}

BM_INLINE void bm_product_panel(const struct bm_product_params *p, const struct bm_panel *at,
                                struct bm_tile tile)
{
    for (int shift = 0; shift < p->shifts; shift++) {
        const float *a = at->a + bm_walk(&p->a_shift, at->offsets, shift);
        for (ptrdiff_t row = 0; row < p->rows; row += tile.rows) {
            vf sum[BM_TILE_SUMS];
            bm_tile_start(p, at, tile, row, sum);
            bm_tile_multiply(p, at, tile, row, a, sum);
            bm_tile_store(p, at, tile, row, shift > 0, sum);
        }
    }
}

/* Threads share the panels of all the turns. */
BM_INLINE void bm_product(const struct bm_product_params *p, struct bm_tile tile, float *y,
                          const float *a, const float *b, const float *bias, const float *residual,
                          float *band, const int32_t *offsets, const int32_t *share)
{
    ptrdiff_t width = (ptrdiff_t)tile.vectors * VF_LANES;
    if (tile.rows * tile.vectors >= VF_REGISTERS)
        return; /* lowering never chooses such a tile, so it need not be compiled */
    int32_t panels = (int32_t)((p->columns + width - 1) / width);
    struct bm_range mine = bm_share(share, p->nest.turns * panels);
    int32_t first = mine.first / panels;
    for (int32_t turn = first; turn * panels < mine.end; turn++) {
        struct bm_place place = bm_nest_place(&p->nest, turn);
        if (band && p->band.turns && (turn % p->band.turns == 0 || turn == first))
            bm_band_fill(&p->band, band, a, turn / p->band.turns, turn == first);
        ptrdiff_t from = share ? BM_MAX(mine.first - turn * panels, 0) * width : 0;
        ptrdiff_t to = share ? BM_MIN(mine.end - turn * panels, panels) * width : p->columns;
        for (ptrdiff_t column = from; column < to; column += width) {
            struct bm_panel at = {
                .y = y + place.y + column,
                .a = (p->band.turns ? band : a) + place.a + (tile.depthwise ? column : 0),
                .b = b + place.b + column / width * (ptrdiff_t)p->b_panel_step,
                .bias = p->bias == BM_BIAS_BY_COLUMN ? bias + place.bias + column : bias,
                .residual = p->ending.has_residual ? residual + place.y + column : NULL,
                .offsets = offsets,
                .columns = p->columns % width ? p->columns - column : width,
            };
            bm_product_panel(p, &at, tile);
        }
    }
}

/* One kernel for each shape of tile: rows by vectors. */

BM_KERNEL void bm_k_product_1x4(const struct bm_product_params *p, float *y, const float *a,
                                const float *b, const float *bias, const float *residual,
                                float *band, const int32_t *offsets, const int32_t *share)
{
    bm_product(p, (struct bm_tile){1, 4, 0}, y, a, b, bias, residual, band, offsets, share);
}

BM_KERNEL void bm_k_product_1x8(const struct bm_product_params *p, float *y, const float *a,
                                const float *b, const float *bias, const float *residual,
                                float *band, const int32_t *offsets, const int32_t *share)
{
    bm_product(p, (struct bm_tile){1, 8, 0}, y, a, b, bias, residual, band, offsets, share);
}

BM_KERNEL void bm_k_product_4x3(const struct bm_product_params *p, float *y, const float *a,
                                const float *b, const float *bias, const float *residual,
                                float *band, const int32_t *offsets, const int32_t *share)
{
    bm_product(p, (struct bm_tile){4, 3, 0}, y, a, b, bias, residual, band, offsets, share);
}

BM_KERNEL void bm_k_product_5x4(const struct bm_product_params *p, float *y, const float *a,
                                const float *b, const float *bias, const float *residual,
                                float *band, const int32_t *offsets, const int32_t *share)
{
    bm_product(p, (struct bm_tile){5, 4, 0}, y, a, b, bias, residual, band, offsets, share);
}

BM_KERNEL void bm_k_product_6x2(const struct bm_product_params *p, float *y, const float *a,
                                const float *b, const float *bias, const float *residual,
                                float *band, const int32_t *offsets, const int32_t *share)
{
    bm_product(p, (struct bm_tile){6, 2, 0}, y, a, b, bias, residual, band, offsets, share);
}

BM_KERNEL void bm_k_product_6x4(const struct bm_product_params *p, float *y, const float *a,
                                const float *b, const float *bias, const float *residual,
                                float *band, const int32_t *offsets, const int32_t *share)
{
    bm_product(p, (struct bm_tile){6, 4, 0}, y, a, b, bias, residual, band, offsets, share);
}

BM_KERNEL void bm_k_product_8x1(const struct bm_product_params *p, float *y, const float *a,
                                const float *b, const float *bias, const float *residual,
                                float *band, const int32_t *offsets, const int32_t *share)
{
    bm_product(p, (struct bm_tile){8, 1, 0}, y, a, b, bias, residual, band, offsets, share);
}

BM_KERNEL void bm_k_product_8x2(const struct bm_product_params *p, float *y, const float *a,
                                const float *b, const float *bias, const float *residual,
                                float *band, const int32_t *offsets, const int32_t *share)
{
    bm_product(p, (struct bm_tile){8, 2, 0}, y, a, b, bias, residual, band, offsets, share);
}

BM_KERNEL void bm_k_product_8x3(const struct bm_product_params *p, float *y, const float *a,
                                const float *b, const float *bias, const float *residual,
                                float *band, const int32_t *offsets, const int32_t *share)
{
    bm_product(p, (struct bm_tile){8, 3, 0}, y, a, b, bias, residual, band, offsets, share);
}

BM_KERNEL void bm_k_depthwise(const struct bm_product_params *p, float *y, const float *a,
                              const float *b, const float *bias, const float *residual, float *band,
                              const int32_t *offsets, const int32_t *share)
{
    bm_product(p, (struct bm_tile){8, 1, 1}, y, a, b, bias, residual, band, offsets, share);
}

#endif
