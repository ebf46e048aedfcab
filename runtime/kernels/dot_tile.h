/* The microkernel of the ordinary integer layers: 32-bit sums for some pixels by some vectors of
 * filters.
 *
 * One step of a filter takes the four bytes at some offset from the window's corner, so a list of
 * offsets covers every kernel, dilation and group. Bytes that the filter does not want meet weights
 * of 0. */
#ifndef BM_RUNTIME_DOT_TILE_H
#define BM_RUNTIME_DOT_TILE_H

#include "runtime/kernels/word_stage.h"

#define BM_DOT_PIXELS 8                /* the most in a tile */
#define BM_DOT_SUMS (VI_REGISTERS / 2) /* the most sums */

struct bm_dot_shape {
    int pixels, vectors;
    int as_bytes;  /* a step is four bytes, or else two 16-bit halves */
    int own_lanes; /* each lane reads the four bytes after the last one's, and not the same four */
};

struct bm_dot_block {
    const uint8_t *window[BM_DOT_PIXELS];
    ptrdiff_t channel;      /* added to each window */
    const int32_t *offsets; /* null if the steps follow one another */
    const uint8_t *weights; /* [step, vector, lane, 4 bytes] */
    ptrdiff_t paired;       /* so many of the first steps go two at a time; they have offsets */
};

/* How many vectors hold a vector of weights. */
BM_INLINE ptrdiff_t bm_dot_spread(struct bm_dot_shape shape)
{
    return shape.as_bytes && shape.pixels > 1 ? VI_SPREAD : 1;
}

/* Whether a group of so many `vectors` ends in a block that is one vector thinner than the rest.
 * Its weights lie closer together, and leave the end of the block's room unused. */
BM_INLINE int bm_ends_in_thin_block(struct bm_dot_shape shape, ptrdiff_t vectors)
{
    return shape.pixels > 1 && shape.vectors > 2 && (vectors + 1) % shape.vectors == 0;
}

BM_INLINE vi bm_splat_step(const uint8_t *x)
{
    int32_t four_bytes = 0;
    memcpy(&four_bytes, x, sizeof four_bytes);
    return vi_splat_i32(four_bytes);
}

BM_INLINE void bm_dot_pairs(vi *sums, struct bm_dot_shape shape, const struct bm_dot_block *block)
{
    const ptrdiff_t size = bm_dot_spread(shape) * VI_BYTES, apart = shape.vectors * size;
    for (ptrdiff_t step = 0; step < block->paired; step += 2) {
        const ptrdiff_t first = block->channel + block->offsets[step];
        const ptrdiff_t second = block->channel + block->offsets[step + 1];
        BM_UNROLL
        for (ptrdiff_t v = 0; v < shape.vectors; v++) {
            const uint8_t *weights = block->weights + step * apart + v * size;
            BM_UNROLL
            for (ptrdiff_t i = 0; i < shape.pixels; i++) {
                vi *sum = &sums[i * shape.vectors + v];
                *sum = vi_dot_two_steps(*sum, bm_splat_step(block->window[i] + first), weights,
                                        bm_splat_step(block->window[i] + second), weights + apart);
            }
        }
    }
}

/* Adds to `sums`, which is [pixel, vector]. */
BM_INLINE void bm_dot_tile(vi *sums, struct bm_dot_shape shape, const struct bm_dot_block *block,
                           int32_t steps)
{
    const ptrdiff_t size = bm_dot_spread(shape) * VI_BYTES;
    const uint8_t *weights = block->weights + block->paired * shape.vectors * size;
    bm_dot_pairs(sums, shape, block);
    for (ptrdiff_t step = block->paired; step < steps; step++, weights += shape.vectors * size) {
        const ptrdiff_t offset =
            block->channel + (block->offsets ? block->offsets[step] : 4 * step);
        BM_UNROLL
        for (ptrdiff_t i = 0; i < shape.pixels; i++) {
            const uint8_t *from = block->window[i] + offset;
            const vi same = bm_splat_step(from);
            BM_UNROLL
            for (ptrdiff_t v = 0; v < shape.vectors; v++) {
                vi *sum = &sums[i * shape.vectors + v];
                vi x = shape.own_lanes ? vi_load(from + v * VI_BYTES) : same;
                const uint8_t *w = weights + v * size;
                *sum = shape.as_bytes ? vi_dot_bytes(*sum, x, w, shape.pixels > 1)
                                      : vi_dot_i16(*sum, x, vi_load(w));
            }
        }
    }
}

#endif
