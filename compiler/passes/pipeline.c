/* The order in which passes run. */
#include "passes/pipeline.h"

#include "passes/passes.h"

static const struct bm_pass *const for_inference[] = {&bm_pass_integer_layers, NULL};

static const struct bm_pass *const for_cpu[] = {&bm_pass_fuse_float, &bm_pass_fuse_integer, NULL};

const struct bm_pass *const bm_passes[] = {&bm_pass_integer_layers, &bm_pass_fuse_float,
                                           &bm_pass_fuse_integer, NULL};

G_GNUC_NO_INLINE static bool run_all(struct bm_graph *g, const struct bm_pass *const *passes)
{
    for (; *passes; passes++)
        if (!bm_run_pass(g, *passes))
            return false;
    return true;
}

bool bm_tidy(struct bm_graph *g)
{
    return bm_finish_stage(g, "tidy");
}

bool bm_simplify(struct bm_graph *g)
{
    return bm_tidy(g) && run_all(g, for_inference);
}

struct bm_graph *bm_for_cpu(struct bm_ctx *ctx, const struct bm_graph *g, const struct bm_isa *isa)
{
    struct bm_graph *fitted = bm_graph_clone(ctx, g);
    fitted->isa = isa;
    bm_sweep(fitted);
    return run_all(fitted, for_cpu) ? fitted : NULL;
}
