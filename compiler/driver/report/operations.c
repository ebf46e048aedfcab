/* A row for each layer: the operations that it does, those that it did before a rewrite, and its
 * cost as the BM paper reckons it. */
#include "driver/report/fields.h"
#include "driver/report/report.h"
#include "ops/cost.h"
#include "ops/integer/binary.h"
#include "ops/paper_cost.h"

struct tally {
    struct bm_ctx *ctx;
    json_t *report;
    GHashTable *originals; /* layers by name, as they were before this command rewrote any */
    int64_t bm_products;
    struct bm_paper_cost paper;
};

static void set_products_per_branch(json_t *row, int64_t products)
{
    int64_t branches = bm_field_count(row, "branches");
    if (branches)
        bm_set_field(row, "products_per_branch", json_real((double)products / (double)branches));
}

static void set_ratios(json_t *row, const struct bm_paper_cost *cost)
{
    static const char *const paths[BM_PRICES] = {"paper.ratio.gates_65nm", "paper.ratio.gates_16nm",
                                                 "paper.ratio.latency"};
    for (int price = 0; price < BM_PRICES && cost->standard[BM_MULS]; price++)
        bm_set_field(row, paths[price], json_real(bm_paper_ratio(cost, (enum bm_price)price)));
}

static void add_paper_cost(struct tally *t, json_t *row, const struct bm_node *layer)
{
    static const char *const keys[BM_PAPER_OPS] = {"activation", "exp", "log", "add", "max", "mul"};
    struct bm_paper_cost cost = bm_paper_cost(layer);
    for (int op = 0; op < BM_PAPER_OPS; op++) {
        bm_add_count(t->report, row, bm_format(t->ctx, "paper.standard.%s", keys[op]),
                     cost.standard[op]);
        bm_add_count(t->report, row, bm_format(t->ctx, "paper.bm.%s", keys[op]), cost.bm[op]);
        t->paper.standard[op] += cost.standard[op];
        t->paper.bm[op] += cost.bm[op];
    }
    set_ratios(row, &cost);
}

/* A model that comes rewritten has no original, but its layers' shapes say what that did. */
static void add_original_cost(struct tally *t, json_t *row, const struct bm_node *layer)
{
    const struct bm_node *original =
        layer->loc.node ? g_hash_table_lookup(t->originals, layer->loc.node) : NULL;
    struct bm_cost cost = bm_mean_weight(layer) ? bm_layer_cost(layer)
                                                : bm_ordinary_cost(original ? original : layer);
    bm_add_count(t->report, row, "before.weights", cost.weights);
    bm_add_count(t->report, row, "before.multiplies", cost.multiplies);
    bm_add_count(t->report, row, "before.additions", cost.additions);
}

static void add_cost(struct tally *t, json_t *row, const struct bm_node *layer)
{
    struct bm_cost cost = bm_layer_cost(layer);
    bm_add_count(t->report, row, "weights", cost.weights);
    bm_add_count(t->report, row, "multiplies", cost.multiplies);
    bm_add_count(t->report, row, "additions", cost.additions);
    if (layer->op != &bm_op_bmconv)
        return;
    bm_add_count(t->report, row, "maxima", cost.maxima);
    bm_add_count(t->report, row, "logarithms", cost.logarithms);
    bm_add_count(t->report, row, "branches", cost.branches);
    set_products_per_branch(row, cost.products);
    t->bm_products += cost.products;
}

static json_t *new_row(struct bm_ctx *ctx, const struct bm_node *n)
{
    json_t *row = json_pack("{so ss ss ss}", "name", bm_json_text(n->loc.node), "kind",
                            bm_layer_kind(n), "arithmetic", bm_layer_arithmetic(ctx, n), "output",
                            bm_shape_text(ctx, &n->type));
    int64_t groups = ((const struct bm_conv *)n->attrs)->groups;
    if (groups > 1 && !bm_mean_weight(n))
        bm_set_field(row, "groups", json_integer(groups));
    return row;
}

/* A name that several layers have stands for none of them. */
static GHashTable *layers_by_name(struct bm_ctx *ctx, const struct bm_graph *g)
{
    GHashTable *layers = bm_table(ctx, g_str_hash, g_str_equal);
    for (struct bm_node *n = g ? g->first : NULL; n; n = n->next)
        if (n->op->traits & BM_LAYER && n->loc.node)
            g_hash_table_insert(layers, (void *)n->loc.node,
                                g_hash_table_contains(layers, n->loc.node) ? NULL : n);
    return layers;
}

void bm_report_operations(struct bm_report *r)
{
    struct bm_ctx *ctx = r->options->ctx;
    struct tally t = {ctx, r->json, .originals = layers_by_name(ctx, r->original)};
    bool is_rewritten = r->model->rewritten;
    BM_FOR_NODES (n, r->model->graph)
        is_rewritten |= n->op->traits & BM_LAYER && (n->op == &bm_op_bmconv || bm_is_binary(n));
    BM_FOR_NODES (n, r->model->graph) {
        if (!(n->op->traits & BM_LAYER))
            continue;
        json_t *row = new_row(ctx, n);
        json_array_append_new(bm_field(r->json, "layers"), row);
        if (is_rewritten)
            add_original_cost(&t, row, n);
        add_cost(&t, row, n);
        if (!bm_mean_weight(n))
            add_paper_cost(&t, row, n);
    }
    json_t *total = bm_field(r->json, "total");
    set_products_per_branch(total, t.bm_products);
    set_ratios(total, &t.paper);
}
