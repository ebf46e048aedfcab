/* Vectors of floats in plain C99: four lanes and fixed loops, which compilers vectorise.
 *
 * Every instruction set defines these same functions, and the comments here hold for all. Results
 * are the same bits everywhere, but for vf_fma(), which may round once or twice, and the order of
 * vf_sum(). No pointer need be aligned. */
#ifndef BM_RUNTIME_VF_H
#define BM_RUNTIME_VF_H

#include <float.h>

#include "runtime/kernel.h"

#define VF_LANES 4
#define VF_REGISTERS 16

/* Clang splits an array into halves, and then fills only half of each register. */
typedef struct {
#if defined(__clang__) && (defined(__SSE2__) || defined(__ARM_NEON))
    float lane __attribute__((vector_size(VF_LANES * sizeof(float))));
#else
    float lane[VF_LANES];
#endif
} vf;

/* One truth value for each lane. */
typedef struct {
    int32_t lane[VF_LANES];
} vf_mask;

/* Without vector instructions, lanes stay in registers only if their loops are unrolled. On a
 * Cortex-M4 that is twice as fast, and smaller. */
#if defined(__GNUC__) && !defined(__SSE2__) && !defined(__ARM_NEON)
#define VF_FOR_LANES _Pragma("GCC unroll 4") for (int i = 0; i < VF_LANES; i++)
#else
#define VF_FOR_LANES for (int i = 0; i < VF_LANES; i++)
#endif

/* The body of a function that returns `value` in each lane i. */
#define VF_EACH(type, value)  \
    type result;              \
    VF_FOR_LANES              \
    result.lane[i] = (value); \
    return result

BM_INLINE vf vf_splat(float x)
{
    VF_EACH(vf, x);
}
BM_INLINE vf vf_zero(void)
{
    return vf_splat(0.0F);
}
BM_INLINE vf vf_load(const float *x)
{
    VF_EACH(vf, x[i]);
}
BM_INLINE void vf_store(float *y, vf a)
{
    VF_FOR_LANES y[i] = a.lane[i];
}

/* These touch only the first min(count, VF_LANES) floats; count >= 0. Other lanes load as 0. */
BM_INLINE vf vf_load_upto(const float *x, ptrdiff_t count)
{
    if (count >= VF_LANES)
        return vf_load(x);
    VF_EACH(vf, i < count ? x[i] : 0.0F);
}
BM_INLINE void vf_store_upto(float *y, vf a, ptrdiff_t count)
{
    if (count >= VF_LANES) {
        vf_store(y, a);
        return;
    }
    for (int i = 0; i < VF_LANES - 1; i++)
        if (i < count)
            y[i] = a.lane[i];
}

BM_INLINE vf vf_add(vf a, vf b)
{
    VF_EACH(vf, a.lane[i] + b.lane[i]);
}
BM_INLINE vf vf_sub(vf a, vf b)
{
    VF_EACH(vf, a.lane[i] - b.lane[i]);
}
BM_INLINE vf vf_mul(vf a, vf b)
{
    VF_EACH(vf, a.lane[i] * b.lane[i]);
}
BM_INLINE vf vf_div(vf a, vf b)
{
    VF_EACH(vf, a.lane[i] / b.lane[i]);
}

/* a * b + c. */
BM_INLINE vf vf_fma(vf a, vf b, vf c)
{
    VF_EACH(vf, a.lane[i] * b.lane[i] + c.lane[i]);
}

/* If either is NaN, these give b. So vf_max(vf_zero(), x) keeps a NaN in x. */
BM_INLINE vf vf_min(vf a, vf b)
{
    VF_EACH(vf, BM_MIN(a.lane[i], b.lane[i]));
}
BM_INLINE vf vf_max(vf a, vf b)
{
    VF_EACH(vf, BM_MAX(a.lane[i], b.lane[i]));
}

BM_INLINE vf vf_sqrt(vf a)
{
    VF_EACH(vf, sqrtf(a.lane[i]));
}
BM_INLINE vf vf_abs(vf a)
{
    VF_EACH(vf, fabsf(a.lane[i]));
}
BM_INLINE vf vf_neg(vf a)
{
    VF_EACH(vf, -a.lane[i]);
}
BM_INLINE vf vf_copysign(vf size, vf sign)
{
    VF_EACH(vf, copysignf(size.lane[i], sign.lane[i]));
}

BM_INLINE vf vf_floor(vf a)
{
    VF_EACH(vf, floorf(a.lane[i]));
}
BM_INLINE vf vf_ceil(vf a)
{
    VF_EACH(vf, ceilf(a.lane[i]));
}
BM_INLINE vf vf_trunc(vf a)
{
    VF_EACH(vf, truncf(a.lane[i]));
}

/* Comparisons are false if either side is NaN. */
BM_INLINE vf_mask vf_equal(vf a, vf b)
{
    VF_EACH(vf_mask, -(a.lane[i] == b.lane[i]));
}
BM_INLINE vf_mask vf_less(vf a, vf b)
{
    VF_EACH(vf_mask, -(a.lane[i] < b.lane[i]));
}
BM_INLINE vf_mask vf_less_equal(vf a, vf b)
{
    VF_EACH(vf_mask, -(a.lane[i] <= b.lane[i]));
}
BM_INLINE vf_mask vf_is_nan(vf a)
{
    VF_EACH(vf_mask, -(isnan(a.lane[i]) != 0));
}

BM_INLINE uint32_t vf_bits_of(float x)
{
    uint32_t bits;
    memcpy(&bits, &x, sizeof bits);
    return bits;
}
BM_INLINE float vf_from_bits(uint32_t bits)
{
    float x;
    memcpy(&x, &bits, sizeof x);
    return x;
}

/* By bits, because a choice would become a branch in each lane. */
BM_INLINE vf vf_select(vf_mask m, vf yes, vf no)
{
    VF_EACH(vf, vf_from_bits((vf_bits_of(yes.lane[i]) & (uint32_t)m.lane[i]) |
                             (vf_bits_of(no.lane[i]) & ~(uint32_t)m.lane[i])));
}

/* Halves go to even. Adding 2^23 leaves no fraction, where sums are rounded as they are written;
 * unlike a call to rintf(), that is vectorised. */
BM_INLINE vf vf_round(vf a)
{
#if FLT_EVAL_METHOD == 0 && !defined(__FAST_MATH__)
    vf whole = vf_splat(0x1p23F);
    vf rounded = vf_copysign(vf_sub(vf_add(vf_abs(a), whole), whole), a);
    return vf_select(vf_less(vf_abs(a), whole), rounded, a);
#else
    VF_EACH(vf, rintf(a.lane[i]));
#endif
}

/* Across the lanes. If one is NaN, vf_largest() and vf_smallest() may give any of them. */
BM_INLINE float vf_sum(vf a)
{
    return (a.lane[0] + a.lane[2]) + (a.lane[1] + a.lane[3]);
}
BM_INLINE float vf_largest(vf a)
{
    return BM_MAX(BM_MAX(a.lane[0], a.lane[2]), BM_MAX(a.lane[1], a.lane[3]));
}
BM_INLINE float vf_smallest(vf a)
{
    return -vf_largest(vf_neg(a));
}

/* Swaps lane j of vector i with lane i of vector j, in VF_LANES vectors. */
BM_INLINE void vf_transpose(vf *v)
{
    for (int i = 0; i < VF_LANES; i++) {
        for (int j = 0; j < i; j++) {
            float kept = v[i].lane[j];
            v[i].lane[j] = v[j].lane[i];
            v[j].lane[i] = kept;
        }
    }
}

/* 2^n, for whole n from -126 to 127. The sum leaves n + 127 in the low bits. */
BM_INLINE vf vf_pow2(vf n)
{
    VF_EACH(vf, vf_from_bits(vf_bits_of(n.lane[i] + 8388735.0F) << 23));
}

/* a * 2^n, for whole n from -250 to 250, and a from 1/2 to 2 in size or NaN. It overflows to
 * infinity, and underflows gradually. */
BM_INLINE vf vf_scale(vf a, vf n)
{
    vf most = vf_max(vf_splat(-125.0F), vf_min(vf_splat(125.0F), n));
    return vf_mul(vf_mul(a, vf_pow2(most)), vf_pow2(vf_sub(n, most)));
}

/* A positive, normal and finite a is vf_mantissa(a) * 2^vf_exponent(a), the first in [1, 2). */
BM_INLINE vf vf_exponent(vf a)
{
    VF_EACH(vf, (float)((int32_t)(vf_bits_of(a.lane[i]) >> 23) - 127));
}
BM_INLINE vf vf_mantissa(vf a)
{
    VF_EACH(vf, vf_from_bits((vf_bits_of(a.lane[i]) & 0x7fffffU) | 0x3f800000U));
}

#endif
