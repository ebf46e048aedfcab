/* Vectors of integers, on AVX2. The portable vi.h says what each function means. */
#ifndef BM_RUNTIME_VI_H
#define BM_RUNTIME_VI_H

#include "runtime/kernel.h"

#define VI_IS_NATIVE 1
#define VI_BYTES 32
#define VI_REGISTERS 16

typedef __m256i vi;

/* Hides where a running value came from. Otherwise gcc keeps one copy of it for each lane size that
 * the intrinsics cast it to, and moves or spills them on every turn of the loop. */
BM_INLINE vi vi_opaque(vi a)
{
    __asm__("" : "+x"(a));
    return a;
}

BM_INLINE vi vi_load(const void *x)
{
    return _mm256_loadu_si256((const vi *)x);
}
BM_INLINE void vi_store(void *y, vi a)
{
    _mm256_storeu_si256((vi *)y, a);
}
BM_INLINE vi vi_splat_i32(int32_t x)
{
    return _mm256_set1_epi32(x);
}
BM_INLINE vi vi_splat_i16(int32_t x)
{
    return _mm256_set1_epi16((int16_t)x);
}
BM_INLINE vi vi_splat_low_byte(const int32_t *x)
{
    return _mm256_set1_epi8(*(const char *)x);
}

BM_INLINE vi vi_load_lanes(const uint8_t *x, ptrdiff_t step)
{
    return _mm256_inserti128_si256(_mm256_castsi128_si256(_mm_loadu_si128((const __m128i *)x)),
                                   _mm_loadu_si128((const __m128i *)(x + step)), 1);
}

BM_INLINE vi vi_load_8_as_16(const void *x, int is_signed)
{
    __m128i narrow = _mm_loadu_si128((const __m128i *)x);
    return is_signed ? _mm256_cvtepi8_epi16(narrow) : _mm256_cvtepu8_epi16(narrow);
}
BM_INLINE vi vi_load_8_as_32(const void *x, int is_signed)
{
    __m128i narrow = _mm_loadl_epi64((const __m128i *)x);
    return is_signed ? _mm256_cvtepi8_epi32(narrow) : _mm256_cvtepu8_epi32(narrow);
}
BM_INLINE vi vi_load_16_as_32(const void *x, int is_signed)
{
    __m128i narrow = _mm_loadu_si128((const __m128i *)x);
    return is_signed ? _mm256_cvtepi16_epi32(narrow) : _mm256_cvtepu16_epi32(narrow);
}

BM_INLINE void vi_store_narrow(void *y, vi a, int bytes, ptrdiff_t count)
{
    if (bytes < 4) {
        a = _mm256_and_si256(a, vi_splat_i32(bytes == 1 ? 0xff : 0xffff));
        __m128i packed =
            _mm_packus_epi32(_mm256_castsi256_si128(a), _mm256_extracti128_si256(a, 1));
        a = _mm256_zextsi128_si256(bytes == 1 ? _mm_packus_epi16(packed, packed) : packed);
    }
    if (count >= 8 && bytes == 1) {
        _mm_storel_epi64((__m128i *)y, _mm256_castsi256_si128(a));
    } else {
        uint8_t all[VI_BYTES];
        vi_store(all, a);
        memcpy(y, all, (size_t)(BM_MIN(count, 8) * bytes));
    }
}

BM_INLINE vi vi_narrow_u8(vi a, vi b, vi c, vi d, int32_t offset)
{
    vi first = _mm256_adds_epi16(_mm256_packs_epi32(a, b), vi_splat_i16(offset));
    vi second = _mm256_adds_epi16(_mm256_packs_epi32(c, d), vi_splat_i16(offset));
    return _mm256_permutevar8x32_epi32(_mm256_packus_epi16(first, second),
                                       _mm256_setr_epi32(0, 4, 1, 5, 2, 6, 3, 7));
}

BM_INLINE vi vi_even_u8(vi a, vi b)
{
    const vi low = vi_splat_i16(255);
    return _mm256_permute4x64_epi64(
        _mm256_packus_epi16(_mm256_and_si256(a, low), _mm256_and_si256(b, low)), 0xd8);
}

BM_INLINE vi vi_zip_u8(vi a, vi b, int half)
{
    return half ? _mm256_unpackhi_epi8(a, b) : _mm256_unpacklo_epi8(a, b);
}

BM_INLINE void vi_store_floats(float *y, vi a, float scale)
{
    _mm256_storeu_ps(y, _mm256_mul_ps(_mm256_cvtepi32_ps(a), _mm256_set1_ps(scale)));
}

BM_INLINE vi vi_round_floats(const float *x, float scale)
{
    __m256 a = _mm256_mul_ps(_mm256_loadu_ps(x), _mm256_set1_ps(scale));
    a = _mm256_and_ps(a, _mm256_cmp_ps(a, a, _CMP_ORD_Q));
    a = _mm256_max_ps(_mm256_min_ps(a, _mm256_set1_ps(0x1p30F)), _mm256_set1_ps(-0x1p30F));
    return _mm256_cvtps_epi32(a);
}

BM_INLINE int vi_any(vi a)
{
    return !_mm256_testz_si256(a, a);
}
BM_INLINE vi vi_and(vi a, vi b)
{
    return _mm256_and_si256(a, b);
}
BM_INLINE vi vi_xor(vi a, vi b)
{
    return _mm256_xor_si256(a, b);
}

BM_INLINE uint64_t vi_bits_u8(vi a, int bit)
{
    return (uint32_t)_mm256_movemask_epi8(_mm256_slli_epi16(a, 7 - bit));
}

/* Each byte counts for itself, by a table of half bytes. */
#define VI_TALLY_TURNS 31
BM_INLINE vi vi_tally_bits(vi tally, vi a)
{
    const vi table =
        _mm256_broadcastsi128_si256(_mm_setr_epi8(0, 1, 1, 2, 1, 2, 2, 3, 1, 2, 2, 3, 2, 3, 3, 4));
    const vi half = _mm256_set1_epi8(15);
    vi low = _mm256_shuffle_epi8(table, vi_and(a, half));
    vi high = _mm256_shuffle_epi8(table, vi_and(_mm256_srli_epi16(a, 4), half));
    return vi_opaque(_mm256_add_epi8(tally, _mm256_add_epi8(low, high)));
}
BM_INLINE vi vi_tally_sum(vi a)
{
    return _mm256_madd_epi16(_mm256_maddubs_epi16(a, _mm256_set1_epi8(1)), _mm256_set1_epi16(1));
}

BM_INLINE vi vi_max_u8(vi a, vi b)
{
    return vi_opaque(_mm256_max_epu8(a, b));
}
BM_INLINE vi vi_min_u8(vi a, vi b)
{
    return _mm256_min_epu8(a, b);
}
BM_INLINE vi vi_max_i8(vi a, vi b)
{
    return vi_opaque(_mm256_max_epi8(a, b));
}
BM_INLINE vi vi_sub_u8(vi a, vi b)
{
    return _mm256_sub_epi8(a, b);
}
BM_INLINE vi vi_excess_u8(vi a, vi b)
{
    return _mm256_subs_epu8(a, b);
}

/* A shuffle looks up 16 entries, and gives 0 for a negative index. Each part is XORed with the one
 * before, so that the parts up to an index's own cancel down to its entry. A table of 256
 * is two such chains. */
typedef struct {
    vi part[16];
} vi_table;

BM_INLINE void vi_table_load(vi_table *table, const uint8_t *entries, int count)
{
    vi before = vi_splat_i32(0);
    BM_UNROLL
    for (int i = 0; i < 16; i++) {
        const __m128i *from = (const __m128i *)entries + (i < count >> 4 ? i : 0);
        vi part = _mm256_broadcastsi128_si256(_mm_loadu_si128(from));
        table->part[i] = i == 8 ? part : vi_xor(part, before);
        before = part;
    }
}
BM_INLINE vi vi_look_up_chain(const vi *part, int parts, vi a, int may_be_negative)
{
    vi found = _mm256_shuffle_epi8(part[0], a);
    BM_UNROLL
    for (int i = 1; i < parts; i++) {
        a = may_be_negative ? _mm256_subs_epi8(a, _mm256_set1_epi8(16))
                            : _mm256_sub_epi8(a, _mm256_set1_epi8(16));
        found = vi_xor(found, _mm256_shuffle_epi8(part[i], a));
    }
    return found;
}
BM_INLINE vi vi_look_up(const vi_table *table, int count, vi a)
{
    if (count == 256)
        return vi_xor(vi_look_up_chain(table->part, 8, a, 1),
                      vi_look_up_chain(table->part + 8, 8, vi_xor(a, vi_splat_i16(0x8080)), 1));
    a = _mm256_min_epu8(a, _mm256_set1_epi8((char)(count - 1)));
    return count == 64 ? vi_look_up_chain(table->part, 4, a, 0)
                       : vi_look_up_chain(table->part, 8, a, 0);
}

BM_INLINE vi vi_add_i16(vi a, vi b)
{
    return vi_opaque(_mm256_add_epi16(a, b));
}
BM_INLINE vi vi_sub_i16(vi a, vi b)
{
    return vi_opaque(_mm256_sub_epi16(a, b));
}
BM_INLINE vi vi_mul_i16(vi a, vi b)
{
    return _mm256_mullo_epi16(a, b);
}
BM_INLINE vi vi_min_i16(vi a, vi b)
{
    return _mm256_min_epi16(a, b);
}
BM_INLINE vi vi_max_i16(vi a, vi b)
{
    return _mm256_max_epi16(a, b);
}
BM_INLINE vi vi_left_i16(vi a, int bits)
{
    return _mm256_slli_epi16(a, bits);
}
BM_INLINE vi vi_right_u16(vi a, int bits)
{
    return _mm256_srli_epi16(a, bits);
}
BM_INLINE vi vi_right_i16(vi a, int bits)
{
    return _mm256_srai_epi16(a, bits);
}

BM_INLINE vi vi_add_i32(vi a, vi b)
{
    return _mm256_add_epi32(a, b);
}
BM_INLINE vi vi_sub_i32(vi a, vi b)
{
    return _mm256_sub_epi32(a, b);
}
BM_INLINE vi vi_mul_i32(vi a, vi b)
{
    return _mm256_mullo_epi32(a, b);
}
BM_INLINE vi vi_mul_high_i32(vi a, vi b)
{
    vi even = _mm256_mul_epi32(a, b);
    vi odd = _mm256_mul_epi32(_mm256_shuffle_epi32(a, 0xf5), _mm256_shuffle_epi32(b, 0xf5));
    return _mm256_blend_epi32(_mm256_shuffle_epi32(even, 0xf5), odd, 0xaa);
}
BM_INLINE vi vi_min_i32(vi a, vi b)
{
    return _mm256_min_epi32(a, b);
}
BM_INLINE vi vi_max_i32(vi a, vi b)
{
    return _mm256_max_epi32(a, b);
}
BM_INLINE vi vi_left_i32(vi a, int bits)
{
    return _mm256_slli_epi32(a, bits);
}
BM_INLINE vi vi_right_each_i32(vi a, vi bits)
{
    return _mm256_srav_epi32(a, bits);
}
BM_INLINE vi vi_right_i32(vi a, int bits)
{
    return _mm256_srai_epi32(a, bits);
}

BM_INLINE vi vi_dot_i16(vi sum, vi a, vi b)
{
    return vi_opaque(vi_add_i32(sum, _mm256_madd_epi16(a, b)));
}
/* The instruction multiplies unsigned bytes by signed ones, and saturates as it adds each pair. So
 * the weights' sizes are the unsigned side, and a is complemented where they are negative: then a
 * pair lies within 2 * 128 * -128. */
#define VI_SPREAD 2
BM_INLINE vi vi_dot_bytes(vi sum, vi a, const uint8_t *weights, int is_spread)
{
    vi size = is_spread ? vi_load(weights) : _mm256_abs_epi8(vi_load(weights));
    vi sign = is_spread ? vi_load(weights + VI_BYTES)
                        : _mm256_cmpgt_epi8(vi_splat_i32(0), vi_load(weights));
    return vi_dot_i16(sum, _mm256_maddubs_epi16(size, vi_xor(a, sign)), vi_splat_i16(1));
}
BM_INLINE vi vi_dot_two_steps(vi sum, vi a, const uint8_t *a_weights, vi b,
                              const uint8_t *b_weights)
{
    a = _mm256_maddubs_epi16(vi_load(a_weights), vi_xor(a, vi_load(a_weights + VI_BYTES)));
    b = _mm256_maddubs_epi16(vi_load(b_weights), vi_xor(b, vi_load(b_weights + VI_BYTES)));
    return vi_dot_i16(sum, _mm256_add_epi16(a, b), vi_splat_i16(1));
}

/* vi_scale_i32() on the even lanes, with shifts in 64-bit lanes. */
BM_INLINE vi vi_scale_even(vi a, vi multiplier, vi shift, int ties_to_even)
{
    const vi one = _mm256_set1_epi64x(1);
    vi product = _mm256_mul_epi32(a, multiplier);
    vi unit = _mm256_sllv_epi64(one, shift);
    if (ties_to_even)
        unit = _mm256_sub_epi64(unit, _mm256_andnot_si256(_mm256_srlv_epi64(product, shift), one));
    product = _mm256_add_epi64(product, _mm256_srli_epi64(unit, 1));
    /* There is no arithmetic shift, so negative products are shifted as their complements. */
    vi sign = _mm256_cmpgt_epi64(_mm256_setzero_si256(), product);
    return vi_xor(_mm256_srlv_epi64(vi_xor(product, sign), shift), sign);
}
BM_INLINE vi vi_scale_i32(vi a, vi multiplier, vi shift, int ties_to_even)
{
    vi even = vi_scale_even(a, multiplier, vi_and(shift, _mm256_set1_epi64x(255)), ties_to_even);
    vi odd = vi_scale_even(_mm256_srli_epi64(a, 32), _mm256_srli_epi64(multiplier, 32),
                           _mm256_srli_epi64(shift, 32), ties_to_even);
    return _mm256_blend_epi32(even, _mm256_slli_epi64(odd, 32), 0xaa);
}

#endif
