/* Vectors of integers, on AVX-512. The portable vi.h says what each function means. */
#ifndef BM_RUNTIME_VI_H
#define BM_RUNTIME_VI_H

#include "runtime/kernel.h"

#define VI_IS_NATIVE 1
#define VI_BYTES 64
#define VI_REGISTERS 32

typedef __m512i vi;

/* Hides where a running value came from. Otherwise gcc keeps one copy of it for each lane size that
 * the intrinsics cast it to, and moves or spills them on every turn of the loop. */
BM_INLINE vi vi_opaque(vi a)
{
    __asm__("" : "+v"(a));
    return a;
}

BM_INLINE vi vi_load(const void *x)
{
    return _mm512_loadu_si512((const vi *)x);
}
BM_INLINE void vi_store(void *y, vi a)
{
    _mm512_storeu_si512((vi *)y, a);
}
BM_INLINE vi vi_splat_i32(int32_t x)
{
    return _mm512_set1_epi32(x);
}
BM_INLINE vi vi_splat_i16(int32_t x)
{
    return _mm512_set1_epi16((int16_t)x);
}
BM_INLINE vi vi_splat_low_byte(const int32_t *x)
{
    return _mm512_set1_epi8(*(const char *)x);
}

BM_INLINE vi vi_load_lanes(const uint8_t *x, ptrdiff_t step)
{
    vi a = _mm512_broadcast_i32x4(_mm_loadu_si128((const __m128i *)x));
    a = _mm512_inserti32x4(a, _mm_loadu_si128((const __m128i *)(x + step)), 1);
    a = _mm512_inserti32x4(a, _mm_loadu_si128((const __m128i *)(x + 2 * step)), 2);
    return _mm512_inserti32x4(a, _mm_loadu_si128((const __m128i *)(x + 3 * step)), 3);
}

BM_INLINE vi vi_load_8_as_16(const void *x, int is_signed)
{
    __m256i narrow = _mm256_loadu_si256((const __m256i *)x);
    return is_signed ? _mm512_cvtepi8_epi16(narrow) : _mm512_cvtepu8_epi16(narrow);
}
BM_INLINE vi vi_load_8_as_32(const void *x, int is_signed)
{
    __m128i narrow = _mm_loadu_si128((const __m128i *)x);
    return is_signed ? _mm512_cvtepi8_epi32(narrow) : _mm512_cvtepu8_epi32(narrow);
}
BM_INLINE vi vi_load_16_as_32(const void *x, int is_signed)
{
    __m256i narrow = _mm256_loadu_si256((const __m256i *)x);
    return is_signed ? _mm512_cvtepi16_epi32(narrow) : _mm512_cvtepu16_epi32(narrow);
}

BM_INLINE void vi_store_narrow(void *y, vi a, int bytes, ptrdiff_t count)
{
    __mmask16 lanes = (__mmask16)(count >= 16 ? 0xffff : (1 << count) - 1);
    if (bytes == 1)
        _mm_mask_storeu_epi8(y, lanes, _mm512_cvtepi32_epi8(a));
    else if (bytes == 2)
        _mm256_mask_storeu_epi16(y, lanes, _mm512_cvtepi32_epi16(a));
    else
        _mm512_mask_storeu_epi32(y, lanes, a);
}

BM_INLINE vi vi_narrow_u8(vi a, vi b, vi c, vi d, int32_t offset)
{
    const vi order = _mm512_set_epi32(15, 11, 7, 3, 14, 10, 6, 2, 13, 9, 5, 1, 12, 8, 4, 0);
    vi first = _mm512_adds_epi16(_mm512_packs_epi32(a, b), vi_splat_i16(offset));
    vi second = _mm512_adds_epi16(_mm512_packs_epi32(c, d), vi_splat_i16(offset));
    return _mm512_permutexvar_epi32(order, _mm512_packus_epi16(first, second));
}

BM_INLINE vi vi_even_u8(vi a, vi b)
{
    const vi low = vi_splat_i16(255);
    return _mm512_permutexvar_epi64(
        _mm512_set_epi64(7, 5, 3, 1, 6, 4, 2, 0),
        _mm512_packus_epi16(_mm512_and_si512(a, low), _mm512_and_si512(b, low)));
}

BM_INLINE vi vi_zip_u8(vi a, vi b, int half)
{
    return half ? _mm512_unpackhi_epi8(a, b) : _mm512_unpacklo_epi8(a, b);
}

BM_INLINE void vi_store_floats(float *y, vi a, float scale)
{
    _mm512_storeu_ps(y, _mm512_mul_ps(_mm512_cvtepi32_ps(a), _mm512_set1_ps(scale)));
}

BM_INLINE vi vi_round_floats(const float *x, float scale)
{
    __m512 a = _mm512_mul_ps(_mm512_loadu_ps(x), _mm512_set1_ps(scale));
    __mmask16 numbers = _mm512_cmp_ps_mask(a, a, _CMP_ORD_Q);
    a = _mm512_max_ps(_mm512_min_ps(a, _mm512_set1_ps(0x1p30F)), _mm512_set1_ps(-0x1p30F));
    return _mm512_maskz_cvtps_epi32(numbers, a);
}

BM_INLINE int vi_any(vi a)
{
    return _mm512_test_epi32_mask(a, a) != 0;
}
BM_INLINE vi vi_and(vi a, vi b)
{
    return _mm512_and_si512(a, b);
}
BM_INLINE vi vi_xor(vi a, vi b)
{
    return _mm512_xor_si512(a, b);
}

BM_INLINE uint64_t vi_bits_u8(vi a, int bit)
{
    return _mm512_test_epi8_mask(a, _mm512_set1_epi8((char)(1 << bit)));
}

#define VI_TALLY_TURNS (1 << 25)
BM_INLINE vi vi_tally_bits(vi tally, vi a)
{
    return vi_opaque(_mm512_add_epi32(tally, _mm512_popcnt_epi32(a)));
}
BM_INLINE vi vi_tally_sum(vi a)
{
    return a;
}

BM_INLINE vi vi_max_u8(vi a, vi b)
{
    return vi_opaque(_mm512_max_epu8(a, b));
}
BM_INLINE vi vi_min_u8(vi a, vi b)
{
    return _mm512_min_epu8(a, b);
}
BM_INLINE vi vi_max_i8(vi a, vi b)
{
    return vi_opaque(_mm512_max_epi8(a, b));
}
BM_INLINE vi vi_sub_u8(vi a, vi b)
{
    return _mm512_sub_epi8(a, b);
}
BM_INLINE vi vi_excess_u8(vi a, vi b)
{
    return _mm512_subs_epu8(a, b);
}

typedef struct {
    vi part[4];
} vi_table;

BM_INLINE void vi_table_load(vi_table *table, const uint8_t *entries, int count)
{
    BM_UNROLL
    for (int i = 0; i < 4; i++)
        table->part[i] = vi_load(entries + (i * VI_BYTES & (count - 1)));
}
BM_INLINE vi vi_look_up(const vi_table *table, int count, vi a)
{
    const vi *part = table->part;
    if (count == 256)
        return _mm512_mask_blend_epi8(_mm512_movepi8_mask(a),
                                      _mm512_permutex2var_epi8(part[0], a, part[1]),
                                      _mm512_permutex2var_epi8(part[2], a, part[3]));
    a = _mm512_min_epu8(a, _mm512_set1_epi8((char)(count - 1)));
    return count == 64 ? _mm512_permutexvar_epi8(a, part[0])
                       : _mm512_permutex2var_epi8(part[0], a, part[1]);
}

BM_INLINE vi vi_add_i16(vi a, vi b)
{
    return vi_opaque(_mm512_add_epi16(a, b));
}
BM_INLINE vi vi_sub_i16(vi a, vi b)
{
    return vi_opaque(_mm512_sub_epi16(a, b));
}
BM_INLINE vi vi_mul_i16(vi a, vi b)
{
    return _mm512_mullo_epi16(a, b);
}
BM_INLINE vi vi_min_i16(vi a, vi b)
{
    return _mm512_min_epi16(a, b);
}
BM_INLINE vi vi_max_i16(vi a, vi b)
{
    return _mm512_max_epi16(a, b);
}
BM_INLINE vi vi_left_i16(vi a, int bits)
{
    return _mm512_slli_epi16(a, (uint8_t)bits);
}
BM_INLINE vi vi_right_u16(vi a, int bits)
{
    return _mm512_srli_epi16(a, (uint8_t)bits);
}
BM_INLINE vi vi_right_i16(vi a, int bits)
{
    return _mm512_srai_epi16(a, (uint8_t)bits);
}

BM_INLINE vi vi_add_i32(vi a, vi b)
{
    return _mm512_add_epi32(a, b);
}
BM_INLINE vi vi_sub_i32(vi a, vi b)
{
    return _mm512_sub_epi32(a, b);
}
BM_INLINE vi vi_mul_i32(vi a, vi b)
{
    return _mm512_mullo_epi32(a, b);
}
BM_INLINE vi vi_mul_high_i32(vi a, vi b)
{
    vi even = _mm512_mul_epi32(a, b);
    vi odd = _mm512_mul_epi32(_mm512_srli_epi64(a, 32), _mm512_srli_epi64(b, 32));
    return _mm512_mask_shuffle_epi32(odd, 0x5555, even, _MM_PERM_DDBB);
}
BM_INLINE vi vi_min_i32(vi a, vi b)
{
    return _mm512_min_epi32(a, b);
}
BM_INLINE vi vi_max_i32(vi a, vi b)
{
    return _mm512_max_epi32(a, b);
}
BM_INLINE vi vi_left_i32(vi a, int bits)
{
    return _mm512_slli_epi32(a, (uint8_t)bits);
}
BM_INLINE vi vi_right_each_i32(vi a, vi bits)
{
    return _mm512_srav_epi32(a, bits);
}
BM_INLINE vi vi_right_i32(vi a, int bits)
{
    return _mm512_srai_epi32(a, (uint8_t)bits);
}

BM_INLINE vi vi_dot_i16(vi sum, vi a, vi b)
{
    return vi_opaque(_mm512_dpwssd_epi32(sum, a, b));
}
#define VI_SPREAD 1
BM_INLINE vi vi_dot_bytes(vi sum, vi a, const uint8_t *weights, int is_spread)
{
    const vi b = vi_load(weights);
    (void)is_spread;
    return vi_opaque(_mm512_dpbusd_epi32(sum, a, b));
}
BM_INLINE vi vi_dot_two_steps(vi sum, vi a, const uint8_t *a_weights, vi b,
                              const uint8_t *b_weights)
{
    return vi_dot_bytes(vi_dot_bytes(sum, a, a_weights, 1), b, b_weights, 1);
}

/* vi_scale_i32() on the even lanes, with shifts in 64-bit lanes. */
BM_INLINE vi vi_scale_even(vi a, vi multiplier, vi shift, int ties_to_even)
{
    const vi one = _mm512_set1_epi64(1);
    vi product = _mm512_mul_epi32(a, multiplier);
    vi unit = _mm512_sllv_epi64(one, shift);
    if (ties_to_even)
        unit = _mm512_sub_epi64(unit, _mm512_andnot_si512(_mm512_srlv_epi64(product, shift), one));
    product = _mm512_add_epi64(product, _mm512_srli_epi64(unit, 1));
    return _mm512_srav_epi64(product, shift);
}
BM_INLINE vi vi_scale_i32(vi a, vi multiplier, vi shift, int ties_to_even)
{
    vi even = vi_scale_even(a, multiplier, vi_and(shift, _mm512_set1_epi64(255)), ties_to_even);
    vi odd = vi_scale_even(_mm512_srli_epi64(a, 32), _mm512_srli_epi64(multiplier, 32),
                           _mm512_srli_epi64(shift, 32), ties_to_even);
    return _mm512_mask_blend_epi32(0xaaaa, even, _mm512_slli_epi64(odd, 32));
}

#endif
