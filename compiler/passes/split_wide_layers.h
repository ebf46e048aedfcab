/* A part of fuse_integer. */
#ifndef BM_PASSES_SPLIT_WIDE_LAYERS_H
#define BM_PASSES_SPLIT_WIDE_LAYERS_H

#include "passes/pass.h"

extern const struct bm_pass bm_pass_split_wide_layers;

#endif
