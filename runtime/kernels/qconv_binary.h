/* A binary layer, by XOR and popcount.
 *
 * A neuron's inputs, less the lowest word that they can be, become planes of bits, 32 to a step.
 * Each step meets a vector of filters, one in each 32-bit lane, whose bits are 1 for a positive
 * weight. A lane counts where the two differ, and the filter's sum is bias + factor * count.
 *
 * Inputs with three levels, such as a sum of two signs, are one plane under a mask that leaves out
 * the middle level. Their count is 2 * differences - bits in the mask. */
#ifndef BM_RUNTIME_QCONV_BINARY_H
#define BM_RUNTIME_QCONV_BINARY_H

#include "runtime/kernels/word_patch.h"
#include "runtime/kernels/word_vector.h"

#define BM_XNOR_STEP_BITS 32
#define BM_XNOR_PACK_BYTES 64 /* patches are packed in whole runs of this many */
#define BM_XNOR_TILE 4        /* vectors of filters at once */

struct bm_xnor_params {
    struct bm_patch_params patch;
    struct bm_result_params result;
    int32_t lowest;         /* input word */
    int32_t planes, masked; /* a mask is plane 0, inverted, of 2 */
    int32_t steps;          /* in a plane */
    int32_t patch_bytes;    /* the fan-in, in whole runs */
    int32_t factor;         /* of every filter, unless the stage has them */
    int32_t stage_rows; /* for each vector: 1, the bias; 2, and the factor; 4, and the multiplier
                           and shift */
};

BM_INLINE int32_t bm_count_bits(uint32_t x)
{
    x -= x >> 1 & 0x55555555;
    x = (x & 0x33333333) + (x >> 2 & 0x33333333);
    return (int32_t)(((x + (x >> 4)) & 0x0f0f0f0f) * 0x01010101 >> 24);
}

BM_INLINE ptrdiff_t bm_xnor_plane_size(const struct bm_xnor_params *p)
{
    return p->patch_bytes / BM_XNOR_STEP_BITS;
}

/* Moved to unsigned, no byte is below the lowest, so 16-bit differences borrow nothing. */
BM_INLINE void bm_xnor_pack(const struct bm_xnor_params *p, uint32_t *planes, const uint8_t *patch)
{
    const int32_t flip = p->patch.type == BM_I8 ? 128 : 0;
    for (ptrdiff_t i = 0; i < p->patch_bytes; i += BM_XNOR_PACK_BYTES) {
        for (int plane = 0; plane < p->planes; plane++) {
            uint64_t bits = 0;
            BM_UNROLL
            for (int at = 0; at < BM_XNOR_PACK_BYTES; at += VI_BYTES) {
                vi words = vi_xor(vi_load(patch + i + at), vi_splat_i16(flip * 0x101));
                words = vi_sub_i16(words, vi_splat_i16((p->lowest + flip) * 0x101));
                bits |= vi_bits_u8(words, plane) << at;
            }
            bits = p->masked && plane == 0 ? ~bits : bits;
            uint32_t *to = planes + plane * bm_xnor_plane_size(p) + i / BM_XNOR_STEP_BITS;
            to[0] = (uint32_t)bits;
            to[1] = (uint32_t)(bits >> 32);
        }
    }
}

/* Adds the differences from one plane to each of `tile` counts. `mask` may be null. */
BM_INLINE void bm_xnor_count(ptrdiff_t steps, int tile, vi *counts, const uint32_t *weight,
                             const uint32_t *plane, const uint32_t *mask)
{
    for (ptrdiff_t first = 0; first < steps; first += VI_TALLY_TURNS) {
        vi tally[BM_XNOR_TILE];
        BM_UNROLL
        for (int v = 0; v < tile; v++)
            tally[v] = vi_splat_i32(0);
        for (ptrdiff_t i = first; i < BM_MIN(first + VI_TALLY_TURNS, steps); i++) {
            const vi bits = vi_splat_i32((int32_t)plane[i]);
            const vi kept = vi_splat_i32(mask ? (int32_t)mask[i] : -1);
            BM_UNROLL
            for (int v = 0; v < tile; v++) {
                vi differ = vi_xor(vi_load(weight + (v * steps + i) * BM_WORD_LANES), bits);
                tally[v] = vi_tally_bits(tally[v], mask ? vi_and(differ, kept) : differ);
            }
        }
        BM_UNROLL
        for (int v = 0; v < tile; v++)
            counts[v] = vi_add_i32(counts[v], vi_tally_sum(tally[v]));
    }
}

BM_INLINE vi bm_xnor_sums(const struct bm_xnor_params *p, vi counts, const int32_t *stage)
{
    const ptrdiff_t row = BM_WORD_LANES;
    vi factor = p->stage_rows > 1 ? vi_load(stage + row) : vi_splat_i32(p->factor);
    vi sums = vi_add_i32(vi_load(stage), vi_mul_i32(counts, factor));
    return p->stage_rows > 2 ? vi_scale_i32(sums, vi_load(stage + 2 * row),
                                            vi_load(stage + 3 * row), p->result.ties_to_even)
                             : sums;
}

/* Where one group's work has got to. */
struct bm_xnor_cursor {
    const uint32_t *weight;
    const int32_t *stage;
    ptrdiff_t out, end; /* in y */
    int32_t in_mask;
};

BM_INLINE void bm_xnor_tile(const struct bm_xnor_params *p, int tile, struct bm_xnor_cursor *at,
                            void *y, const uint32_t *planes, int32_t *overflow)
{
    vi counts[BM_XNOR_TILE];
    BM_UNROLL
    for (int v = 0; v < tile; v++)
        counts[v] = vi_splat_i32(0);
    for (int plane = p->planes - 1; plane >= p->masked; plane--) {
        const uint32_t *bits = planes + plane * bm_xnor_plane_size(p);
        if (p->masked)
            bm_xnor_count(p->steps, tile, counts, at->weight, bits, planes);
        else
            bm_xnor_count(p->steps, tile, counts, at->weight, bits, NULL);
        BM_UNROLL
        for (int v = 0; v < tile; v++)
            counts[v] = plane > 0 ? vi_add_i32(counts[v], counts[v]) : counts[v];
    }
    BM_UNROLL
    for (int v = 0; v < tile; v++) {
        vi sums = bm_xnor_sums(p, vi_add_i32(counts[v], vi_splat_i32(-at->in_mask)), at->stage);
        bm_store_words(&p->result, y, at->out, sums, at->end - at->out, overflow);
        at->out += BM_WORD_LANES;
        at->stage += (ptrdiff_t)p->stage_rows * BM_WORD_LANES;
    }
    at->weight += (ptrdiff_t)tile * p->steps * BM_WORD_LANES;
}

/* The weights are [groups, vectors, steps, lanes], and the stage [groups, vectors, rows, lanes].
 * `patch` is scratch for patch_bytes, and `planes` for that many bits in each plane. */
BM_KERNEL void bm_k_qconv_binary(const struct bm_xnor_params *p, void *y, const void *x,
                                 const uint32_t *weight, const int32_t *stage, uint8_t *patch,
                                 uint32_t *planes, int32_t *overflow)
{
    const int32_t vectors = (p->patch.filters + BM_WORD_LANES - 1) / BM_WORD_LANES;
    struct bm_xnor_cursor at = {NULL, NULL, 0, 0, 0};
    memset(patch + p->patch.fan_in, p->lowest & 255, (size_t)(p->patch_bytes - p->patch.fan_in));
    for (int32_t position = 0; position < bm_patch_count(&p->patch); position++) {
        at.weight = weight;
        at.stage = stage;
        for (int32_t group = 0; group < p->patch.groups; group++) {
            bm_load_patch(&p->patch, NULL, patch, x, position, group);
            bm_xnor_pack(p, planes, patch);
            at.out = at.end;
            at.end += p->patch.filters;
            at.in_mask = 0;
            for (int32_t i = 0; p->masked && i < p->steps; i++)
                at.in_mask += bm_count_bits(planes[i]);
            for (int32_t i = 0; i < vectors / BM_XNOR_TILE; i++)
                bm_xnor_tile(p, BM_XNOR_TILE, &at, y, planes, overflow);
            for (int32_t i = 0; i < vectors % BM_XNOR_TILE; i++)
                bm_xnor_tile(p, 1, &at, y, planes, overflow);
        }
    }
}

#endif
