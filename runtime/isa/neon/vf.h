/* Vectors of four floats, on NEON. The portable vf.h says what each function means. */
#ifndef BM_RUNTIME_VF_H
#define BM_RUNTIME_VF_H

#include "runtime/kernel.h"

#define VF_LANES 4
#define VF_REGISTERS 32

typedef float32x4_t vf;
typedef uint32x4_t vf_mask;

BM_INLINE vf vf_splat(float x)
{
    return vdupq_n_f32(x);
}
BM_INLINE vf vf_zero(void)
{
    return vf_splat(0.0F);
}
BM_INLINE vf vf_load(const float *x)
{
    return vld1q_f32(x);
}
BM_INLINE void vf_store(float *y, vf a)
{
    vst1q_f32(y, a);
}

BM_INLINE vf vf_load_upto(const float *x, ptrdiff_t count)
{
    if (count >= VF_LANES)
        return vf_load(x);
    vf a = vf_zero();
    if (count > 0)
        a = vld1q_lane_f32(x, a, 0);
    if (count > 1)
        a = vld1q_lane_f32(x + 1, a, 1);
    if (count > 2)
        a = vld1q_lane_f32(x + 2, a, 2);
    return a;
}
BM_INLINE void vf_store_upto(float *y, vf a, ptrdiff_t count)
{
    if (count >= VF_LANES)
        vf_store(y, a);
    else if (count >= 2)
        vst1_f32(y, vget_low_f32(a));
    if (count == 1)
        vst1q_lane_f32(y, a, 0);
    else if (count == 3)
        vst1q_lane_f32(y + 2, a, 2);
}

BM_INLINE vf_mask vf_equal(vf a, vf b)
{
    return vceqq_f32(a, b);
}
BM_INLINE vf_mask vf_less(vf a, vf b)
{
    return vcltq_f32(a, b);
}
BM_INLINE vf_mask vf_less_equal(vf a, vf b)
{
    return vcleq_f32(a, b);
}
BM_INLINE vf_mask vf_is_nan(vf a)
{
    return vmvnq_u32(vceqq_f32(a, a));
}
BM_INLINE vf vf_select(vf_mask m, vf yes, vf no)
{
    return vbslq_f32(m, yes, no);
}

BM_INLINE vf vf_add(vf a, vf b)
{
    return vaddq_f32(a, b);
}
BM_INLINE vf vf_sub(vf a, vf b)
{
    return vsubq_f32(a, b);
}
BM_INLINE vf vf_mul(vf a, vf b)
{
    return vmulq_f32(a, b);
}
BM_INLINE vf vf_div(vf a, vf b)
{
    return vdivq_f32(a, b);
}
BM_INLINE vf vf_fma(vf a, vf b, vf c)
{
    return vfmaq_f32(c, a, b);
}

/* No single instruction gives b where either is NaN. */
BM_INLINE vf vf_min(vf a, vf b)
{
    return vf_select(vf_less(a, b), a, b);
}
BM_INLINE vf vf_max(vf a, vf b)
{
    return vf_select(vf_less(b, a), a, b);
}

BM_INLINE vf vf_sqrt(vf a)
{
    return vsqrtq_f32(a);
}
BM_INLINE vf vf_abs(vf a)
{
    return vabsq_f32(a);
}
BM_INLINE vf vf_neg(vf a)
{
    return vnegq_f32(a);
}
BM_INLINE vf vf_copysign(vf size, vf sign)
{
    return vbslq_f32(vdupq_n_u32(0x80000000), sign, size);
}
BM_INLINE vf vf_round(vf a)
{
    return vrndnq_f32(a);
}
BM_INLINE vf vf_floor(vf a)
{
    return vrndmq_f32(a);
}
BM_INLINE vf vf_ceil(vf a)
{
    return vrndpq_f32(a);
}
BM_INLINE vf vf_trunc(vf a)
{
    return vrndq_f32(a);
}

BM_INLINE float vf_sum(vf a)
{
    return vaddvq_f32(a);
}
BM_INLINE float vf_largest(vf a)
{
    return vmaxvq_f32(a);
}
BM_INLINE float vf_smallest(vf a)
{
    return vminvq_f32(a);
}

/* Two perfect shuffles. */
BM_INLINE void vf_transpose(vf *v)
{
    vf a = vzip1q_f32(v[0], v[2]), b = vzip2q_f32(v[0], v[2]);
    vf c = vzip1q_f32(v[1], v[3]), d = vzip2q_f32(v[1], v[3]);
    v[0] = vzip1q_f32(a, c);
    v[1] = vzip2q_f32(a, c);
    v[2] = vzip1q_f32(b, d);
    v[3] = vzip2q_f32(b, d);
}

BM_INLINE vf vf_pow2(vf n)
{
    int32x4_t biased = vaddq_s32(vcvtq_s32_f32(n), vdupq_n_s32(127));
    return vreinterpretq_f32_s32(vshlq_n_s32(biased, 23));
}
BM_INLINE vf vf_scale(vf a, vf n)
{
    vf most = vmaxq_f32(vminq_f32(n, vf_splat(125.0F)), vf_splat(-125.0F));
    return vf_mul(vf_mul(a, vf_pow2(most)), vf_pow2(vf_sub(n, most)));
}
BM_INLINE vf vf_exponent(vf a)
{
    return vf_sub(vcvtq_f32_u32(vshrq_n_u32(vreinterpretq_u32_f32(a), 23)), vf_splat(127.0F));
}
BM_INLINE vf vf_mantissa(vf a)
{
    return vbslq_f32(vdupq_n_u32(0x7fffff), a, vf_splat(1.0F));
}

#endif
