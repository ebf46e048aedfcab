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
    for (int32_t i = 0; i < in_vectors; i += BM_WORD_LANES)
        bm_store_words(&result, y, i, vi_round_floats(x + i, p->inverse_scale), BM_WORD_LANES,
                       overflow);
    for (int32_t i = in_vectors; i < p->count; i++) {
        float scaled = x[i] * p->inverse_scale;
        int64_t sum = isnan(scaled) ? 0 : (int64_t)rintf(BM_MAX(BM_MIN(scaled, far), -far));
        bm_store_int(y, p->result.type, i, bm_sum_to_word(&p->result, sum, 0, overflow));
    }
}

struct bm_dequantize_params {
    int32_t count;
    enum bm_dtype type;
    float scale;
    int64_t zero;
};

BM_KERNEL void bm_k_dequantize(const struct bm_dequantize_params *p, float *y, const void *x)
{
    for (int32_t i = 0; i < p->count; i++)
        y[i] = (float)(bm_load_int(x, p->type, i) - p->zero) * p->scale;
}

#endif
