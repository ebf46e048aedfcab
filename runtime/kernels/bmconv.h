/* A BM layer, for every shape and result size, one neuron at a time. */
#ifndef BM_RUNTIME_BMCONV_H
#define BM_RUNTIME_BMCONV_H

#include "runtime/kernels/word_patch.h"
#include "runtime/kernels/word_result.h"

struct bm_bmconv_params {
    struct bm_patch_params patch;
    struct bm_result_params result;
    int32_t branches, length; /* K and L */
    int32_t last_code;        /* the last entry of the exp table */
};

/* The sum of the K branches of one sign. */
BM_INLINE int64_t bm_sum_branches(const struct bm_bmconv_params *p, const uint8_t *codes,
                                  const int32_t *index, const uint8_t *weight,
                                  const uint8_t *exp_table)
{
    int64_t sum = 0;
    for (int32_t k = 0; k < p->branches; k++, index += p->length, weight += p->length) {
        int32_t best = 0;
        for (int32_t i = 0; i < p->length; i++) {
            int32_t code = codes[index[i]] - weight[i];
            best = BM_MAX(best, code);
        }
        sum += exp_table[BM_MIN(best, p->last_code)];
    }
    return sum;
}

/* `patch` is scratch for fan_in values, and `codes` for twice as many. */
BM_KERNEL void bm_k_bmconv(const struct bm_bmconv_params *p, void *y, const void *x,
                           const int32_t *index, const uint8_t *weight, const int32_t *bias,
                           const int8_t *shift, const uint8_t *log_table, const uint8_t *exp_table,
                           int64_t *patch, uint8_t *codes, int32_t *overflow)
{
    const int32_t n = p->patch.fan_in;
    const ptrdiff_t half = (ptrdiff_t)p->branches * p->length;
    ptrdiff_t out = 0;
    for (int32_t position = 0; position < bm_patch_count(&p->patch); position++) {
        ptrdiff_t at = 0;
        for (int32_t group = 0, f = 0; group < p->patch.groups; group++) {
            bm_load_patch(&p->patch, patch, x, position, group);
            for (int32_t i = 0; i < n; i++) {
                codes[i] = log_table[BM_MAX(patch[i], 0)];
                codes[n + i] = log_table[BM_MAX(-patch[i], 0)];
            }
            for (int32_t end = f + p->patch.filters; f < end; f++, at += 2 * half) {
                int64_t sum =
                    bias[f] + bm_sum_branches(p, codes, index + at, weight + at, exp_table) -
                    bm_sum_branches(p, codes, index + at + half, weight + at + half, exp_table);
                bm_store_int(y, p->result.type, out++,
                             bm_sum_to_word(&p->result, sum, shift[f], overflow));
            }
        }
    }
}

#endif
