/* An ordinary layer in integers, for every shape and word size. */
#ifndef BM_RUNTIME_QCONV_H
#define BM_RUNTIME_QCONV_H

#include "runtime/kernels/word_patch.h"
#include "runtime/kernels/word_result.h"

struct bm_qconv_params {
    struct bm_patch_params patch;
    struct bm_result_params result;
    enum bm_dtype weight_type;
};

BM_INLINE int64_t bm_dot_words(const int64_t *patch, int32_t count, const void *weight,
                               enum bm_dtype type, ptrdiff_t first)
{
    uint64_t sum = 0; /* only with its bias is it sure to be in range */
    for (int32_t i = 0; i < count; i++)
        sum += (uint64_t)(patch[i] * bm_load_int(weight, type, first + i));
    return (int64_t)sum;
}

/* The weights are [F, fan_in], and `patch` is scratch for fan_in values. */
BM_KERNEL void bm_k_qconv(const struct bm_qconv_params *p, void *y, const void *x,
                          const void *weight, const int64_t *bias, const int32_t *multiplier,
                          const int8_t *shift, int64_t *patch, int32_t *overflow)
{
    const int32_t n = p->patch.fan_in;
    ptrdiff_t out = 0;
    for (int32_t position = 0; position < bm_patch_count(&p->patch); position++) {
        for (int32_t group = 0, f = 0; group < p->patch.groups; group++) {
            bm_load_patch(&p->patch, patch, NULL, x, position, group);
            for (int32_t end = f + p->patch.filters; f < end; f++) {
                ptrdiff_t first = (ptrdiff_t)f * n;
                int64_t sum = p->weight_type == BM_I8 ? bm_dot_words(patch, n, weight, BM_I8, first)
                              : p->weight_type == BM_I16
                                  ? bm_dot_words(patch, n, weight, BM_I16, first)
                                  : bm_dot_words(patch, n, weight, BM_I32, first);
                sum = (sum + bias[f]) * multiplier[f];
                bm_store_int(y, p->result.type, out++,
                             bm_sum_to_word(&p->result, sum, shift[f], overflow));
            }
        }
    }
}

#endif
