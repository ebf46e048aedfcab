/* Tensors that the command line names or spells out. */
#ifndef BM_DRIVER_TENSOR_FILE_H
#define BM_DRIVER_TENSOR_FILE_H

#include "ir/type.h"

/* Reads an .npy or .pb file, by its name. */
bool bm_read_tensor_file(struct bm_ctx *ctx, const char *path, struct bm_tensor *tensor);

/* Turns --bind's texts into a table of struct bm_tensor. NULL after an error. */
GHashTable *bm_read_bindings(struct bm_ctx *ctx, GHashTable *texts);

#endif
