/* NumPy's .npy files. */
#ifndef BM_DATA_NPY_H
#define BM_DATA_NPY_H

#include "ir/type.h"

/* Takes either byte order and either axis order, and gives a native, row-major tensor. */
bool bm_read_npy(struct bm_ctx *ctx, const char *path, struct bm_tensor *tensor);

void bm_append_npy(GString *out, const struct bm_tensor *tensor);

#endif
