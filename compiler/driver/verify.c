/* bmcc verify compares twice: the output with bmcc's own model, and that with the model as given.
 * The own model runs unfused on the portable kernels, so that it shares little with the output. */
#include <stdio.h>

#include "backends/c/harness.h"
#include "backends/verilog/verilog.h"
#include "base/random.h"
#include "base/text.h"
#include "driver/commands.h"
#include "driver/model.h"
#include "exec/compare.h"
#include "exec/noise.h"
#include "ir/print.h"
#include "ops/integer/integer.h"
#include "train/head.h"

enum { DATA_SAMPLES = 1000, SIMULATED_DATA_SAMPLES = 100, RANDOM_RUNS = 16 };

/* How far an integer model may be from the float one: the root mean square of the differences, as
 * a share of the output's largest magnitude. An output that is nearly all zeros, such as a wide
 * softmax, meets that however wrong it is, so there is a limit on the share of its own RMS too. */
#define INTEGER_TOLERANCE 0.02
#define RELATIVE_TOLERANCE 0.25

struct check {
    const struct bm_options *o;
    const struct bm_model *model;
    const struct bm_graph *raw; /* NULL unless the model is an integer one */
    bool has_words;
    struct bm_runs own, own_raw;
    bool passed;
};

static double random_value(const struct check *c, struct bm_random *random, enum bm_dtype dtype,
                           int run)
{
    const struct bm_calibration *range = &c->o->calibration;
    const struct bm_preprocess *p = &c->model->preprocess;
    float u = bm_random_uniform(random);
    if (range->has_input_range)
        return range->input_min + u * (range->input_max - range->input_min);
    if (dtype == BM_U8 || dtype == BM_I8)
        return floorf(256 * u) - (dtype == BM_I8 ? 128 : 0);
    if (!bm_dtype_is_float(dtype))
        return u;
    return run % 2 && !c->has_words ? bm_random_normal(random)
                                    : (floorf(256 * u) * p->scale - p->mean[0]) / p->std[0];
}

static void **random_inputs(const struct check *c, int *runs)
{
    const struct bm_graph *g = c->model->graph;
    struct bm_random random = {c->o->seed};
    *runs = c->o->samples ? c->o->samples : RANDOM_RUNS;
    void **inputs = bm_new_inputs(g->ctx, g, *runs);
    for (int i = 0; i < g->n_inputs; i++) {
        const struct bm_type *type = &g->inputs[i]->type;
        for (int64_t k = 0, count = bm_type_count(type); k < *runs * count; k++)
            bm_store_real(inputs[i], type->dtype, k,
                          random_value(c, &random, type->dtype, (int)(k / count)));
    }
    printf("inputs: %s seeded random ones\n", bm_thousands(g->ctx, *runs));
    return inputs;
}

static void **data_inputs(const struct check *c, int *runs)
{
    const struct bm_graph *g = c->model->graph;
    const struct bm_type *type = &g->inputs[0]->type;
    struct bm_samples samples = bm_samples_shuffled(g->ctx, &c->model->scored, c->o->seed);
    int usual = c->o->target == BM_TARGET_VERILOG ? SIMULATED_DATA_SAMPLES : DATA_SAMPLES;
    int count = MIN(samples.count, c->o->samples ? c->o->samples : usual);
    int batch = (int)type->dim[0];
    *runs = (count + batch - 1) / batch;
    void **inputs = bm_new_inputs(g->ctx, g, *runs);
    for (int i = 0; i < *runs * batch; i++)
        bm_sample_fill(&samples, i % count,
                       (char *)inputs[0] + (size_t)i * (bm_type_bytes(type) / (size_t)batch));
    printf("inputs: %s samples\n", bm_thousands(g->ctx, count));
    return inputs;
}

/* The words that the model's own port conversions make of its inputs. */
static void **input_words(const struct check *c)
{
    struct bm_graph *g = bm_graph_clone(c->o->ctx, c->model->graph);
    g->n_outputs = 0;
    for (int i = 0; i < g->n_inputs; i++) {
        struct bm_node *words = g->inputs[i];
        BM_FOR_NODES (n, g)
            if (!words->type.word.bits && n->n_in && n->in[0] == words)
                words = n;
        bm_add_output(g, "words", words);
    }
    bm_sweep(g);
    return bm_interpret(g->ctx, g, &bm_isas[BM_ISA_PORTABLE], c->own.count, c->own.inputs).outputs;
}

/* Random inputs reach only a corner of a wide port, so every other run's words become noise: over
 * the port's whole range, then a half, a quarter and an eighth of it. */
static void **with_noise(const struct check *c, void **words)
{
    struct bm_random random = {~c->o->seed};
    for (int i = 0; i < c->raw->n_inputs; i++) {
        const struct bm_type *type = &c->raw->inputs[i]->type;
        for (int run = 1; run < c->own.count; run += 2)
            bm_fill_noise(&random, type, run / 2 % 4,
                          (char *)words[i] + (size_t)run * bm_type_bytes(type));
    }
    return words;
}

/* With words, one float rounding can move one by a step, which is no fault of the output. */
static bool is_close(const struct check *c, struct bm_difference d)
{
    return c->has_words ? d.rms <= INTEGER_TOLERANCE && d.relative_rms <= RELATIVE_TOLERANCE
                        : d.distant_runs == 0;
}

static void judge(struct check *c, const char *what, struct bm_difference d, bool exact)
{
    bool passed = exact ? d.unequal_runs == 0 : is_close(c, d);
    printf("%s against bmcc's model: ", what);
    if (d.unequal_runs == 0)
        printf("bit for bit\n");
    else if (passed)
        printf("within tolerance; the largest difference is %.2g of the range\n", d.largest);
    else
        printf("DIFFERENT in %d of %d runs, by up to %.2g of the range\n",
               exact ? d.unequal_runs : d.distant_runs, c->own.count, d.largest);
    c->passed &= passed;
}

static void judge_overflow(struct check *c, const char *what, const struct bm_runs *own,
                           const struct bm_runs *got)
{
    if (memcmp(got->overflow, own->overflow, (size_t)got->count * sizeof(bool)) != 0) {
        printf("%s against bmcc's model: DIFFERENT\n", what);
        c->passed = false;
    }
}

static bool check_c(struct check *c)
{
    const struct bm_graph *g = c->model->graph;
    struct bm_ctx *ctx = g->ctx;
    struct bm_harness harness;
    struct bm_runs got = bm_runs_new(ctx, g, c->own.count, c->own.inputs);
    double seconds;
    if (!bm_harness_build(&harness, g, c->o->isa) ||
        !bm_harness_run(&harness, false, &got, &seconds))
        return false;
    bm_say("%s C: %.1f us a run, %s bytes of constants, %s of workspace", c->o->isa->name,
           seconds * 1e6, bm_thousands(ctx, (int64_t)harness.sizes.constants),
           bm_thousands(ctx, (int64_t)harness.sizes.workspace));
    judge(c, bm_format(ctx, "%s_run", c->o->name), bm_compare(g, &c->own, &got), c->raw);
    if (!c->raw)
        return true;
    judge_overflow(c, "its overflow flag", &c->own, &got);
    got = bm_runs_new(ctx, c->raw, c->own.count, c->own_raw.inputs);
    if (!bm_harness_run(&harness, true, &got, &seconds))
        return false;
    judge(c, bm_format(ctx, "%s_run_raw", c->o->name), bm_compare(c->raw, &c->own_raw, &got), true);
    judge_overflow(c, "its overflow flag", &c->own_raw, &got);
    return true;
}

static bool check_verilog(struct check *c)
{
    const struct bm_options *o = c->o;
    struct bm_verilog_options options = {
        .name = o->name, .cycles = o->cycles, .seed = o->seed, .kept = o->output};
    assert(c->raw);
    struct bm_runs got = bm_runs_new(o->ctx, c->raw, c->own.count, c->own_raw.inputs);
    struct bm_vectors vectors = {got.count, (const void *const *)got.inputs, got.outputs};
    const struct bm_graph *g = c->model->graph;
    if (o->has_fabric ? !bm_simulate_mlut(g, &options, &o->mlut, &vectors, got.overflow)
                      : !bm_simulate_verilog(g, &options, &vectors, got.overflow))
        return false;
    const char *what = !o->has_fabric         ? "the Verilog"
                       : o->mlut.in_verilator ? "the array's netlist"
                                              : "the array's tables";
    judge(c, bm_format(o->ctx, "%s, under random stalls,", what),
          bm_compare(c->raw, &c->own_raw, &got), true);
    judge_overflow(c, "its overflow output", &c->own_raw, &got);
    return true;
}

/* For the targets that bmcc reads: writes the file, and runs what comes back. */
static bool check_round_trip(struct check *c)
{
    const struct bm_options *o = c->o;
    struct bm_import_options options = {0};
    struct bm_graph *back = NULL;
    if (o->target == BM_TARGET_IR) {
        GString *text = bm_string(o->ctx);
        bm_print_ir(text, c->model->graph);
        back = bm_import_dsl_text(o->ctx, "the printed IR", text->str, &options);
    } else {
        const char *folder = bm_temp_folder(o->ctx);
        const char *path = folder ? bm_join_path(o->ctx, folder, "written.onnx") : NULL;
        if (path && bm_save_onnx(o, c->model->graph, path))
            back = bm_import_onnx(o->ctx, path, &options);
    }
    if (!back)
        return false;
    struct bm_runs got = bm_interpret(o->ctx, back, bm_host_isa(), c->own.count, c->own.inputs);
    judge(c, "the file, read back,", bm_compare(back, &c->own, &got), c->raw);
    return true;
}

static void check_against_given(struct check *c)
{
    const struct bm_model *model = c->model;
    struct bm_runs given =
        bm_interpret(c->o->ctx, model->given, bm_host_isa(), c->own.count, c->own.inputs);
    struct bm_difference d = bm_compare(model->given, &given, &c->own);
    bool close = is_close(c, d);
    printf("bmcc's model against the model as given: ");
    if (d.unequal_runs == 0)
        printf("bit for bit");
    else
        printf("%s; differences are %.2g of the range at most, %.2g RMS",
               model->rewritten ? "rewritten"
               : close          ? "within tolerance"
                                : "PAST TOLERANCE",
               d.largest, d.rms);
    if (d.unequal_runs && d.rows && c->o->data &&
        bm_classifies(model->graph, &model->scored, c->o->train.loss))
        printf("; the same class for %.2f%%", 100.0 * d.same_class / d.rows);
    putchar('\n');
    c->passed &= close || model->rewritten;

    int overflowed = 0;
    for (int i = 0; i < c->own.count; i++)
        overflowed += c->own.overflow[i];
    if (c->has_words)
        printf("overflow: in %d of %d runs\n", overflowed, c->own.count);
}

bool bm_command_verify(const struct bm_options *o)
{
    struct bm_model model;
    if (!bm_load_model(o, &model))
        return false;
    struct check c = {o, &model, bm_raw_graph(o->ctx, model.graph), .passed = true};
    BM_FOR_NODES (n, model.graph)
        c.has_words |= n->type.word.bits > 0;

    const struct bm_isa *plain = &bm_isas[BM_ISA_PORTABLE];
    int runs;
    void **inputs = o->data ? data_inputs(&c, &runs) : random_inputs(&c, &runs);
    c.own = bm_interpret(o->ctx, model.graph, plain, runs, inputs);
    if (c.raw)
        c.own_raw = bm_interpret(o->ctx, c.raw, plain, runs,
                                 o->data ? input_words(&c) : with_noise(&c, input_words(&c)));
    bool ran = o->target == BM_TARGET_VERILOG ? check_verilog(&c)
               : o->target <= BM_TARGET_SIMD  ? check_c(&c)
                                              : check_round_trip(&c);
    if (!ran)
        return false;
    check_against_given(&c);
    puts(c.passed ? "PASS" : "FAIL");
    return c.passed;
}
