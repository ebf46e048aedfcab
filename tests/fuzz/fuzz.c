/* A model that imports must also simplify, lower and run, or be refused with a message. */
#include "tests/fuzz/fuzz.h"

#include "base/files.h"
#include "exec/interpret.h"
#include "exec/program.h"
#include "passes/pipeline.h"

/* Larger models are sound, but too slow to run thousands of times a second. */
enum { MOST_ELEMENTS = 1 << 16 };

const char *fuzz_write(struct bm_ctx *ctx, const char *folder, const char *name, const void *data,
                       size_t size)
{
    const char *path = bm_join_path(ctx, folder, name);
    g_autofree char *parent = g_path_get_dirname(path);
    if (g_mkdir_with_parents(parent, 0700) != 0 ||
        !g_file_set_contents_full(path, data, (gssize)size, G_FILE_SET_CONTENTS_NONE, 0600, NULL))
        g_error("cannot write %s", path);
    return path;
}

static bool is_small(const struct bm_graph *g)
{
    int64_t elements = 0;
    BM_FOR_NODES (n, g)
        elements += bm_type_count(&n->type);
    return elements <= MOST_ELEMENTS;
}

static bool run(struct bm_ctx *ctx, struct bm_graph *g)
{
    if (!is_small(g))
        return true;
    if (!bm_simplify(g) || !(g = bm_for_cpu(ctx, g, bm_host_isa())))
        return false;
    bm_interpret(ctx, g, g->isa, 1, bm_new_inputs(ctx, g, 1));
    return true;
}

int fuzz_model(const char *name, const uint8_t *data, size_t size,
               struct bm_graph *(*import)(struct bm_ctx *, const char *,
                                          const struct bm_import_options *))
{
    struct bm_ctx *ctx = bm_ctx_new();
    const char *path = fuzz_write(ctx, bm_temp_folder(ctx), name, data, size);
    struct bm_graph *g = import(ctx, path, &(struct bm_import_options){0});
    if ((!g || !run(ctx, g)) && !ctx->errors)
        g_error("a refusal has no message");
    bm_ctx_free(ctx);
    return 0;
}
