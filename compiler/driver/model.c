/* The stages that every command shares. */
#include "driver/model.h"

#include "backends/onnx/export.h"
#include "base/files.h"
#include "driver/tensor_file.h"
#include "passes/pipeline.h"
#include "rewrite/mlutnet_plan.h"
#include "train/ranks.h"
#include "train/validation.h"

bool bm_wants_rewrite(const struct bm_options *o, const struct bm_graph *g)
{
    return bm_wants_bm(g, &o->rewrite) || bm_wants_mlutnet(g, &o->rewrite);
}

static struct bm_graph *import(const struct bm_options *o)
{
    struct bm_import_options options = o->import;
    if (o->bindings && !(options.bound = bm_read_bindings(o->ctx, o->bindings)))
        return NULL;
    g_autofree char *lower = g_ascii_strdown(o->model, -1);
    bool is_text = g_str_has_suffix(lower, ".bmn") || g_str_has_suffix(lower, ".ir");
    struct bm_graph *g = (is_text ? bm_import_dsl : bm_import_onnx)(o->ctx, o->model, &options);
    return g && bm_finish_stage(g, "import") ? g : NULL;
}

static int last_class(const struct bm_samples *samples)
{
    int last = -1;
    for (int i = 0; samples->labels && i < samples->count; i++)
        last = MAX(last, bm_sample_label(samples, i));
    return last;
}

static void check_val_classes(const struct bm_model *model)
{
    int given = last_class(model->val);
    int all = MAX(last_class(&model->data.train), last_class(&model->data.test));
    if (given >= 0 && given < all)
        bm_say("note: --val has labels up to %d, and --data up to %d; if they are class folders, "
               "give --val a folder for every class, even an empty one",
               given, all);
}

static bool read_samples(const struct bm_options *o, struct bm_model *model)
{
    const struct bm_graph *g = model->given;
    if (g->n_inputs != 1)
        return bm_error(o->ctx, BM_IN_FILE(o->model),
                        "--data feeds one input, and the model has %d", g->n_inputs);
    bool learns = o->command == BM_TRAIN || bm_wants_rewrite(o, g) || o->integer;
    const struct bm_type *input = &g->inputs[0]->type;
    if (!bm_read_dataset(o->ctx, o->data, learns ? BM_BOTH_SPLITS : BM_TEST_SPLIT, input,
                         &model->preprocess, &model->data))
        return false;
    model->scored = model->data.test.count ? model->data.test : model->data.train;
    if (!o->val)
        return true;
    struct bm_dataset *val = BM_NEW(o->ctx, struct bm_dataset, 1);
    if (!bm_read_dataset(o->ctx, o->val, BM_TEST_SPLIT, input, &model->preprocess, val))
        return false;
    model->val = val->test.count ? &val->test : &val->train;
    check_val_classes(model);
    return true;
}

/* A network's own declarations can stand for --bm, --mlutnet and --binary. */
static bool check_rewrite_options(const struct bm_options *o, const struct bm_graph *g)
{
    const struct bm_rewrite_options *r = &o->rewrite;
    const struct bm_mlutnet_options *m = &r->mlutnet;
    if ((r->branches || r->keep > 0 || r->method) && !bm_wants_bm(g, r))
        return bm_error(o->ctx, NULL, "--bm-method, --branches and --keep need --bm");
    if (r->method && r->no_tune)
        return bm_error(o->ctx, NULL, "--bm-method says how to tune, and --no-tune not to");
    if ((m->connection || m->activation || m->input_bits) && !bm_wants_mlutnet(g, r))
        return bm_error(o->ctx, NULL,
                        "--connect, --activation and --input-bits need --mlutnet S or --binary");
    if (bm_wants_rewrite(o, g))
        return true;
    if (r->no_tune || o->has_max_drop)
        return bm_error(o->ctx, NULL, "--%s needs --bm, --mlutnet S or --binary",
                        r->no_tune ? "no-tune" : "max-drop");
    if (o->val && o->command != BM_TRAIN)
        return bm_error(o->ctx, NULL,
                        "--val is for training and for a rewrite, and there is neither");
    if (o->calibration.asked_bits && !o->integer)
        return bm_error(o->ctx, NULL, "--bits needs --int, -t verilog or a rewrite");
    return !o->calibration.has_input_range || o->integer || o->command == BM_VERIFY ||
           bm_error(o->ctx, NULL, "--input-range needs --int, -t verilog or a rewrite");
}

bool bm_open_model(const struct bm_options *o, struct bm_model *model)
{
    *model = (struct bm_model){.given = import(o)};
    if (!model->given || !check_rewrite_options(o, model->given) ||
        !bm_preprocess_load(model->given, &model->preprocess) ||
        !bm_override_preprocess(o, &model->preprocess) || (o->data && !read_samples(o, model)))
        return false;
    model->graph = bm_graph_clone(o->ctx, model->given);
    if (o->data || o->scale || o->mean || o->std)
        bm_preprocess_store(model->graph, &model->preprocess);
    return true;
}

static struct bm_calibration calibration(const struct bm_options *o, const struct bm_model *model)
{
    struct bm_calibration from = o->calibration;
    if (o->data)
        from.samples = model->data.train.count ? &model->data.train : &model->data.test;
    return from;
}

/* Keeps the work of a rewrite that missed its mark, under a name that nothing has yet. */
static bool save_miss(const struct bm_options *o, const struct bm_graph *g, bool uses_bm)
{
    const char *path = bm_format(o->ctx, "%s_tuned.onnx", o->name);
    for (int i = 2; g_file_test(path, G_FILE_TEST_EXISTS); i++)
        path = bm_format(o->ctx, "%s_tuned_%d.onnx", o->name, i);
    bool saved = bm_save_onnx(o, g, path);
    bm_error(o->ctx, BM_IN_FILE(o->model), "the rewrite costs more than --max-drop %g",
             o->rewrite.max_drop);
    if (saved)
        bm_note(o->ctx, "the tuned model is saved as %s", path);
    return bm_note(o->ctx, "allow more with --max-drop%s or --epochs",
                   uses_bm ? ", --branches, --keep" : "");
}

/* From here on, the command scores only the samples that the rewrite kept for its report. */
static bool keep_to_report(const struct bm_options *o, struct bm_model *model, bool tuned)
{
    struct bm_split split;
    if (!tuned)
        g_tree_remove(model->graph->metadata, BM_META_CHOSEN);
    if (!tuned || !model->rewritten)
        return true;
    if (!bm_split_for_rewrite(model->graph, &model->data, model->val, o->seed, &split))
        return false;
    model->scored = split.report;
    return true;
}

bool bm_rewrite_model(const struct bm_options *o, struct bm_model *model,
                      const struct bm_train_options *train)
{
    struct bm_rewrite_options options = o->rewrite;
    options.train = train;
    options.spends_drop = o->has_max_drop;
    options.no_tune |= !o->data && g_tree_lookup(model->graph->metadata, BM_META_UNTRAINED);
    if (!o->data && !options.no_tune) {
        bm_error(o->ctx, BM_IN_FILE(o->model),
                 "a rewrite scores no better than chance until it is tuned on samples");
        return bm_note(o->ctx, "add --data DIR, or --no-tune to see only its structure and cost");
    }
    options.data = o->data ? &model->data : NULL;
    options.val = model->val;
    options.calibration = calibration(o, model);
    *o->has_trained |= !options.no_tune;
    struct bm_rewritten result = {0};
    if (!bm_rewrite_layers(model->graph, &options, &result))
        return false;
    bool stdout_is_taken = o->json || (o->command == BM_COMPILE && !o->output &&
                                       (o->target == BM_TARGET_IR || o->target == BM_TARGET_DOT));
    fputs(result.summary ? result.summary : "", stdout_is_taken ? stderr : stdout);
    model->graph = result.graph;
    model->rewritten = !train;
    if (!keep_to_report(o, model, !options.no_tune))
        return false;
    return result.within_drop || options.no_tune ||
           save_miss(o, result.graph, bm_wants_bm(model->given, &options));
}

bool bm_transform_model(const struct bm_options *o, struct bm_model *model)
{
    if (!bm_simplify(model->graph))
        return false;
    if (bm_wants_rewrite(o, model->graph))
        return bm_rewrite_model(o, model, NULL);
    if (o->training_option && o->command != BM_TRAIN)
        return bm_error(o->ctx, NULL,
                        "--%s is for training and for tuning a rewrite, and there is neither",
                        o->training_option);
    if (o->integer) {
        struct bm_calibration from = calibration(o, model);
        const struct bm_graph *given = model->graph;
        model->graph = bm_quantise(model->graph, &from);
        if (from.asked_bits && model->graph == given)
            return bm_error(o->ctx, BM_IN_FILE(o->model),
                            "--bits cannot apply: this model gives all its own word sizes");
        if (o->command == BM_EVAL && model->graph && model->graph != given &&
            !(model->data.train.count && model->data.test.count))
            bm_say("note: --data has one split, so the samples that are scored also set the "
                   "number formats");
    }
    return model->graph != NULL;
}

bool bm_load_model(const struct bm_options *o, struct bm_model *model)
{
    return bm_open_model(o, model) && bm_transform_model(o, model);
}

bool bm_save_onnx(const struct bm_options *o, const struct bm_graph *g, const char *path)
{
    if (bm_rank() > 0)
        return true;
    GString *bytes = bm_string(o->ctx);
    return bm_export_onnx(bytes, g, o->name) && bm_write_file(o->ctx, path, bytes->str, bytes->len);
}
