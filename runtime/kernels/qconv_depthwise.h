/* A depthwise layer, a band of rows at a time. The band's inputs are first stacked: each 32-bit
 * lane gets four bytes, or two halves, that one channel has under neighbouring taps. One step of
 * the tiles then serves all of those taps. */
#ifndef BM_RUNTIME_QCONV_DEPTHWISE_H
#define BM_RUNTIME_QCONV_DEPTHWISE_H

#include "runtime/kernels/qconv_vector.h"

struct bm_stacked_params {
    int32_t batch, rows;           /* of the result */
    int32_t image_step, band_step; /* in the padded image, in bytes, as are the next two */
    int32_t line_step, tap_step;
    int32_t from_bytes;                 /* the image holds bytes, or else halves */
    int32_t taps;                       /* in a lane */
    int32_t lines, length;              /* of a band's stack, whose lines have `length` lanes */
    struct bm_qconv_vector_params band; /* one group, with narrow tiles or those of one pixel */
};

/* A byte in a lane of halves is unsigned. */
BM_INLINE void bm_stack_taps(const struct bm_stacked_params *p, int taps, uint8_t *stack,
                             const uint8_t *image)
{
    const int bits = p->band.as_bytes ? 8 : 16;
    for (ptrdiff_t line = 0; line < p->lines; line++, image += p->line_step) {
        for (ptrdiff_t i = 0; i < p->length; i += BM_WORD_LANES) {
            vi lanes = vi_splat_i32(0);
            BM_UNROLL
            for (int tap = 0; tap < taps; tap++) {
                const uint8_t *from = image + (ptrdiff_t)tap * p->tap_step;
                vi x = p->from_bytes ? vi_load_8_as_32(from + i, 0)
                                     : vi_load_16_as_32(from + 2 * i, 0);
                lanes = vi_xor(lanes, tap ? vi_left_i32(x, tap * bits & 31) : x);
            }
            vi_store(stack + 4 * (line * p->length + i), lanes);
        }
    }
}

BM_INLINE void bm_stacked_tiles(const struct bm_qconv_vector_params *p, int as_bytes,
                                const struct bm_qconv_data *data, int32_t total)
{
    if (p->form == BM_DOT_NARROW)
        bm_qconv_tiles(p, (struct bm_dot_shape){BM_DOT_PIXELS, 1, as_bytes, 1}, data, total, NULL);
    else
        bm_qconv_tiles(p, (struct bm_dot_shape){1, 4, as_bytes, 1}, data, total, NULL);
}

/* `stack` is scratch. The image goes on to the end of the last band, even if that is short. */
BM_KERNEL void bm_k_qconv_depthwise(const struct bm_stacked_params *params, uint8_t *y,
                                    const uint8_t *image, const int32_t *offsets,
                                    const void *weights, const int32_t *stage, uint8_t *stack,
                                    int32_t *overflow, const int32_t *share)
{
    if (!VI_IS_NATIVE)
        return;
    const struct bm_stacked_params p = *params; /* which stores of bytes cannot alias */
    const int32_t bands = (p.rows + p.band.rows - 1) / p.band.rows;
    const ptrdiff_t row_bytes =
        (ptrdiff_t)p.band.columns * p.band.filters * bm_word_bytes(p.band.stage.result.type);
    const struct bm_range mine = bm_share(share, p.batch * bands);
    for (int32_t band = mine.first; band < mine.end; band++) {
        const ptrdiff_t sample = band / bands;
        const int32_t row = band % bands * p.band.rows;
        const int32_t rows = p.rows % p.band.rows ? BM_MIN(p.band.rows, p.rows - row) : p.band.rows;
        const uint8_t *x = image + sample * p.image_step + (ptrdiff_t)(band % bands) * p.band_step;
        const struct bm_qconv_data data = {y + (sample * p.rows + row) * row_bytes,
                                           stack,
                                           offsets,
                                           (const uint8_t *)weights,
                                           stage,
                                           overflow};
        if (p.taps == 1)
            bm_stack_taps(&p, 1, stack, x);
        else if (p.taps == 2)
            bm_stack_taps(&p, 2, stack, x);
        else if (p.taps == 3)
            bm_stack_taps(&p, 3, stack, x);
        else
            bm_stack_taps(&p, 4, stack, x);
        if (p.band.as_bytes)
            bm_stacked_tiles(&p.band, 1, &data, rows * p.band.columns);
        else
            bm_stacked_tiles(&p.band, 0, &data, rows * p.band.columns);
    }
}

#endif
