/* A BM layer on planes of bytes, with pixels across the vector.
 *
 * Each channel's codes lie in a plane of their own, padding included, and rows of inputs and
 * results have the same pitch. So a weight reads the same offset from every pixel, and a whole
 * plane is one long row. The lanes between the end of one row of results and the start of the next
 * hold nothing of meaning. */
#ifndef BM_RUNTIME_BMCONV_PLANES_H
#define BM_RUNTIME_BMCONV_PLANES_H

#include "runtime/kernels/branch_list.h"
#include "vi.h"

#define BM_MAX_PLANE_TILE 6

struct bm_planes_params {
    int32_t batch, filters;
    int32_t image_bytes; /* from one image's codes to the next's */
    int32_t plane_bytes; /* of one filter's results: a whole number of tiles */
    int32_t tile;        /* vectors at a time: 1 or 2; with over 16 bytes, also 3, 5 or the most */
    int32_t exp_entries;
    int32_t min, max;           /* of the result, less its zero point */
    int32_t safe_min, safe_max; /* likewise: what does not overflow */
};

/* Sums of bytes in 16 bits, without unpacking them. `both` adds each pair of bytes as one number,
 * and `high` its high byte alone; the low bytes' sum is what remains. */
struct bm_tally {
    vi both, high;
};

/* Adds or subtracts the branches of one sign, and returns the rest of the list. */
BM_INLINE const int32_t *bm_tally_branches(struct bm_tally *tally, int tile, int subtract,
                                           const int32_t *at, const uint8_t *codes,
                                           const vi_table *exp_table, int exp_entries)
{
    for (int32_t branches = *at++; branches > 0; branches--) {
        const int32_t *end = at + 1 + (ptrdiff_t)*at * BM_LIST_ENTRY;
        vi best[BM_MAX_PLANE_TILE];
        at++;
        BM_UNROLL
        for (ptrdiff_t i = 0; i < tile; i++)
            best[i] = vi_excess_u8(vi_load(codes + at[BM_LIST_OFFSET] + i * VI_BYTES),
                                   vi_splat_i32(at[BM_LIST_WEIGHT]));
        for (at += BM_LIST_ENTRY; at != end; at += BM_LIST_ENTRY) {
            const uint8_t *from = codes + at[BM_LIST_OFFSET];
            vi weight = vi_splat_i32(at[BM_LIST_WEIGHT]);
            BM_UNROLL
            for (ptrdiff_t i = 0; i < tile; i++)
                best[i] = vi_max_u8(best[i], vi_excess_u8(vi_load(from + i * VI_BYTES), weight));
        }
        BM_UNROLL
        for (int i = 0; i < tile; i++) {
            vi both = vi_look_up(exp_table, exp_entries, best[i]);
            vi high = vi_right_u16(both, 8);
            struct bm_tally *t = &tally[i];
            t->both = subtract ? vi_sub_i16(t->both, both) : vi_add_i16(t->both, both);
            t->high = subtract ? vi_sub_i16(t->high, high) : vi_add_i16(t->high, high);
        }
    }
    return at;
}

BM_INLINE vi bm_clamp_i16(vi a, int32_t min, int32_t max)
{
    return vi_min_i16(vi_max_i16(a, vi_splat_i16(min)), vi_splat_i16(max));
}

/* A sum too large to shift left in 16 bits is out of range in any case. */
BM_INLINE vi bm_shift_i16(vi sum, int shift)
{
    return shift >= 0 ? vi_right_i16(sum, shift)
                      : vi_left_i16(bm_clamp_i16(sum, -256, 255), -shift);
}

/* Each result is its word less the least that it can be. */
BM_INLINE vi bm_plane_results(const struct bm_planes_params *p, struct bm_tally tally, int shift,
                              const uint8_t *meant, int32_t *overflow)
{
    vi low = bm_shift_i16(vi_sub_i16(tally.both, vi_left_i16(tally.high, 8)), shift);
    vi high = bm_shift_i16(tally.high, shift);
    if (overflow) {
        vi bad_low = vi_xor(low, bm_clamp_i16(low, p->safe_min, p->safe_max));
        vi bad_high = vi_xor(high, bm_clamp_i16(high, p->safe_min, p->safe_max));
        vi mask = vi_load(meant);
        if (vi_any(vi_max_u8(vi_and(bad_low, vi_right_i16(vi_left_i16(mask, 8), 8)),
                             vi_and(bad_high, vi_right_i16(mask, 8)))))
            *overflow = 1;
    }
    low = vi_sub_i16(bm_clamp_i16(low, p->min, p->max), vi_splat_i16(p->min));
    high = vi_sub_i16(bm_clamp_i16(high, p->min, p->max), vi_splat_i16(p->min));
    return vi_xor(low, vi_left_i16(high, 8));
}

/* All filters, on one tile of pixels. */
BM_INLINE void bm_plane_tile(const struct bm_planes_params *p, int tile, uint8_t *y,
                             const uint8_t *codes, const int32_t *at, const vi_table *exp_table,
                             const uint8_t *meant, int32_t *overflow)
{
    for (int32_t f = 0; f < p->filters; f++, y += p->plane_bytes) {
        int shift = at[BM_LIST_SHIFT];
        vi start = vi_splat_i16(at[BM_LIST_BIAS] + (shift > 0 ? 1 << (shift - 1) : 0));
        struct bm_tally tally[BM_MAX_PLANE_TILE];
        BM_UNROLL
        for (int i = 0; i < tile; i++) {
            tally[i].both = vi_add_i16(start, vi_left_i16(start, 8));
            tally[i].high = start;
        }
        at += BM_LIST_BRANCHES;
        at = bm_tally_branches(tally, tile, 0, at, codes, exp_table, p->exp_entries);
        at = bm_tally_branches(tally, tile, 1, at, codes, exp_table, p->exp_entries);
        BM_UNROLL
        for (ptrdiff_t i = 0; i < tile; i++)
            vi_store(y + i * VI_BYTES,
                     bm_plane_results(p, tally[i], shift, overflow ? meant + i * VI_BYTES : NULL,
                                      overflow));
    }
}

/* Every sum, with its bias and rounding, must fit 16 bits. `meant` is a plane that holds 255 for
 * each real pixel and 0 for the rest; it is needed only with `overflow`. */
BM_KERNEL void bm_k_bmconv_planes(const struct bm_planes_params *params, uint8_t *results,
                                  const uint8_t *codes, const int32_t *list,
                                  const uint8_t *exp_table, const uint8_t *meant, int32_t *overflow)
{
    const struct bm_planes_params p = *params; /* which stores of bytes cannot alias */
    vi_table table;
    vi_table_load(&table, exp_table, p.exp_entries);
    for (ptrdiff_t image = 0; image < p.batch; image++) {
        for (int32_t pixel = 0; pixel < p.plane_bytes; pixel += p.tile * VI_BYTES) {
            uint8_t *y = results + image * p.filters * p.plane_bytes + pixel;
            const uint8_t *x = codes + image * p.image_bytes + pixel;
            const uint8_t *mask = overflow ? meant + pixel : NULL;
            if (p.tile == 1)
                bm_plane_tile(&p, 1, y, x, list, &table, mask, overflow);
            else if (p.tile == 2 || VI_BYTES == 16)
                bm_plane_tile(&p, 2, y, x, list, &table, mask, overflow);
            else if (p.tile == 3)
                bm_plane_tile(&p, 3, y, x, list, &table, mask, overflow);
            else if (p.tile == 5)
                bm_plane_tile(&p, 5, y, x, list, &table, mask, overflow);
            else
                bm_plane_tile(&p, BM_MAX_PLANE_TILE, y, x, list, &table, mask, overflow);
        }
    }
}

#endif
