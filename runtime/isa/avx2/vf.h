/* Vectors of eight floats, on AVX2. The portable vf.h says what each function means. */
#ifndef BM_RUNTIME_VF_H
#define BM_RUNTIME_VF_H

#include "runtime/kernel.h"

#define VF_LANES 8
#define VF_REGISTERS 16

typedef __m256 vf;
typedef __m256 vf_mask;

BM_INLINE vf vf_splat(float x)
{
    return _mm256_set1_ps(x);
}
BM_INLINE vf vf_zero(void)
{
    return _mm256_setzero_ps();
}
BM_INLINE vf vf_load(const float *x)
{
    return _mm256_loadu_ps(x);
}
BM_INLINE void vf_store(float *y, vf a)
{
    _mm256_storeu_ps(y, a);
}

BM_INLINE vf vf_load_upto(const float *x, ptrdiff_t count)
{
    if (count >= VF_LANES)
        return vf_load(x);
    __m256i lanes = _mm256_setr_epi32(0, 1, 2, 3, 4, 5, 6, 7);
    return _mm256_maskload_ps(x, _mm256_cmpgt_epi32(_mm256_set1_epi32((int)count), lanes));
}

/* In pieces, because a masked store takes dozens of cycles on Zen. */
BM_INLINE void vf_store_upto(float *y, vf a, ptrdiff_t count)
{
    if (count >= VF_LANES) {
        vf_store(y, a);
        return;
    }
    __m128 rest = _mm256_castps256_ps128(a);
    if (count & 4) {
        _mm_storeu_ps(y, rest);
        rest = _mm256_extractf128_ps(a, 1);
        y += 4;
    }
    if (count & 2) {
        memcpy(y, &rest, 2 * sizeof *y);
        rest = _mm_movehl_ps(rest, rest);
        y += 2;
    }
    if (count & 1)
        _mm_store_ss(y, rest);
}

BM_INLINE vf vf_add(vf a, vf b)
{
    return _mm256_add_ps(a, b);
}
BM_INLINE vf vf_sub(vf a, vf b)
{
    return _mm256_sub_ps(a, b);
}
BM_INLINE vf vf_mul(vf a, vf b)
{
    return _mm256_mul_ps(a, b);
}
BM_INLINE vf vf_div(vf a, vf b)
{
    return _mm256_div_ps(a, b);
}
BM_INLINE vf vf_fma(vf a, vf b, vf c)
{
    return _mm256_fmadd_ps(a, b, c);
}
BM_INLINE vf vf_min(vf a, vf b)
{
    return _mm256_min_ps(a, b);
}
BM_INLINE vf vf_max(vf a, vf b)
{
    return _mm256_max_ps(a, b);
}
BM_INLINE vf vf_sqrt(vf a)
{
    return _mm256_sqrt_ps(a);
}
BM_INLINE vf vf_abs(vf a)
{
    return _mm256_andnot_ps(vf_splat(-0.0F), a);
}
BM_INLINE vf vf_neg(vf a)
{
    return _mm256_xor_ps(vf_splat(-0.0F), a);
}
BM_INLINE vf vf_copysign(vf size, vf sign)
{
    return _mm256_or_ps(vf_abs(size), _mm256_and_ps(vf_splat(-0.0F), sign));
}
BM_INLINE vf vf_round(vf a)
{
    return _mm256_round_ps(a, _MM_FROUND_TO_NEAREST_INT | _MM_FROUND_NO_EXC);
}
BM_INLINE vf vf_floor(vf a)
{
    return _mm256_round_ps(a, _MM_FROUND_TO_NEG_INF | _MM_FROUND_NO_EXC);
}
BM_INLINE vf vf_ceil(vf a)
{
    return _mm256_round_ps(a, _MM_FROUND_TO_POS_INF | _MM_FROUND_NO_EXC);
}
BM_INLINE vf vf_trunc(vf a)
{
    return _mm256_round_ps(a, _MM_FROUND_TO_ZERO | _MM_FROUND_NO_EXC);
}
BM_INLINE vf_mask vf_equal(vf a, vf b)
{
    return _mm256_cmp_ps(a, b, _CMP_EQ_OQ);
}
BM_INLINE vf_mask vf_less(vf a, vf b)
{
    return _mm256_cmp_ps(a, b, _CMP_LT_OQ);
}
BM_INLINE vf_mask vf_less_equal(vf a, vf b)
{
    return _mm256_cmp_ps(a, b, _CMP_LE_OQ);
}
BM_INLINE vf_mask vf_is_nan(vf a)
{
    return _mm256_cmp_ps(a, a, _CMP_UNORD_Q);
}
BM_INLINE vf vf_select(vf_mask m, vf yes, vf no)
{
    return _mm256_blendv_ps(no, yes, m);
}

BM_INLINE float vf_sum(vf a)
{
    __m128 half = _mm_add_ps(_mm256_castps256_ps128(a), _mm256_extractf128_ps(a, 1));
    half = _mm_add_ps(half, _mm_movehl_ps(half, half));
    return _mm_cvtss_f32(_mm_add_ss(half, _mm_movehdup_ps(half)));
}
BM_INLINE float vf_largest(vf a)
{
    __m128 half = _mm_max_ps(_mm256_castps256_ps128(a), _mm256_extractf128_ps(a, 1));
    half = _mm_max_ps(half, _mm_movehl_ps(half, half));
    return _mm_cvtss_f32(_mm_max_ss(half, _mm_movehdup_ps(half)));
}
BM_INLINE float vf_smallest(vf a)
{
    return -vf_largest(vf_neg(a));
}

BM_INLINE void vf_transpose(vf *v)
{
    vf pairs[8], fours[8];
    BM_UNROLL
    for (int i = 0; i < 8; i += 2) {
        pairs[i] = _mm256_unpacklo_ps(v[i], v[i + 1]);
        pairs[i + 1] = _mm256_unpackhi_ps(v[i], v[i + 1]);
    }
    BM_UNROLL
    for (int i = 0; i < 8; i += 2) {
        int first = i / 4 * 4 + i / 2 % 2;
        fours[i] = _mm256_shuffle_ps(pairs[first], pairs[first + 2], 0x44);
        fours[i + 1] = _mm256_shuffle_ps(pairs[first], pairs[first + 2], 0xee);
    }
    BM_UNROLL
    for (int i = 0; i < 4; i++) {
        v[i] = _mm256_permute2f128_ps(fours[i], fours[i + 4], 0x20);
        v[i + 4] = _mm256_permute2f128_ps(fours[i], fours[i + 4], 0x31);
    }
}

BM_INLINE vf vf_pow2(vf n)
{
    __m256i biased = _mm256_castps_si256(vf_add(n, vf_splat(8388735.0F)));
    return _mm256_castsi256_ps(_mm256_slli_epi32(biased, 23));
}
BM_INLINE vf vf_scale(vf a, vf n)
{
    vf most = vf_max(vf_splat(-125.0F), vf_min(vf_splat(125.0F), n));
    return vf_mul(vf_mul(a, vf_pow2(most)), vf_pow2(vf_sub(n, most)));
}
BM_INLINE vf vf_exponent(vf a)
{
    __m256i biased = _mm256_srli_epi32(_mm256_castps_si256(a), 23);
    return vf_sub(_mm256_cvtepi32_ps(biased), vf_splat(127.0F));
}
BM_INLINE vf vf_mantissa(vf a)
{
    vf fraction = _mm256_and_ps(a, _mm256_castsi256_ps(_mm256_set1_epi32(0x7fffff)));
    return _mm256_or_ps(fraction, vf_splat(1.0F));
}

#endif
