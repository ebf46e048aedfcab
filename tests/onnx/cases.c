/* One case: reading it,  interpreting it and judging the outputs. */
#include <inttypes.h>

#include "base/files.h"
#include "base/process.h"
#include "data/npy.h"
#include "exec/interpret.h"
#include "exec/program.h"
#include "frontend/onnx/importer.h"
#include "passes/pipeline.h"
#include "tests/onnx/conform.h"

static const char *data_path(const struct test_case *c, const char *kind, guint index)
{
    return bm_format(c->ctx, "%s/test_data_set_0/%s_%u.pb", c->folder, kind, index);
}

/* NULL after an error. */
static struct bm_tensor *read_tensor(struct bm_ctx *ctx, const char *path)
{
    struct bm_tensor *tensor = BM_NEW(ctx, struct bm_tensor, 1);
    return bm_read_onnx_tensor(ctx, path, tensor) ? tensor : NULL;
}

/* The names of the inputs that the data set feeds. */
static GPtrArray *fed_names(const struct test_case *c)
{
    GPtrArray *names = bm_list(c->ctx);
    const Onnx__Model *model = bm_onnx_read_model(&(struct bm_onnx_file){c->ctx, .path = c->model});
    GHashTable *stored = bm_table(c->ctx, g_str_hash, g_str_equal);
    for (size_t i = 0; model && i < model->graph->n_initializer; i++)
        g_hash_table_add(stored, model->graph->initializer[i]->name);
    for (size_t i = 0; model && i < model->graph->n_input; i++)
        if (!g_hash_table_contains(stored, model->graph->input[i]->name))
            g_ptr_array_add(names, model->graph->input[i]->name);
    return names;
}

/* Binds the inputs that the errors ask to have bound. False if there is none. */
static bool bind_requested(struct test_case *c, GPtrArray *names, GHashTable *bound)
{
    guint before = names->len;
    for (guint i = names->len; i-- > 0;) {
        const char *request = bm_format(c->ctx, "--bind %s=", (char *)names->pdata[i]);
        if (!c->inputs->pdata[i] || !strstr(c->ctx->diagnostics->str, request))
            continue;
        g_hash_table_insert(bound, g_ptr_array_steal_index(names, i),
                            g_ptr_array_steal_index(c->inputs, i));
        g_ptr_array_remove_index(c->files, i);
        c->has_bound_inputs = true;
    }
    return names->len < before;
}

bool import_case(struct test_case *c)
{
    struct bm_ctx *ctx = c->ctx;
    struct bm_mark clean = bm_mark(ctx);
    c->inputs = bm_list(ctx);
    c->files = bm_list(ctx);
    c->expected = bm_list(ctx);
    if (g_str_has_suffix(c->name, ".bmn"))
        return import_program(c);
    c->model = bm_join_path(ctx, c->folder, "model.onnx");
    GPtrArray *names = fed_names(c);
    for (guint i = 0; i < names->len; i++) {
        g_ptr_array_add(c->files, (void *)data_path(c, "input", i));
        g_ptr_array_add(c->inputs, read_tensor(ctx, c->files->pdata[i]));
    }
    const struct bm_type **given = BM_NEW(ctx, const struct bm_type *, names->len);
    struct bm_import_options options = {.bound = bm_table(ctx, g_str_hash, g_str_equal),
                                        .given = given};
    do {
        bm_forget(ctx, clean);
        options.n_given = (int)names->len;
        for (guint i = 0; i < names->len; i++) {
            const struct bm_tensor *input = c->inputs->pdata[i];
            given[i] = input ? &input->type : NULL;
        }
        c->g = bm_import_onnx(ctx, c->model, &options);
    } while (!c->g && bind_requested(c, names, options.bound));
    /* `bmcc run` refuses these too. */
    for (guint i = 0; c->g && i < c->inputs->len; i++)
        if (c->inputs->pdata[i] &&
            !bm_check_float_range(ctx, c->files->pdata[i], c->inputs->pdata[i]))
            return false;
    return c->g != NULL;
}

static bool check_type(const struct test_case *c, const char *name, const struct bm_type *found,
                       const struct bm_tensor *stored)
{
    if (!stored)
        return bm_error(c->ctx, NULL, "the data for '%s' cannot be read", name);
    return (found->dtype == stored->type.dtype && bm_same_shape(found, &stored->type)) ||
           bm_error(c->ctx, NULL, "'%s' is %s, but its data is %s", name,
                    bm_type_text(c->ctx, found), bm_type_text(c->ctx, &stored->type));
}

bool prepare_case(struct test_case *c)
{
    for (int i = 0; i < c->g->n_inputs; i++)
        if (!check_type(c, c->g->inputs[i]->loc.node, &c->g->inputs[i]->type, c->inputs->pdata[i]))
            return false;
    for (int i = 0; i < c->g->n_outputs; i++) {
        if (c->model)
            g_ptr_array_add(c->expected, read_tensor(c->ctx, data_path(c, "output", (guint)i)));
        if (!check_type(c, c->g->outputs[i].name, &c->g->outputs[i].node->type,
                        c->expected->pdata[i]))
            return false;
    }
    bool goes_round = c->settings->round_trip && !c->settings->integer; /* which goes later */
    return bm_finish_stage(c->g, "import") && (!goes_round || go_round(c)) && bm_simplify(c->g);
}

const void **input_pointers(const struct test_case *c)
{
    const void **pointers = BM_NEW(c->ctx, const void *, c->inputs->len);
    for (guint i = 0; i < c->inputs->len; i++)
        pointers[i] = ((const struct bm_tensor *)c->inputs->pdata[i])->data;
    return pointers;
}

void **fresh_outputs(const struct test_case *c)
{
    enum { GARBAGE = 0x7b };
    void **pointers = BM_NEW(c->ctx, void *, c->expected->len);
    for (guint i = 0; i < c->expected->len; i++) {
        size_t bytes = bm_type_bytes(&((const struct bm_tensor *)c->expected->pdata[i])->type);
        pointers[i] = memset(bm_own(c->ctx, g_malloc(MAX(bytes, 1)), g_free), GARBAGE, bytes);
    }
    return pointers;
}

static double absolute_tolerance(const struct test_case *c, const struct bm_tensor *expected)
{
    if (c->is_exact)
        return 0;
    const char *prefix = bm_format(c->ctx, "%s=", c->name);
    for (char **step = c->settings->steps; step && *step; step++)
        if (g_str_has_prefix(*step, prefix))
            return 3 * g_ascii_strtod(*step + strlen(prefix), NULL);
    if (!bm_dtype_is_float(expected->type.dtype))
        return 0;
    double largest = c->settings->least_magnitude;
    for (int64_t i = 0, count = bm_type_count(&expected->type); i < count; i++) {
        double size = fabs(bm_load_real(expected->data, expected->type.dtype, i));
        largest = isfinite(size) ? fmax(largest, size) : largest;
    }
    /* References for f16 round after each step, where bmcc rounds once. */
    return largest * (expected->type.dtype == BM_F16 ? 2e-3 : c->settings->slack);
}

static bool agrees(const struct test_case *c, const struct bm_tensor *expected, const void *data,
                   int64_t i, double absolute)
{
    enum bm_dtype dtype = expected->type.dtype;
    if (!bm_dtype_is_float(dtype) && absolute == 0)
        return bm_load_int(data, dtype, i) == bm_load_int(expected->data, dtype, i);
    double found = bm_load_real(data, dtype, i);
    double wanted = bm_load_real(expected->data, dtype, i);
    if (!isfinite(wanted))
        return found == wanted || (isnan(found) && isnan(wanted));
    return fabs(found - wanted) <= (c->is_exact ? 0 : 1e-3) * fabs(wanted) + absolute;
}

bool check_outputs(const struct test_case *c, const char *engine, void *const *outputs)
{
    for (guint k = 0; k < c->expected->len; k++) {
        const struct bm_tensor *expected = c->expected->pdata[k];
        enum bm_dtype dtype = expected->type.dtype;
        double absolute = absolute_tolerance(c, expected);
        for (int64_t i = 0, count = bm_type_count(&expected->type); i < count; i++)
            if (!agrees(c, expected, outputs[k], i, absolute))
                return bm_error(c->ctx, NULL,
                                "%s gives %.9g for element %" PRId64 " of output %u (%s), not %.9g",
                                engine, bm_load_real(outputs[k], dtype, i), i, k,
                                bm_type_text(c->ctx, &expected->type),
                                bm_load_real(expected->data, dtype, i));
    }
    return true;
}

static bool run_command(const struct test_case *c)
{
    struct bm_ctx *ctx = c->ctx;
    const char *folder = bm_temp_folder(ctx);
    const char *start[] = {c->settings->command, "run", "-o", folder, c->model};
    GPtrArray *argv = bm_list(ctx);
    for (size_t i = 0; i < G_N_ELEMENTS(start); i++)
        g_ptr_array_add(argv, (void *)start[i]);
    g_ptr_array_extend(argv, c->files, NULL, NULL);
    g_ptr_array_add(argv, NULL);
    if (!folder || !bm_spawn(ctx, NULL, (const char *const *)argv->pdata, "bmcc"))
        return false;
    void **outputs = BM_NEW(ctx, void *, c->expected->len);
    for (guint i = 0; i < c->expected->len; i++) {
        struct bm_tensor output;
        const char *path = bm_format(ctx, "%s/output_%u.npy", folder, i);
        if (!bm_read_npy(ctx, path, &output) ||
            !check_type(c, path, &output.type, c->expected->pdata[i]))
            return false;
        outputs[i] = (void *)output.data;
    }
    return check_outputs(c, "bmcc run", outputs);
}

static bool interpret_on(const struct test_case *c, const struct bm_isa *isa)
{
    const struct bm_graph *fitted = bm_for_cpu(c->ctx, c->g, isa);
    if (!fitted)
        return false;
    void **outputs = fresh_outputs(c);
    bm_machine_run(bm_machine_new(c->ctx, bm_program_new(c->ctx, fitted, isa, false)),
                   input_pointers(c), outputs);
    return check_outputs(c, bm_format(c->ctx, "the interpreter, on %s", isa->name), outputs);
}

bool interpret_case(const struct test_case *c)
{
    if (c->settings->command && !c->has_bound_inputs)
        return run_command(c);
    bool ok = true;
    for (const struct bm_isa *isa = bm_isas; ok && isa < bm_isas + BM_ISA_COUNT; isa++)
        ok = !bm_host_runs(isa) || interpret_on(c, isa);
    return ok;
}
