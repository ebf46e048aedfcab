/* Ordinary and depthwise layers whose sums fit 32 bits, for plain C. A dot product is a plain loop
 * over 16-bit inputs, which is the form that compilers vectorise and that small processors run
 * best. Both read an image that has its padding in place. */
#ifndef BM_RUNTIME_QCONV_RUNS_H
#define BM_RUNTIME_QCONV_RUNS_H

#include "runtime/kernels/share.h"
#include "runtime/kernels/word_stage.h"

#define BM_RUN_CHUNK 8    /* inputs are read this many at a time */
#define BM_PATCH_CHUNK 16 /* and multiplied this many */
#define BM_RUN_PIXELS 4

struct bm_qconv_runs_params {
    enum bm_dtype type, weight_type;           /* the first of the image: u8, i8 or i16 */
    int32_t pixels, rows, columns;             /* of the result; `pixels` over the whole batch */
    int32_t image_step, row_step, column_step; /* between their windows, in bytes */
    int32_t groups, group_step, filters;       /* `filters` in each group */
    int32_t runs, length;                      /* a window's runs of inputs that lie together */
    int32_t chunks;                            /* of a filter's weights */
    struct bm_stage_params stage;
};

struct bm_runs_data {
    void *y;
    const uint8_t *image;
    const int32_t *offsets; /* of each run */
    const void *weights;
    const int32_t *stage; /* [filter, row] */
    int32_t *overflow;
};

BM_INLINE const uint8_t *bm_run_window(const struct bm_qconv_runs_params *p, const uint8_t *image,
                                       int32_t pixel)
{
    const ptrdiff_t line = pixel / p->columns;
    return image + line / p->rows * p->image_step + line % p->rows * p->row_step +
           (ptrdiff_t)(pixel % p->columns) * p->column_step;
}

/* One chunk, from element i. */
BM_INLINE void bm_widen_chunk(int16_t *y, const uint8_t *x, enum bm_dtype type, ptrdiff_t i)
{
    uint8_t bytes[BM_RUN_CHUNK]; /* which y cannot alias */
    if (type == BM_I16) {
        memcpy(y, x + 2 * i, BM_RUN_CHUNK * sizeof *y);
        return;
    }
    memcpy(bytes, x + i, sizeof bytes);
    for (int k = 0; k < BM_RUN_CHUNK; k++)
        y[k] = (int16_t)((bytes[k] ^ (type == BM_I8 ? 128 : 0)) - (type == BM_I8 ? 128 : 0));
}

/* As bm_scale_sums() and bm_store_words(), for one sum that still lacks its bias. */
BM_INLINE void bm_finish_sum(const struct bm_stage_params *p, const struct bm_runs_data *data,
                             ptrdiff_t out, ptrdiff_t filter, uint32_t products)
{
    const int32_t *stage = data->stage + filter * BM_STAGE_ROWS;
    const int32_t shift = stage[BM_STAGE_SHIFT];
    int32_t sum = (int32_t)(products + (uint32_t)stage[BM_STAGE_BIAS]);
    int64_t word = 0;
    if (p->scaling == BM_SCALING_WIDE) {
        word = bm_sum_to_word(&p->result, (int64_t)sum * stage[BM_STAGE_MULTIPLIER], shift,
                              data->overflow);
    } else {
        if (p->scaling == BM_SCALING_HIGH)
            sum = (int32_t)((int64_t)sum * stage[BM_STAGE_MULTIPLIER] >> 32);
        else if (p->result.ties_to_even)
            sum += sum >> shift & stage[BM_STAGE_MULTIPLIER];
        word = bm_sum_to_word(&p->result, (sum + stage[BM_STAGE_HALF]) >> shift, 0, data->overflow);
    }
    bm_store_int(data->y, p->result.type, out, word);
}

BM_INLINE ptrdiff_t bm_patch_length(const struct bm_qconv_runs_params *p)
{
    return (ptrdiff_t)p->chunks * BM_PATCH_CHUNK;
}

BM_INLINE void bm_filter_patches(const struct bm_qconv_runs_params *p, int pixels, int from_bytes,
                                 const struct bm_runs_data *data, const int16_t *patches,
                                 int32_t pixel, ptrdiff_t group)
{
    const ptrdiff_t length = bm_patch_length(p);
    for (ptrdiff_t f = group * p->filters; f < (group + 1) * p->filters; f++) {
        uint32_t sums[BM_RUN_PIXELS] = {0};
        for (ptrdiff_t k = 0; k < length; k++) {
            const int32_t weight = from_bytes ? ((const int8_t *)data->weights)[f * length + k]
                                              : ((const int16_t *)data->weights)[f * length + k];
            /* Written out, so that every compiler sees one loop. */
            sums[0] += (uint32_t)(patches[k] * weight);
            if (pixels > 1) {
                sums[1] += (uint32_t)(patches[length + k] * weight);
                sums[2] += (uint32_t)(patches[2 * length + k] * weight);
                sums[3] += (uint32_t)(patches[3 * length + k] * weight);
            }
        }
        BM_UNROLL
        for (ptrdiff_t i = 0; i < pixels; i++)
            bm_finish_sum(&p->stage, data, (pixel + i) * p->groups * p->filters + f, f, sums[i]);
    }
}

BM_INLINE void bm_run_pixels(const struct bm_qconv_runs_params *p, int pixels,
                             const struct bm_runs_data *data, int16_t *patches, int32_t pixel)
{
    for (ptrdiff_t group = 0; group < p->groups; group++) {
        for (int i = 0; i < pixels; i++) {
            const uint8_t *window =
                bm_run_window(p, data->image, pixel + i) + group * p->group_step;
            int16_t *to = patches + i * bm_patch_length(p);
            for (ptrdiff_t run = 0; run < p->runs; run++, to += p->length)
                for (ptrdiff_t k = 0; k < p->length; k += BM_RUN_CHUNK)
                    bm_widen_chunk(to + k, window + data->offsets[run], p->type, k);
        }
        if (p->weight_type == BM_I8)
            bm_filter_patches(p, pixels, 1, data, patches, pixel, group);
        else
            bm_filter_patches(p, pixels, 0, data, patches, pixel, group);
    }
}

/* The weights are [filter, input]. `patches` is scratch for the inputs of some pixels, and a chunk
 * to spare; what lies past a pixel's inputs meets weights of 0. */
BM_KERNEL void bm_k_qconv_runs(const struct bm_qconv_runs_params *params, void *y,
                               const uint8_t *image, const int32_t *offsets, const void *weights,
                               const int32_t *stage, int16_t *patches, int32_t *overflow,
                               const int32_t *share)
{
    const struct bm_qconv_runs_params p = *params; /* which stores of bytes cannot alias */
    const struct bm_runs_data data = {y, image, offsets, weights, stage, overflow};
    const struct bm_range mine = bm_share(share, p.pixels);
    int32_t pixel = mine.first;
    for (; pixel + BM_RUN_PIXELS <= mine.end; pixel += BM_RUN_PIXELS)
        bm_run_pixels(&p, BM_RUN_PIXELS, &data, patches, pixel);
    for (; pixel < mine.end; pixel++)
        bm_run_pixels(&p, 1, &data, patches, pixel);
}

/* Adds one tap's products, for a chunk of channels. */
BM_INLINE void bm_multiply_channels(const struct bm_qconv_runs_params *p, uint32_t *sums,
                                    const uint8_t *x, const int16_t *weight)
{
    int16_t wide[BM_PATCH_CHUNK];
    if (p->type == BM_I16)
        memcpy(wide, x, sizeof wide);
    else if (p->type == BM_I8)
        for (int k = 0; k < BM_PATCH_CHUNK; k++)
            wide[k] = ((const int8_t *)x)[k];
    else
        for (int k = 0; k < BM_PATCH_CHUNK; k++)
            wide[k] = x[k];
    for (int k = 0; k < BM_PATCH_CHUNK; k++)
        sums[k] += (uint32_t)(wide[k] * weight[k]);
}

/* One group, with a run for each tap. The weights are [chunk of channels, tap, channel]. */
BM_KERNEL void bm_k_qconv_channels(const struct bm_qconv_runs_params *params, void *y,
                                   const uint8_t *image, const int32_t *offsets,
                                   const int16_t *weights, const int32_t *stage, int32_t *overflow,
                                   const int32_t *share)
{
    const struct bm_qconv_runs_params p = *params; /* which stores of bytes cannot alias */
    const struct bm_runs_data data = {y, image, offsets, weights, stage, overflow};
    const struct bm_range mine = bm_share(share, p.pixels);
    for (int32_t pixel = mine.first; pixel < mine.end; pixel++) {
        const uint8_t *window = bm_run_window(&p, image, pixel);
        const int16_t *weight = weights;
        for (ptrdiff_t c = 0; c < p.filters; c += BM_PATCH_CHUNK) {
            uint32_t sums[BM_PATCH_CHUNK] = {0};
            for (ptrdiff_t tap = 0; tap < p.runs; tap++, weight += BM_PATCH_CHUNK)
                bm_multiply_channels(&p, sums, window + offsets[tap] + c * bm_word_bytes(p.type),
                                     weight);
            for (ptrdiff_t k = 0; k < BM_MIN(BM_PATCH_CHUNK, p.filters - c); k++)
                bm_finish_sum(&p.stage, &data, (ptrdiff_t)pixel * p.filters + c + k, c + k,
                              sums[k]);
        }
    }
}

#endif
