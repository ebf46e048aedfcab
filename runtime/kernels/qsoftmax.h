/* Softmax of words, or its logarithm, by tables. */
#ifndef BM_RUNTIME_QSOFTMAX_H
#define BM_RUNTIME_QSOFTMAX_H

#include "runtime/element.h"

struct bm_qsoftmax_params {
    int32_t rows, length;
    enum bm_dtype from, to;
    int32_t bits, shift, last_entry;
    int32_t steps; /* 0 unless the result is the logarithm */
};

BM_INLINE int64_t bm_qsoftmax_exp(const struct bm_qsoftmax_params *p, const uint16_t *table,
                                  int64_t below_top)
{
    return table[BM_MIN(below_top >> p->shift, p->last_entry)];
}

/* How many of the steps are at most `sum`. */
BM_INLINE int64_t bm_qsoftmax_log(const struct bm_qsoftmax_params *p, const uint32_t *steps,
                                  int64_t sum)
{
    int32_t low = 0;
    for (int32_t high = p->steps; low < high;) {
        int32_t middle = (low + high) >> 1;
        if (steps[middle] <= sum)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

BM_KERNEL void bm_k_qsoftmax(const struct bm_qsoftmax_params *p, void *y, const void *x,
                             const uint16_t *table, const uint32_t *steps)
{
    const int64_t lowest = -((int64_t)1 << (p->bits - 1));
    for (int32_t row = 0, first = 0; row < p->rows; row++, first += p->length) {
        int64_t top = bm_load_int(x, p->from, first);
        int64_t sum = 0;
        for (int32_t i = first; i < first + p->length; i++)
            top = BM_MAX(top, bm_load_int(x, p->from, i));
        for (int32_t i = first; i < first + p->length; i++)
            sum += bm_qsoftmax_exp(p, table, top - bm_load_int(x, p->from, i));
        int64_t log_sum = bm_qsoftmax_log(p, steps, sum) << p->shift;
        for (int32_t i = first; i < first + p->length; i++) {
            int64_t below_top = top - bm_load_int(x, p->from, i);
            bm_store_int(y, p->to, i,
                         p->steps ? BM_MAX(-below_top - log_sum, lowest)
                                  : (bm_qsoftmax_exp(p, table, below_top) << (p->bits - 1)) / sum);
        }
    }
}

#endif
