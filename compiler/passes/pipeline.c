/* The order in which passes run. */
#include "passes/pipeline.h"

#include "passes/passes.h"

/* Transposes of size-1 axes must still be transposes while they sink, to show the layout that the
 * others should take; merge_moves then makes reshapes of them, which sink in their turn. */
static const struct bm_pass *const tidying[] = {
    &bm_pass_drop_identities,
    &bm_pass_sink_reshapes,
    &bm_pass_sink_transposes,
    &bm_pass_merge_moves,
    &bm_pass_sink_reshapes,
    &bm_pass_merge_duplicates,
    &bm_pass_absorb_transpose,
    &bm_pass_fold_pad,
    &bm_pass_fold_bias,
    &bm_pass_own_parameters,
    NULL,
};

/* Quantised layers are found last, once their scales and biases are all in place. */
static const struct bm_pass *const folding[] = {&bm_pass_expand_batch_norm, &bm_pass_fold_affine,
                                                &bm_pass_sign_words,        &bm_pass_integer_layers,
                                                &bm_pass_binary_layers,     NULL};

static const struct bm_pass *const for_cpu[] = {&bm_pass_fuse_float, &bm_pass_fuse_integer, NULL};

const struct bm_pass *const bm_passes[] = {
    &bm_pass_drop_identities, &bm_pass_sink_reshapes,     &bm_pass_sink_transposes,
    &bm_pass_merge_moves,     &bm_pass_merge_duplicates,  &bm_pass_absorb_transpose,
    &bm_pass_fold_pad,        &bm_pass_fold_bias,         &bm_pass_own_parameters,
    &bm_pass_drop_dropout,    &bm_pass_expand_batch_norm, &bm_pass_fold_affine,
    &bm_pass_sign_words,      &bm_pass_integer_layers,    &bm_pass_binary_layers,
    &bm_pass_fuse_float,      &bm_pass_fuse_integer,      NULL,
};

static bool run_all(struct bm_graph *g, const struct bm_pass *const *passes)
{
    for (; *passes; passes++)
        if (!bm_run_pass(g, *passes))
            return false;
    return true;
}

bool bm_tidy(struct bm_graph *g)
{
    return run_all(g, tidying);
}

bool bm_simplify(struct bm_graph *g)
{
    return bm_run_pass(g, &bm_pass_drop_dropout) && bm_tidy(g) && run_all(g, folding) && bm_tidy(g);
}

struct bm_graph *bm_for_cpu(struct bm_ctx *ctx, const struct bm_graph *g, const struct bm_isa *isa)
{
    struct bm_graph *fitted = bm_graph_clone(ctx, g);
    fitted->isa = isa;
    bm_sweep(fitted);
    return run_all(fitted, for_cpu) ? fitted : NULL;
}
