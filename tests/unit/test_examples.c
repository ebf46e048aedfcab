/* Runs every operator's examples: fused on each instruction set, and as generated C, against the
 * plain portable kernels; and each gradient against finite differences. Whether those kernels are
 * right is for each operator's own tests, and for ONNX's conformance data. */
#include "backends/c/harness.h"
#include "base/random.h"
#include "exec/compare.h"
#include "frontend/frontend.h"
#include "ops/registry.h"
#include "passes/pipeline.h"
#include "tests/unit/unit.h"
#include "train/autodiff.h"

enum { RUNS = 2, PROBES = 12 };

static const struct bm_isa *const plain = &bm_isas[BM_ISA_PORTABLE];

static struct bm_graph *parse(const char *text)
{
    struct bm_graph *g = bm_import_dsl_text(ctx, "example", text, &(struct bm_import_options){0});
    if (!g || !bm_finish_stage(g, "import"))
        printf("\nin: %s\n", text);
    return ctx->errors ? NULL : g;
}

/* Floats have sizes from 0.2 to 1.7, away from most kinks and poles. Plain integers are small,
 * since they may be indices. */
static void **random_inputs(const struct bm_graph *g, int runs)
{
    struct bm_random random = {1};
    void **inputs = bm_new_inputs(ctx, g, runs);
    for (int i = 0; i < g->n_inputs; i++) {
        const struct bm_type *type = &g->inputs[i]->type;
        double low = type->word.bits ? (double)bm_word_min(&type->word) : 0;
        double high = type->word.bits          ? (double)bm_word_max(&type->word)
                      : type->dtype == BM_BOOL ? 1
                                               : 5;
        for (int64_t k = 0; k < runs * bm_type_count(type); k++) {
            double u = bm_random_uniform(&random);
            double real = (0.2 + 1.5 * u) * (bm_random_below(&random, 3) ? 1 : -1);
            bm_store_real(inputs[i], type->dtype, k,
                          bm_dtype_is_float(type->dtype) ? real : round(low + u * (high - low)));
        }
    }
    return inputs;
}

static void expect(bool holds, const char *how, const char *text)
{
    if (!holds)
        printf("\n%s: %s\n", how, text);
    CU_ASSERT(holds);
}

TEST(every_primitive_has_examples_and_every_operator_a_doc)
{
    for (const struct bm_op *const *op = bm_ops; *op; op++) {
        const char *name = (*op)->name ? (*op)->name : (*op)->onnx;
        expect((*op)->doc, "no doc", name);
        expect((*op)->expand || ((*op)->infer && (*op)->lower), "no hooks", name);
        expect(!(*op)->onnx || bm_op_for_onnx((*op)->domain, (*op)->onnx) == *op, "twice", name);
        expect(!(*op)->name || bm_op_named(name) == *op, "twice", name);
        expect((*op)->expand || ((*op)->examples && (*op)->examples[0]), "no examples", name);
    }
}

TEST(examples_agree_on_every_instruction_set)
{
    for (const struct bm_isa *isa = bm_isas; isa < bm_isas + BM_ISA_COUNT; isa++)
        if (!bm_host_runs(isa))
            printf("SKIP: this machine does not run %s\n", isa->name);
    for (const struct bm_op *const *op = bm_ops; *op; op++) {
        for (const char *const *text = (*op)->examples; text && *text; text++) {
            const struct bm_graph *g = parse(*text);
            REQUIRE(g);
            struct bm_runs expected = bm_interpret(ctx, g, plain, RUNS, random_inputs(g, RUNS));
            for (const struct bm_isa *isa = bm_isas; isa < bm_isas + BM_ISA_COUNT; isa++) {
                const struct bm_graph *fused = bm_host_runs(isa) ? bm_for_cpu(ctx, g, isa) : NULL;
                if (!fused)
                    continue;
                struct bm_runs got = bm_interpret(ctx, fused, isa, RUNS, expected.inputs);
                expect(bm_compare(g, &expected, &got).distant_runs == 0, isa->name, *text);
            }
        }
    }
    CU_ASSERT_EQUAL(ctx->errors, 0);
}

/* Adds all of `part` to g, with each output named after `text`. */
static void join(struct bm_graph *g, const struct bm_graph *part, const char *text)
{
    struct bm_node **copies = BM_NEW(ctx, struct bm_node *, (size_t)part->n_ids);
    BM_FOR_NODES (n, part) {
        struct bm_node **in = BM_NEW(ctx, struct bm_node *, (size_t)n->n_in);
        for (int i = 0; i < n->n_in; i++)
            in[i] = copies[n->in[i]->id];
        copies[n->id] = bm_add_like(g, n, in);
    }
    for (int i = 0; i < part->n_outputs; i++)
        bm_add_output(g, text, copies[part->outputs[i].node->id]);
}

/* One graph holds them all, so the C compiler runs once for each instruction set. */
TEST(examples_agree_in_generated_c)
{
    struct bm_graph *g = bm_graph_new(ctx, "examples", bm_evaluate);
    for (const struct bm_op *const *op = bm_ops; *op; op++) {
        for (const char *const *text = (*op)->examples; text && *text; text++) {
            const struct bm_graph *part = parse(*text);
            REQUIRE(part);
            join(g, part, *text);
        }
    }
    REQUIRE(bm_finish_stage(g, "import"));
    struct bm_runs expected = bm_interpret(ctx, g, plain, RUNS, random_inputs(g, RUNS));
    g_setenv("CFLAGS", "-std=c99 -pedantic -O0 -Wall -Wextra -Werror", TRUE);
    for (const struct bm_isa *isa = bm_isas; isa < bm_isas + BM_ISA_COUNT; isa++) {
        struct bm_harness harness;
        struct bm_runs got = bm_runs_new(ctx, g, RUNS, expected.inputs);
        double seconds;
        /* tests/ports/neon.sh runs this with a cross compiler. */
        if (g_getenv("EMULATOR") ? isa->id != BM_ISA_NEON : !bm_host_runs(isa))
            continue;
        REQUIRE(bm_harness_build(&harness, g, isa) &&
                bm_harness_run(&harness, false, &got, &seconds));
        for (int i = 0; i < g->n_outputs; i++) {
            struct bm_graph one = {.outputs = g->outputs + i, .n_outputs = 1};
            struct bm_runs a = {RUNS, .outputs = expected.outputs + i};
            struct bm_runs b = {RUNS, .outputs = got.outputs + i};
            expect(bm_compare(&one, &a, &b).distant_runs == 0, isa->name, g->outputs[i].name);
        }
    }
    g_unsetenv("CFLAGS");
}

/* The first output's dot product with `weights`, where input `port` is moved by `step` at `at`. */
static double weighted_output(struct bm_machine *machine, const struct bm_graph *g, void **inputs,
                              float *at, float step, const float *weights)
{
    void **outputs = bm_new_outputs(ctx, g, 1);
    float kept = *at;
    *at += step;
    bm_machine_run(machine, (const void *const *)inputs, outputs);
    *at = kept;
    double sum = 0;
    for (int64_t i = 0; i < bm_type_count(&g->outputs[0].node->type); i++) {
        double value = ((const float *)outputs[0])[i];
        sum += isfinite(value) ? value * weights[i] : 0;
    }
    return sum;
}

/* Returns how many elements could be checked: those where the function is smooth. */
static int check_gradient(const char *text, int port)
{
    const float step = 0x1p-7F;
    struct bm_random random = {2};
    struct bm_graph *g = parse(text);
    struct bm_graph *derived = bm_graph_clone(ctx, g);
    struct bm_node *y = derived->outputs[0].node;
    float *weights = BM_NEW(ctx, float, (size_t)bm_type_count(&y->type));
    for (int64_t i = 0; i < bm_type_count(&y->type); i++)
        weights[i] = bm_random_normal(&random);
    struct bm_node *gradient = NULL;
    if (!bm_differentiate(derived, y, bm_const(derived, y->type, weights), 1,
                          &derived->inputs[port], &gradient) ||
        !gradient)
        return 0;
    derived->n_outputs = 0;
    bm_add_output(derived, "gradient", gradient);
    bm_sweep(derived);

    void **inputs = random_inputs(g, 1);
    const float *claimed = bm_interpret(ctx, derived, bm_host_isa(), 1, inputs).outputs[0];
    struct bm_machine *machine = bm_machine_new(ctx, bm_program_new(ctx, g, plain, false));
    int checked = 0;
    for (int probe = 0; probe < PROBES; probe++) {
        uint32_t i = bm_random_below(&random, (uint32_t)bm_type_count(&g->inputs[port]->type));
        float *at = (float *)inputs[port] + i;
        double here = weighted_output(machine, g, inputs, at, 0, weights);
        double above = (weighted_output(machine, g, inputs, at, step, weights) - here) / step;
        double below = (here - weighted_output(machine, g, inputs, at, -step, weights)) / step;
        double slope = (above + below) / 2;
        double slack = 0.005 + 0.02 * fabs(slope);
        if (fabs(above - below) > 2 * slack || !isfinite(claimed[i]))
            continue;
        expect(fabs(claimed[i] - slope) <= slack,
               bm_format(ctx, "input %d: %g, not %g", port, claimed[i], slope), text);
        checked++;
    }
    return checked;
}

static bool is_differentiable(const struct bm_graph *g)
{
    BM_FOR_NODES (n, g)
        if (n->n_in && n->type.dtype == BM_F32 &&
            (!n->op->grad || n->op->traits & BM_STRAIGHT_THROUGH))
            return false;
    return g->outputs[0].node->type.dtype == BM_F32;
}

TEST(gradients_match_finite_differences)
{
    for (const struct bm_op *const *op = bm_ops; *op; op++) {
        int checked = 0;
        if (!(*op)->grad || (*op)->traits & BM_STRAIGHT_THROUGH)
            continue;
        for (const char *const *text = (*op)->examples; text && *text; text++) {
            const struct bm_graph *g = parse(*text);
            REQUIRE(g);
            for (int i = 0; i < g->n_inputs && is_differentiable(g); i++)
                if (g->inputs[i]->type.dtype == BM_F32 && bm_type_count(&g->inputs[i]->type))
                    checked += check_gradient(*text, i);
        }
        expect(checked > 0, "no example checks the gradient", (*op)->name);
    }
    CU_ASSERT_EQUAL(ctx->errors, 0);
}
