/* The table of stages, and the walk that joins them into a netlist between the ports. */
#include "backends/verilog/buffers.h"
#include "backends/verilog/port.h"
#include "backends/verilog/route.h"
#include "base/text.h"
#include "ops/integer/elementwise.h"
#include "ops/move/move.h"

static struct bm_demand asks_own_words(G_GNUC_UNUSED const struct bm_node *n,
                                       const struct bm_node *x,
                                       G_GNUC_UNUSED struct bm_demand asked)
{
    return (struct bm_demand){.words = bm_type_count(&x->type)};
}

/* These come before bm_layer_kinds. */
static const struct bm_stage_kind kinds[] = {
    {&bm_op_transpose, "order", bm_stage_reorder, .asks = asks_own_words},
    {&bm_op_broadcast, "repeat", bm_stage_reorder, .asks = asks_own_words},
    {&bm_op_gather, "pick", bm_stage_gather, .asks = asks_own_words},
    {&bm_op_slice, "part", bm_stage_slice, .asks = asks_own_words},
    {&bm_op_pad, "border", .build = bm_stage_pad},
    {&bm_op_rescale, "sum", .suits = bm_needs_join, .gather = bm_stage_sum},
    {&bm_op_qmul, "gate", .gather = bm_stage_product},
    {&bm_op_qtable, "curve", .build = bm_stage_table},
    {&bm_op_concat, "whole", .gather = bm_stage_concat},
    {&bm_op_reshape, .name = "view"},
    {&bm_op_input, .name = "input"},
    {0},
};

static const struct bm_stage_kind *kind_in(const struct bm_stage_kind *kind,
                                           const struct bm_node *n)
{
    for (; kind->op; kind++)
        if (kind->op == n->op && (!kind->suits || kind->suits(n)))
            return kind;
    return NULL;
}

const struct bm_stage_kind *bm_kind_of(const struct bm_node *n)
{
    const struct bm_stage_kind *kind = kind_in(kinds, n);
    return kind ? kind : kind_in(bm_layer_kinds, n);
}

const struct bm_node *bm_streamed_input(const struct bm_node *n)
{
    int i = 0;
    while (i + 1 < n->n_in && n->in[i]->data)
        i++;
    return n->in[i];
}

struct bm_instance *bm_stage_instance(const struct bm_stage *stage, const char *module,
                                      const struct bm_stream *in, int bits, int words)
{
    const char *name = bm_format(stage->netlist->ctx, "%s_%s", stage->name, module);
    struct bm_instance *instance = bm_add_instance(stage->netlist, module, name, in, bits, words);
    instance->node = stage->node;
    return instance;
}

/* What is known about one node while its netlist is built. */
struct site {
    const struct bm_stage_kind *kind;
    struct bm_demand demand;
    GPtrArray *users;         /* once for each operand that it is, then NULL for each output */
    const GPtrArray *streams; /* for each of those */
    guint taken;
    bool deals; /* its fork does the work of the channel slices among them */
};

struct builder {
    const struct bm_graph *g;
    struct bm_netlist *netlist;
    const struct bm_netlist_choices *choices;
    struct site *sites; /* by id */
    int stages, inputs;
};

/* A transpose that is all that an input or an output touches costs nothing: the port streams in
 * that order. */
static bool orders_input(const struct bm_node *n)
{
    return n && n->op == &bm_op_transpose && n->in[0]->op == &bm_op_input && n->in[0]->uses == 1;
}

static bool orders_output(const struct builder *b, const struct bm_node *n)
{
    return n->op == &bm_op_transpose && !orders_input(n) && !b->sites[n->id].users->pdata[0];
}

static void ask(struct site *site, struct bm_demand asked)
{
    site->demand.words = MAX(site->demand.words, asked.words);
}

static void survey(struct builder *b)
{
    BM_FOR_NODES (n, b->g) {
        b->sites[n->id] = (struct site){
            bm_kind_of(n), {.words = bm_type_count(&n->type)}, .users = bm_list(b->g->ctx)};
        for (int i = 0; i < n->n_in; i++)
            g_ptr_array_add(b->sites[n->in[i]->id].users, n);
    }
    for (int i = 0; i < b->g->n_outputs; i++)
        g_ptr_array_add(b->sites[b->g->outputs[i].node->id].users, NULL);
    for (const struct bm_node *n = b->g->last; n; n = n->prev) {
        struct site *site = &b->sites[n->id];
        for (int i = 0; i < n->n_in; i++) {
            const struct bm_node *x = n->in[i];
            if (!x->data)
                ask(&b->sites[x->id], site->kind->asks && !orders_input(n)
                                          ? site->kind->asks(n, x, site->demand)
                                          : site->demand);
        }
    }
}

static const struct bm_stream *take_stream(const struct builder *b, const struct bm_node *x)
{
    struct site *site = &b->sites[x->id];
    return x->data ? NULL : site->streams->pdata[site->taken++];
}

static const struct bm_stream *add_instances(struct builder *b, const struct bm_stage *stage)
{
    const struct bm_node *n = stage->node;
    const struct site *site = &b->sites[n->id];
    if (n->op == &bm_op_input)
        return bm_add_inlet(stage, b->inputs++,
                            orders_input(site->users->pdata[0]) ? site->users->pdata[0] : NULL);
    if (site->kind->gather) {
        const struct bm_stream **in = BM_NEW(b->g->ctx, const struct bm_stream *, (size_t)n->n_in);
        for (int i = 0; i < n->n_in; i++)
            in[i] = take_stream(b, n->in[i]);
        return site->kind->gather(stage, in);
    }
    const struct bm_stream *in = take_stream(b, bm_streamed_input(n));
    bool is_done = orders_input(n) || orders_output(b, n) ||
                   (b->sites[n->in[0]->id].deals && bm_is_channel_slice(n));
    return site->kind->build && !is_done ? site->kind->build(stage, in) : in;
}

static struct bm_stage stage_for(const struct builder *b, const struct bm_node *n, const char *kind)
{
    return (struct bm_stage){b->netlist,
                             n,
                             bm_format(b->g->ctx, "%s%d", kind, b->stages),
                             b->choices->budget,
                             b->sites[n->id].demand,
                             b->choices};
}

/* False after an error. */
static bool add_stage(struct builder *b, const struct bm_node *n)
{
    struct bm_ctx *ctx = b->g->ctx;
    struct site *site = &b->sites[n->id];
    GPtrArray *instances = b->netlist->instances;
    guint first = instances->len;
    assert(site->kind);
    struct bm_stage stage = stage_for(b, n, site->kind->name);
    const struct bm_stream *out = add_instances(b, &stage);
    if (!out)
        return false;
    if (site->users->len > 1) {
        site->streams = bm_fork(&stage, out, site->users, &site->deals);
    } else {
        GPtrArray *alone = bm_list(ctx);
        g_ptr_array_add(alone, (void *)out);
        site->streams = alone;
    }
    b->stages += first < instances->len;
    if (first < instances->len && n->n_in)
        ((struct bm_instance *)instances->pdata[first])->comment =
            bm_format(ctx, "%s '%s': %s to %s", n->op->name,
                      bm_comment_text(ctx, n->loc.node ? n->loc.node : ""),
                      bm_shape_text(ctx, &n->in[0]->type), bm_shape_text(ctx, &n->type));
    return true;
}

struct bm_netlist *bm_build_netlist(const struct bm_graph *g, const char *name,
                                    const struct bm_netlist_choices *choices,
                                    struct bm_files *files)
{
    struct builder b = {g, bm_netlist_new(g->ctx, name, files), choices,
                        .sites = BM_NEW(g->ctx, struct site, (size_t)g->n_ids)};
    bm_list_ports(b.netlist, g);
    survey(&b);
    BM_FOR_NODES (n, g)
        if (!n->data && !add_stage(&b, n))
            return NULL;
    for (int i = 0; i < g->n_outputs; i++, b.stages++) {
        const struct bm_node *y = g->outputs[i].node;
        struct bm_stage stage = stage_for(&b, y, "output");
        bm_add_outlet(&stage, i, take_stream(&b, y), orders_output(&b, y) ? y : NULL);
    }
    bm_make_roomy(b.netlist);
    return b.netlist;
}
