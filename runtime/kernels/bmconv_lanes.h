/* A BM layer with too few pixels to fill a vector, such as an fc layer: filters lie across it. No
 * instruction gathers bytes, so each weight's code is fetched alone, and all else is in vectors. */
#ifndef BM_RUNTIME_BMCONV_LANES_H
#define BM_RUNTIME_BMCONV_LANES_H

#include "runtime/kernels/branch_tally.h"
#include "runtime/kernels/share.h"
#include "runtime/kernels/word_patch.h"
#include "runtime/kernels/word_result.h"

struct bm_bmconv_lanes_params {
    struct bm_patch_params patch; /* one group */
    struct bm_result_params result;
    int32_t branches, length; /* of each sign, and of each branch */
    int32_t parts, exp_entries;
};

/* The negative parts' codes follow the positive parts', which replace the patch. */
BM_INLINE void bm_patch_codes(const struct bm_bmconv_lanes_params *p, uint8_t *codes,
                              const uint8_t *tables)
{
    const ptrdiff_t size = (ptrdiff_t)(p->patch.fan_in + VI_BYTES - 1) / VI_BYTES * VI_BYTES;
    for (ptrdiff_t part = p->parts - 1; part >= 0; part--) {
        vi_table table;
        vi_table_load(&table, tables + part * 256, 256);
        for (ptrdiff_t i = 0; i < size; i += VI_BYTES)
            vi_store(codes + part * size + i, vi_look_up(&table, 256, vi_load(codes + i)));
    }
}

/* One vector of filters. */
BM_INLINE struct bm_tally bm_tally_lanes(const struct bm_bmconv_lanes_params *p,
                                         const uint8_t *fetched, const uint8_t *weight,
                                         const vi_table *exp_table)
{
    struct bm_tally tally = bm_tally_of(0);
    for (int sign = 0; sign < 2; sign++) {
        for (int32_t k = 0; k < p->branches; k++) {
            vi best = vi_splat_i32(0);
            for (int32_t i = 0; i < p->length; i++, fetched += VI_BYTES, weight += VI_BYTES)
                best = vi_max_u8(best, vi_excess_u8(vi_load(fetched), vi_load(weight)));
            tally = bm_tally_add(tally, vi_look_up(exp_table, p->exp_entries, best));
        }
        tally = bm_tally_negate(tally);
    }
    return tally;
}

/* `index` and `weight` are [vector, sign, branch, weight, lane]. `codes` is scratch for each part
 * of a patch, in whole vectors, and `fetched` for the codes of one vector of filters. */
BM_KERNEL void bm_k_bmconv_lanes(const struct bm_bmconv_lanes_params *params, void *y,
                                 const void *x, const uint16_t *index, const uint8_t *weight,
                                 const int32_t *bias, const int8_t *shift,
                                 const uint8_t *log_tables, const uint8_t *exp_table,
                                 uint8_t *codes, uint8_t *fetched, int32_t *overflow,
                                 const int32_t *share)
{
    const struct bm_bmconv_lanes_params p = *params; /* which stores of bytes cannot alias */
    const ptrdiff_t size = (ptrdiff_t)2 * p.branches * p.length * VI_BYTES;
    const struct bm_range mine = bm_share(share, (p.patch.filters + VI_BYTES - 1) / VI_BYTES);
    vi_table table;
    vi_table_load(&table, exp_table, p.exp_entries);
    for (int32_t position = 0; position < bm_patch_count(&p.patch); position++) {
        bm_load_patch(&params->patch, NULL, codes, x, position, 0);
        bm_patch_codes(&p, codes, log_tables);
        for (ptrdiff_t v = mine.first; v < mine.end; v++) {
            for (ptrdiff_t i = 0; i < size; i += 16) {
                BM_UNROLL
                for (ptrdiff_t k = i; k < i + 16; k++)
                    fetched[k] = codes[index[v * size + k]];
            }
            int16_t sums[2][VI_BYTES / 2];
            bm_tally_store(sums, bm_tally_lanes(&p, fetched, weight + v * size, &table));
            for (ptrdiff_t i = 0, f = v * VI_BYTES; i < VI_BYTES && f < p.patch.filters; i++, f++)
                bm_store_int(y, p.result.type, (ptrdiff_t)position * p.patch.filters + f,
                             bm_sum_to_word(&p.result, (int64_t)bias[f] + sums[i & 1][i >> 1],
                                            shift[f], overflow));
        }
    }
}

#endif
