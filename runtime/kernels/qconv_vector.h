/* An ordinary layer whose sums fit 32 bits, with filters across the vector.
 *
 * It reads an image that has its padding in place. One step of a filter takes the four bytes at
 * some offset from the window's corner, so a list of offsets covers every kernel, dilation and
 * group. Bytes that the filter does not want meet weights of 0. */
#ifndef BM_RUNTIME_QCONV_VECTOR_H
#define BM_RUNTIME_QCONV_VECTOR_H

#include "runtime/kernels/word_vector.h"

enum bm_dot_kind {
    BM_DOT_BYTES,          /* four u8 inputs, by i8 weights */
    BM_DOT_HALVES,         /* two i16 inputs, by i16 weights */
    BM_DOT_DEPTHWISE,      /* an i16 input for each lane, by an i16 weight and a 0 */
    BM_DOT_DEPTHWISE_BYTES /* the same with a u8 input */
};

struct bm_word_image_params {
    enum bm_dtype type;
    int32_t as_bytes; /* the image holds u8 (an i8 plus 128), or else x - zero in i16 */
    int32_t zero;
    int32_t batch, rows, length;         /* of x, whose rows hold `length` elements */
    int32_t first, row_step, image_step; /* in the image, in elements */
    int32_t bytes;                       /* of the whole image */
};

BM_INLINE void bm_row_as_bytes(uint8_t *y, const uint8_t *x, int32_t count, int is_signed)
{
    int32_t whole = count - count % VI_BYTES;
    for (int32_t i = 0; i < whole; i += VI_BYTES)
        vi_store(y + i, vi_xor(vi_load(x + i), vi_splat_i16(is_signed ? 0x8080 : 0)));
    for (int32_t i = whole; i < count; i++)
        y[i] = x[i] ^ (is_signed ? 0x80 : 0);
}

BM_INLINE void bm_row_as_halves(const struct bm_word_image_params *p, int16_t *y, const uint8_t *x)
{
    int32_t whole = p->length - p->length % (VI_BYTES / 2);
    for (ptrdiff_t i = 0; i < whole; i += VI_BYTES / 2) {
        vi words = bm_word_bytes(p->type) == 1 ? vi_load_8_as_16(x + i, p->type == BM_I8)
                                               : vi_load(x + 2 * i);
        vi_store(y + i, vi_sub_i16(words, vi_splat_i16(p->zero)));
    }
    for (int32_t i = whole; i < p->length; i++)
        y[i] = (int16_t)(bm_load_int(x, p->type, i) - p->zero);
}

BM_KERNEL void bm_k_word_image(const struct bm_word_image_params *params, void *image,
                               const uint8_t *x)
{
    const struct bm_word_image_params p = *params; /* which stores of bytes cannot alias */
    memset(image, p.as_bytes ? p.zero + (p.type == BM_I8 ? 128 : 0) : 0, (size_t)p.bytes);
    for (ptrdiff_t i = 0; i < p.batch; i++) {
        for (ptrdiff_t row = 0; row < p.rows; row++) {
            ptrdiff_t at = p.first + i * p.image_step + row * p.row_step;
            if (p.as_bytes)
                bm_row_as_bytes((uint8_t *)image + at, x, p.length, p.type == BM_I8);
            else
                bm_row_as_halves(&p, (int16_t *)image + at, x);
            x += (ptrdiff_t)p.length * bm_word_bytes(p.type);
        }
    }
}

/* A tile is some pixels by a block of filters: eight vectors in all, or for the widest vectors and
 * most registers, sixteen. */
enum bm_dot_tile {
    BM_DOT_TILE_NARROW,
    BM_DOT_TILE_WIDE,
    BM_DOT_TILE_ONE_PIXEL,
    BM_DOT_TILE_ONE_VECTOR
};
#define BM_DOT_TILE_VECTORS (VI_REGISTERS / 2)

struct bm_qconv_vector_params {
    enum bm_dot_kind kind;
    enum bm_dot_tile tile;
    int32_t batch, rows, columns;              /* of the result */
    int32_t image_step, row_step, column_step; /* between their windows, in bytes */
    int32_t groups, group_step, filters;       /* `filters` in each group */
    int32_t steps;
    struct bm_result_params result;
};

/* Each block of filters has a vector of biases, of multipliers and of shifts for each vector. */
#define BM_STAGE_BIAS 0
#define BM_STAGE_MULTIPLIER BM_WORD_LANES
#define BM_STAGE_SHIFT (2 * BM_WORD_LANES)
#define BM_STAGE_SIZE (3 * BM_WORD_LANES)

struct bm_dot_block {
    const uint8_t *window[8];
    ptrdiff_t channel; /* added to each window */
    const int32_t *offsets;
    const uint8_t *weights; /* [step, vector, lane, 4 bytes] */
    const int32_t *stage;
};

BM_INLINE void bm_dot_sums(vi *out, const struct bm_dot_block *block, int32_t steps,
                           enum bm_dot_kind kind, int pixels, int vectors)
{
    const uint8_t *weights = block->weights;
    vi sums[BM_DOT_TILE_VECTORS];
    BM_UNROLL
    for (int i = 0; i < pixels * vectors; i++)
        sums[i] = vi_load(block->stage + (ptrdiff_t)(i % vectors) * BM_STAGE_SIZE + BM_STAGE_BIAS);
    for (int32_t step = 0; step < steps; step++, weights += (ptrdiff_t)vectors * VI_BYTES) {
        ptrdiff_t offset = block->channel + block->offsets[step];
        BM_UNROLL
        for (int i = 0; i < pixels; i++) {
            const uint8_t *from = block->window[i] + offset;
            int32_t four_bytes = 0;
            memcpy(&four_bytes, from, sizeof four_bytes);
            BM_UNROLL
            for (ptrdiff_t v = 0; v < vectors; v++) {
                vi *sum = &sums[(ptrdiff_t)i * vectors + v];
                vi x = kind == BM_DOT_DEPTHWISE ? vi_load_16_as_32(from + v * (VI_BYTES / 2), 0)
                       : kind == BM_DOT_DEPTHWISE_BYTES
                           ? vi_load_8_as_32(from + v * (VI_BYTES / 4), 0)
                           : vi_splat_i32(four_bytes);
                vi w = vi_load(weights + v * VI_BYTES);
                *sum = kind == BM_DOT_BYTES ? vi_dot_u8(*sum, x, w) : vi_dot_i16(*sum, x, w);
            }
        }
    }
    BM_UNROLL
    for (int i = 0; i < pixels * vectors; i++)
        out[i] = sums[i];
}

BM_INLINE int bm_tile_pixels(enum bm_dot_tile tile)
{
    return tile == BM_DOT_TILE_NARROW ? 8 : tile == BM_DOT_TILE_WIDE ? BM_DOT_TILE_VECTORS / 2 : 1;
}

BM_INLINE int bm_tile_vectors(enum bm_dot_tile tile)
{
    return tile == BM_DOT_TILE_WIDE ? 2 : tile == BM_DOT_TILE_ONE_PIXEL ? 4 : 1;
}

BM_INLINE void bm_dot_any_sums(vi *out, const struct bm_dot_block *block, int32_t steps,
                               enum bm_dot_kind kind, enum bm_dot_tile tile)
{
    if (tile == BM_DOT_TILE_NARROW)
        bm_dot_sums(out, block, steps, kind, 8, 1);
    else if (tile == BM_DOT_TILE_WIDE)
        bm_dot_sums(out, block, steps, kind, BM_DOT_TILE_VECTORS / 2, 2);
    else if (tile == BM_DOT_TILE_ONE_PIXEL)
        bm_dot_sums(out, block, steps, kind, 1, 4);
    else
        bm_dot_sums(out, block, steps, kind, 1, 1);
}

/* One block of filters on `count` pixels, whose first result is y's element `out`. */
BM_INLINE void bm_qconv_block(const struct bm_qconv_vector_params *p, void *y, ptrdiff_t out,
                              int count, int32_t filters_left, const struct bm_dot_block *block,
                              int32_t *overflow)
{
    const int vectors = bm_tile_vectors(p->tile);
    vi sums[BM_DOT_TILE_VECTORS];
    if (p->kind == BM_DOT_BYTES)
        bm_dot_any_sums(sums, block, p->steps, BM_DOT_BYTES, p->tile);
    else if (p->kind == BM_DOT_HALVES)
        bm_dot_any_sums(sums, block, p->steps, BM_DOT_HALVES, p->tile);
    else if (p->kind == BM_DOT_DEPTHWISE)
        bm_dot_sums(sums, block, p->steps, BM_DOT_DEPTHWISE, 8, 1);
    else
        bm_dot_sums(sums, block, p->steps, BM_DOT_DEPTHWISE_BYTES, 8, 1);
    for (ptrdiff_t v = 0, f = 0; v < vectors && f < filters_left; v++, f += BM_WORD_LANES) {
        vi multiplier = vi_load(block->stage + v * BM_STAGE_SIZE + BM_STAGE_MULTIPLIER);
        vi shift = vi_load(block->stage + v * BM_STAGE_SIZE + BM_STAGE_SHIFT);
        for (ptrdiff_t i = 0; i < count; i++)
            bm_store_words(
                &p->result, y, out + i * p->groups * p->filters + f,
                vi_scale_i32(sums[i * vectors + v], multiplier, shift, p->result.ties_to_even),
                filters_left - f, overflow);
    }
}

/* A depthwise layer is given as one group, and must have narrow tiles. */
BM_KERNEL void bm_k_qconv_vector(const struct bm_qconv_vector_params *params, void *y,
                                 const uint8_t *image, const int32_t *offsets, const void *weights,
                                 const int32_t *stage, int32_t *overflow)
{
    const struct bm_qconv_vector_params p = *params; /* which stores of bytes cannot alias */
    const int pixels = bm_tile_pixels(p.tile);
    const ptrdiff_t vectors = bm_tile_vectors(p.tile);
    const int32_t total = p.batch * p.rows * p.columns;
    ptrdiff_t sample = 0;
    ptrdiff_t row = 0;
    ptrdiff_t column = 0;
    for (int32_t pixel = 0; pixel < total; pixel += pixels) {
        struct bm_dot_block block = {{NULL}, 0, offsets, (const uint8_t *)weights, stage};
        int count = BM_MIN(pixels, total - pixel);
        for (int i = 0; i < pixels; i++) {
            block.window[i] =
                image + sample * p.image_step + row * p.row_step + column * p.column_step;
            if (pixel + i + 1 < total && ++column == p.columns) {
                column = 0;
                row = row + 1 < p.rows ? row + 1 : 0;
                sample += row == 0;
            }
        }
        for (ptrdiff_t group = 0; group < p.groups; group++) {
            for (int32_t f = 0; f < p.filters; f += (int32_t)vectors * BM_WORD_LANES) {
                block.channel = p.kind == BM_DOT_DEPTHWISE         ? 2 * (ptrdiff_t)f
                                : p.kind == BM_DOT_DEPTHWISE_BYTES ? f
                                                                   : group * p.group_step;
                bm_qconv_block(&p, y, ((ptrdiff_t)pixel * p.groups + group) * p.filters + f, count,
                               p.filters - f, &block, overflow);
                block.weights += p.steps * vectors * VI_BYTES;
                block.stage += vectors * BM_STAGE_SIZE;
            }
        }
    }
}

#endif
