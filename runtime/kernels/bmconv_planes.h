/* A BM layer on channels-first images, with pixels across the vector. It works on a band of rows
 * at a time, whose codes stay in the cache. */
#ifndef BM_RUNTIME_BMCONV_PLANES_H
#define BM_RUNTIME_BMCONV_PLANES_H

#include "runtime/kernels/branch_list.h"
#include "runtime/kernels/branch_tally.h"
#include "runtime/kernels/code_planes.h"
#include "runtime/kernels/share.h"
#include "runtime/kernels/word_result.h"

#define BM_PLANE_TILE (VI_REGISTERS / 8) /* the most vectors at a time */

struct bm_planes_params {
    int32_t batch, filters;
    int32_t rows, columns; /* of the result */
    int32_t band_rows, row_stride, pad_above;
    int32_t length;   /* of every branch, as in the list */
    int32_t is_small; /* codes are below 128 and the exp table has 64 entries, or else it has 128 */
    int32_t gives_bytes;
    struct bm_code_planes_params codes;
    struct bm_byte_result_params bytes;
    struct bm_result_params words; /* for wider results */
};

/* Takes one more weight into each pixel's peak. Differences of small codes need not saturate, which
 * lets more of a processor's units take them. */
BM_INLINE void bm_raise_peaks(vi *best, int tile, int is_small, const int32_t *entry,
                              const uint8_t *codes)
{
    const uint8_t *from = codes + bm_entry_offset(*entry);
    const vi weight = vi_splat_low_byte(entry);
    BM_UNROLL
    for (ptrdiff_t i = 0; i < tile; i++) {
        const vi code = vi_load(from + i * VI_BYTES);
        best[i] = is_small && VI_IS_NATIVE ? vi_max_i8(best[i], vi_sub_u8(code, weight))
                                           : vi_max_u8(best[i], vi_excess_u8(code, weight));
    }
}

/* Adds a run of branches, the first `unrolled` of whose weights need no loop. Returns the rest of
 * the list. */
BM_INLINE const int32_t *bm_tally_run(struct bm_tally *tally, int tile, int is_small, int unrolled,
                                      ptrdiff_t length, const int32_t *at, const uint8_t *codes,
                                      const vi_table *exp_table)
{
    for (int32_t branches = *at++; branches > 0; branches--, at += length) {
        const vi least = vi_splat_low_byte(at);
        vi best[BM_PLANE_TILE];
        BM_UNROLL
        for (ptrdiff_t i = 0; i < tile; i++)
            best[i] = vi_load(codes + bm_entry_offset(*at) + i * VI_BYTES);
        BM_UNROLL
        for (ptrdiff_t k = 1; k < unrolled; k++)
            bm_raise_peaks(best, tile, is_small, at + k, codes);
        for (ptrdiff_t k = unrolled; k < length; k++)
            bm_raise_peaks(best, tile, is_small, at + k, codes);
        BM_UNROLL
        for (int i = 0; i < tile; i++)
            tally[i] = bm_tally_add(
                tally[i], vi_look_up(exp_table, is_small ? 64 : 128, vi_excess_u8(best[i], least)));
    }
    return at;
}

/* Adds the branches of one sign, and returns the rest of the list. Plain C keeps to one loop, for
 * its size. */
BM_INLINE const int32_t *bm_tally_branches(struct bm_tally *tally, int tile, int is_small,
                                           int32_t common_length, const int32_t *at,
                                           const uint8_t *codes, const vi_table *exp_table)
{
    for (int32_t runs = common_length ? 1 : *at++; runs > 0; runs--) {
        const int32_t length = common_length ? common_length : *at++;
        if (!VI_IS_NATIVE)
            at = bm_tally_run(tally, tile, is_small, 1, length, at, codes, exp_table);
        else if (length == 1)
            at = bm_tally_run(tally, tile, is_small, 1, 1, at, codes, exp_table);
        else if (length == 2)
            at = bm_tally_run(tally, tile, is_small, 2, 2, at, codes, exp_table);
        else if (length == 3)
            at = bm_tally_run(tally, tile, is_small, 3, 3, at, codes, exp_table);
        else
            at = bm_tally_run(tally, tile, is_small, 4, length, at, codes, exp_table);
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
    if (p->gives_bytes) {
        bm_store_byte_pairs(&p->bytes, (uint8_t *)to.y + to.out,
                            bm_shift_i16(bm_tally_low(tally), shift),
                            bm_shift_i16(tally.high, shift), to.count, to.overflow);
        return;
    }
    int16_t sums[2][VI_BYTES / 2];
    bm_tally_store(sums, tally);
    for (ptrdiff_t i = 0; i < BM_MIN(to.count, VI_BYTES); i++)
        bm_store_int(to.y, p->words.type, to.out + i,
                     bm_sum_to_word(&p->words, sums[i & 1][i >> 1] >> BM_MAX(shift, 0),
                                    BM_MIN(shift, 0), to.overflow));
}

/* All filters, on one tile of pixels. */
BM_INLINE void bm_plane_tile(const struct bm_planes_params *p, int tile, int is_small,
                             struct bm_plane_target to, const uint8_t *codes, const int32_t *at,
                             const vi_table *exp_table)
{
    for (int32_t f = 0; f < p->filters; f++, to.out += (ptrdiff_t)p->rows * p->columns) {
        const int shift = at[BM_LIST_SHIFT];
        struct bm_tally tally[BM_PLANE_TILE];
        BM_UNROLL
        for (int i = 0; i < tile; i++)
            tally[i] = bm_tally_of(at[BM_LIST_BIAS] + (shift > 0 ? 1 << (shift - 1) : 0));
        at += BM_LIST_BRANCHES;
        for (int sign = 0; sign < 2; sign++) {
            at = bm_tally_branches(tally, tile, is_small, p->length, at, codes, exp_table);
            BM_UNROLL
            for (int i = 0; i < tile; i++)
                tally[i] = bm_tally_negate(tally[i]);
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

BM_INLINE void bm_plane_band(const struct bm_planes_params *p, int is_small,
                             struct bm_plane_target to, const uint8_t *codes, const int32_t *list,
                             const uint8_t *exp_table)
{
    vi_table table;
    vi_table_load(&table, exp_table, is_small ? 64 : 128);
    while (to.count > 0) {
        const ptrdiff_t vectors = (to.count + VI_BYTES - 1) / VI_BYTES;
        const ptrdiff_t tile = vectors >= BM_PLANE_TILE ? BM_PLANE_TILE : BM_MIN(vectors, 2);
        if (tile == BM_PLANE_TILE)
            bm_plane_tile(p, BM_PLANE_TILE, is_small, to, codes, list, &table);
        else if (tile == 2)
            bm_plane_tile(p, 2, is_small, to, codes, list, &table);
        else
            bm_plane_tile(p, 1, is_small, to, codes, list, &table);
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
        if (p.is_small)
            bm_plane_band(&p, 1, to, codes, list, exp_table);
        else
            bm_plane_band(&p, 0, to, codes, list, exp_table);
    }
}

#endif
