/* Prints NAME.c: the runtime, the constants, one step for each distinct use of a kernel, and the
 * entry points, which call the steps. Equal constants and equal steps are printed once, which is
 * also how NAME_run and NAME_run_raw come to share theirs. */
#include "backends/c/emit.h"

#include "backends/c/api.h"
#include "backends/c/literal.h"
#include "backends/c/paste.h"
#include "base/text.h"
#include "exec/program.h"
#include "ops/integer/integer.h"
#include "passes/pipeline.h"

enum { LARGEST_LIST_BYTES = 8192 };

struct emitter {
    struct bm_ctx *ctx;
    struct bm_paste runtime;
    GString *constants, *steps, *entries;
    GHashTable *constant_names; /* by block, compared by contents */
    GHashTable *step_names;     /* by text */
    struct bm_c_sizes sizes;
    bool has_flag; /* of overflow: an int32_t at the start of the workspace */
};

static guint hash_block(const void *key)
{
    const struct bm_block *block = key;
    g_autoptr(GBytes) bytes = g_bytes_new_static(block->data, block->bytes);
    return g_bytes_hash(bytes);
}

static gboolean same_block(const void *a, const void *b)
{
    const struct bm_block *x = a;
    const struct bm_block *y = b;
    return x->dtype == y->dtype && x->bytes == y->bytes &&
           (x->bytes == 0 || memcmp(x->data, y->data, x->bytes) == 0);
}

static const char *constant_name(struct emitter *e, struct bm_block *block)
{
    char *name = g_hash_table_lookup(e->constant_names, block);
    if (name)
        return name;
    name = bm_format(e->ctx, "constant%u", g_hash_table_size(e->constant_names));
    g_hash_table_insert(e->constant_names, block, name);
    /* Vector code is for gcc and clang on little-endian machines, and they read a string many times
     * faster than a list. */
    const struct bm_isa *isa = e->runtime.isa;
    bool as_string = isa->id != BM_ISA_PORTABLE && block->bytes > LARGEST_LIST_BYTES;
    g_string_append_printf(e->constants, "\n%sBM_ALIGNED(%d) static const %s %s[] =%s",
                           as_string ? "__extension__ " : "", isa->vector_bytes,
                           as_string ? "char" : bm_dtype_c_name(block->dtype), name,
                           as_string ? "" : " ");
    (as_string ? bm_append_c_bytes : bm_append_c_array)(e->constants, block);
    g_string_append(e->constants, ";\n");
    e->sizes.constants += block->bytes;
    return name;
}

/* "x" in "const float *x". */
static const char *declared_name(const char *declaration)
{
    const char *name = declaration + strlen(declaration);
    while (g_ascii_isalnum(name[-1]) || name[-1] == '_')
        name--;
    return name;
}

static void count_step(struct emitter *e, const char *header)
{
    if (!g_hash_table_contains(e->sizes.steps, header))
        g_hash_table_insert(e->sizes.steps, (void *)header, BM_NEW(e->ctx, size_t, 1));
    ++*(size_t *)g_hash_table_lookup(e->sizes.steps, header);
}

/* Null pointers are fixed inside the step, so that the code which would use them goes. */
static const char *step_name(struct emitter *e, const struct bm_call *call)
{
    const struct bm_kernel *kernel = call->kernel;
    g_autoptr(GString) text = g_string_new("(");
    g_autoptr(GString) args = g_string_new(NULL);
    for (int i = 0; i < kernel->n_args; i++) {
        if (call->args[i].block)
            g_string_append_printf(text, "%s%s", text->len > 1 ? ", " : "", kernel->args[i]);
        g_string_append_printf(args, ", %s",
                               call->args[i].block ? declared_name(kernel->args[i]) : "NULL");
    }
    g_string_append_printf(text, ")\n{\n    static const struct %s params =\n        ",
                           kernel->params_type);
    bm_append_c_params(text, kernel->params, call->params);
    g_string_append_printf(text, ";\n    %s(&params%s);\n}\n", kernel->name, args->str);

    char *name = g_hash_table_lookup(e->step_names, text->str);
    if (name)
        return name;
    name = bm_format(e->ctx, "step%u_%s", g_hash_table_size(e->step_names),
                     kernel->name + strlen("bm_k_"));
    g_hash_table_insert(e->step_names, bm_format(e->ctx, "%s", text->str), name);
    g_string_append_printf(e->steps, "\nBM_STEP void %s%s", name, text->str);
    bm_paste_header(&e->runtime, kernel->header);
    count_step(e, kernel->header);
    return name;
}

static void append_argument(struct emitter *e, struct bm_ref ref)
{
    const struct bm_block *block = ref.block;
    e->sizes.arguments++;
    if (block->storage == BM_IN_WORKSPACE)
        g_string_append(e->entries, "bm_at(base");
    else if (block->storage == BM_IN_MACHINE)
        g_string_append(e->entries, "bm_at(overflow");
    else if (block->storage == BM_IN_OUTPUT)
        g_string_append_printf(e->entries, "bm_at(output%zu", block->place);
    else if (block->storage == BM_IN_INPUT)
        g_string_append_printf(e->entries, "bm_from(input%zu", block->place);
    else
        g_string_append_printf(e->entries, "bm_from(%s", constant_name(e, ref.block));
    g_string_append_printf(e->entries, ", %zu",
                           ref.offset + (block->storage == BM_IN_WORKSPACE ? block->place : 0));
    if (block->part_bytes)
        g_string_append_printf(e->entries, " + %zu * part", block->part_bytes);
    g_string_append_c(e->entries, ')');
}

static void append_call(struct emitter *e, const struct bm_call *call)
{
    if (call->parts > 1) {
        bm_paste_header(&e->runtime, "runtime/threads.h");
        g_string_append_printf(e->entries, "    BM_FOR_PARTS(%d)\n    ", call->parts);
    }
    g_string_append_printf(e->entries, "    %s(", step_name(e, call));
    const char *separator = "";
    for (int i = 0; i < call->kernel->n_args; i++) {
        if (call->args[i].block) {
            g_string_append(e->entries, separator);
            append_argument(e, call->args[i]);
            separator = ", ";
        }
    }
    g_string_append(e->entries, ");\n");
}

static bool may_overflow(const struct bm_graph *g)
{
    BM_FOR_NODES (n, g)
        if (bm_result_of(n) && !bm_never_overflows(bm_result_of(n)))
            return true;
    return false;
}

static bool append_entry(struct emitter *e, const struct bm_graph *g, const char *function)
{
    const struct bm_isa *isa = e->runtime.isa;
    const struct bm_graph *fitted = bm_for_cpu(e->ctx, g, isa);
    if (!fitted)
        return false;
    const struct bm_program *program =
        bm_program_new(e->ctx, fitted, isa, e->has_flag && may_overflow(g));
    size_t aligned_anywhere = program->workspace_bytes + (size_t)isa->vector_bytes - 1;
    aligned_anywhere += e->has_flag ? sizeof(int32_t) : 0;
    e->sizes.workspace = MAX(e->sizes.workspace, aligned_anywhere);

    GString *out = e->entries;
    g_string_append(out, "\nBM_TARGET ");
    bm_append_c_signature(out, g, function);
    g_string_append(out, "\n{\n");
    if (e->has_flag)
        g_string_append(out,
                        "    int32_t *overflow = bm_align(workspace, 4);\n    *overflow = 0;\n");
    g_string_append_printf(out, "    void *base = bm_align(%s, %d);\n    (void)base",
                           e->has_flag ? "overflow + 1" : "workspace", isa->vector_bytes);
    for (int i = 0; i < g->n_inputs; i++)
        g_string_append_printf(out, ", (void)input%d", i);
    for (int i = 0; i < g->n_outputs; i++)
        g_string_append_printf(out, ", (void)output%d", i);
    g_string_append(out, ";\n");

    const char *layer = NULL;
    for (guint i = 0; i < program->plan->calls->len; i++) {
        const struct bm_call *call = program->plan->calls->pdata[i];
        if (call->node->loc.node && g_strcmp0(call->node->loc.node, layer) != 0) {
            layer = call->node->loc.node;
            g_string_append_printf(out, "    /* '%s' */\n", bm_comment_text(e->ctx, layer));
        }
        append_call(e, call);
    }
    g_string_append(out, "}\n");
    return true;
}

bool bm_emit_c(struct bm_files *files, const struct bm_graph *g, const char *name,
               const struct bm_isa *isa, struct bm_c_sizes *sizes)
{
    struct bm_ctx *ctx = g->ctx;
    GString *source = bm_files_add_guarded(files, bm_format(ctx, "%s.c", name));
    struct emitter e = {
        .ctx = ctx,
        .runtime = {source, isa, bm_table(ctx, NULL, NULL)},
        .constants = bm_string(ctx),
        .steps = bm_string(ctx),
        .entries = bm_string(ctx),
        .constant_names = bm_table(ctx, hash_block, same_block),
        .step_names = bm_table(ctx, g_str_hash, g_str_equal),
        .sizes.steps = bm_table(ctx, g_str_hash, g_str_equal),
    };
    g_string_printf(source, "/* %s. This file is free of any condition. */\n#include \"%s.h\"\n\n",
                    BM_GENERATED, name);
    bm_paste_header(&e.runtime, "runtime/entry.h");

    const struct bm_graph *raw = bm_raw_graph(ctx, g);
    e.has_flag = raw != NULL;
    if (!append_entry(&e, g, bm_format(ctx, "%s_run", name)) ||
        (raw && !append_entry(&e, raw, bm_format(ctx, "%s_run_raw", name))))
        return false;
    if (e.has_flag)
        g_string_append_printf(e.entries,
                               "\nBM_TARGET int %s_overflowed(void *workspace)\n{\n"
                               "    return *(int32_t *)bm_align(workspace, 4);\n}\n",
                               name);
    g_string_append(source, "/* The network. */\n");
    g_string_append(source, e.constants->str);
    g_string_append(source, e.steps->str);
    g_string_append(source, e.entries->str);
    bm_append_c_header(bm_files_add_guarded(files, bm_format(ctx, "%s.h", name)), g, raw, name,
                       e.sizes.workspace);
    if (sizes)
        *sizes = e.sizes;
    return true;
}
