/* How a sum becomes a word: rounded, moved to the zero point, and clamped. */
#ifndef BM_RUNTIME_WORD_RESULT_H
#define BM_RUNTIME_WORD_RESULT_H

#include "runtime/element.h"

struct bm_result_params {
    enum bm_dtype type;
    int64_t zero, min, max;
    int32_t watch_min, watch_max; /* whether passing that bound is an overflow, and not clipping */
    int32_t ties_to_even;
};

/* `overflow` may be null. */
BM_INLINE int64_t bm_sum_to_word(const struct bm_result_params *p, int64_t sum, int shift,
                                 int32_t *overflow)
{
    if (shift > 0) {
        if (p->ties_to_even)
            sum -= ~(sum >> shift) & 1;
        sum = (sum + ((int64_t)1 << (shift - 1))) >> shift;
    } else {
        sum = (int64_t)((uint64_t)sum << -shift);
    }
    sum += p->zero;
    if (overflow && ((p->watch_min && sum < p->min) || (p->watch_max && sum > p->max)))
        *overflow = 1;
    sum = BM_MAX(sum, p->min);
    return BM_MIN(sum, p->max);
}

#endif
