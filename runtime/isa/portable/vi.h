/* Vectors of integers, in plain C99: short loops of fixed length, which compilers vectorise. This
 * file defines what each function means on every instruction set.
 *
 * One type holds lanes of any size, and each function's name says how it reads them. Sums,
 * differences and products wrap unless it says otherwise. No pointer need be aligned. */
#ifndef BM_RUNTIME_VI_H
#define BM_RUNTIME_VI_H

#include "runtime/kernel.h"

#define VI_IS_NATIVE 0 /* these are not vector instructions, and some kernels are never used */
#define VI_BYTES 16
#define VI_REGISTERS 16

typedef union {
    uint8_t u8[VI_BYTES];
    int8_t i8[VI_BYTES];
    uint16_t u16[VI_BYTES / 2];
    int16_t i16[VI_BYTES / 2];
    uint32_t u32[VI_BYTES / 4];
    int32_t i32[VI_BYTES / 4];
#ifdef __clang__
    /* Passed in two registers, it would be taken apart by shifts, at a ninth of the speed. */
    uint8_t too_large_for_registers[2 * VI_BYTES];
#endif
} vi;

/* Sets each lane i of a's `field`, and returns a. */
#define VI_EACH(a, field, value)                                     \
    for (int i = 0; i < (int)(VI_BYTES / sizeof((a).field[0])); i++) \
        (a).field[i] = (value);                                      \
    return a

/* Its argument. Other instruction sets hide it from the optimiser. */
BM_INLINE vi vi_opaque(vi a)
{
    return a;
}

BM_INLINE vi vi_load(const void *x)
{
    vi a;
    memcpy(&a, x, VI_BYTES);
    return a;
}
BM_INLINE void vi_store(void *y, vi a)
{
    memcpy(y, &a, VI_BYTES);
}
BM_INLINE vi vi_splat_i32(int32_t x)
{
    vi a;
    VI_EACH(a, i32, x);
}
BM_INLINE vi vi_splat_i16(int32_t x)
{
    vi a;
    VI_EACH(a, u16, (uint16_t)x);
}
BM_INLINE vi vi_splat_low_byte(const int32_t *x)
{
    vi a;
    VI_EACH(a, u8, (uint8_t)*x);
}

/* Each 16 bytes of the vector come from `step` bytes after the last. */
BM_INLINE vi vi_load_lanes(const uint8_t *x, ptrdiff_t step)
{
    (void)step;
    return vi_load(x);
}

/* Each fills its lanes from narrower elements. */
BM_INLINE vi vi_load_8_as_16(const void *x, int is_signed)
{
    vi a;
    VI_EACH(a, i16, is_signed ? ((const int8_t *)x)[i] : ((const uint8_t *)x)[i]);
}
BM_INLINE vi vi_load_8_as_32(const void *x, int is_signed)
{
    vi a;
    VI_EACH(a, i32, is_signed ? ((const int8_t *)x)[i] : ((const uint8_t *)x)[i]);
}
BM_INLINE vi vi_load_16_as_32(const void *x, int is_signed)
{
    vi a;
    VI_EACH(a, i32, is_signed ? ((const int16_t *)x)[i] : ((const uint16_t *)x)[i]);
}

/* Stores the low 1, 2 or 4 bytes of the 32-bit lanes, but no more than `count` lanes. */
BM_INLINE void vi_store_narrow(void *y, vi a, int bytes, ptrdiff_t count)
{
    for (int i = 0; i < VI_BYTES / 4 && i < count; i++) {
        if (bytes == 1)
            ((uint8_t *)y)[i] = (uint8_t)a.u32[i];
        else if (bytes == 2)
            ((uint16_t *)y)[i] = (uint16_t)a.u32[i];
        else
            ((uint32_t *)y)[i] = a.u32[i];
    }
}

/* The 32-bit lanes of a, b, c and d in turn, plus `offset`, held to 0..255. The offset is from 0 to
 * 255. */
BM_INLINE vi vi_narrow_u8(vi a, vi b, vi c, vi d, int32_t offset)
{
    int32_t all[VI_BYTES];
    memcpy(all, &a, VI_BYTES);
    memcpy(all + VI_BYTES / 4, &b, VI_BYTES);
    memcpy(all + VI_BYTES / 2, &c, VI_BYTES);
    memcpy(all + VI_BYTES - VI_BYTES / 4, &d, VI_BYTES);
    VI_EACH(a, u8, (uint8_t)(BM_MIN(BM_MAX(all[i], -offset), 255 - offset) + offset));
}

/* The bytes at even places in a, then those in b. */
BM_INLINE vi vi_even_u8(vi a, vi b)
{
    uint8_t all[2 * VI_BYTES];
    memcpy(all, &a, VI_BYTES);
    memcpy(all + VI_BYTES, &b, VI_BYTES);
    VI_EACH(a, u8, all[i + i]);
}

/* Within each 16 bytes: the first eight of a and of b by turns, or for `half` 1, the last eight. */
BM_INLINE vi vi_zip_u8(vi a, vi b, int half)
{
    uint8_t all[2 * VI_BYTES];
    for (ptrdiff_t i = 0; i < VI_BYTES; i++) {
        all[2 * i] = a.u8[i];
        all[2 * i + 1] = b.u8[i];
    }
    return vi_load(half ? all + VI_BYTES : all);
}

/* Stores each 32-bit lane as a float, times `scale`. */
BM_INLINE void vi_store_floats(float *y, vi a, float scale)
{
    for (int i = 0; i < VI_BYTES / 4; i++)
        y[i] = (float)a.i32[i] * scale;
}

/* x * scale, rounded to even and held within 2^30 in size; 0 for NaN. */
BM_INLINE vi vi_round_floats(const float *x, float scale)
{
    vi a;
    for (int i = 0; i < VI_BYTES / 4; i++) {
        float scaled = x[i] * scale;
        scaled = isnan(scaled) ? 0 : BM_MAX(BM_MIN(scaled, 0x1p30F), -0x1p30F);
        /* rintf() would be a call, on most processors. */
        int32_t whole = (int32_t)scaled;
        float rest = scaled - (float)whole;
        float least = whole & 1 ? 0.5F : 0x1.000002p-1F;
        a.i32[i] = whole + (rest >= least) - (rest <= -least);
    }
    return a;
}

/* Whether any bit is set. */
BM_INLINE int vi_any(vi a)
{
    return (a.u32[0] | a.u32[1] | a.u32[2] | a.u32[3]) != 0;
}
BM_INLINE vi vi_and(vi a, vi b)
{
    VI_EACH(a, u32, a.u32[i] & b.u32[i]);
}
BM_INLINE vi vi_xor(vi a, vi b)
{
    VI_EACH(a, u32, a.u32[i] ^ b.u32[i]);
}

/* One bit of each byte, the first lane's lowest. */
BM_INLINE uint64_t vi_bits_u8(vi a, int bit)
{
    uint64_t bits = 0;
    for (int half = 0; half < VI_BYTES; half += 8) {
        uint64_t bytes = 0;
        BM_UNROLL
        for (int i = 0; i < 8; i++)
            bytes |= (uint64_t)a.u8[half + i] << 8 * i;
        bits |= (bytes >> bit & 0x0101010101010101) * 0x0102040810204080 >> 56 << half;
    }
    return bits;
}

/* Counting the set bits of 32-bit lanes. A tally starts as 0, takes up to VI_TALLY_TURNS vectors,
 * and means nothing until it is summed. Here each byte counts for itself. */
#define VI_TALLY_TURNS 31
BM_INLINE uint32_t vi_byte_counts(uint32_t x)
{
    x -= x >> 1 & 0x55555555;
    x = (x & 0x33333333) + (x >> 2 & 0x33333333);
    return (x + (x >> 4)) & 0x0f0f0f0f;
}
BM_INLINE vi vi_tally_bits(vi tally, vi a)
{
    VI_EACH(tally, u32, tally.u32[i] + vi_byte_counts(a.u32[i]));
}
BM_INLINE vi vi_tally_sum(vi a)
{
    VI_EACH(a, u32, ((a.u32[i] & 0x00ff00ff) + (a.u32[i] >> 8 & 0x00ff00ff)) * 0x00010001 >> 16);
}

BM_INLINE vi vi_max_u8(vi a, vi b)
{
    VI_EACH(a, u8, BM_MAX(a.u8[i], b.u8[i]));
}
BM_INLINE vi vi_min_u8(vi a, vi b)
{
    VI_EACH(a, u8, BM_MIN(a.u8[i], b.u8[i]));
}
BM_INLINE vi vi_max_i8(vi a, vi b)
{
    VI_EACH(a, i8, BM_MAX(a.i8[i], b.i8[i]));
}
BM_INLINE vi vi_sub_u8(vi a, vi b)
{
    VI_EACH(a, u8, (uint8_t)(a.u8[i] - b.u8[i]));
}
/* max(a - b, 0) */
BM_INLINE vi vi_excess_u8(vi a, vi b)
{
    return vi_sub_u8(vi_max_u8(a, b), b);
}

/* A table of 64, 128 or 256 bytes, in the form that looks up fastest. */
typedef struct {
    const uint8_t *entry;
} vi_table;

BM_INLINE void vi_table_load(vi_table *table, const uint8_t *entries, int count)
{
    (void)count;
    table->entry = entries;
}
/* An index past the end reads the last entry. */
BM_INLINE vi vi_look_up(const vi_table *table, int count, vi a)
{
    for (int i = 0; i < VI_BYTES; i++)
        a.u8[i] = BM_MIN(a.u8[i], (uint8_t)(count - 1));
    /* A word at a time: a vector is slow to load from single bytes that were just stored. */
    const uint8_t *entry = table->entry;
    BM_UNROLL
    for (int i = 0; i < VI_BYTES / 4; i++) {
        const uint32_t x = a.u32[i];
        a.u32[i] = entry[x & 255] | (uint32_t)entry[x >> 8 & 255] << 8 |
                   (uint32_t)entry[x >> 16 & 255] << 16 | (uint32_t)entry[x >> 24] << 24;
    }
    return a;
}

BM_INLINE vi vi_add_i16(vi a, vi b)
{
    VI_EACH(a, u16, (uint16_t)(a.u16[i] + b.u16[i]));
}
BM_INLINE vi vi_sub_i16(vi a, vi b)
{
    VI_EACH(a, u16, (uint16_t)(a.u16[i] - b.u16[i]));
}
BM_INLINE vi vi_mul_i16(vi a, vi b)
{
    VI_EACH(a, u16, (uint16_t)(a.i16[i] * b.i16[i]));
}
BM_INLINE vi vi_min_i16(vi a, vi b)
{
    VI_EACH(a, i16, BM_MIN(a.i16[i], b.i16[i]));
}
BM_INLINE vi vi_max_i16(vi a, vi b)
{
    VI_EACH(a, i16, BM_MAX(a.i16[i], b.i16[i]));
}
BM_INLINE vi vi_left_i16(vi a, int bits)
{
    VI_EACH(a, u16, (uint16_t)(a.u16[i] << bits));
}
BM_INLINE vi vi_right_u16(vi a, int bits)
{
    VI_EACH(a, u16, (uint16_t)(a.u16[i] >> bits));
}
BM_INLINE vi vi_right_i16(vi a, int bits)
{
    VI_EACH(a, i16, (int16_t)(a.i16[i] >> bits));
}

BM_INLINE vi vi_add_i32(vi a, vi b)
{
    VI_EACH(a, u32, a.u32[i] + b.u32[i]);
}
BM_INLINE vi vi_sub_i32(vi a, vi b)
{
    VI_EACH(a, u32, a.u32[i] - b.u32[i]);
}
BM_INLINE vi vi_mul_i32(vi a, vi b)
{
    VI_EACH(a, u32, a.u32[i] * b.u32[i]);
}
/* The high half of each signed product. */
BM_INLINE vi vi_mul_high_i32(vi a, vi b)
{
    VI_EACH(a, i32, (int32_t)((int64_t)a.i32[i] * b.i32[i] >> 32));
}
BM_INLINE vi vi_min_i32(vi a, vi b)
{
    VI_EACH(a, i32, BM_MIN(a.i32[i], b.i32[i]));
}
BM_INLINE vi vi_max_i32(vi a, vi b)
{
    VI_EACH(a, i32, BM_MAX(a.i32[i], b.i32[i]));
}
BM_INLINE vi vi_left_i32(vi a, int bits)
{
    VI_EACH(a, u32, a.u32[i] << bits);
}
/* Each lane by its own number of bits, from 0 to 31. */
BM_INLINE vi vi_right_each_i32(vi a, vi bits)
{
    VI_EACH(a, i32, a.i32[i] >> bits.i32[i]);
}
BM_INLINE vi vi_right_i32(vi a, int bits)
{
    VI_EACH(a, i32, a.i32[i] >> bits);
}

/* Adds to each 32-bit lane the products of the signed halves that share it. Nothing saturates. */
BM_INLINE vi vi_dot_i16(vi sum, vi a, vi b)
{
    for (int i = 0, k = 0; k < VI_BYTES / 2; i++, k += 2)
        sum.u32[i] += (uint32_t)(a.i16[k] * b.i16[k]) + (uint32_t)(a.i16[k + 1] * b.i16[k + 1]);
    return sum;
}
/* The same for signed bytes, by a vector of weights. Weights that are used often may be spread over
 * VI_SPREAD vectors. Two instruction sets differ, and lowering makes up for it:
 *
 *     AVX-512   a's bytes are unsigned
 *     AVX2      each negative weight is added once too; spread, they are sizes and masks of signs
 */
#define VI_SPREAD 1
BM_INLINE vi vi_dot_bytes(vi sum, vi a, const uint8_t *weights, int is_spread)
{
    const vi b = vi_load(weights);
    (void)is_spread;
    vi low = vi_mul_i16(vi_right_i16(vi_left_i16(a, 8), 8), vi_right_i16(vi_left_i16(b, 8), 8));
    vi high = vi_mul_i16(vi_right_i16(a, 8), vi_right_i16(b, 8));
    VI_EACH(sum, u32,
            sum.u32[i] + (uint32_t)((low.i32[i] >> 16) + (int16_t)low.i32[i] + (high.i32[i] >> 16) +
                                    (int16_t)high.i32[i]));
}
/* Two of those, with spread weights. The sizes of the four weights that meet each half of a lane
 * must add up to 256 or less. */
BM_INLINE vi vi_dot_two_steps(vi sum, vi a, const uint8_t *a_weights, vi b,
                              const uint8_t *b_weights)
{
    return vi_dot_bytes(vi_dot_bytes(sum, a, a_weights, 1), b, b_weights, 1);
}

/* a * multiplier / 2^shift in each 32-bit lane, exactly, with halves rounded up or to even. Shifts
 * are from 0 to 62, and the results must fit. */
BM_INLINE vi vi_scale_i32(vi a, vi multiplier, vi shift, int ties_to_even)
{
    for (int i = 0; i < VI_BYTES / 4; i++) {
        int64_t product = (int64_t)a.i32[i] * multiplier.i32[i];
        int64_t less = ties_to_even ? ~(product >> shift.i32[i]) & 1 : 0;
        int64_t half = (((int64_t)1 << shift.i32[i]) - less) >> 1;
        a.i32[i] = (int32_t)((product + half) >> shift.i32[i]);
    }
    return a;
}

#endif
