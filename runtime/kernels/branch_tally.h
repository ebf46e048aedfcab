/* Sums of a BM layer's branches, which are bytes, in 16 bits and without unpacking them. */
#ifndef BM_RUNTIME_BRANCH_TALLY_H
#define BM_RUNTIME_BRANCH_TALLY_H

#include "vi.h"

/* `both` adds each pair of bytes as one number, and `high` its high byte alone; the low bytes' sum
 * is what remains. */
struct bm_tally {
    vi both, high;
};

BM_INLINE struct bm_tally bm_tally_of(int32_t start)
{
    return (struct bm_tally){vi_splat_i16(start * 0x101), vi_splat_i16(start)};
}

BM_INLINE struct bm_tally bm_tally_add(struct bm_tally tally, vi bytes)
{
    return (struct bm_tally){vi_add_i16(tally.both, bytes),
                             vi_add_i16(tally.high, vi_right_u16(bytes, 8))};
}

/* Negating the sums after each sign's branches lets one loop serve both signs. */
BM_INLINE struct bm_tally bm_tally_negate(struct bm_tally tally)
{
    return (struct bm_tally){vi_sub_i16(vi_splat_i32(0), tally.both),
                             vi_sub_i16(vi_splat_i32(0), tally.high)};
}

BM_INLINE vi bm_tally_low(struct bm_tally tally)
{
    return vi_sub_i16(tally.both, vi_left_i16(tally.high, 8));
}

/* The sum for byte i is sums[i % 2][i / 2]. */
BM_INLINE void bm_tally_store(int16_t sums[2][VI_BYTES / 2], struct bm_tally tally)
{
    const uint16_t one = 1; /* whose first byte tells which of each pair is the low one */
    const int high = *(const uint8_t *)&one;
    vi_store(sums[!high], bm_tally_low(tally));
    vi_store(sums[high], tally.high);
}

#endif
