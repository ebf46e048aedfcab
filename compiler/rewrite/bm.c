/* Tries plans, cheapest first, until one holds the accuracy on the samples kept for choosing, and
 * then shrinks it while there is room. The samples kept for the report are scored once, after the
 * last choice. */
#include "rewrite/bm.h"

#include "base/text.h"
#include "frontend/frontend.h"
#include "ops/cost.h"
#include "ops/integer/binary.h"
#include "passes/pipeline.h"
#include "passes/rebatch.h"
#include "rewrite/bm_shrink.h"
#include "rewrite/bm_tune.h"
#include "rewrite/mlutnet.h"
#include "train/curve.h"
#include "train/judge.h"
#include "train/validation.h"

enum { WIDEST_NAME = 32 }; /* that the summary aligns the others with */

struct rewrite {
    struct bm_graph *original;
    const struct bm_rewrite_options *options;
    struct bm_calibration calibration;
    struct bm_split split;
    struct bm_lessons lessons;
    struct bm_rewrite_plan plan;
    struct bm_mlutnet_plan mlutnet; /* has no source unless it is wanted */
    double best;                    /* the accuracy of the best model so far */
    struct bm_judge judge;          /* of the samples for choosing */
};

static bool is_untrained(const struct bm_graph *g)
{
    return g_tree_lookup(g->metadata, BM_META_UNTRAINED) != NULL;
}

static bool share_out_samples(struct rewrite *r)
{
    const struct bm_rewrite_options *o = r->options;
    struct bm_graph *g = r->original;
    if (!bm_split_for_rewrite(g, o->data, o->val, o->seed, &r->split))
        return false;
    if (r->split.train.count == 0 && !o->no_tune) {
        bm_error(g->ctx, NULL, "tuning needs a training split, and --data has only a test split");
        return bm_note(g->ctx, "bmcc never tunes on the samples that it judges the result by");
    }
    r->calibration.samples = r->split.train.count ? &r->split.train : &r->split.choose;
    return bm_judge_new(g->ctx, g, &r->split.choose, &o->training, &r->judge) &&
           (is_untrained(g) || r->judge.measure != BM_ACCURACY ||
            bm_check_preprocessing(g, &r->split.choose, r->judge.before));
}

/* The integer model of a tuned graph, which may be NULL. NULL after an error. */
static struct bm_graph *ship(const struct rewrite *r, struct bm_graph *g, const char *stage)
{
    g = g ? bm_rebatch(g->ctx, g, r->original->inputs[0]->type.dim[0]) : NULL;
    g = g && bm_simplify(g) ? bm_mlutnet_harden(g) : NULL;
    if (!g || !bm_finish_stage(g, stage))
        return NULL;
    /* BM layers and thresholds would magnify the small errors that a search for widths measures. */
    struct bm_calibration calibration = r->calibration;
    BM_FOR_NODES (n, g)
        if (n->op == &bm_op_bmconv || n->type.word.bits == 1 || bm_is_binary(n))
            calibration.bits = 8;
    return bm_quantise(g, &calibration);
}

/* Keeps g, which may be NULL, if it is the best so far. False after an error. */
static bool judge(struct rewrite *r, struct bm_graph *g, struct bm_rewritten *result)
{
    double after = 0;
    if (!g || (!r->options->no_tune && !bm_judge_score(g->ctx, &r->judge, g, &after)))
        return false;
    result->within_drop =
        r->options->no_tune || r->judge.before - after <= r->options->max_drop + 1e-6;
    if (!r->options->no_tune)
        bm_say("on the samples for choosing, %s goes from %.2f%% to %.2f%%: %s --max-drop %g",
               r->judge.name, r->judge.before, after, result->within_drop ? "within" : "beyond",
               r->options->max_drop);
    if (!result->graph || after > r->best) {
        result->graph = g;
        r->best = after;
    }
    return true;
}

static const struct bm_lessons *lessons_of(const struct rewrite *r)
{
    return r->options->no_tune ? NULL : &r->lessons;
}

/* The points that may go for a cheaper model. A limit that bmcc has not been told to use, and has
 * not had to, is not spent. Otherwise a standard error of the score is kept back, since stopping at
 * the limit would pass it on half of all other samples. */
static double room_to_shrink(const struct rewrite *r)
{
    if (!r->options->spends_drop && r->plan.generosity == 0)
        return 0;
    double wrong = 1 - fmax(r->best, 0) / 100;
    return fmax(r->options->max_drop - 100 * sqrt(wrong / r->split.choose.count), 0);
}

/* Replaces the result, which is the student's, with ever cheaper ones. False after an error. */
static bool shrink(struct rewrite *r, struct bm_student *student, struct bm_rewritten *result)
{
    while (r->judge.before - r->best <= room_to_shrink(r) && bm_plan_shrink(&r->plan, student)) {
        bm_say("there is room to spare: trying fewer branches and weights");
        if (!bm_retune(student, &r->plan, &r->lessons, &r->calibration))
            return false;
        struct bm_graph *g = ship(r, bm_student_export(student), "bm");
        if (!g || !bm_judge_score(g->ctx, &r->judge, g, &r->best))
            return false;
        bool fits = r->judge.before - r->best <= room_to_shrink(r);
        bm_say("that gives %.2f%%, and must keep %.2f%%: %s", r->best,
               r->judge.before - room_to_shrink(r), fits ? "taken" : "not taken");
        if (fits)
            result->graph = g;
    }
    return true;
}

static bool search_bm(struct rewrite *r, struct bm_graph *start, struct bm_rewritten *result)
{
    if (!bm_plan_rewrite(&r->plan, start, r->options, &r->calibration))
        return false;
    for (;;) {
        struct bm_student student;
        if (!bm_tune(&student, &r->plan, lessons_of(r), &r->calibration) ||
            !judge(r, ship(r, bm_student_export(&student), "bm"), result))
            return false;
        if (result->within_drop)
            return r->options->no_tune || r->options->method > BM_ANNEALED ||
                   shrink(r, &student, result);
        bm_plan_weigh(&r->plan, &student);
        if (!bm_plan_relax(&r->plan))
            return true;
        bm_say("trying again, with more branches and weights or fewer BM layers");
    }
}

/* Layers are split and made binary first, and any BM rewrite starts from that network, once it
 * holds the drop or can do no better. */
static bool search_mlutnet(struct rewrite *r, struct bm_rewritten *result)
{
    struct bm_graph *best = NULL;
    do {
        struct bm_graph *g = bm_mlutnet_tune(&r->mlutnet, r->options, lessons_of(r));
        struct bm_graph *shipped = ship(r, g, "mlutnet");
        if (!judge(r, shipped, result))
            return false;
        best = result->graph == shipped ? g : best;
    } while (!result->within_drop && bm_mlutnet_relax(&r->mlutnet));
    if (!best || !bm_wants_bm(best, r->options))
        return true;
    *result = (struct bm_rewritten){0};
    return bm_simplify(best) && search_bm(r, best, result);
}

/* The paper's methods learn from labels, if there are any. */
static bool prepare_lessons(struct rewrite *r)
{
    struct bm_graph *g = r->original;
    const struct bm_train_options *training = &r->options->training;
    if (r->options->method > BM_ANNEALED && (r->split.train.labels || is_untrained(g)))
        return bm_lessons_from_data(g->ctx, g, &r->split.train, training, &r->lessons);
    /* A deep original runs beside its student anyway, to give hints. */
    return bm_lessons_from_teacher(g->ctx, g, &r->split.train, training, !bm_is_deep(g),
                                   &r->lessons);
}

/* Keeps the first model that is within the drop, or else the best. */
static bool search(struct rewrite *r, struct bm_rewritten *result)
{
    struct bm_ctx *ctx = r->original->ctx;
    if (r->options->train) {
        result->graph = ship(r, bm_mlutnet_train(&r->mlutnet, r->options), "mlutnet");
        return result->within_drop = result->graph != NULL;
    }
    if (!r->options->no_tune) {
        if (!prepare_lessons(r))
            return false;
        bm_say("tuning on %s training samples; choosing on %s samples: %s",
               bm_thousands(ctx, r->split.train.count), bm_thousands(ctx, r->split.choose.count),
               r->split.choose_text);
    }
    return r->mlutnet.source ? search_mlutnet(r, result) : search_bm(r, r->original, result);
}

/* Average pooling is a layer too in the integer model, but one that only adds and shifts. */
static bool is_listed(const struct bm_node *n)
{
    return n->op == &bm_op_bmconv || (n->op == &bm_op_qconv && !bm_only_adds(n));
}

static void describe_layer(const struct rewrite *r, GString *out, const struct bm_node *n,
                           int width)
{
    const char *form = bm_mlutnet_describe(&r->mlutnet, n);
    g_string_append_printf(out, "%-*s  ", width,
                           bm_comment_text(r->original->ctx, bm_layer_name(r->original->ctx, n)));
    if (n->op != &bm_op_bmconv) {
        g_string_append_printf(out, "%s\n", form ? form : "ordinary");
        return;
    }
    if (form)
        g_string_append_printf(out, "%s, ", form);
    struct bm_cost cost = bm_layer_cost(n);
    int parts = bm_count_branches(n).reads_negative_parts ? 2 : 1;
    int branches = ((int)n->in[BM_BMCONV_WEIGHT]->type.dim[2] + parts - 1) / parts;
    double weights = (double)bm_fan_in(n) * bm_channels_of(n) * parts;
    g_string_append_printf(
        out, "BM, %d branch%s per sign%s, %.0f%% of the weights, %.1f products per branch\n",
        branches, branches == 1 ? "" : "es", parts == 2 ? " of weight and of input" : "",
        100 * (double)cost.weights / weights,
        (double)cost.products / (double)MAX(cost.branches, 1));
}

static void describe_layers(const struct rewrite *r, GString *out, const struct bm_graph *g)
{
    struct bm_ctx *ctx = g->ctx;
    int width = 0;
    double all = 0, rewritten = 0, branches = 0;
    BM_FOR_NODES (n, g)
        if (is_listed(n))
            width = MAX(width, (int)MIN(strlen(bm_layer_name(ctx, n)), WIDEST_NAME));
    BM_FOR_NODES (n, g) {
        if (!is_listed(n))
            continue;
        describe_layer(r, out, n, width);
        struct bm_cost cost = bm_layer_cost(n);
        all += (double)cost.products;
        rewritten += n->op == &bm_op_bmconv ? (double)cost.products : 0;
        branches += (double)cost.branches;
    }
    if (rewritten > 0)
        g_string_append_printf(out,
                               "rewritten: %.0f%% of the products, at %.1f products per branch\n",
                               floor(100 * rewritten / all), rewritten / MAX(branches, 1));
    else if (r->plan.source)
        g_string_append(out, "rewritten: nothing, as BM form would not pay within these options\n");
}

static bool describe_accuracy(const struct rewrite *r, GString *out, const struct bm_graph *g,
                              bool within_drop)
{
    struct bm_ctx *ctx = g->ctx;
    const struct bm_split *split = &r->split;
    struct bm_judge judge;
    double after = 0;
    if (!bm_judge_new(ctx, r->original, &split->report, &r->options->training, &judge) ||
        !bm_judge_score(ctx, &judge, g, &after))
        return false;
    bm_store_rewrite_score(g, &judge, after);
    if (!r->options->no_tune)
        g_string_append_printf(out, "chosen on %s samples: %s\n",
                               bm_thousands(ctx, split->choose.count), split->choose_text);
    g_string_append_printf(out, "scored on %s samples: %s\n",
                           bm_thousands(ctx, split->report.count), split->report_text);
    if (judge.definition)
        g_string_append_printf(out, "%s is %s\n", judge.name, judge.definition);
    g_string_append_printf(out, "%s before: %.2f%%\n%s after: %.2f%% (integer model%s)\n",
                           judge.name, judge.before, judge.name, after,
                           r->options->no_tune ? ", not tuned" : "");
    if (!r->options->no_tune && within_drop && judge.before - after > r->options->max_drop + 1e-6)
        bm_say("note: --max-drop %g held on the samples for choosing, but not on these; more of "
               "those would hold it more closely",
               r->options->max_drop);
    return true;
}

/* A network that has learned nothing has nothing to convert or to teach. NULL after an error. */
static const struct bm_rewrite_options *with_method(struct bm_graph *g,
                                                    const struct bm_rewrite_options *given)
{
    struct bm_rewrite_options *options = bm_copy(g->ctx, given, sizeof *given);
    bool is_new = is_untrained(g) && !given->no_tune && !given->train;
    if (is_new && !given->method)
        options->method = BM_FROM_SCRATCH;
    if (is_new && (options->method != BM_FROM_SCRATCH || bm_wants_mlutnet(g, given))) {
        bm_error(g->ctx, BM_IN_FILE(g->file), "this rewrite starts from a trained network");
        bm_note(g->ctx, "'bmcc train' takes the same options, and trains it first");
        return NULL;
    }
    if (options->method == BM_FROM_SCRATCH && bm_wants_mlutnet(g, given)) {
        bm_error(g->ctx, NULL,
                 "--bm-method scratch would forget the split and binary layers' weights");
        return NULL;
    }
    return options;
}

bool bm_rewrite_layers(struct bm_graph *g, const struct bm_rewrite_options *options,
                       struct bm_rewritten *result)
{
    if (!(options = with_method(g, options)))
        return false;
    struct rewrite r = {g, options, .calibration = options->calibration};
    if (!options->data && !r.calibration.has_input_range)
        r.calibration =
            (struct bm_calibration){.has_input_range = true, .input_max = 1, .seed = options->seed};
    *result = (struct bm_rewritten){0};
    bool compares = options->data && !options->train;
    if (compares && !share_out_samples(&r))
        return false;
    if (bm_wants_mlutnet(g, options)) {
        if (!bm_mlutnet_plan(&r.mlutnet, g, options, &r.calibration))
            return false;
        bm_mlutnet_note_depth(&r.mlutnet);
    }
    if (!search(&r, result))
        return false;

    if (!options->no_tune)
        g_tree_remove(result->graph->metadata, BM_META_UNTRAINED);
    g_tree_remove(result->graph->metadata, BM_META_REWRITE);
    GString *summary = bm_string(g->ctx);
    describe_layers(&r, summary, result->graph);
    if (compares && !describe_accuracy(&r, summary, result->graph, result->within_drop))
        return false;
    result->summary = summary->str;
    return true;
}
