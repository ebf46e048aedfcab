/* Random words, for exercising an integer model's ports. */
#ifndef BM_EXEC_NOISE_H
#define BM_EXEC_NOISE_H

#include "base/random.h"
#include "ir/type.h"

/* Fills a tensor with words that are 2^quieter times closer to the zero point than it allows. */
static inline void bm_fill_noise(struct bm_random *random, const struct bm_type *type, int quieter,
                                 void *words)
{
    for (int64_t i = 0, count = bm_type_count(type); i < count; i++) {
        int64_t word =
            bm_word_min(&type->word) + (int64_t)(bm_random_bits(random) >> (64 - type->word.bits));
        bm_store_int(words, type->dtype, i,
                     type->word.zero + (word - type->word.zero) / (INT64_C(1) << quieter));
    }
}

#endif
