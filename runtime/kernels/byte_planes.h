/* Moving bytes into planes, between them and out of them. */
#ifndef BM_RUNTIME_BYTE_PLANES_H
#define BM_RUNTIME_BYTE_PLANES_H

#include "vi.h"

struct bm_clear_planes_params {
    int32_t bytes;
};

BM_KERNEL void bm_k_clear_planes(const struct bm_clear_planes_params *p, uint8_t *y)
{
    memset(y, 0, (size_t)p->bytes);
}

/* Four nested loops, the last innermost, and how far each side moves in each. */
struct bm_regrid_params {
    int32_t count[4], from[4], to[4];
};

/* y = table[x], from any layout to any other. */
BM_KERNEL void bm_k_regrid(const struct bm_regrid_params *params, uint8_t *y, const uint8_t *x,
                           const uint8_t *table)
{
    const struct bm_regrid_params p = *params; /* which stores of bytes cannot alias */
    for (ptrdiff_t i = 0; i < p.count[0]; i++) {
        for (ptrdiff_t j = 0; j < p.count[1]; j++) {
            for (ptrdiff_t k = 0; k < p.count[2]; k++) {
                const uint8_t *from = x + i * p.from[0] + j * p.from[1] + k * p.from[2];
                uint8_t *to = y + i * p.to[0] + j * p.to[1] + k * p.to[2];
                BM_UNROLL
                for (ptrdiff_t l = 0; l < p.count[3]; l++)
                    to[l * p.to[3]] = table[from[l * p.from[3]]];
            }
        }
    }
}

struct bm_pool_planes_params {
    int32_t bytes; /* a whole number of vectors */
    int32_t rows, columns, pitch;
};

/* Replaces each byte by the greatest in the window that starts at it. It reads up to one window
 * past the end. */
BM_KERNEL void bm_k_pool_planes(const struct bm_pool_planes_params *params, uint8_t *y)
{
    const struct bm_pool_planes_params p = *params;
    for (const uint8_t *end = y + p.bytes; y < end; y += VI_BYTES) {
        vi best = vi_splat_i32(0);
        BM_UNROLL
        for (ptrdiff_t i = 0; i < p.rows; i++) {
            BM_UNROLL
            for (ptrdiff_t j = 0; j < p.columns; j++)
                best = vi_max_u8(best, vi_load(y + i * p.pitch + j));
        }
        vi_store(y, best);
    }
}

#endif
