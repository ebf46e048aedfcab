/* An ordinary layer whose sums fit 32 bits, with filters across the vector. It reads an image that
 * has its padding in place. */
#ifndef BM_RUNTIME_QCONV_VECTOR_H
#define BM_RUNTIME_QCONV_VECTOR_H

#include "runtime/kernels/dot_tile.h"
#include "runtime/kernels/share.h"

#define BM_FEW_TILES 16

/* Pixels by vectors of filters. */
enum bm_dot_form {
    BM_DOT_NARROW,    /* 8 by 1 */
    BM_DOT_WIDE,      /* as many as fit, by 2 */
    BM_DOT_TRIPLE,    /* 5 by 3, with 32 registers */
    BM_DOT_WIDEST,    /* 4 by 4, likewise */
    BM_DOT_ONE_PIXEL, /* 1 by 4 */
    BM_DOT_ONE_VECTOR /* 1 by 1 */
};

struct bm_qconv_vector_params {
    int32_t as_bytes;
    enum bm_dot_form form;
    int32_t batch, rows, columns;              /* of the result */
    int32_t image_step, row_step, column_step; /* between their windows, in bytes */
    int32_t groups, group_step, filters;       /* `filters` in each group */
    int32_t steps;
    int32_t has_pairs; /* each block has its own offsets, after a count of its paired steps */
    struct bm_stage_params stage;
};

struct bm_qconv_data {
    void *y;
    const uint8_t *image;
    const int32_t *offsets;
    const uint8_t *weights; /* [group, block], each as bm_dot_block has them */
    const int32_t *stage;   /* [group, block, vector] */
    int32_t *overflow;
};

/* `count` pixels from y's element `out`, for the block that starts at the `first` of `filters`. */
struct bm_dot_place {
    ptrdiff_t out;
    int count;
    int32_t first, filters;
    const int32_t *stage;
};

BM_INLINE void bm_dot_as_bytes(const struct bm_qconv_vector_params *p, struct bm_dot_shape shape,
                               const struct bm_qconv_data *data, struct bm_dot_place at, vi *sums)
{
    const ptrdiff_t width = (ptrdiff_t)p->groups * p->filters;
    const int32_t size = shape.vectors * BM_WORD_LANES;
    uint8_t *y = (uint8_t *)data->y + at.out;
    uint8_t bytes[BM_DOT_SUMS * BM_WORD_LANES];
    bm_stage_bytes(&p->stage, bytes, sums, shape.pixels * shape.vectors, shape.vectors, at.stage,
                   data->overflow);
    if (p->groups == 1 && p->filters == size && at.count == shape.pixels) {
        memcpy(y, bytes, (size_t)shape.pixels * (size_t)size);
        return;
    }
    BM_UNROLL
    for (ptrdiff_t i = 0; i < shape.pixels; i++)
        if (i < at.count)
            bm_copy_block(y + i * width, bytes + i * size, size, at.first, at.filters);
}

BM_INLINE void bm_dot_as_words(const struct bm_qconv_vector_params *p, struct bm_dot_shape shape,
                               const struct bm_qconv_data *data, struct bm_dot_place at,
                               const vi *sums)
{
    const struct bm_result_params *result = &p->stage.result;
    vi kept[BM_DOT_SUMS]; /* in memory, so that the sums need not be */
    BM_UNROLL
    for (int i = 0; i < shape.pixels * shape.vectors; i++)
        kept[i] = sums[i];
    for (ptrdiff_t v = 0; v < shape.vectors && at.first + v * BM_WORD_LANES < at.filters; v++)
        for (ptrdiff_t i = 0; i < at.count; i++)
            bm_store_words(result, data->y, at.out + i * p->groups * p->filters + v * BM_WORD_LANES,
                           bm_scale_sums(p->stage.scaling, result->ties_to_even,
                                         kept[i * shape.vectors + v], at.stage + v * BM_STAGE_SIZE),
                           at.filters - at.first - v * BM_WORD_LANES, data->overflow);
}

BM_INLINE void bm_qconv_tile(const struct bm_qconv_vector_params *p, struct bm_dot_shape shape,
                             const struct bm_qconv_data *data, const struct bm_dot_block *block,
                             struct bm_dot_place at)
{
    vi sums[BM_DOT_SUMS];
    BM_UNROLL
    for (int i = 0; i < shape.pixels * shape.vectors; i++)
        sums[i] = bm_stage_row(at.stage + i % shape.vectors * BM_STAGE_SIZE, BM_STAGE_BIAS);
    bm_dot_tile(sums, shape, block, p->steps);
    if (p->stage.gives_bytes)
        bm_dot_as_bytes(p, shape, data, at, sums);
    else
        bm_dot_as_words(p, shape, data, at, sums);
}

/* Whether the last tile of a short layer is taken at half its height. */
BM_INLINE int bm_ends_in_half_tile(struct bm_dot_shape shape, int32_t total)
{
    const int32_t rest = total % shape.pixels;
    return shape.pixels >= 4 && !shape.own_lanes && total < BM_FEW_TILES * shape.pixels &&
           rest > 0 && 2 * rest <= shape.pixels;
}

/* A place among the windows, which goes through them in the order of their results. */
struct bm_window_walk {
    ptrdiff_t at; /* in the image */
    int32_t row, column;
};

/* The next `count` windows. The last of them fills the rest of the tile. */
BM_INLINE void bm_next_windows(const struct bm_qconv_vector_params *p, int pixels, int count,
                               const uint8_t *image, struct bm_window_walk *walk,
                               const uint8_t **window)
{
    if (count == pixels && walk->column + pixels < p->columns) {
        BM_UNROLL
        for (ptrdiff_t i = 0; i < pixels; i++)
            window[i] = image + walk->at + i * p->column_step;
        walk->at += (ptrdiff_t)pixels * p->column_step;
        walk->column += pixels;
        return;
    }
    BM_UNROLL
    for (int i = 0; i < pixels; i++) {
        window[i] = i == 0 || i < count ? image + walk->at : window[i - 1];
        walk->at += p->column_step;
        if (++walk->column < p->columns)
            continue;
        walk->column = 0;
        walk->at += p->row_step - (ptrdiff_t)p->columns * p->column_step;
        if (++walk->row < p->rows)
            continue;
        walk->row = 0;
        walk->at += p->image_step - (ptrdiff_t)p->rows * p->row_step;
    }
}

/* The results of the first `total` windows. Threads share the tiles, or one tile's blocks. */
BM_INLINE void bm_qconv_tiles(const struct bm_qconv_vector_params *p, struct bm_dot_shape shape,
                              const struct bm_qconv_data *data, int32_t total, const int32_t *share)
{
    const struct bm_dot_shape half = {(shape.pixels + 1) / 2, shape.vectors, shape.as_bytes, 0};
    const struct bm_dot_shape thin = {shape.pixels, shape.vectors - 1, shape.as_bytes, 0};
    const int ends_thin =
        bm_ends_in_thin_block(shape, (p->filters + BM_WORD_LANES - 1) / BM_WORD_LANES);
    const int32_t size = shape.vectors * BM_WORD_LANES;
    const int32_t all_tiles = (total + shape.pixels - 1) / shape.pixels;
    const int32_t all_blocks = (p->filters + size - 1) / size;
    const struct bm_range tiles = bm_share(all_tiles > 1 ? share : NULL, all_tiles);
    const struct bm_range blocks = bm_share(all_tiles > 1 ? NULL : share, all_blocks);
    const int32_t line = tiles.first * shape.pixels / p->columns;
    struct bm_window_walk walk = {0, line % p->rows, tiles.first * shape.pixels % p->columns};
    walk.at = (ptrdiff_t)(line / p->rows) * p->image_step + (ptrdiff_t)walk.row * p->row_step +
              (ptrdiff_t)walk.column * p->column_step;
    for (ptrdiff_t tile = tiles.first; tile < tiles.end; tile++) {
        const ptrdiff_t pixel = tile * shape.pixels;
        const int count =
            total % shape.pixels ? (int)BM_MIN(shape.pixels, total - pixel) : shape.pixels;
        struct bm_dot_block block = {{NULL}, 0, data->offsets, NULL, 0};
        bm_next_windows(p, shape.pixels, count, data->image, &walk, block.window);
        for (ptrdiff_t group = 0; group < p->groups; group++) {
            for (int32_t b = blocks.first; b < blocks.end; b++) {
                const ptrdiff_t vector = (group * all_blocks + b) * shape.vectors;
                struct bm_dot_place at = {
                    (pixel * p->groups + group) * p->filters + (ptrdiff_t)b * size, count, b * size,
                    p->filters, data->stage + vector * BM_STAGE_SIZE};
                block.channel = shape.own_lanes ? vector * VI_BYTES : group * p->group_step;
                block.weights = data->weights + vector * p->steps * bm_dot_spread(shape) * VI_BYTES;
                if (bm_dot_spread(shape) > 1 && !shape.own_lanes && p->has_pairs) {
                    block.offsets = data->offsets + (group * all_blocks + b) * (p->steps + 1) + 1;
                    block.paired = block.offsets[-1];
                }
                if (ends_thin && b == all_blocks - 1) {
                    at.first = 0;
                    at.filters = p->filters % size;
                    bm_qconv_tile(p, thin, data, &block, at);
                } else if (bm_ends_in_half_tile(shape, total) && count < shape.pixels) {
                    bm_qconv_tile(p, half, data, &block, at);
                } else {
                    bm_qconv_tile(p, shape, data, &block, at);
                }
            }
        }
    }
}

BM_INLINE struct bm_dot_shape bm_shape_of_form(enum bm_dot_form form, int registers, int as_bytes)
{
    const int vectors = form == BM_DOT_WIDE                                 ? 2
                        : form == BM_DOT_TRIPLE                             ? 3
                        : form == BM_DOT_WIDEST || form == BM_DOT_ONE_PIXEL ? 4
                                                                            : 1;
    const int pixels =
        form >= BM_DOT_ONE_PIXEL ? 1 : BM_MIN(registers / 2 / vectors, BM_DOT_PIXELS);
    return (struct bm_dot_shape){pixels, vectors, as_bytes, 0};
}

BM_INLINE void bm_qconv_any_form(const struct bm_qconv_vector_params *p, int as_bytes,
                                 const struct bm_qconv_data *data, const int32_t *share)
{
    const int32_t total = p->batch * p->rows * p->columns;
    if (p->form == BM_DOT_NARROW)
        bm_qconv_tiles(p, bm_shape_of_form(BM_DOT_NARROW, VI_REGISTERS, as_bytes), data, total,
                       share);
    else if (p->form == BM_DOT_WIDE)
        bm_qconv_tiles(p, bm_shape_of_form(BM_DOT_WIDE, VI_REGISTERS, as_bytes), data, total,
                       share);
    else if (p->form == BM_DOT_TRIPLE && VI_REGISTERS > 16)
        bm_qconv_tiles(p, bm_shape_of_form(BM_DOT_TRIPLE, VI_REGISTERS, as_bytes), data, total,
                       share);
    else if (p->form == BM_DOT_WIDEST && VI_REGISTERS > 16)
        bm_qconv_tiles(p, bm_shape_of_form(BM_DOT_WIDEST, VI_REGISTERS, as_bytes), data, total,
                       share);
    else if (p->form == BM_DOT_ONE_PIXEL)
        bm_qconv_tiles(p, bm_shape_of_form(BM_DOT_ONE_PIXEL, VI_REGISTERS, as_bytes), data, total,
                       share);
    else
        bm_qconv_tiles(p, bm_shape_of_form(BM_DOT_ONE_VECTOR, VI_REGISTERS, as_bytes), data, total,
                       share);
}

BM_KERNEL void bm_k_qconv_vector(const struct bm_qconv_vector_params *params, void *y,
                                 const uint8_t *image, const int32_t *offsets, const void *weights,
                                 const int32_t *stage, int32_t *overflow, const int32_t *share)
{
    if (!VI_IS_NATIVE)
        return;
    const struct bm_qconv_vector_params p = *params; /* which stores of bytes cannot alias */
    const struct bm_qconv_data data = {y,     image,   offsets, (const uint8_t *)weights,
                                       stage, overflow};
    if (p.as_bytes)
        bm_qconv_any_form(&p, 1, &data, share);
    else
        bm_qconv_any_form(&p, 0, &data, share);
}

#endif
