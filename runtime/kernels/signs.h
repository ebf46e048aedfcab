/* Binary weights as files hold them: eight to a byte, the lowest bit first. */
#ifndef BM_RUNTIME_SIGNS_H
#define BM_RUNTIME_SIGNS_H

#include "runtime/kernel.h"

struct bm_signs_params {
    int32_t count;
};

BM_KERNEL void bm_k_signs(const struct bm_signs_params *p, int8_t *y, const uint8_t *bits)
{
    for (int32_t i = 0; i < p->count; i++)
        y[i] = bits[i / 8] >> i % 8 & 1 ? 1 : -1;
}

#endif
