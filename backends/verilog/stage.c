/* The table of stages, and the walk that joins them into a netlist between two ports. */
#include "backends/verilog/stage.h"

#include "backends/verilog/buffers.h"
#include "backends/verilog/layer.h"
#include "base/text.h"
#include "ops/integer/binary.h"
#include "ops/move/move.h"

static bool adds_streams(const struct bm_node *n)
{
    int streams = 0;
    for (int i = 0; i < n->n_in; i++)
        streams += !n->in[i]->data;
    return streams > 1;
}

static struct bm_demand asks_any_beat(G_GNUC_UNUSED const struct bm_node *n,
                                      const struct bm_node *x, G_GNUC_UNUSED struct bm_demand asked)
{
    return (struct bm_demand){bm_type_count(&x->type), 0};
}

static const struct bm_stage_kind kinds[] = {
    {&bm_op_transpose, "order", bm_stage_reorder, .asks = asks_any_beat},
    {&bm_op_slice, "part", .suits = bm_is_channel_slice},
    {&bm_op_slice, "order", bm_stage_reorder, .asks = asks_any_beat},
    {&bm_op_broadcast, "order", bm_stage_reorder, .asks = asks_any_beat},
    {&bm_op_pad, "border", .build = bm_stage_pad},
    {&bm_op_rescale, "sum", .suits = adds_streams, .gather = bm_join},
    {&bm_op_concat, "whole", .gather = bm_merge},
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

static const struct bm_stage_kind *kind_of(const struct bm_node *n)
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

/* Why a node has no hardware, or NULL. */
static const char *refusal(struct bm_ctx *ctx, const struct bm_node *n)
{
    if (n->uses > 1)
        return "its result is used more than once, and only chains of layers are built";
    if (bm_type_count(&n->type) == 0)
        return "it has no elements";
    if (n->op == &bm_op_input || n->op == &bm_op_connect)
        return NULL;
    if (n->op == &bm_op_pad &&
        (!n->in[1]->data || bm_any_nonzero(((const struct bm_pad *)n->attrs)->between)))
        return "only a constant border can be added";
    if (!kind_of(n) || n->op == &bm_op_concat)
        return bm_format(ctx, "it needs the operator %s", n->op->name);
    const struct bm_node *x = bm_streamed_input(n);
    for (int i = 0; i < n->n_in; i++)
        if (n->in[i] != x && !n->in[i]->data)
            return "it joins two tensors, and only chains of layers are built";
    if (n->op == &bm_op_rescale && !bm_same_shape(&x->type, &n->type))
        return "its constant is larger than its other operand";
    return NULL;
}

bool bm_check_hardware(const struct bm_graph *raw)
{
    struct bm_ctx *ctx = raw->ctx;
    int errors = ctx->errors;
    BM_FOR_NODES (n, raw) {
        const char *why = n->data ? NULL : refusal(ctx, n);
        if (why)
            bm_error(ctx, &n->loc, "this has no hardware: %s", why);
    }
    if (raw->n_inputs != 1 || raw->n_outputs != 1)
        bm_error(ctx, BM_IN_FILE(raw->file),
                 "hardware has one input and one output, but the model has %d and %d",
                 raw->n_inputs, raw->n_outputs);
    else if (raw->outputs[0].node->data)
        bm_error(ctx, BM_IN_FILE(raw->file), "the output depends on no input");
    return ctx->errors == errors;
}

/* A transpose next to a port costs nothing: the port streams in that order. */
static bool is_in_port(const struct bm_graph *raw, const struct bm_node *n)
{
    return n->op == &bm_op_transpose && (n->in[0]->op == &bm_op_input || n == raw->outputs[0].node);
}

static struct bm_port port_for(const char *name, const struct bm_node *n)
{
    struct bm_port port = {.name = name, .type = n->type};
    for (int i = 0; i < n->type.rank; i++)
        port.order[i] = i;
    return port;
}

static void order_port(struct bm_netlist *netlist, const struct bm_node *transpose)
{
    struct bm_ints perm = ((const struct bm_transpose *)transpose->attrs)->perm;
    for (int i = 0; i < perm.n; i++) {
        if (transpose->in[0]->op == &bm_op_input)
            netlist->input.order[i] = perm.v[i];
        else
            netlist->output.order[perm.v[i]] = i;
    }
}

static const struct bm_stream *add_inlet(struct bm_netlist *netlist)
{
    int bits = (int)netlist->input.type.word.bits;
    struct bm_stream *port = bm_add_stream(netlist, "s_axis_t", bits, 1);
    port->is_port = true;
    netlist->input.stream = port;
    struct bm_instance *inlet = bm_add_instance(netlist, "inlet", "inlet", port, bits, 1);
    bm_set_parameter(netlist, inlet, "BITS", bits);
    return inlet->out;
}

static void add_outlet(struct bm_netlist *netlist, const struct bm_stream *in)
{
    struct bm_instance *outlet = bm_add_instance(netlist, "outlet", "outlet", in, in->bits, 1);
    bm_set_parameter(netlist, outlet, "BITS", in->bits);
    bm_set_parameter(netlist, outlet, "COUNT", bm_type_count(&netlist->output.type));
    struct bm_stream *port = netlist->streams->pdata[outlet->out->id];
    port->name = "m_axis_t";
    port->is_port = true;
    netlist->output.stream = port;
}

/* What is known about one node while its netlist is built. */
struct site {
    const struct bm_stage_kind *kind;
    struct bm_demand demand;
    GPtrArray *users;         /* once for each operand that it is */
    const GPtrArray *streams; /* for each of those */
    guint taken;
};

struct builder {
    const struct bm_graph *g;
    struct bm_netlist *netlist;
    const struct bm_netlist_choices *choices;
    struct site *sites; /* by id */
    int stages;
};

/* What n asks of its input x. A line buffer takes beats of any size, unless they are padded or
 * packed first. Beats are powers of two, so to divide several numbers is to divide their OR. */
static struct bm_demand demand_of(const struct builder *b, const struct bm_node *n,
                                  const struct bm_node *x)
{
    const struct site *site = &b->sites[n->id];
    struct bm_demand demand = site->demand;
    if (!site->kind->asks || is_in_port(b->g, n)) {
        demand.words = MAX(demand.words, bm_type_count(&x->type));
        if (n->op == &bm_op_slice)
            demand.multiple |= bm_first_channel(n);
        if (n->op == &bm_op_pad && x->type.rank)
            demand.multiple |= ((const struct bm_pad *)n->attrs)->before.v[x->type.rank - 1];
        if (n->op == &bm_op_slice || n->op == &bm_op_pad || n->op == &bm_op_concat)
            demand.multiple |= bm_channels_of(x) | bm_channels_of(n);
        return demand;
    }
    return site->kind->asks(n, x, demand);
}

static void survey(struct builder *b)
{
    BM_FOR_NODES (n, b->g) {
        b->sites[n->id] = (struct site){kind_of(n), .users = bm_list(b->g->ctx)};
        for (int i = 0; i < n->n_in; i++)
            g_ptr_array_add(b->sites[n->in[i]->id].users, n);
    }
    struct bm_node *output = b->g->outputs[0].node;
    b->sites[output->id].demand = (struct bm_demand){bm_type_count(&output->type), 1};
    for (const struct bm_node *n = b->g->last; n; n = n->prev) {
        for (int i = 0; i < n->n_in; i++) {
            if (n->in[i]->data)
                continue;
            struct bm_demand asked = demand_of(b, n, n->in[i]);
            struct bm_demand *all = &b->sites[n->in[i]->id].demand;
            *all = (struct bm_demand){MAX(all->words, asked.words), all->multiple | asked.multiple};
        }
    }
}

/* Parts are dealt out and merged a pixel at a time, one part after another, but joins make their
 * sub-layers work in step. So a whole pixel of each part must be able to wait in between, in a line
 * buffer or else in a queue. These two tell whether there is such a buffer: after a slice, and
 * before a merge. Padding gives words before it takes any, so a buffer behind it may be too full.
 */

static bool goes_to_buffer(const struct builder *b, const struct bm_node *n)
{
    const GPtrArray *users = b->sites[n->id].users;
    const struct bm_node *user = users->len == 1 ? users->pdata[0] : NULL;
    return user && b->sites[user->id].kind->asks && !bm_is_padded(user);
}

static bool comes_from_buffer(const struct builder *b, const struct bm_node *n)
{
    for (; n->uses == 1 && n->n_in > 0; n = n->in[0]) {
        if (b->sites[n->id].kind->asks)
            return true;
        if (n->n_in > 1)
            break;
    }
    return false;
}

static const struct bm_stream *take_stream(const struct builder *b, const struct bm_node *x)
{
    struct site *site = &b->sites[x->id];
    return site->streams->pdata[site->taken++];
}

static const struct bm_stream *add_gathering(const struct builder *b, const struct bm_stage *stage)
{
    const struct bm_node *n = stage->node;
    const struct bm_stream **in = BM_NEW(b->g->ctx, const struct bm_stream *, (size_t)n->n_in);
    for (int i = 0; i < n->n_in; i++) {
        const struct bm_node *x = n->in[i];
        in[i] = take_stream(b, x);
        if (n->op != &bm_op_concat || (b->choices->spares_queues && comes_from_buffer(b, x)))
            continue;
        struct bm_stage way = *stage;
        way.name = bm_format(b->g->ctx, "%s_%d", stage->name, i);
        in[i] = bm_queue(&way, x, in[i], bm_channels_of(x));
    }
    return b->sites[n->id].kind->gather(stage, in);
}

static const struct bm_stream *add_instances(const struct builder *b, const struct bm_stage *stage)
{
    const struct bm_node *n = stage->node;
    const struct bm_stage_kind *kind = b->sites[n->id].kind;
    if (n->op == &bm_op_input)
        return add_inlet(b->netlist);
    if (kind->gather)
        return add_gathering(b, stage);
    const struct bm_stream *in = take_stream(b, bm_streamed_input(n));
    if (is_in_port(b->g, n))
        order_port(b->netlist, n);
    else if (kind->build)
        return kind->build(stage, in);
    else if (n->op == &bm_op_slice && n->in[0]->uses > 1 && !goes_to_buffer(b, n))
        return bm_queue(stage, n, in, bm_channels_of(n));
    return in;
}

/* False after an error. */
static bool add_stage(struct builder *b, const struct bm_node *n)
{
    struct bm_ctx *ctx = b->g->ctx;
    struct site *site = &b->sites[n->id];
    GPtrArray *instances = b->netlist->instances;
    guint first = instances->len;
    struct bm_stage stage = {b->netlist,
                             n,
                             bm_format(ctx, "%s%d", site->kind->name, b->stages),
                             b->choices->budget,
                             site->demand,
                             b->choices};
    const struct bm_stream *out = add_instances(b, &stage);
    if (!out)
        return false;
    if (site->users->len > 1 ||
        (site->users->len == 1 && bm_is_channel_slice(site->users->pdata[0]))) {
        site->streams = bm_fork(&stage, out, site->users);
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
    b.netlist->input = port_for(g->inputs[0]->loc.node, g->inputs[0]);
    b.netlist->output = port_for(g->outputs[0].name, g->outputs[0].node);
    survey(&b);
    BM_FOR_NODES (n, g)
        if (!n->data && !add_stage(&b, n))
            return NULL;
    add_outlet(b.netlist, take_stream(&b, g->outputs[0].node));
    bm_make_roomy(b.netlist);
    return b.netlist;
}
