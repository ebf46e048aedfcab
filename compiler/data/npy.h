/* NumPy's .npy files. */
#ifndef BM_DATA_NPY_H
#define BM_DATA_NPY_H

#include "ir/type.h"

/* Takes either byte order and either axis order, and gives a native, row-major tensor. */
bool bm_read_npy(struct bm_ctx *ctx, const char *path, struct bm_tensor *tensor);

/* The same for a file in memory. The array may be a whole data set, larger than a graph's limit. */
bool bm_parse_npy(struct bm_ctx *ctx, const char *path, const char *bytes, size_t size,
                  struct bm_tensor *tensor);

/* False, after an error, unless an array of that type fits in the `available` bytes of a file. */
bool bm_stored_type_check(struct bm_ctx *ctx, const char *path, const struct bm_type *type,
                          size_t available);

void bm_append_npy(GString *out, const struct bm_tensor *tensor);

#endif
