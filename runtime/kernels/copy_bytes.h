/* Copying a tensor of any type. */
#ifndef BM_RUNTIME_COPY_BYTES_H
#define BM_RUNTIME_COPY_BYTES_H

#include "runtime/kernel.h"

struct bm_copy_bytes_params {
    int32_t bytes;
};

/* y = x. They do not overlap. */
BM_KERNEL void bm_k_copy_bytes(const struct bm_copy_bytes_params *p, void *y, const void *x)
{
    memcpy(y, x, (size_t)p->bytes);
}

#endif
