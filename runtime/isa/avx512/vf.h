/* Vectors of sixteen floats, on AVX-512. The portable vf.h says what each function means. */
#ifndef BM_RUNTIME_VF_H
#define BM_RUNTIME_VF_H

#include "runtime/kernel.h"

#define VF_LANES 16
#define VF_REGISTERS 32

typedef __m512 vf;
typedef __mmask16 vf_mask;

BM_INLINE vf vf_splat(float x)
{
    return _mm512_set1_ps(x);
}
BM_INLINE vf vf_zero(void)
{
    return _mm512_setzero_ps();
}
BM_INLINE vf vf_load(const float *x)
{
    return _mm512_loadu_ps(x);
}
BM_INLINE void vf_store(float *y, vf a)
{
    _mm512_storeu_ps(y, a);
}

BM_INLINE vf vf_load_upto(const float *x, ptrdiff_t count)
{
    if (count >= VF_LANES)
        return vf_load(x);
    return _mm512_maskz_loadu_ps((vf_mask)((1U << count) - 1), x);
}
BM_INLINE void vf_store_upto(float *y, vf a, ptrdiff_t count)
{
    if (count >= VF_LANES)
        vf_store(y, a);
    else
        _mm512_mask_storeu_ps(y, (vf_mask)((1U << count) - 1), a);
}

BM_INLINE vf vf_add(vf a, vf b)
{
    return _mm512_add_ps(a, b);
}
BM_INLINE vf vf_sub(vf a, vf b)
{
    return _mm512_sub_ps(a, b);
}
BM_INLINE vf vf_mul(vf a, vf b)
{
    return _mm512_mul_ps(a, b);
}
BM_INLINE vf vf_div(vf a, vf b)
{
    return _mm512_div_ps(a, b);
}
BM_INLINE vf vf_fma(vf a, vf b, vf c)
{
    return _mm512_fmadd_ps(a, b, c);
}
BM_INLINE vf vf_min(vf a, vf b)
{
    return _mm512_min_ps(a, b);
}
BM_INLINE vf vf_max(vf a, vf b)
{
    return _mm512_max_ps(a, b);
}
BM_INLINE vf vf_sqrt(vf a)
{
    return _mm512_sqrt_ps(a);
}
BM_INLINE vf vf_abs(vf a)
{
    return _mm512_andnot_ps(vf_splat(-0.0F), a);
}
BM_INLINE vf vf_neg(vf a)
{
    return _mm512_xor_ps(vf_splat(-0.0F), a);
}
BM_INLINE vf vf_copysign(vf size, vf sign)
{
    return _mm512_or_ps(vf_abs(size), _mm512_and_ps(vf_splat(-0.0F), sign));
}
BM_INLINE vf vf_round(vf a)
{
    return _mm512_roundscale_ps(a, _MM_FROUND_TO_NEAREST_INT | _MM_FROUND_NO_EXC);
}
BM_INLINE vf vf_floor(vf a)
{
    return _mm512_roundscale_ps(a, _MM_FROUND_TO_NEG_INF | _MM_FROUND_NO_EXC);
}
BM_INLINE vf vf_ceil(vf a)
{
    return _mm512_roundscale_ps(a, _MM_FROUND_TO_POS_INF | _MM_FROUND_NO_EXC);
}
BM_INLINE vf vf_trunc(vf a)
{
    return _mm512_roundscale_ps(a, _MM_FROUND_TO_ZERO | _MM_FROUND_NO_EXC);
}
BM_INLINE vf_mask vf_equal(vf a, vf b)
{
    return _mm512_cmp_ps_mask(a, b, _CMP_EQ_OQ);
}
BM_INLINE vf_mask vf_less(vf a, vf b)
{
    return _mm512_cmp_ps_mask(a, b, _CMP_LT_OQ);
}
BM_INLINE vf_mask vf_less_equal(vf a, vf b)
{
    return _mm512_cmp_ps_mask(a, b, _CMP_LE_OQ);
}
BM_INLINE vf_mask vf_is_nan(vf a)
{
    return _mm512_cmp_ps_mask(a, a, _CMP_UNORD_Q);
}
BM_INLINE vf vf_select(vf_mask m, vf yes, vf no)
{
    return _mm512_mask_blend_ps(m, no, yes);
}
BM_INLINE float vf_sum(vf a)
{
    return _mm512_reduce_add_ps(a);
}
BM_INLINE float vf_largest(vf a)
{
    return _mm512_reduce_max_ps(a);
}
BM_INLINE float vf_smallest(vf a)
{
    return _mm512_reduce_min_ps(a);
}
/* Four perfect shuffles. */
BM_INLINE void vf_transpose(vf *v)
{
    __m512i low = _mm512_setr_epi32(0, 16, 1, 17, 2, 18, 3, 19, 4, 20, 5, 21, 6, 22, 7, 23);
    __m512i high = _mm512_add_epi32(low, _mm512_set1_epi32(8));
    BM_UNROLL
    for (int round = 0; round < 4; round++) {
        vf mixed[16];
        BM_UNROLL
        for (int i = 0; i < 16; i++)
            mixed[i] = _mm512_permutex2var_ps(v[i / 2], i % 2 ? high : low, v[i / 2 + 8]);
        BM_UNROLL
        for (int i = 0; i < 16; i++)
            v[i] = mixed[i];
    }
}
BM_INLINE vf vf_scale(vf a, vf n)
{
    return _mm512_scalef_ps(a, n);
}
BM_INLINE vf vf_pow2(vf n)
{
    return vf_scale(vf_splat(1.0F), n);
}
BM_INLINE vf vf_exponent(vf a)
{
    return _mm512_getexp_ps(a);
}
BM_INLINE vf vf_mantissa(vf a)
{
    return _mm512_getmant_ps(a, _MM_MANT_NORM_1_2, _MM_MANT_SIGN_zero);
}

#endif
