/* A BM layer, for every shape and result size, one neuron at a time. */
#ifndef BM_RUNTIME_BMCONV_H
#define BM_RUNTIME_BMCONV_H

#include "runtime/kernels/branch_list.h"
#include "runtime/kernels/word_patch.h"
#include "runtime/kernels/word_result.h"

struct bm_bmconv_params {
    struct bm_patch_params patch;
    struct bm_result_params result;
    int32_t last_code; /* the last entry of the exp table */
    int32_t reads_negative_parts;
};

/* The largest of a branch's codes less their weights, or 0. */
BM_INLINE int32_t bm_branch_code(const int32_t *at, int32_t length, const uint8_t *codes)
{
    const int32_t least = (uint8_t)*at;
    int32_t best = BM_MAX(codes[bm_entry_offset(*at)], least);
    for (int32_t k = 1; k < length; k++) {
        int32_t code = codes[bm_entry_offset(at[k])] - (uint8_t)at[k];
        best = BM_MAX(best, code);
    }
    return best - least;
}

/* The sum of the branches of one sign. Moves *list past them. */
BM_INLINE int64_t bm_sum_branches(const int32_t **list, const uint8_t *codes,
                                  const uint8_t *exp_table, int32_t last_code)
{
    const int32_t *at = *list;
    int64_t sum = 0;
    for (int32_t runs = *at++; runs > 0; runs--) {
        const int32_t length = *at++;
        for (int32_t branches = *at++; branches > 0; branches--, at += length) {
            const int32_t code = bm_branch_code(at, length, codes);
            sum += exp_table[BM_MIN(code, last_code)];
        }
    }
    *list = at;
    return sum;
}

/* `patch` is scratch for fan_in values, and `codes` for twice as many. */
BM_KERNEL void bm_k_bmconv(const struct bm_bmconv_params *p, void *y, const void *x,
                           const int32_t *list, const uint8_t *log_table, const uint8_t *exp_table,
                           int64_t *patch, uint8_t *codes, int32_t *overflow)
{
    const int32_t n = p->patch.fan_in;
    ptrdiff_t out = 0;
    for (int32_t position = 0; position < bm_patch_count(&p->patch); position++) {
        const int32_t *at = list;
        for (int32_t group = 0; group < p->patch.groups; group++) {
            bm_load_patch(&p->patch, patch, NULL, x, position, group);
            for (int32_t i = 0; i < n; i++)
                codes[i] = log_table[BM_MAX(patch[i], 0)];
            for (int32_t i = 0; p->reads_negative_parts && i < n; i++)
                codes[n + i] = log_table[BM_MAX(-patch[i], 0)];
            for (int32_t f = 0; f < p->patch.filters; f++) {
                int64_t sum = at[BM_LIST_BIAS];
                int shift = at[BM_LIST_SHIFT];
                at += BM_LIST_BRANCHES;
                sum += bm_sum_branches(&at, codes, exp_table, p->last_code);
                sum -= bm_sum_branches(&at, codes, exp_table, p->last_code);
                bm_store_int(y, p->result.type, out++,
                             bm_sum_to_word(&p->result, sum, shift, overflow));
            }
        }
    }
}

#endif
