/* Reading a .bmn file: the prelude runs first, then the file, in a scope within the prelude's. */
#include <string.h>

#include "base/files.h"
#include "base/input.h"
#include "base/text.h"
#include "exec/program.h"
#include "frontend/dsl/eval.h"

/* Enough for thousands of layers, and spent in about a second. A dump may be any length, so each
 * byte of the file earns one more. */
enum { MAX_STEPS = 4000000 };

bool bm_dsl_spend(struct bm_dsl *dsl, int64_t steps)
{
    if (steps > dsl->steps_left)
        return BM_FAIL(dsl->g, "the file repeats too much: it is past the limit of %s steps",
                       bm_thousands(dsl->ctx, MAX_STEPS));
    dsl->steps_left -= steps;
    return true;
}

static GHashTable *by_name(struct bm_ctx *ctx)
{
    return bm_table(ctx, g_str_hash, g_str_equal);
}

static void open_file_scope(struct bm_dsl *dsl)
{
    struct bm_scope scope = {by_name(dsl->ctx), by_name(dsl->ctx), dsl->scope};
    dsl->scope = bm_copy(dsl->ctx, &scope, sizeof scope);
}

static bool run_prelude(struct bm_dsl *dsl)
{
    const char *text = bm_embedded("compiler/frontend/dsl/prelude.bmn");
    const GPtrArray *prelude = bm_dsl_read(dsl->ctx, NULL, text, strlen(text));
    open_file_scope(dsl);
    bm_dsl_define(dsl, "none", BM_NONE);
    bm_dsl_define(dsl, "inf", bm_val_real(INFINITY));
    bm_dsl_define(dsl, "nan", bm_val_real(NAN));
    return prelude && bm_dsl_run_file(dsl, prelude);
}

static bool finish(struct bm_dsl *dsl)
{
    struct bm_graph *g = dsl->g;
    g->loc = (struct bm_loc){.file = g->file};
    if (g->n_outputs == 0) {
        BM_FAIL(g, "the file has no output");
        return bm_note(dsl->ctx, "end it with a line such as 'output x - fc(10) - softmax'");
    }
    if (json_object_size(dsl->forms) > 0) {
        char *forms = json_dumps(dsl->forms, JSON_REAL_PRECISION(9));
        g_tree_insert(g->metadata, BM_META_FORMS, bm_own(dsl->ctx, forms, free));
    }
    bm_sweep(g);
    return bm_dsl_check_options_used(dsl) && bm_dsl_check_weights_read(dsl);
}

/* `text` lasts as long as the context. */
static struct bm_graph *import(struct bm_ctx *ctx, const char *path, const char *text, size_t size,
                               const struct bm_import_options *options)
{
    const GPtrArray *statements = bm_dsl_read(ctx, path, text, size);
    if (!statements)
        return NULL;
    struct bm_dsl dsl = {
        .ctx = ctx,
        .g = bm_graph_new(ctx, path, bm_evaluate),
        .options = options ? *options : (struct bm_import_options){0},
        .steps_left = MAX_STEPS + (int64_t)size,
        .layer_names = by_name(ctx),
        .layer_counts = by_name(ctx),
        .inputs = by_name(ctx),
        .dims = by_name(ctx),
        .data = by_name(ctx),
        .weights_read = by_name(ctx),
        .forms = json_object(),
    };
    dsl.random.state = dsl.options.seed;
    bool ok = run_prelude(&dsl);
    open_file_scope(&dsl);
    ok = ok && bm_dsl_run_file(&dsl, statements) && finish(&dsl);
    json_decref(dsl.forms);
    return ok ? dsl.g : NULL;
}

struct bm_graph *bm_import_dsl(struct bm_ctx *ctx, const char *path,
                               const struct bm_import_options *options)
{
    size_t size = 0;
    const char *text = bm_read_input(ctx, path, &size);
    return text ? import(ctx, path, text, size, options) : NULL;
}

struct bm_graph *bm_import_dsl_text(struct bm_ctx *ctx, const char *path, const char *text,
                                    const struct bm_import_options *options)
{
    size_t size = strlen(text);
    return import(ctx, path, bm_copy(ctx, text, size + 1), size, options);
}
