/* Vectors of bytes at the end of a tensor, and in pairs of 16-bit lanes. */
#ifndef BM_RUNTIME_BYTE_VECTOR_H
#define BM_RUNTIME_BYTE_VECTOR_H

#include "vi.h"

/* Each touches no more than `room` bytes, which is positive. The lanes past them load as 0. */
BM_INLINE vi bm_load_upto(const uint8_t *x, ptrdiff_t room)
{
    if (room >= VI_BYTES)
        return vi_load(x);
    uint8_t all[VI_BYTES] = {0};
    memcpy(all, x, (size_t)room % VI_BYTES);
    return vi_load(all);
}

BM_INLINE void bm_store_upto(uint8_t *y, vi a, ptrdiff_t room)
{
    if (room >= VI_BYTES) {
        vi_store(y, a);
        return;
    }
    uint8_t all[VI_BYTES];
    vi_store(all, a);
    memcpy(y, all, (size_t)room % VI_BYTES);
}

/* Sets at least `count` bytes, in whole vectors. */
BM_INLINE void bm_fill_vectors(uint8_t *y, vi value, ptrdiff_t count)
{
    for (ptrdiff_t i = 0; i < count; i += VI_BYTES)
        vi_store(y + i, vi_opaque(value)); /* or it may become a call to memset() */
}

BM_INLINE vi bm_splat_u8(int32_t byte)
{
    return vi_splat_i16((byte & 255) * 0x101);
}

BM_INLINE vi bm_clamp_i16(vi a, int32_t min, int32_t max)
{
    return vi_min_i16(vi_max_i16(a, vi_splat_i16(min)), vi_splat_i16(max));
}

/* The low or the high byte of each 16-bit lane, widened. Nothing has to change places. */
BM_INLINE vi bm_low_bytes(vi a, int is_signed)
{
    return is_signed ? vi_right_i16(vi_left_i16(a, 8), 8) : vi_and(a, vi_splat_i16(255));
}

BM_INLINE vi bm_high_bytes(vi a, int is_signed)
{
    return is_signed ? vi_right_i16(a, 8) : vi_right_u16(a, 8);
}

/* A result stage for words of at most 8 bits, on 16-bit lanes. */
struct bm_byte_result_params {
    int32_t zero;
    int32_t min, max;           /* less the zero point */
    int32_t safe_min, safe_max; /* likewise: what does not overflow */
};

/* Whether any of the first `count` sums overflows. */
BM_INLINE int bm_bytes_overflow(const struct bm_byte_result_params *p, vi low, vi high,
                                ptrdiff_t count)
{
    vi bad_low = vi_xor(low, bm_clamp_i16(low, p->safe_min, p->safe_max));
    vi bad_high = vi_xor(high, bm_clamp_i16(high, p->safe_min, p->safe_max));
    if (!vi_any(vi_max_u8(bad_low, bad_high)))
        return 0;
    /* Each lane's two bytes become one, in the place of the sum's word. */
    bad_low = vi_max_u8(bm_low_bytes(bad_low, 0), bm_high_bytes(bad_low, 0));
    bad_high = vi_max_u8(bm_low_bytes(bad_high, 0), bm_high_bytes(bad_high, 0));
    uint8_t bad[VI_BYTES];
    vi_store(bad, vi_xor(bad_low, vi_left_i16(bad_high, 8)));
    return vi_any(bm_load_upto(bad, count));
}

/* Stores up to `count` words, from sums that are already shifted. */
BM_INLINE void bm_store_byte_pairs(const struct bm_byte_result_params *p, uint8_t *y, vi low,
                                   vi high, ptrdiff_t count, int32_t *overflow)
{
    if (overflow && (p->safe_min > INT16_MIN || p->safe_max < INT16_MAX) &&
        bm_bytes_overflow(p, low, high, count))
        *overflow = 1;
    low = vi_add_i16(bm_clamp_i16(low, p->min, p->max), vi_splat_i16(p->zero));
    high = vi_add_i16(bm_clamp_i16(high, p->min, p->max), vi_splat_i16(p->zero));
    bm_store_upto(y, vi_xor(bm_low_bytes(low, 0), vi_left_i16(high, 8)), count);
}

#endif
