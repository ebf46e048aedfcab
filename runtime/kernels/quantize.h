/* The ports of an integer model: floats to words, and back. */
#ifndef BM_RUNTIME_QUANTIZE_H
#define BM_RUNTIME_QUANTIZE_H

#include "runtime/kernels/word_vector.h"

struct bm_quantize_params {
    int32_t count;
    float inverse_scale;
    struct bm_result_params result;
    int32_t narrow; /* the words have at most 29 bits */
};

BM_KERNEL void bm_k_quantize(const struct bm_quantize_params *p, void *y, const float *x,
                             int32_t *overflow)
{
    const float far = 0x1p40F; /* past every word, and well inside 64 bits */
    const struct bm_result_params result = p->result;
    const int32_t in_vectors = p->narrow ? p->count - p->count % BM_WORD_LANES : 0;
    const int32_t in_fours = bm_word_bytes(result.type) == 1 ? p->count - p->count % VI_BYTES : 0;
    const float scale = p->inverse_scale;
    for (ptrdiff_t i = 0; i < in_fours; i += VI_BYTES) {
        vi sums[4];
        BM_UNROLL
        for (ptrdiff_t k = 0; k < 4; k++)
            sums[k] = vi_round_floats(x + i + k * BM_WORD_LANES, scale);
        vi_store((uint8_t *)y + i,
                 bm_four_as_bytes(&result, sums[0], sums[1], sums[2], sums[3], overflow));
    }
    for (int32_t i = in_fours; i < in_vectors; i += BM_WORD_LANES)
        bm_store_words(&result, y, i, vi_round_floats(x + i, scale), BM_WORD_LANES, overflow);
    for (int32_t i = in_vectors; i < p->count; i++) {
        float scaled = x[i] * scale;
        int64_t sum = isnan(scaled) ? 0 : (int64_t)rintf(BM_MAX(BM_MIN(scaled, far), -far));
        bm_store_int(y, p->result.type, i, bm_sum_to_word(&p->result, sum, 0, overflow));
    }
}

struct bm_dequantize_params {
    int32_t count;
    enum bm_dtype type;
    float scale;
    int64_t zero;
    int32_t narrow; /* the words have at most 29 bits */
};

BM_KERNEL void bm_k_dequantize(const struct bm_dequantize_params *p, float *y, const void *x)
{
    const struct bm_dequantize_params q = *p; /* which stores of floats cannot alias */
    const int32_t in_vectors = q.narrow ? q.count - q.count % BM_WORD_LANES : 0;
    for (int32_t i = 0; i < in_vectors; i += BM_WORD_LANES)
        vi_store_floats(
            y + i, vi_sub_i32(bm_load_words(x, q.type, i), vi_splat_i32((int32_t)q.zero)), q.scale);
    for (int32_t i = in_vectors; i < p->count; i++)
        y[i] = (float)(bm_load_int(x, p->type, i) - p->zero) * p->scale;
}

#endif
