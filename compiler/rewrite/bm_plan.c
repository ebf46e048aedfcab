/* The error of a branch grows with the inputs that share it, and a wide neuron averages more of it
 * away, so a layer's branches go as the square root of its fan-in. One factor for all the layers
 * then sets the products per branch. */
#include "rewrite/bm_plan.h"

#include <jansson.h>

#include "base/text.h"
#include "frontend/frontend.h"
#include "ops/math/math.h"
#include "passes/pipeline.h"
#include "passes/rebatch.h"
#include "train/recipe.h"

enum {
    PRODUCTS_PER_BRANCH = 8, /* in the first plan; each later one halves it */
    MOST_GENEROUS = 3,       /* where a branch is one product */
    PAYING_GENEROSITY = 1,   /* beyond it, a layer is no cheaper than an ordinary one */
    PAYING_FAN_IN = 8,
    MIN_LENGTH = 3, /* with fewer weights, a branch costs more than they do */
};
static const double BRANCH_FACTOR = 0.75, KEEP = 0.25;
static const double ENOUGH_REWRITTEN = 0.75; /* of the products, for fc layers to be left alone */

const char *bm_layer_name(struct bm_ctx *ctx, const struct bm_node *layer)
{
    return layer->loc.node && *layer->loc.node ? layer->loc.node : bm_format(ctx, "#%d", layer->id);
}

static bool is_conv(const struct bm_node *n)
{
    return ((const struct bm_window *)n->attrs)->kernel.n > 0;
}

static double products(const struct bm_candidate *c)
{
    return (double)bm_type_count(&c->node->type) * (double)bm_fan_in(c->node);
}

static bool can_rewrite(const struct bm_node *n)
{
    return n->op == &bm_op_fconv && n->in[1]->data && n->in[2]->data &&
           bm_type_count(&n->type) > 0 && bm_fan_in(n) > 0 && n->type.dim[0] % BM_SHARD_SIZE == 0;
}

/* mul(x, a constant for each channel) -> a depthwise layer with a window of one. Such a product is
 * what is left of a batch norm that has no layer to fold into. */
static bool scale_to_layer(struct bm_graph *g, struct bm_node *n)
{
    static const int64_t ones[BM_MAX_SPATIAL] = {1, 1, 1}, zeros[BM_MAX_SPATIAL];
    int spatial = n->type.rank - 2;
    if (n->op != &bm_op_mul || n->type.dtype != BM_F32 || spatial < 0 || spatial > BM_MAX_SPATIAL)
        return false;
    struct bm_node *scale = n->in[n->in[0]->data ? 0 : 1], *x = n->in[n->in[0]->data ? 1 : 0];
    int64_t channels = bm_channels_of(n);
    if (!scale->data || !bm_same_shape(&x->type, &n->type) || channels < 2 ||
        bm_channels_of(scale) != channels || bm_type_count(&scale->type) != channels)
        return false;
    struct bm_ints one = {spatial, ones}, zero = {spatial, zeros};
    struct bm_conv conv = {{one, one, one, zero, zero}, channels};
    struct bm_node *bias = bm_const_fill(g, BM_TYPE(BM_F32, channels), 0);
    return bm_rewrite(g, n, BM_ADD(g, &bm_op_fconv, &conv, x, scale, bias));
}

static const struct bm_pass scales_to_layers = {
    "scales-to-layers", "Makes layers of products with constants, so that they can be rewritten.",
    .visit = scale_to_layer};

static bool find_layers(struct bm_rewrite_plan *plan, const struct bm_calibration *calibration)
{
    struct bm_graph *g = plan->source, *copy = bm_graph_clone(g->ctx, g);
    struct bm_observation *seen = BM_NEW(g->ctx, struct bm_observation, (size_t)g->n_ids);
    struct bm_node *twin = copy->first;
    for (const struct bm_node *n = g->first; n; n = n->next, twin = twin->next)
        if (can_rewrite(n))
            seen[plan->n_layers++] = (struct bm_observation){n, .x = twin->in[0], .y = twin};
    if (plan->n_layers == 0)
        return bm_error(g->ctx, BM_IN_FILE(g->file),
                        "--bm rewrites conv and fc layers that have constant float weights, and "
                        "this model has none");
    if (!bm_observe(g->ctx, copy, calibration, plan->n_layers, seen))
        return false;
    plan->layers = BM_NEW(g->ctx, struct bm_candidate, (size_t)plan->n_layers);
    for (int i = 0; i < plan->n_layers; i++) {
        const struct bm_node *n = seen[i].layer;
        bool is_signed = bm_channels_range(seen[i].in, bm_channels_of(n->in[0])).min < 0;
        plan->layers[i] =
            (struct bm_candidate){n, seen[i], plan->options->branches, plan->options->keep,
                                  .form.parts = is_signed ? 2 : 1};
    }
    return true;
}

static bool choose_by_name(struct bm_rewrite_plan *plan, const char *name)
{
    struct bm_ctx *ctx = plan->source->ctx;
    const char **names = BM_NEW(ctx, const char *, (size_t)plan->n_layers + 1);
    bool found = false;
    for (int i = 0; i < plan->n_layers; i++) {
        names[i] = bm_layer_name(ctx, plan->layers[i].node);
        if (strcmp(names[i], name) == 0)
            found = plan->layers[i].chosen = true;
    }
    if (found)
        return true;
    const char *near = bm_nearest(name, names);
    bm_error(ctx, BM_IN_FILE(plan->source->file), "--bm names '%s', which is no conv or fc layer",
             name);
    if (near)
        bm_note(ctx, "did you mean '%s'?", near);
    return bm_note(ctx, "the layers are %s; --bm=conv and --bm=all name them by kind",
                   (char *)bm_own(ctx, g_strjoinv(", ", (char **)names), g_free));
}

static bool choose_by_kind(struct bm_rewrite_plan *plan, bool only_convs)
{
    struct bm_graph *g = plan->source;
    BM_FOR_NODES (n, g)
        if (n->op->traits & BM_LAYER && n->op != &bm_op_bmconv && !can_rewrite(n) &&
            (is_conv(n) || !only_convs))
            return bm_error(g->ctx, &n->loc,
                            "only a layer with constant float weights can be rewritten; name the "
                            "others with --bm=LAYER,...");
    bool any = false;
    for (int i = 0; i < plan->n_layers; i++) {
        plan->layers[i].chosen = !only_convs || is_conv(plan->layers[i].node);
        any |= plan->layers[i].chosen;
    }
    return any || bm_error(g->ctx, BM_IN_FILE(g->file),
                           "the model has no conv layer; --bm=all rewrites fc layers too");
}

static bool would_pay(const struct bm_candidate *c)
{
    return bm_fan_in(c->node) >= (int64_t)PAYING_FAN_IN * c->form.parts;
}

/* Convs first; then fc layers, largest first, until most of the products are gone. */
static void choose_unaided(struct bm_rewrite_plan *plan)
{
    struct bm_candidate *end = plan->layers + plan->n_layers;
    double total = 0, rewritten = 0;
    for (struct bm_candidate *c = plan->layers; c < end; c++) {
        c->chosen = is_conv(c->node) && would_pay(c);
        total += products(c);
        rewritten += c->chosen ? products(c) : 0;
    }
    while (rewritten < ENOUGH_REWRITTEN * total) {
        struct bm_candidate *largest = NULL;
        for (struct bm_candidate *c = plan->layers; c < end; c++)
            if (!c->chosen && would_pay(c) && (!largest || products(c) > products(largest)))
                largest = c;
        if (!largest)
            break;
        largest->chosen = true;
        rewritten += products(largest);
    }
}

static bool declare(struct bm_rewrite_plan *plan, const char *name, json_t *form)
{
    struct bm_ctx *ctx = plan->source->ctx;
    struct bm_loc loc = {.file = plan->source->file, .node = name};
    int is_bm = 0, branches = 0;
    double keep = 0;
    if (json_unpack(form, "{s?b s?i s?F !}", "bm", &is_bm, "branches", &branches, "keep", &keep) ||
        branches < 0 || keep < 0 || keep > 1)
        return bm_error(ctx, &loc, "the form declared for this layer is not valid");
    for (struct bm_candidate *c = plan->layers; c < plan->layers + plan->n_layers; c++) {
        if (strcmp(bm_layer_name(ctx, c->node), name) == 0) {
            c->most_branches = c->most_branches ? c->most_branches : branches;
            c->keep = c->keep > 0 ? c->keep : (float)keep;
        }
    }
    if (!is_bm || plan->options->layers)
        return true;
    plan->named = true;
    return choose_by_name(plan, name);
}

/* Follows what a DSL network says of its layers, where the options say nothing. */
static bool read_forms(struct bm_rewrite_plan *plan)
{
    struct bm_graph *g = plan->source;
    const char *text = g_tree_lookup(g->metadata, BM_META_FORMS);
    json_t *forms = json_loads(text ? text : "{}", 0, NULL);
    bool ok = json_is_object(forms) ||
              bm_error(g->ctx, BM_IN_FILE(g->file), "the metadata %s is not valid", BM_META_FORMS);
    for (void *at = json_object_iter(forms); ok && at; at = json_object_iter_next(forms, at))
        ok = declare(plan, json_object_iter_key(at), json_object_iter_value(at));
    json_decref(forms);
    g_tree_remove(g->metadata, BM_META_FORMS);
    return ok;
}

static bool choose_layers(struct bm_rewrite_plan *plan)
{
    const char *asked = plan->options->layers;
    plan->named = asked != NULL;
    if (!read_forms(plan))
        return false;
    if (!asked) {
        if (!plan->named)
            choose_unaided(plan);
        return true;
    }
    if (strcmp(asked, "conv") == 0 || strcmp(asked, "all") == 0)
        return choose_by_kind(plan, strcmp(asked, "conv") == 0);
    g_auto(GStrv) names = g_strsplit(asked, ",", -1);
    bool ok = *names || choose_by_name(plan, "");
    for (char **name = names; ok && *name; name++)
        ok = choose_by_name(plan, *name);
    return ok;
}

static void shape_layer(const struct bm_rewrite_plan *plan, struct bm_candidate *c, double factor)
{
    double fan_in = (double)bm_fan_in(c->node);
    double keep = c->keep > 0 ? c->keep : KEEP * (1 << plan->generosity);
    double for_each_sign = fan_in * fmin(keep, 1) / 2;
    double most = c->keep > 0 ? for_each_sign : fan_in / 2;
    if (c->most_branches)
        most = fmin(most, c->most_branches);
    double branches = fmax(fmin(round(factor * sqrt(fan_in)), floor(most)), 1);
    double length = fmax(round(for_each_sign / branches), c->keep > 0 ? 1 : MIN_LENGTH);
    c->form.branches = c->chosen ? (int)branches : 0;
    c->form.length = keep >= 1 ? 0 : (int)length;
}

static void shape_layers(struct bm_rewrite_plan *plan)
{
    double generosity = 1 << plan->generosity, factor = BRANCH_FACTOR * generosity;
    for (bool settled = false; !settled; factor *= 0.97) {
        double all_products = 0, all_branches = 0;
        int most = 0;
        for (struct bm_candidate *c = plan->layers; c < plan->layers + plan->n_layers; c++) {
            shape_layer(plan, c, factor);
            all_products += c->chosen ? products(c) : 0;
            all_branches +=
                (double)bm_type_count(&c->node->type) * 2 * c->form.parts * c->form.branches;
            most = MAX(most, c->form.branches);
        }
        settled = most <= 1 || all_products * generosity >= PRODUCTS_PER_BRANCH * all_branches;
    }
}

bool bm_plan_rewrite(struct bm_rewrite_plan *plan, const struct bm_graph *g,
                     const struct bm_rewrite_options *options,
                     const struct bm_calibration *calibration)
{
    *plan = (struct bm_rewrite_plan){options, .source = bm_rebatch(g->ctx, g, BM_SHARD_SIZE)};
    if (plan->source && g_strcmp0(options->layers, "all") == 0 &&
        !(bm_run_pass(plan->source, &scales_to_layers) && bm_simplify(plan->source)))
        return false;
    if (!plan->source || !find_layers(plan, calibration) || !choose_layers(plan))
        return false;
    shape_layers(plan);
    return true;
}

/* False if the options leave every layer as it was. */
static bool give_more(struct bm_rewrite_plan *plan)
{
    g_autofree struct bm_candidate *before =
        g_memdup2(plan->layers, (size_t)plan->n_layers * sizeof *before);
    plan->generosity++;
    shape_layers(plan);
    for (int i = 0; i < plan->n_layers; i++)
        if (before[i].chosen && (before[i].form.branches != plan->layers[i].form.branches ||
                                 before[i].form.length != plan->layers[i].form.length))
            return true;
    return false;
}

/* Leaves ordinary the half of the chosen layers that saves least. False if none was chosen. */
static bool give_up_layers(struct bm_rewrite_plan *plan)
{
    int chosen = 0;
    for (int i = 0; i < plan->n_layers; i++)
        chosen += plan->layers[i].chosen;
    for (int left = chosen; left > chosen / 2; left--) {
        struct bm_candidate *smallest = NULL;
        for (struct bm_candidate *c = plan->layers; c < plan->layers + plan->n_layers; c++)
            if (c->chosen && (!smallest || products(c) < products(smallest)))
                smallest = c;
        assert(smallest);
        smallest->chosen = false;
    }
    shape_layers(plan);
    return chosen > 0;
}

bool bm_plan_relax(struct bm_rewrite_plan *plan)
{
    while (plan->generosity < (plan->named ? MOST_GENEROUS : PAYING_GENEROSITY))
        if (give_more(plan))
            return true;
    return !plan->named && give_up_layers(plan);
}
