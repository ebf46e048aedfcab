/* The passes that the pipelines are made of. Each one's file says what it does. */
#ifndef BM_PASSES_PASSES_H
#define BM_PASSES_PASSES_H

#include "passes/pass.h"

extern const struct bm_pass bm_pass_absorb_transpose, bm_pass_drop_dropout, bm_pass_drop_identities,
    bm_pass_expand_batch_norm, bm_pass_fold_affine, bm_pass_fold_bias, bm_pass_fold_pad,
    bm_pass_merge_duplicates, bm_pass_merge_moves, bm_pass_own_parameters, bm_pass_sink_reshapes,
    bm_pass_sink_transposes;

extern const struct bm_pass bm_pass_sign_words, bm_pass_integer_layers, bm_pass_binary_layers,
    bm_pass_fuse_float, bm_pass_fuse_integer;

#endif
