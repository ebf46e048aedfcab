/* The error of a branch grows with the inputs that share it, and a wide neuron averages more of it
 * away, so a layer's branches go as the square root of its fan-in. One factor for all the layers
 * then sets the products per branch. A deep network's layers differ too much for that rule, so
 * there it is only the start for measuring what each one needs. */
#include "rewrite/bm_plan.h"

#include <jansson.h>

#include "base/text.h"
#include "frontend/frontend.h"
#include "ops/math/math.h"
#include "ops/train/train_ops.h"
#include "passes/pipeline.h"
#include "passes/rebatch.h"
#include "rewrite/bm_need.h"
#include "rewrite/bm_transposed.h"
#include "rewrite/layer_names.h"
#include "train/recipe.h"

enum {
    PRODUCTS_PER_BRANCH = 8, /* in the first plan; each later one halves it */
    FEWEST_PER_BRANCH = 4,   /* likewise, for any one layer */
    MOST_GENEROUS = 3,       /* where a branch is one product */
    PAYING_GENEROSITY = 1,   /* beyond it, a layer is no cheaper than an ordinary one */
    PAYING_FAN_IN = 8,
    DEEP_CONVS = 7,
    MEASUREMENTS = 2, /* of a deep network's needs: the second is made nearer the answer */
    MIN_LENGTH = 3,   /* with fewer weights, a branch costs more than they do */
};
static const double BRANCH_FACTOR = 0.75, KEEP = 0.25;
static const double WIDE_KEEP = 2.25; /* weights for each sign, over the fan-in's square root */
static const double BRANCH_COST = 2, STORAGE_COST = 16; /* as bm_form_cost() counts */
static const double ENOUGH_REWRITTEN = 0.75; /* of the products, for fc layers to be left alone */

const char *bm_layer_name(struct bm_ctx *ctx, const struct bm_node *layer)
{
    return layer->loc.node && *layer->loc.node ? layer->loc.node : bm_format(ctx, "#%d", layer->id);
}

static double products(const struct bm_candidate *c)
{
    return (double)bm_type_count(&c->node->type) * (double)bm_fan_in(c->node);
}

double bm_form_cost(const struct bm_node *layer, struct bm_form form)
{
    double pixels = (double)bm_type_span(&layer->type, 1, layer->type.rank - 1);
    double branches = 2.0 * bm_channels_of(layer) * form.parts * form.branches;
    return branches * (BRANCH_COST * pixels + form.length * (pixels + STORAGE_COST));
}

static bool can_rewrite(const struct bm_node *n)
{
    return bm_is_rewritable(n) && n->type.dim[0] % BM_SAMPLE_LANES == 0;
}

bool bm_is_deep(const struct bm_graph *g)
{
    int layers = 0;
    BM_FOR_NODES (n, g)
        layers += bm_is_rewritable(n) && bm_is_conv(n);
    return layers >= DEEP_CONVS;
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
            seen[plan->n_layers++] = (struct bm_observation){
                n, twin->in[0], twin, .n_patches = plan->deep ? bm_patches_for(n) : BM_PATCH_BLOCK};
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
            (struct bm_candidate){n, seen[i], .most_branches = plan->options->branches,
                                  .keep = plan->options->keep, .form.parts = is_signed ? 2 : 1};
    }
    return true;
}

/* `marks` is by node id. False after an error. */
static bool choose_marked(struct bm_rewrite_plan *plan, const bool *marks)
{
    struct bm_graph *g = plan->source;
    BM_FOR_NODES (n, g)
        if (marks[n->id] && n->op != &bm_op_bmconv && !can_rewrite(n))
            return bm_error(g->ctx, &n->loc,
                            "only a layer with constant float weights can be rewritten; name the "
                            "others with --bm=LAYER,...");
    bool any = false;
    for (struct bm_candidate *c = plan->layers; c < plan->layers + plan->n_layers; c++) {
        c->chosen = marks[c->node->id];
        any |= c->chosen;
    }
    return any || bm_error(g->ctx, BM_IN_FILE(g->file),
                           "the model has no such layer to rewrite; --bm=all takes every conv and "
                           "fc layer");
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
        c->chosen = bm_is_conv(c->node) && would_pay(c);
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

static bool declare(struct bm_rewrite_plan *plan, const char *name, json_t *form, bool *marks)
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
    return bm_find_layer(plan->source, "the network", name, marks);
}

/* Follows what a DSL network says of its layers, where the options say nothing. */
static bool read_forms(struct bm_rewrite_plan *plan, bool *marks)
{
    struct bm_graph *g = plan->source;
    const char *text = g_tree_lookup(g->metadata, BM_META_FORMS);
    json_t *forms = json_loads(text ? text : "{}", 0, NULL);
    bool ok = json_is_object(forms) ||
              bm_error(g->ctx, BM_IN_FILE(g->file), "the metadata %s is not valid", BM_META_FORMS);
    for (void *at = json_object_iter(forms); ok && at; at = json_object_iter_next(forms, at))
        ok = declare(plan, json_object_iter_key(at), json_object_iter_value(at), marks);
    json_decref(forms);
    g_tree_remove(g->metadata, BM_META_FORMS);
    return ok;
}

static bool choose_layers(struct bm_rewrite_plan *plan)
{
    const char *asked = plan->options->layers;
    plan->named = asked != NULL;
    bool *marks = asked ? bm_find_layers(plan->source, "--bm", asked)
                        : BM_NEW(plan->source->ctx, bool, (size_t)plan->source->n_ids);
    if (!marks || !read_forms(plan, marks))
        return false;
    if (plan->named)
        return choose_marked(plan, marks);
    choose_unaided(plan);
    return true;
}

/* A wide neuron needs a smaller share of its weights, as long as others read the inputs it drops.
 */
static double usual_keep(const struct bm_node *layer)
{
    double neurons =
        (double)bm_channels_of(layer) / (double)((const struct bm_conv *)layer->attrs)->groups;
    return fmin(KEEP, 2 * fmax(WIDE_KEEP / sqrt((double)bm_fan_in(layer)), 1 / neurons));
}

static void shape_layer(const struct bm_rewrite_plan *plan, struct bm_candidate *c, double factor)
{
    double fan_in = (double)bm_fan_in(c->node), generosity = 1 << plan->generosity;
    double keep = c->keep > 0 ? c->keep : usual_keep(c->node) * generosity;
    double for_each_sign = fan_in * fmin(keep, 1) / 2;
    double most = c->keep > 0 ? for_each_sign : fan_in / 2;
    if (c->need == 0)
        most = fmin(most, fan_in * generosity / (2 * FEWEST_PER_BRANCH));
    double wanted =
        c->need > 0 ? factor * c->need : fmin(factor, BRANCH_FACTOR * generosity) * sqrt(fan_in);
    double branches = fmax(fmin(round(wanted), floor(most)), 1);
    if (c->keep == 0)
        for_each_sign = fmax(plan->deep ? 0 : for_each_sign, branches * MIN_LENGTH);
    if (c->most_branches) /* fewer branches then share the same weights */
        branches = fmin(branches, c->most_branches);
    double length = fmax(round(for_each_sign / branches), 1);
    c->form.branches = c->chosen ? (int)branches : 0;
    c->form.length = keep >= 1 && (c->keep > 0 || !plan->deep) ? 0 : (int)length;
}

/* The least factor that gives every layer all the branches that it can have. */
static double largest_factor(const struct bm_rewrite_plan *plan)
{
    double factor = BRANCH_FACTOR * (1 << plan->generosity);
    for (const struct bm_candidate *c = plan->layers; c < plan->layers + plan->n_layers; c++)
        if (c->chosen && c->need > 0)
            factor = fmax(factor, (double)bm_fan_in(c->node) / c->need);
    return factor;
}

static void shape_layers(struct bm_rewrite_plan *plan)
{
    double generosity = 1 << plan->generosity, factor = largest_factor(plan);
    for (bool settled = false; !settled; factor *= plan->deep ? 0.995 : 0.97) {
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

/* False after an error. */
static bool share_by_need(struct bm_rewrite_plan *plan, const struct bm_calibration *calibration)
{
    bool is_free = false;
    for (struct bm_candidate *c = plan->layers; c < plan->layers + plan->n_layers; c++) {
        if (c->chosen)
            c->covariance = bm_covariance_of(plan->source->ctx, &c->seen, c->form.parts);
        is_free |= c->chosen && c->most_branches != 1;
    }
    for (int i = 0; is_free && i < MEASUREMENTS; i++) {
        if (!bm_measure_needs(plan, calibration))
            return false;
        shape_layers(plan);
    }
    return true;
}

bool bm_plan_rewrite(struct bm_rewrite_plan *plan, const struct bm_graph *g,
                     const struct bm_rewrite_options *options,
                     const struct bm_calibration *calibration)
{
    *plan = (struct bm_rewrite_plan){options, .deep = bm_is_deep(g)};
    plan->source = bm_rebatch(g->ctx, g, plan->deep ? BM_SAMPLE_LANES : BM_SHARD_SIZE);
    if (!plan->source || !bm_split_transposed(plan->source))
        return false;
    if (g_strcmp0(options->layers, "all") == 0 &&
        !(bm_run_pass(plan->source, &scales_to_layers) && bm_simplify(plan->source)))
        return false;
    if (!find_layers(plan, calibration) || !choose_layers(plan))
        return false;
    shape_layers(plan);
    return !plan->deep || options->method > BM_ANNEALED || share_by_need(plan, calibration);
}

int bm_plan_count_chosen(const struct bm_rewrite_plan *plan)
{
    int count = 0;
    for (int i = 0; i < plan->n_layers; i++)
        count += plan->layers[i].chosen;
    return count;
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

/* Leaves ordinary the half of the chosen layers that is most sensitive for what it saves. False if
 * none was chosen. */
static bool give_up_layers(struct bm_rewrite_plan *plan)
{
    int chosen = bm_plan_count_chosen(plan);
    for (int left = chosen; left > chosen / 2; left--) {
        struct bm_candidate *worst = NULL;
        for (struct bm_candidate *c = plan->layers; c < plan->layers + plan->n_layers; c++)
            if (c->chosen &&
                (!worst || c->sensitivity * products(worst) > worst->sensitivity * products(c)))
                worst = c;
        assert(worst);
        worst->chosen = false;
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
