/* One row by a constant matrix: an fc layer on one sample, whose time goes in fetching weights.
 *
 * The matrix lies in panels of 8 vectors while its columns last, then of 4, 2 and 1. A narrow panel
 * keeps several sums for each column, so that eight are always under way. */
#ifndef BM_RUNTIME_ROW_PRODUCT_H
#define BM_RUNTIME_ROW_PRODUCT_H

#include "runtime/kernels/product.h"

#define BM_ROW_SUMS 8

struct bm_row_product_params {
    struct bm_ending_params ending;
    int32_t depth, columns;
};

struct bm_row_terms {
    const float *a;
    const int32_t *list; /* which elements of a count; NULL for all */
    ptrdiff_t count;
};

/* The vectors in the panel that starts `remaining` vectors from the end. */
BM_INLINE int bm_row_panel_vectors(ptrdiff_t remaining)
{
    return remaining >= 8 ? 8 : remaining >= 4 ? 4 : remaining >= 2 ? 2 : 1;
}

BM_INLINE void bm_row_step(int vectors, struct bm_row_terms terms, ptrdiff_t i, const float *b,
                           vf *sum)
{
    ptrdiff_t k = terms.list ? terms.list[i] : i;
    bm_tile_step((struct bm_tile){1, vectors, 0}, &terms.a, k, b + k * vectors * VF_LANES, 0, sum);
}

BM_INLINE void bm_row_sums(int vectors, struct bm_row_terms terms, const float *b, vf *total)
{
    ptrdiff_t ways = BM_ROW_SUMS / vectors, i = 0;
    vf sum[BM_ROW_SUMS];
    BM_UNROLL
    for (int v = 0; v < BM_ROW_SUMS; v++)
        sum[v] = vf_zero();
    for (; i + ways <= terms.count; i += ways) {
        BM_UNROLL
        for (ptrdiff_t way = 0; way < ways; way++)
            bm_row_step(vectors, terms, i + way, b, sum + way * vectors);
    }
    for (i = terms.count - terms.count % ways; i < terms.count; i++)
        bm_row_step(vectors, terms, i, b, sum);
    BM_UNROLL
    for (int v = 0; v < BM_ROW_SUMS; v++)
        total[v % vectors] = v < vectors ? sum[v] : vf_add(total[v % vectors], sum[v]);
}

/* With room for a `list` of `depth` numbers, the weights that meet zeros are never fetched; none
 * may be infinite then. The residual may be y. Threads share the panels. */
BM_KERNEL void bm_k_row_product(const struct bm_row_product_params *p, float *y, const float *a,
                                const float *b, const float *bias, const float *residual,
                                int32_t *list, const int32_t *share)
{
    struct bm_row_terms terms = {a, list, list ? 0 : p->depth};
    for (int32_t k = 0; list && k < p->depth; k++) {
        uint32_t bits;
        memcpy(&bits, a + k, sizeof bits);
        list[terms.count] = k;
        terms.count += bits != 0;
    }
    ptrdiff_t all = (p->columns + VF_LANES - 1) / VF_LANES;
    struct bm_range mine = bm_share(share, (int32_t)((all + BM_ROW_SUMS - 1) / BM_ROW_SUMS));
    ptrdiff_t end = BM_MIN((ptrdiff_t)mine.end * BM_ROW_SUMS, all);
    for (ptrdiff_t first = (ptrdiff_t)mine.first * BM_ROW_SUMS; first < end;) {
        const float *panel = b + first * VF_LANES * p->depth;
        int vectors = bm_row_panel_vectors(all - first);
        vf total[BM_ROW_SUMS];
        if (all >= 8 && vectors == 8)
            bm_row_sums(8, terms, panel, total);
        else if (all & 4 && vectors == 4)
            bm_row_sums(4, terms, panel, total);
        else if (all & 2 && vectors == 2)
            bm_row_sums(2, terms, panel, total);
        else if (all & 1)
            bm_row_sums(1, terms, panel, total);
        for (int v = 0; v < vectors; v++, first++) {
            ptrdiff_t place = first * VF_LANES;
            ptrdiff_t count = p->columns % VF_LANES ? p->columns - place : VF_LANES;
            vf sum = vf_add(total[v], vf_load_upto(bias + place, count));
            vf_store_upto(y + place, bm_end(&p->ending, sum, residual, place, count), count);
        }
    }
}

#endif
