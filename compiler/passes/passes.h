/* The passes that the pipelines are made of. Each one's file says what it does. */
#ifndef BM_PASSES_PASSES_H
#define BM_PASSES_PASSES_H

#include "passes/pass.h"

extern const struct bm_pass bm_pass_integer_layers, bm_pass_fuse_float, bm_pass_fuse_integer;

#endif
