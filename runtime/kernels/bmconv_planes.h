/* A BM layer on channels-first images, with pixels across the vector. It works on a band of rows
 * at a time, whose codes stay in the cache. */
#ifndef BM_RUNTIME_BMCONV_PLANES_H
#define BM_RUNTIME_BMCONV_PLANES_H

#include "runtime/kernels/branch_list.h"
#include "runtime/kernels/code_planes.h"
#include "runtime/kernels/share.h"
#include "runtime/kernels/word_result.h"

#define BM_PLANE_TILE 4 /* the most vectors at a time */

struct bm_planes_params {
    int32_t batch, filters;
    int32_t rows, columns; /* of the result */
    int32_t band_rows, row_stride, pad_above;
    int32_t length; /* of every branch, as in the list */
    int32_t exp_entries;
    int32_t gives_bytes;
    struct bm_code_planes_params codes;
    struct bm_byte_result_params bytes;
    struct bm_result_params words; /* for wider results */
};

/* Sums of bytes in 16 bits, without unpacking them. `both` adds each pair of bytes as one number,
 * and `high` its high byte alone; the low bytes' sum is what remains. */
struct bm_tally {
    vi both, high;
};

/* Adds the branches of one sign, and returns the rest of the list. */
BM_INLINE const int32_t *bm_tally_branches(struct bm_tally *tally, int tile, int32_t length,
                                           const int32_t *at, const uint8_t *codes,
                                           const vi_table *exp_table, int exp_entries)
{
    for (int32_t branches = *at++; branches > 0; branches--) {
        const ptrdiff_t weights = length ? length : *at++;
        vi best[BM_PLANE_TILE];
        BM_UNROLL
        for (ptrdiff_t i = 0; i < tile; i++)
            best[i] = vi_excess_u8(vi_load(codes + at[BM_LIST_OFFSET] + i * VI_BYTES),
                                   vi_splat_i32(at[BM_LIST_WEIGHT]));
        for (ptrdiff_t k = 1; k < weights; k++) {
            const uint8_t *from = codes + at[k * BM_LIST_ENTRY + BM_LIST_OFFSET];
            vi weight = vi_splat_i32(at[k * BM_LIST_ENTRY + BM_LIST_WEIGHT]);
            BM_UNROLL
            for (ptrdiff_t i = 0; i < tile; i++)
                best[i] = vi_max_u8(best[i], vi_excess_u8(vi_load(from + i * VI_BYTES), weight));
        }
        at += weights * BM_LIST_ENTRY;
        BM_UNROLL
        for (int i = 0; i < tile; i++) {
            vi both = vi_look_up(exp_table, exp_entries, best[i]);
            tally[i].both = vi_add_i16(tally[i].both, both);
            tally[i].high = vi_add_i16(tally[i].high, vi_right_u16(both, 8));
        }
    }
    return at;
}

/* Where a tile's results go: `count` of them from y's element `out`, for the first filter. */
struct bm_plane_target {
    void *y;
    ptrdiff_t out, count;
    int32_t *overflow;
};

/* A sum too large to shift left in 16 bits is out of range in any case. */
BM_INLINE vi bm_shift_i16(vi sum, int shift)
{
    return shift >= 0 ? vi_right_i16(sum, shift)
                      : vi_left_i16(bm_clamp_i16(sum, -256, 255), -shift);
}

/* The sums hold their rounding already. */
BM_INLINE void bm_plane_results(const struct bm_planes_params *p, struct bm_plane_target to,
                                struct bm_tally tally, int shift)
{
    vi low = vi_sub_i16(tally.both, vi_left_i16(tally.high, 8));
    if (p->gives_bytes) {
        bm_store_byte_pairs(&p->bytes, (uint8_t *)to.y + to.out, bm_shift_i16(low, shift),
                            bm_shift_i16(tally.high, shift), to.count, to.overflow);
        return;
    }
    const uint16_t one = 1; /* whose first byte tells which of each pair is the low one */
    int16_t sums[2][VI_BYTES / 2];
    vi_store(sums[!*(const uint8_t *)&one], vi_right_i16(low, BM_MAX(shift, 0)));
    vi_store(sums[*(const uint8_t *)&one], vi_right_i16(tally.high, BM_MAX(shift, 0)));
    for (ptrdiff_t i = 0; i < BM_MIN(to.count, VI_BYTES); i++)
        bm_store_int(to.y, p->words.type, to.out + i,
                     bm_sum_to_word(&p->words, sums[i & 1][i >> 1], BM_MIN(shift, 0), to.overflow));
}

/* All filters, on one tile of pixels. Negating the sums after each sign lets one loop serve both.
 */
BM_INLINE void bm_plane_tile(const struct bm_planes_params *p, int tile, struct bm_plane_target to,
                             const uint8_t *codes, const int32_t *at, const vi_table *exp_table)
{
    for (int32_t f = 0; f < p->filters; f++, to.out += (ptrdiff_t)p->rows * p->columns) {
        const int shift = at[BM_LIST_SHIFT];
        const vi start = vi_splat_i16(at[BM_LIST_BIAS] + (shift > 0 ? 1 << (shift - 1) : 0));
        struct bm_tally tally[BM_PLANE_TILE];
        BM_UNROLL
        for (int i = 0; i < tile; i++)
            tally[i] = (struct bm_tally){vi_add_i16(start, vi_left_i16(start, 8)), start};
        at += BM_LIST_BRANCHES;
        for (int sign = 0; sign < 2; sign++) {
            at = bm_tally_branches(tally, tile, p->length, at, codes, exp_table, p->exp_entries);
            BM_UNROLL
            for (int i = 0; i < tile; i++)
                tally[i] = (struct bm_tally){vi_sub_i16(vi_splat_i32(0), tally[i].both),
                                             vi_sub_i16(vi_splat_i32(0), tally[i].high)};
        }
        BM_UNROLL
        for (ptrdiff_t i = 0; i < tile; i++) {
            struct bm_plane_target own = {to.y, to.out + i * VI_BYTES,
                                          i + 1 < tile ? VI_BYTES : to.count - i * VI_BYTES,
                                          to.overflow};
            bm_plane_results(p, own, tally[i], shift);
        }
    }
}

BM_INLINE void bm_plane_band(const struct bm_planes_params *p, struct bm_plane_target to,
                             const uint8_t *codes, const int32_t *list, const uint8_t *exp_table)
{
    vi_table table;
    vi_table_load(&table, exp_table, p->exp_entries);
    while (to.count > 0) {
        const ptrdiff_t vectors = (to.count + VI_BYTES - 1) / VI_BYTES;
        const ptrdiff_t tile = vectors >= BM_PLANE_TILE ? BM_PLANE_TILE : BM_MIN(vectors, 2);
        if (tile == BM_PLANE_TILE)
            bm_plane_tile(p, BM_PLANE_TILE, to, codes, list, &table);
        else if (tile == 2)
            bm_plane_tile(p, 2, to, codes, list, &table);
        else
            bm_plane_tile(p, 1, to, codes, list, &table);
        codes += tile * VI_BYTES;
        to.out += tile * VI_BYTES;
        to.count -= tile * VI_BYTES;
    }
}

/* Every sum, with its bias and rounding, must fit 16 bits. `codes` is scratch. */
BM_KERNEL void bm_k_bmconv_planes(const struct bm_planes_params *params, void *y, const uint8_t *x,
                                  const int32_t *list, const uint8_t *log_tables,
                                  const uint8_t *exp_table, const int32_t *starts,
                                  const uint8_t *masks, uint8_t *codes, int32_t *overflow,
                                  const int32_t *share)
{
    const struct bm_planes_params p = *params; /* which stores of bytes cannot alias */
    const ptrdiff_t image_bytes = (ptrdiff_t)p.codes.channels * p.codes.rows * p.codes.columns;
    const int32_t bands = (p.rows + p.band_rows - 1) / p.band_rows;
    const struct bm_range mine = bm_share(share, p.batch * bands);
    for (int32_t band = mine.first; band < mine.end; band++) {
        const ptrdiff_t image = band / bands;
        const int32_t row = band % bands * p.band_rows;
        const ptrdiff_t rows =
            p.rows % p.band_rows ? BM_MIN(p.band_rows, p.rows - row) : p.band_rows;
        struct bm_plane_target to = {y, (image * p.filters * p.rows + row) * p.columns,
                                     rows * p.columns, overflow};
        bm_code_planes(&p.codes, codes, x + image * image_bytes, (p.batch - image) * image_bytes,
                       row * p.row_stride - p.pad_above, log_tables, starts, masks);
        bm_plane_band(&p, to, codes, list, exp_table);
    }
}

#endif
