/* Words in the 32-bit lanes of a vector. */
#ifndef BM_RUNTIME_WORD_VECTOR_H
#define BM_RUNTIME_WORD_VECTOR_H

#include "runtime/kernels/byte_vector.h"
#include "runtime/kernels/word_result.h"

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

/* What follows is the rest of the result stage, for sums that are already shifted. The bounds, and
 * each sum plus the zero point, must fit a signed lane. */
BM_INLINE void bm_watch_words(const struct bm_result_params *p, vi least, vi most,
                              int32_t *overflow)
{
    if (!overflow)
        return;
    least = vi_add_i32(least, vi_splat_i32((int32_t)p->zero));
    most = vi_add_i32(most, vi_splat_i32((int32_t)p->zero));
    if ((p->watch_min && vi_any(vi_xor(least, vi_max_i32(least, vi_splat_i32((int32_t)p->min))))) ||
        (p->watch_max && vi_any(vi_xor(most, vi_min_i32(most, vi_splat_i32((int32_t)p->max))))))
        *overflow = 1;
}

/* Stores up to `count` words from element i. */
BM_INLINE void bm_store_words(const struct bm_result_params *p, void *y, ptrdiff_t i, vi sums,
                              ptrdiff_t count, int32_t *overflow)
{
    int bytes = bm_word_bytes(p->type);
    vi words = vi_add_i32(sums, vi_splat_i32((int32_t)p->zero));
    words =
        vi_min_i32(vi_max_i32(words, vi_splat_i32((int32_t)p->min)), vi_splat_i32((int32_t)p->max));
    bm_watch_words(p, sums, sums, overflow);
    vi_store_narrow((uint8_t *)y + i * bytes, words, bytes, count);
}

/* Four vectors of sums as one of words, which have at most 8 bits. */
BM_INLINE vi bm_four_as_bytes(const struct bm_result_params *p, vi a, vi b, vi c, vi d,
                              int32_t *overflow)
{
    const int32_t flip = p->type == BM_I8 ? 128 : 0;
    if (overflow && (p->watch_min || p->watch_max))
        bm_watch_words(p, vi_min_i32(vi_min_i32(a, b), vi_min_i32(c, d)),
                       vi_max_i32(vi_max_i32(a, b), vi_max_i32(c, d)), overflow);
    vi words = vi_narrow_u8(a, b, c, d, (int32_t)p->zero + flip);
    if (p->min + flip > 0 || p->max + flip < 255)
        words = vi_min_u8(vi_max_u8(words, bm_splat_u8((int32_t)p->min + flip)),
                          bm_splat_u8((int32_t)p->max + flip));
    return vi_xor(words, bm_splat_u8(flip));
}

#endif
