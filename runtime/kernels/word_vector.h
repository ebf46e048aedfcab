/* Words in the 32-bit lanes of a vector. */
#ifndef BM_RUNTIME_WORD_VECTOR_H
#define BM_RUNTIME_WORD_VECTOR_H

#include "runtime/kernels/word_result.h"
#include "vi.h"

#define BM_WORD_LANES (VI_BYTES / 4)

BM_INLINE int bm_word_bytes(enum bm_dtype type)
{
    return type == BM_U8 || type == BM_I8 ? 1 : type == BM_U16 || type == BM_I16 ? 2 : 4;
}

/* A whole vector, from element i. */
BM_INLINE vi bm_load_words(const void *x, enum bm_dtype type, ptrdiff_t i)
{
    int bytes = bm_word_bytes(type);
    const uint8_t *from = (const uint8_t *)x + i * bytes;
    return bytes == 1   ? vi_load_8_as_32(from, type == BM_I8)
           : bytes == 2 ? vi_load_16_as_32(from, type == BM_I16)
                        : vi_load(from);
}

/* The rest of the result stage, for sums that are already shifted: stores up to `count` words from
 * element i. The bounds, and each sum plus the zero point, must fit a signed lane. */
BM_INLINE void bm_store_words(const struct bm_result_params *p, void *y, ptrdiff_t i, vi sums,
                              ptrdiff_t count, int32_t *overflow)
{
    int bytes = bm_word_bytes(p->type);
    vi raw = vi_add_i32(sums, vi_splat_i32((int32_t)p->zero));
    vi raised = vi_max_i32(raw, vi_splat_i32((int32_t)p->min));
    vi words = vi_min_i32(raised, vi_splat_i32((int32_t)p->max));
    if (overflow && ((p->watch_min && vi_any(vi_xor(raw, raised))) ||
                     (p->watch_max && vi_any(vi_xor(raised, words)))))
        *overflow = 1;
    vi_store_narrow((uint8_t *)y + i * bytes, words, bytes, count);
}

#endif
