/* The network's declarations come first, and the options add to them or override them. A layer that
 * cannot take a form is an error if it was named, and is passed over if only its kind was. */
#include "rewrite/mlutnet_plan.h"

#include <jansson.h>

#include "frontend/frontend.h"
#include "passes/rebatch.h"
#include "rewrite/bm_plan.h"
#include "rewrite/layer_names.h"

enum { OBSERVED_BATCH = 32, MOST_COLOURS = 4 };

/* NULL if the metadata is not valid, which reading the BM forms reports. */
static json_t *load_forms(const struct bm_graph *g)
{
    const char *text = g_tree_lookup(g->metadata, BM_META_FORMS);
    return json_loads(text ? text : "{}", 0, NULL);
}

static size_t mlutnet_keys(const json_t *form)
{
    return (json_object_get(form, "partition") != NULL) + (json_object_get(form, "binary") != NULL);
}

static bool declares(const struct bm_graph *g, bool mlutnet)
{
    json_t *forms = load_forms(g);
    bool found = !mlutnet && !json_is_object(forms);
    for (void *at = json_object_iter(forms); at; at = json_object_iter_next(forms, at)) {
        const json_t *form = json_object_iter_value(at);
        size_t keys = mlutnet_keys(form);
        found |= mlutnet ? keys > 0 : keys == 0 || keys < json_object_size(form);
    }
    json_decref(forms);
    return found;
}

bool bm_wants_mlutnet(const struct bm_graph *g, const struct bm_rewrite_options *options)
{
    return options->mlutnet.parts || options->mlutnet.binary || declares(g, true);
}

bool bm_wants_bm(const struct bm_graph *g, const struct bm_rewrite_options *options)
{
    return options->bm || declares(g, false);
}

static bool find_layers(struct bm_mlutnet_plan *plan)
{
    struct bm_graph *g = plan->source, *copy = bm_graph_clone(g->ctx, g);
    struct bm_observation *seen = BM_NEW(g->ctx, struct bm_observation, (size_t)g->n_ids);
    g_autofree bool *after_layer = g_new0(bool, (size_t)g->n_ids);
    plan->layers = BM_NEW(g->ctx, struct bm_mlutnet_layer, (size_t)g->n_ids);
    plan->layer_at = BM_NEW(g->ctx, struct bm_mlutnet_layer *, (size_t)g->n_ids);
    struct bm_node *twin = copy->first;
    for (const struct bm_node *n = g->first; n; n = n->next, twin = twin->next) {
        for (int i = 0; i < n->n_in; i++)
            after_layer[n->id] |= after_layer[n->in[i]->id] || n->in[i]->op->traits & BM_LAYER;
        if (!bm_is_rewritable(n))
            continue;
        int i = plan->n_layers++;
        seen[i] = (struct bm_observation){n, .x = twin->in[0], .y = twin};
        plan->layers[i] = (struct bm_mlutnet_layer){n, &seen[i], .is_first = !after_layer[n->id]};
        plan->layer_at[n->id] = &plan->layers[i];
    }
    if (plan->n_layers == 0)
        return bm_error(g->ctx, BM_IN_FILE(g->file),
                        "only conv and fc layers that have constant float weights can be split or "
                        "made binary, and this model has none");
    return bm_observe(g->ctx, copy, plan->calibration, plan->n_layers, seen);
}

/* Why a layer cannot be split into `parts`, or with 0, be binary. NULL if it can. */
static const char *obstacle(const struct bm_mlutnet_layer *layer, int parts)
{
    if (!layer)
        return "it has no constant float weights";
    if (parts && ((const struct bm_conv *)layer->node->attrs)->groups > 1)
        return "its channels are in groups already";
    return NULL;
}

/* Splitting an image's colours, or fewer channels than parts, would leave filters blind. */
static bool is_too_thin(const struct bm_mlutnet_layer *layer, int parts)
{
    int channels = bm_channels_of(layer->node->in[0]);
    return parts && bm_is_conv(layer->node) &&
           (channels < parts || (layer->is_first && channels <= MOST_COLOURS));
}

/* Splits the marked layers into `parts` or, with 0, makes them binary. Returns how many, or -1
 * after an error. */
static int give_form(struct bm_mlutnet_plan *plan, const bool *marks, bool by_name, int parts)
{
    int count = 0;
    BM_FOR_NODES (n, plan->source) {
        struct bm_mlutnet_layer *layer = plan->layer_at[n->id];
        const char *why = marks[n->id] ? obstacle(layer, parts) : NULL;
        if (why && by_name) {
            bm_error(plan->source->ctx, &n->loc, "this layer cannot be %s: %s",
                     parts ? "split" : "binary", why);
            return -1;
        }
        if (!marks[n->id] || why || (!by_name && is_too_thin(layer, parts)))
            continue;
        layer->parts = parts ? parts : layer->parts;
        layer->binary |= !parts;
        count++;
    }
    return count;
}

/* Takes the keys that it follows out of `form`, and marks the layer in `is_bm` if any are left. */
static bool follow_form(struct bm_mlutnet_plan *plan, const char *name, json_t *form, bool *is_bm)
{
    const struct bm_graph *g = plan->source;
    g_autofree bool *marks = g_new0(bool, (size_t)g->n_ids);
    json_int_t parts = 0;
    int binary = 0;
    if (json_unpack(form, "{s?I s?b}", "partition", &parts, "binary", &binary) || parts < 0 ||
        parts > INT32_MAX)
        return bm_error(g->ctx, &(struct bm_loc){.file = g->file, .node = name},
                        "the form declared for this layer is not valid");
    json_object_del(form, "partition");
    json_object_del(form, "binary");
    return bm_find_layer(g, "a declared form", name, marks) &&
           (!json_object_size(form) || bm_find_layer(g, "a declared form", name, is_bm)) &&
           (!parts || give_form(plan, marks, true, (int)parts) >= 0) &&
           (!binary || give_form(plan, marks, true, 0) >= 0);
}

static bool follow_forms(struct bm_mlutnet_plan *plan, bool *is_bm)
{
    struct bm_graph *g = plan->source;
    json_t *forms = load_forms(g);
    const char *name;
    json_t *form;
    void *next;
    bool ok = true;
    json_object_foreach_safe(forms, next, name, form)
    {
        ok = ok && follow_form(plan, name, form, is_bm);
        if (!json_object_size(form))
            json_object_del(forms, name);
    }
    if (json_object_size(forms))
        g_tree_insert(g->metadata, BM_META_FORMS, bm_own(g->ctx, json_dumps(forms, 0), free));
    else if (json_is_object(forms))
        g_tree_remove(g->metadata, BM_META_FORMS);
    json_decref(forms);
    return ok;
}

static bool found_some(const struct bm_graph *g, int count, const char *verb, const char *remedy)
{
    if (count != 0)
        return count > 0;
    bm_error(g->ctx, BM_IN_FILE(g->file), "the options leave no layer to %s", verb);
    return bm_note(g->ctx, "%s", remedy);
}

static bool choose_split(struct bm_mlutnet_plan *plan)
{
    const struct bm_mlutnet_options *o = plan->options;
    const char *text = o->split_layers ? o->split_layers : "fc";
    const bool *marks = bm_find_layers(plan->source, "--split", text);
    return marks &&
           found_some(plan->source, give_form(plan, marks, !bm_names_a_kind(text), o->parts),
                      "split", "--split takes fc, which is the default, conv, all or names");
}

/* Unless layers are given, it takes all that BM form does not. */
static bool choose_binary(struct bm_mlutnet_plan *plan, const struct bm_rewrite_options *options,
                          const bool *declared_bm)
{
    const struct bm_graph *g = plan->source;
    const char *text = plan->options->binary_layers;
    bool *marks = bm_find_layers(g, "--binary", text ? text : "all");
    const bool *is_bm = options->bm
                            ? bm_find_layers(g, "--bm", options->layers ? options->layers : "conv")
                            : declared_bm;
    if (!marks || !is_bm)
        return false;
    for (struct bm_mlutnet_layer *l = plan->layers; !text && l < plan->layers + plan->n_layers;
         l++) {
        int id = l->node->id;
        marks[id] = !is_bm[id] && !declared_bm[id];
        l->binary_by_choice = marks[id] && !l->binary && bm_is_conv(l->node);
    }
    return found_some(g, give_form(plan, marks, text && !bm_names_a_kind(text), 0), "make binary",
                      "--binary takes conv, fc, all or names, and no layer is both binary and BM");
}

/* BM planning would refuse such a layer too, but only after this network has been tuned. */
static bool check_none_is_both(const struct bm_mlutnet_plan *plan,
                               const struct bm_rewrite_options *options, const bool *declared_bm)
{
    const struct bm_graph *g = plan->source;
    const bool *is_bm = options->layers ? bm_find_layers(g, "--bm", options->layers) : declared_bm;
    for (int i = 0; is_bm && i < plan->n_layers; i++) {
        const struct bm_node *n = plan->layers[i].node;
        if (plan->layers[i].binary && is_bm[n->id]) {
            bm_error(g->ctx, &n->loc, "this layer cannot be both binary and BM");
            return bm_note(g->ctx, "give --bm and --binary different layers");
        }
    }
    return is_bm != NULL;
}

/* Refuses the options that would change nothing. */
static bool check_options(const struct bm_mlutnet_plan *plan)
{
    const struct bm_mlutnet_options *o = plan->options;
    const struct bm_graph *g = plan->source;
    bool any_split = false, any_real = false, binary_first = false;
    for (const struct bm_mlutnet_layer *l = plan->layers; l < plan->layers + plan->n_layers; l++) {
        any_split |= l->parts > 0;
        any_real |= l->parts && !l->binary;
        binary_first |= l->binary && l->is_first;
    }
    if (o->connection == BM_CONNECT_FULL && !any_split)
        return bm_error(g->ctx, BM_IN_FILE(g->file),
                        "--connect needs split layers: add --mlutnet S");
    if (o->activation && o->activation != BM_ACTIVATION_SIGN && !any_real)
        return bm_error(g->ctx, BM_IN_FILE(g->file),
                        "--activation needs split layers that are not binary, since a binary "
                        "layer's activation is sign");
    return !o->input_bits || binary_first ||
           bm_error(g->ctx, BM_IN_FILE(g->file), "--input-bits needs the first layer to be binary");
}

bool bm_mlutnet_plan(struct bm_mlutnet_plan *plan, const struct bm_graph *g,
                     const struct bm_rewrite_options *options,
                     const struct bm_calibration *calibration)
{
    const struct bm_mlutnet_options *o = &options->mlutnet;
    *plan = (struct bm_mlutnet_plan){o, calibration, bm_rebatch(g->ctx, g, OBSERVED_BATCH),
                                     .input_bits = o->input_bits ? o->input_bits : 1};
    if (!plan->source || !find_layers(plan))
        return false;
    bool *declared_bm = BM_NEW(g->ctx, bool, (size_t)plan->source->n_ids);
    return follow_forms(plan, declared_bm) && (!o->parts || choose_split(plan)) &&
           (!o->binary || choose_binary(plan, options, declared_bm)) &&
           check_none_is_both(plan, options, declared_bm) && check_options(plan);
}

bool bm_mlutnet_may_widen_input(const struct bm_mlutnet_plan *plan)
{
    for (const struct bm_mlutnet_layer *l = plan->layers; l < plan->layers + plan->n_layers; l++)
        if (l->binary && l->is_first)
            return plan->input_bits == 1 && !plan->options->input_bits;
    return false;
}

/* Leaves ordinary the convs that bmcc chose to make binary, unless nothing else is binary. */
static bool give_up_convs(struct bm_mlutnet_plan *plan)
{
    struct bm_mlutnet_layer *end = plan->layers + plan->n_layers;
    bool any_go = false, any_stay = false;
    for (const struct bm_mlutnet_layer *l = plan->layers; l < end; l++) {
        any_go |= l->binary_by_choice;
        any_stay |= l->binary && !l->binary_by_choice;
    }
    if (!any_go || !any_stay || plan->options->input_bits)
        return false;
    for (struct bm_mlutnet_layer *l = plan->layers; l < end; l++)
        if (l->binary_by_choice)
            l->binary = l->binary_by_choice = false;
    bm_say("trying again, with the convs not binary");
    return true;
}

bool bm_mlutnet_relax(struct bm_mlutnet_plan *plan)
{
    if (!bm_mlutnet_may_widen_input(plan))
        return give_up_convs(plan);
    plan->input_bits = 8;
    bm_say("trying again, with 8-bit inputs");
    return true;
}
