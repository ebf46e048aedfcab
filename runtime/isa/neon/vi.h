/* Vectors of integers, on NEON. The portable vi.h says what each function means. */
#ifndef BM_RUNTIME_VI_H
#define BM_RUNTIME_VI_H

#include "runtime/kernel.h"

#define VI_IS_NATIVE 1
#define VI_BYTES 16
#define VI_REGISTERS 32

/* A cast reads the same bits as other lanes. Sums and products are taken in unsigned lanes, because
 * gcc defines the signed intrinsics by C's operators, which may not overflow. */
typedef int32x4_t vi;

BM_INLINE vi vi_opaque(vi a)
{
    return a;
}

BM_INLINE vi vi_load(const void *x)
{
    return (vi)vld1q_u8((const uint8_t *)x);
}
BM_INLINE void vi_store(void *y, vi a)
{
    vst1q_u8((uint8_t *)y, (uint8x16_t)a);
}
BM_INLINE vi vi_splat_i32(int32_t x)
{
    return vdupq_n_s32(x);
}
BM_INLINE vi vi_splat_i16(int32_t x)
{
    return (vi)vdupq_n_u16((uint16_t)x);
}
BM_INLINE vi vi_splat_low_byte(const int32_t *x)
{
    return (vi)vld1q_dup_u8((const uint8_t *)x);
}

BM_INLINE vi vi_load_lanes(const uint8_t *x, ptrdiff_t step)
{
    (void)step;
    return vi_load(x);
}

BM_INLINE vi vi_widen_bytes(uint8x8_t a, int is_signed)
{
    return is_signed ? (vi)vmovl_s8((int8x8_t)a) : (vi)vmovl_u8(a);
}
BM_INLINE vi vi_load_8_as_16(const void *x, int is_signed)
{
    return vi_widen_bytes(vld1_u8((const uint8_t *)x), is_signed);
}
BM_INLINE vi vi_load_8_as_32(const void *x, int is_signed)
{
    uint32_t four;
    memcpy(&four, x, sizeof four);
    return vmovl_s16(vget_low_s16((int16x8_t)vi_widen_bytes(vcreate_u8(four), is_signed)));
}
BM_INLINE vi vi_load_16_as_32(const void *x, int is_signed)
{
    uint8x8_t narrow = vld1_u8((const uint8_t *)x);
    return is_signed ? vmovl_s16((int16x4_t)narrow) : (vi)vmovl_u16((uint16x4_t)narrow);
}

BM_INLINE void vi_store_narrow(void *y, vi a, int bytes, ptrdiff_t count)
{
    if (bytes < 4)
        a = (vi)vuzp1q_s16((int16x8_t)a, (int16x8_t)a);
    if (bytes < 2)
        a = (vi)vuzp1q_s8((int8x16_t)a, (int8x16_t)a);
    if (count >= 4)
        memcpy(y, &a, 4 * (size_t)bytes);
    else if (count > 0)
        memcpy(y, &a, (size_t)(count * bytes));
}

BM_INLINE vi vi_narrow_u8(vi a, vi b, vi c, vi d, int32_t offset)
{
    int16x8_t first = vqaddq_s16(vqmovn_high_s32(vqmovn_s32(a), b), vdupq_n_s16((int16_t)offset));
    int16x8_t second = vqaddq_s16(vqmovn_high_s32(vqmovn_s32(c), d), vdupq_n_s16((int16_t)offset));
    return (vi)vqmovun_high_s16(vqmovun_s16(first), second);
}

BM_INLINE vi vi_even_u8(vi a, vi b)
{
    return (vi)vuzp1q_u8((uint8x16_t)a, (uint8x16_t)b);
}

BM_INLINE vi vi_zip_u8(vi a, vi b, int half)
{
    return (vi)(half ? vzip2q_u8((uint8x16_t)a, (uint8x16_t)b)
                     : vzip1q_u8((uint8x16_t)a, (uint8x16_t)b));
}

BM_INLINE void vi_store_floats(float *y, vi a, float scale)
{
    vst1q_f32(y, vmulq_n_f32(vcvtq_f32_s32(a), scale));
}

/* The conversion saturates, and gives 0 for NaN. */
BM_INLINE vi vi_round_floats(const float *x, float scale)
{
    vi a = vcvtnq_s32_f32(vmulq_n_f32(vld1q_f32(x), scale));
    return vmaxq_s32(vminq_s32(a, vi_splat_i32(1 << 30)), vi_splat_i32(-(1 << 30)));
}

BM_INLINE int vi_any(vi a)
{
    return vmaxvq_u32((uint32x4_t)a) != 0;
}
BM_INLINE vi vi_and(vi a, vi b)
{
    return vandq_s32(a, b);
}
BM_INLINE vi vi_xor(vi a, vi b)
{
    return veorq_s32(a, b);
}

BM_INLINE uint64_t vi_bits_u8(vi a, int bit)
{
    uint8x16_t is_set = vtstq_u8((uint8x16_t)a, vdupq_n_u8((uint8_t)(1 << bit)));
    uint8x16_t bits = vandq_u8(is_set, (uint8x16_t)vdupq_n_u64(0x8040201008040201));
    return vaddv_u8(vget_low_u8(bits)) | (uint64_t)vaddv_u8(vget_high_u8(bits)) << 8;
}

/* Each byte counts for itself. */
#define VI_TALLY_TURNS 31
BM_INLINE vi vi_tally_bits(vi tally, vi a)
{
    return (vi)vaddq_u8((uint8x16_t)tally, vcntq_u8((uint8x16_t)a));
}
BM_INLINE vi vi_tally_sum(vi a)
{
    return (vi)vpaddlq_u16(vpaddlq_u8((uint8x16_t)a));
}

BM_INLINE vi vi_max_u8(vi a, vi b)
{
    return (vi)vmaxq_u8((uint8x16_t)a, (uint8x16_t)b);
}
BM_INLINE vi vi_min_u8(vi a, vi b)
{
    return (vi)vminq_u8((uint8x16_t)a, (uint8x16_t)b);
}
BM_INLINE vi vi_max_i8(vi a, vi b)
{
    return (vi)vmaxq_s8((int8x16_t)a, (int8x16_t)b);
}
BM_INLINE vi vi_sub_u8(vi a, vi b)
{
    return (vi)vsubq_u8((uint8x16_t)a, (uint8x16_t)b);
}
BM_INLINE vi vi_excess_u8(vi a, vi b)
{
    return (vi)vqsubq_u8((uint8x16_t)a, (uint8x16_t)b);
}

/* One instruction looks up 64 entries. */
typedef struct {
    uint8x16x4_t part[4];
} vi_table;

BM_INLINE void vi_table_load(vi_table *table, const uint8_t *entries, int count)
{
    BM_UNROLL
    for (int i = 0; i < 4; i++)
        table->part[i] = vld1q_u8_x4(entries + (i * 64 & (count - 1)));
}
BM_INLINE vi vi_look_up(const vi_table *table, int count, vi a)
{
    uint8x16_t index = vminq_u8((uint8x16_t)a, vdupq_n_u8((uint8_t)(count - 1)));
    uint8x16_t found = vqtbl4q_u8(table->part[0], index);
    BM_UNROLL
    for (int i = 1; i < 4; i++)
        if (i * 64 < count)
            found =
                vqtbx4q_u8(found, table->part[i], vsubq_u8(index, vdupq_n_u8((uint8_t)(i * 64))));
    return (vi)found;
}

BM_INLINE vi vi_add_i16(vi a, vi b)
{
    return (vi)vaddq_u16((uint16x8_t)a, (uint16x8_t)b);
}
BM_INLINE vi vi_sub_i16(vi a, vi b)
{
    return (vi)vsubq_u16((uint16x8_t)a, (uint16x8_t)b);
}
BM_INLINE vi vi_mul_i16(vi a, vi b)
{
    return (vi)vmulq_u16((uint16x8_t)a, (uint16x8_t)b);
}
BM_INLINE vi vi_min_i16(vi a, vi b)
{
    return (vi)vminq_s16((int16x8_t)a, (int16x8_t)b);
}
BM_INLINE vi vi_max_i16(vi a, vi b)
{
    return (vi)vmaxq_s16((int16x8_t)a, (int16x8_t)b);
}
BM_INLINE vi vi_left_i16(vi a, int bits)
{
    return (vi)vshlq_u16((uint16x8_t)a, vdupq_n_s16((int16_t)bits));
}
BM_INLINE vi vi_right_u16(vi a, int bits)
{
    return vi_left_i16(a, -bits);
}
BM_INLINE vi vi_right_i16(vi a, int bits)
{
    return (vi)vshlq_s16((int16x8_t)a, vdupq_n_s16((int16_t)-bits));
}

BM_INLINE vi vi_add_i32(vi a, vi b)
{
    return (vi)vaddq_u32((uint32x4_t)a, (uint32x4_t)b);
}
BM_INLINE vi vi_sub_i32(vi a, vi b)
{
    return (vi)vsubq_u32((uint32x4_t)a, (uint32x4_t)b);
}
BM_INLINE vi vi_mul_i32(vi a, vi b)
{
    return (vi)vmulq_u32((uint32x4_t)a, (uint32x4_t)b);
}
BM_INLINE vi vi_mul_high_i32(vi a, vi b)
{
    return vuzp2q_s32((vi)vmull_s32(vget_low_s32(a), vget_low_s32(b)), (vi)vmull_high_s32(a, b));
}
BM_INLINE vi vi_min_i32(vi a, vi b)
{
    return vminq_s32(a, b);
}
BM_INLINE vi vi_max_i32(vi a, vi b)
{
    return vmaxq_s32(a, b);
}
BM_INLINE vi vi_left_i32(vi a, int bits)
{
    return (vi)vshlq_u32((uint32x4_t)a, vi_splat_i32(bits));
}
BM_INLINE vi vi_right_each_i32(vi a, vi bits)
{
    return vshlq_s32(a, vnegq_s32(bits));
}
BM_INLINE vi vi_right_i32(vi a, int bits)
{
    return vshlq_s32(a, vi_splat_i32(-bits));
}

BM_INLINE vi vi_dot_i16(vi sum, vi a, vi b)
{
    vi low = vmull_s16(vget_low_s16((int16x8_t)a), vget_low_s16((int16x8_t)b));
    return vi_add_i32(sum, vpaddq_s32(low, vmull_high_s16((int16x8_t)a, (int16x8_t)b)));
}
#define VI_SPREAD 1
BM_INLINE vi vi_dot_bytes(vi sum, vi a, const uint8_t *weights, int is_spread)
{
    const vi b = vi_load(weights);
    (void)is_spread;
#ifdef __ARM_FEATURE_DOTPROD
    return vdotq_s32(sum, (int8x16_t)a, (int8x16_t)b);
#else
    int16x8_t low = vmull_s8(vget_low_s8((int8x16_t)a), vget_low_s8((int8x16_t)b));
    int16x8_t high = vmull_high_s8((int8x16_t)a, (int8x16_t)b);
    return vi_add_i32(sum, vpaddq_s32(vpaddlq_s16(low), vpaddlq_s16(high)));
#endif
}
BM_INLINE vi vi_dot_two_steps(vi sum, vi a, const uint8_t *a_weights, vi b,
                              const uint8_t *b_weights)
{
    return vi_dot_bytes(vi_dot_bytes(sum, a, a_weights, 1), b, b_weights, 1);
}

/* vi_scale_i32() on two lanes. The shift rounds halves up, so a tie above an even result first
 * loses 1; with no shift there are no ties. */
BM_INLINE int32x2_t vi_scale_pair(int64x2_t product, int32x2_t shift, int ties_to_even)
{
    int64x2_t right = vmovl_s32(vneg_s32(shift));
    if (ties_to_even) {
        int64x2_t is_shifted = (int64x2_t)vshrq_n_u64((uint64x2_t)right, 63);
        product = vsubq_s64(product, vbicq_s64(is_shifted, vshlq_s64(product, right)));
    }
    return vmovn_s64(vrshlq_s64(product, right));
}
BM_INLINE vi vi_scale_i32(vi a, vi multiplier, vi shift, int ties_to_even)
{
    int64x2_t low = vmull_s32(vget_low_s32(a), vget_low_s32(multiplier));
    int64x2_t high = vmull_high_s32(a, multiplier);
    return vcombine_s32(vi_scale_pair(low, vget_low_s32(shift), ties_to_even),
                        vi_scale_pair(high, vget_high_s32(shift), ties_to_even));
}

#endif
