/* The gradients of branch_sum.h, for layers with many pixels.
 *
 * There, every weight loads and stores a tile of dx, which is too large for the first cache. Here a
 * first pass keeps what each weight passes back, and the weights are then taken input by input, so
 * that dx stays in registers. What is kept is small: for p-norms, a share of dy for each branch;
 * for maxima, dy itself for each filter and sign, and a mask of the lanes that each weight won. */
#ifndef BM_RUNTIME_BRANCH_BY_INPUT_H
#define BM_RUNTIME_BRANCH_BY_INPUT_H

#include "runtime/kernels/branch_sum.h"

/* Each weight has these int32_t in `list`, which is in order of offsets. A run is the weights from
 * this one on that have its offset. A share is a branch's for p-norms; for maxima it is a filter's
 * and sign's. */
enum { BM_LISTED_OFFSET, BM_LISTED_SHARE, BM_LISTED_WEIGHT, BM_LISTED_RUN, BM_LISTED_FIELDS };

enum { BM_SHARE_FLOATS = BM_BRANCH_TILE * VF_LANES };

BM_INLINE float *bm_keep_share(float *shares, const vf *share)
{
    BM_UNROLL
    for (ptrdiff_t t = 0; t < BM_BRANCH_TILE; t++)
        vf_store(shares + t * VF_LANES, share[t]);
    return shares + BM_SHARE_FLOATS;
}

BM_INLINE void bm_keep_winners(const struct bm_branch_params *p, vf_mask *won, const vf *best,
                               const struct bm_branch_tile *tile, const float *x, const float *w,
                               const int32_t *offset)
{
    for (int32_t l = 0; l < p->length; l++, won += BM_BRANCH_TILE) {
        vf weight = vf_splat(w[l]);
        const float *row = bm_opaque_row(x + offset[l]);
        BM_UNROLL
        for (int t = 0; t < BM_BRANCH_TILE; t++)
            won[t] = vf_equal(vf_mul(vf_load(row + tile->x[t]), weight), best[t]);
    }
}

BM_INLINE void bm_keep_branches(const struct bm_branch_params *p, int soft, float root,
                                float *shares, vf_mask *won, const struct bm_branch_tile *tile,
                                const float *dy, const float *x, const float *w,
                                const int32_t *offset)
{
    for (ptrdiff_t f = 0, i = 0; f < p->filters; f++) {
        vf given[BM_BRANCH_TILE], share[BM_BRANCH_TILE], branch[BM_BRANCH_TILE];
        bm_branch_given(p, BM_BRANCH_TILE, given, tile, dy, (int32_t)f);
        for (int32_t k = 0; k < 2 * p->branches; k++, i += p->length) {
            bm_branch_gather(p, soft, BM_BRANCH_TILE, branch, tile, x, w + i, offset + i);
            bm_branch_share(p, soft, BM_BRANCH_TILE, root, share, branch, given, k);
            if (soft || k == 0 || k == p->branches)
                shares = bm_keep_share(shares, share);
            if (!soft)
                bm_keep_winners(p, won + i * BM_BRANCH_TILE, branch, tile, x, w + i, offset + i);
        }
    }
}

/* One run of the list. Each weight has a vector of partial sums. */
BM_INLINE void bm_take_run(int soft, float *dx, float *partial, const struct bm_branch_tile *tile,
                           const float *shares, const vf_mask *won, const float *x, const float *w,
                           const int32_t *list)
{
    vf in[BM_BRANCH_TILE], moved[BM_BRANCH_TILE];
    ptrdiff_t offset = list[BM_LISTED_OFFSET];
    const float *row = bm_opaque_row(x + offset);
    BM_UNROLL
    for (int t = 0; t < BM_BRANCH_TILE; t++) {
        in[t] = vf_load(row + tile->x[t]);
        moved[t] = vf_zero();
    }
    for (int32_t left = list[BM_LISTED_RUN]; left > 0; left--, list += BM_LISTED_FIELDS) {
        ptrdiff_t i = list[BM_LISTED_WEIGHT], which = list[BM_LISTED_SHARE];
        const float *kept = bm_opaque_row(shares + which * BM_SHARE_FLOATS);
        vf weight = vf_splat(w[i]), sums[2] = {vf_load(partial), vf_zero()};
        BM_UNROLL
        for (ptrdiff_t t = 0; t < BM_BRANCH_TILE; t++) {
            vf share = vf_load(kept + t * VF_LANES);
            if (!soft)
                share = vf_select(won[i * BM_BRANCH_TILE + t], share, vf_zero());
            moved[t] = vf_fma(share, weight, moved[t]);
            sums[t % 2] = vf_fma(share, in[t], sums[t % 2]);
        }
        vf_store(partial, vf_add(sums[0], sums[1]));
        partial += VF_LANES;
    }
    if (!dx)
        return;
    float *into = bm_opaque_row(dx + offset);
    BM_UNROLL
    for (int t = 0; t < BM_BRANCH_TILE; t++)
        moved[t] = vf_add(moved[t], vf_load(into + tile->x[t]));
    bm_branch_store(BM_BRANCH_TILE, into, tile, moved);
}

BM_INLINE void bm_backward_by_input(const struct bm_branch_params *p, int soft, float root,
                                    float *dx, float *dw, float *partial, const float *dy,
                                    const float *x, const float *w, const int32_t *offset,
                                    const int32_t *origin, const int32_t *list)
{
    const struct bm_branch_params q = *p; /* which no store can change */
    ptrdiff_t count = bm_branch_weights(p);
    float *shares = partial + count * VF_LANES;
    vf_mask *won = (vf_mask *)(void *)(shares + (ptrdiff_t)q.filters * 2 * BM_SHARE_FLOATS);
    if (dx)
        memset(dx, 0, sizeof *dx * (size_t)(q.rows * q.samples));
    memset(partial, 0, sizeof *partial * VF_LANES * (size_t)count);
    for (int32_t first = 0; first < q.pixels * q.samples; first += BM_SHARE_FLOATS) {
        struct bm_branch_tile tile = bm_branch_tile_at(&q, origin, first);
        bm_keep_branches(&q, soft, root, shares, won, &tile, dy, x, w, offset);
        for (ptrdiff_t i = 0; i < count; i += list[i * BM_LISTED_FIELDS + BM_LISTED_RUN])
            bm_take_run(soft, dx, partial + i * VF_LANES, &tile, shares, won, x, w,
                        list + i * BM_LISTED_FIELDS);
    }
    for (ptrdiff_t i = 0; i < count; i++)
        dw[list[i * BM_LISTED_FIELDS + BM_LISTED_WEIGHT]] = vf_sum(vf_load(partial + i * VF_LANES));
}

/* As bm_k_branch_norm_grad(), or without `power`, bm_k_branch_max_grad(). `partial` is scratch,
 * aligned as a vector is: a vector and a tile for each weight, and two tiles for each filter. */
BM_KERNEL void bm_k_branch_grad_by_input(const struct bm_branch_params *p, float *dx, float *dw,
                                         float *partial, const float *dy, const float *x,
                                         const float *w, const int32_t *offset,
                                         const int32_t *origin, const float *power, float *raised,
                                         const int32_t *list)
{
    if (!power) {
        bm_backward_by_input(p, 0, 0, dx, dw, partial, dy, x, w, offset, origin, list);
        return;
    }
    const float *raised_w = bm_branch_raise(p, raised, x, w, *power);
    bm_backward_by_input(p, 1, 1 / *power, dx, dw, partial, dy, raised, raised_w, offset, origin,
                         list);
    bm_branch_lower(p, dx, dw, x, w, *power);
}

#endif
