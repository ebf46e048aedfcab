/* Cases that are DSL programs: the operators' examples, and .bmn files. They test the exporter, so
 * what is expected of them is what the interpreter gives before the export. */
#include <stdio.h>

#include "backends/onnx/export.h"
#include "base/random.h"
#include "exec/interpret.h"
#include "frontend/frontend.h"
#include "ops/registry.h"
#include "passes/pass.h"
#include "tests/onnx/conform.h"

/* Only training and fitting to a CPU make these, so no graph that is saved holds one. */
static bool is_internal(const struct bm_op *op)
{
    static const char *const patterns[] = {"*_grad", "*_fused",  "*_planes", "branch_*",
                                           "snap",   "binarise", "channel_*"};
    for (size_t i = 0; i < G_N_ELEMENTS(patterns); i++)
        if (g_pattern_match_simple(patterns[i], op->name))
            return true;
    return false;
}

bool list_examples(GPtrArray *paths)
{
    bool complete = true;
    for (const struct bm_op *const *op = bm_ops; *op; op++) {
        if ((*op)->expand || is_internal(*op))
            continue;
        if (!bm_onnx_can_export(*op)) {
            printf("WRONG %s: the primitive has no export\n", (*op)->name);
            complete = false;
        }
        for (int i = 0; (*op)->examples && (*op)->examples[i]; i++)
            g_ptr_array_add(paths, g_strdup_printf("examples/%s.%d.bmn", (*op)->name, i));
    }
    return complete;
}

static struct bm_graph *parse(const struct test_case *c)
{
    const struct bm_import_options options = {0};
    if (g_file_test(c->folder, G_FILE_TEST_EXISTS))
        return bm_import_dsl(c->ctx, c->folder, &options);
    g_auto(GStrv) parts = g_strsplit(c->name, ".", 0);
    const char *text = bm_op_named(parts[0])->examples[g_ascii_strtoll(parts[1], NULL, 10)];
    return bm_import_dsl_text(c->ctx, c->name, text, &options);
}

/* Words cover their whole range. Plain integers may be indices or divisors, so they are 1 or 2. */
static double draw(struct bm_random *random, const struct bm_type *type)
{
    if (bm_dtype_is_float(type->dtype))
        return bm_random_normal(random);
    if (!type->word.bits)
        return (type->dtype != BM_BOOL) + bm_random_below(random, 2);
    return (double)(bm_word_min(&type->word) +
                    (int64_t)(bm_random_bits(random) >> (64 - type->word.bits)));
}

static void add_tensor(const struct test_case *c, GPtrArray *list, const struct bm_node *port,
                       const void *data)
{
    struct bm_tensor tensor = {port->type, data};
    g_ptr_array_add(list, bm_copy(c->ctx, &tensor, sizeof tensor));
}

bool import_program(struct test_case *c)
{
    c->g = parse(c);
    if (!c->g || !bm_finish_stage(c->g, "import"))
        return false;
    struct bm_random random = {g_str_hash(c->name)};
    void **inputs = bm_new_inputs(c->ctx, c->g, 1);
    for (int i = 0; i < c->g->n_inputs; i++) {
        const struct bm_type *type = &c->g->inputs[i]->type;
        for (int64_t k = 0; k < bm_type_count(type); k++)
            bm_store_real(inputs[i], type->dtype, k, draw(&random, type));
        add_tensor(c, c->inputs, c->g->inputs[i], inputs[i]);
    }
    struct bm_runs runs = bm_interpret(c->ctx, c->g, &bm_isas[BM_ISA_PORTABLE], 1, inputs);
    for (int i = 0; i < c->g->n_outputs; i++)
        add_tensor(c, c->expected, c->g->outputs[i].node, runs.outputs[i]);
    return true;
}
