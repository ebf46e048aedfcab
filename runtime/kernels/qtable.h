/* A function of one word: by straight pieces, or by a list of all its results. */
#ifndef BM_RUNTIME_QTABLE_H
#define BM_RUNTIME_QTABLE_H

#include "runtime/kernels/word_result.h"

struct bm_qtable_params {
    int32_t count, pieces, shift;
    enum bm_dtype from;
    struct bm_result_params result;
};

struct bm_lookup_params {
    int32_t count;
    enum bm_dtype from, to;
    int64_t first, last; /* the words that the list is for */
};

/* The search takes the same steps for every x, so no branch is mispredicted. */
BM_INLINE int64_t bm_piece_sum(int32_t pieces, const int64_t *starts, const int64_t *offsets,
                               const int32_t *slopes, int64_t x)
{
    int32_t at = 0;
    for (int32_t left = pieces; left > 1; left -= left / 2)
        at += starts[at + left / 2 - 1] <= x ? left / 2 : 0;
    return offsets[at] + x * slopes[at];
}

BM_KERNEL void bm_k_qtable(const struct bm_qtable_params *p, void *y, const void *x,
                           const int64_t *starts, const int64_t *offsets, const int32_t *slopes,
                           int32_t *overflow)
{
    for (int32_t i = 0; i < p->count; i++) {
        int64_t sum = bm_piece_sum(p->pieces, starts, offsets, slopes, bm_load_int(x, p->from, i));
        bm_store_int(y, p->result.type, i, bm_sum_to_word(&p->result, sum, p->shift, overflow));
    }
}

/* A port's word may have more bits set than its format has, so the index is bounded. */
BM_KERNEL void bm_k_lookup(const struct bm_lookup_params *p, void *y, const void *x,
                           const void *results)
{
    for (int32_t i = 0; i < p->count; i++) {
        int64_t word = bm_load_int(x, p->from, i);
        word = BM_MAX(word, p->first);
        bm_store_int(y, p->to, i, bm_load_int(results, p->to, BM_MIN(word, p->last) - p->first));
    }
}

#endif
