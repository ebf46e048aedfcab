/* Generated C, built for many cases at once. One file holds them all, so that the compiler
 * starts, and reads the system's headers, only once. */
#include <dlfcn.h>

#include "backends/c/emit.h"
#include "base/process.h"
#include "tests/onnx/conform.h"

struct batch {
    struct bm_ctx *ctx;
    const char *folder;
    GString *text;
    void *library;
};

/* What the batch's file defines for each case. */
struct entry {
    size_t workspace_bytes;
    void (*run)(const void *const *inputs, void *const *outputs, void *workspace);
};

struct batch *batch_new(struct bm_ctx *ctx)
{
    struct batch *batch = BM_NEW(ctx, struct batch, 1);
    *batch = (struct batch){ctx, bm_temp_folder(ctx), .text = bm_string(ctx)};
    g_string_append(batch->text, "#include <stddef.h>\n"
                                 "struct entry {\n"
                                 "    size_t workspace_bytes;\n"
                                 "    void (*run)(const void *const *, void *const *, void *);\n"
                                 "};\n");
    return batch;
}

/* Appends a generated file, with its private names made its own. The runtime that precedes them has
 * include guards. */
static bool append_source(struct batch *batch, struct bm_ctx *ctx, int number)
{
    size_t size;
    const char *text = bm_read_file(ctx, bm_format(ctx, "%s/m%d.c", batch->folder, number), &size);
    const char *network = text ? strstr(text, "/* The network. */") : NULL;
    if (!network)
        return bm_error(ctx, NULL, "the generated C is not laid out as this test expects");
    g_autoptr(GRegex) names = g_regex_new("\\b(constant|step)[0-9]", G_REGEX_RAW, 0, NULL);
    g_autofree char *renamed =
        g_regex_replace(names, network, -1, 0, bm_format(ctx, "m%d_\\0", number), 0, NULL);
    g_string_append_len(batch->text, text, network - text);
    g_string_append(batch->text, renamed);
    return true;
}

bool batch_add(struct batch *batch, const struct test_case *c, int number)
{
    struct bm_files *files = bm_files_new(c->ctx);
    if (!batch->folder ||
        !bm_emit_c(files, c->g, bm_format(c->ctx, "m%d", number), c->settings->isa, NULL) ||
        !bm_files_write(files, batch->folder) || !append_source(batch, c->ctx, number))
        return false;
    GString *out = batch->text;
    g_string_append_printf(out,

                           "static void call%d(const void *const *in, void *const *out, void *w)\n"
                           "{\n"
                           "    (void)in;\n"
                           "    m%d_run(",
                           number, number);
    for (int i = 0; i < c->g->n_inputs; i++)
        g_string_append_printf(out, "in[%d], ", i);
    for (int i = 0; i < c->g->n_outputs; i++)
        g_string_append_printf(out, "out[%d], ", i);
    g_string_append_printf(out,
                           "w);\n}\nconst struct entry entry%d = {M%d_WORKSPACE_BYTES, call%d};\n",
                           number, number, number);
    return true;
}

static void close_library(void *library)
{
    dlclose(library);
}

bool batch_build(struct batch *batch)
{
    struct bm_ctx *ctx = batch->ctx;
    const char *compiler = g_getenv("CONFORM_CC") ? g_getenv("CONFORM_CC") : "cc -O0";
    g_auto(GStrv) argv = NULL;
    if (!g_shell_parse_argv(bm_format(ctx,
                                      "%s -std=c99 -Wall -Wextra -Werror -pipe -shared -fPIC "
                                      "-o batch.so batch.c -lm",
                                      compiler),
                            NULL, &argv, NULL))
        return bm_error(ctx, NULL, "CONFORM_CC is no command");
    if (!batch->folder ||
        !bm_write_file(ctx, bm_join_path(ctx, batch->folder, "batch.c"), batch->text->str,
                       batch->text->len) ||
        !bm_spawn(ctx, batch->folder, (const char *const *)argv, "gcc"))
        return false;
    batch->library = dlopen(bm_join_path(ctx, batch->folder, "batch.so"), RTLD_NOW);
    return bm_own(ctx, batch->library, close_library) || bm_error(ctx, NULL, "%s", dlerror());
}

bool batch_run(const struct batch *batch, const struct test_case *c, int number)
{
    const struct entry *entry = dlsym(batch->library, bm_format(c->ctx, "entry%d", number));
    /* The workspace needs neither alignment nor initialisation, so it gets neither. */
    g_autofree char *workspace = g_malloc(entry->workspace_bytes + 1);
    memset(workspace, 0xff, entry->workspace_bytes + 1);
    void **outputs = fresh_outputs(c);
    entry->run(input_pointers(c), outputs, workspace + 1);
    return check_outputs(c, "the generated C", outputs);
}
