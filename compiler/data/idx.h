/* IDX files, MNIST's format, plain or gzipped. */
#ifndef BM_DATA_IDX_H
#define BM_DATA_IDX_H

#include "ir/type.h"

bool bm_read_idx(struct bm_ctx *ctx, const char *path, struct bm_tensor *tensor);

#endif
