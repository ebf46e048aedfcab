/* The table of stages, and the walk that joins them into a netlist between two ports. */
#include "backends/verilog/stage.h"

#include "base/text.h"
#include "ops/move/move.h"

struct stage_kind {
    const struct bm_op *op;
    const char *name;
    bm_stage_builder *build; /* NULL if the words pass as they are */
    bool is_buffered;
};

static const struct stage_kind kinds[] = {
    {&bm_op_qconv, "layer", bm_stage_qconv, true},
    {&bm_op_bmconv, "layer", bm_stage_bmconv, true},
    {&bm_op_pool_max, "max", bm_stage_pool_max, true},
    {&bm_op_transpose, "order", bm_stage_reorder, true},
    {&bm_op_slice, "order", bm_stage_reorder, true},
    {&bm_op_broadcast, "order", bm_stage_reorder, true},
    {&bm_op_rescale, "scale", bm_stage_rescale, false},
    {&bm_op_words, "scale", bm_stage_words, false},
    {&bm_op_qsoftmax, "scores", bm_stage_softmax, true},
    {&bm_op_qlogsoftmax, "scores", bm_stage_softmax, true},
    {&bm_op_reshape, NULL, NULL, false},
};

static const struct stage_kind *kind_of(const struct bm_node *n)
{
    for (size_t i = 0; i < G_N_ELEMENTS(kinds); i++)
        if (kinds[i].op == n->op)
            return &kinds[i];
    return NULL;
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

int bm_beat_for(const struct bm_stage *stage, int64_t channels)
{
    int words = 1;
    while (stage->demand.words / words > stage->budget &&
           (channels | stage->demand.multiple) % (2 * words) == 0)
        words *= 2;
    return words;
}

void bm_prefer_fold(struct bm_fold *best, struct bm_fold other, int64_t allowed)
{
    int64_t best_steps = MAX(best->steps, allowed);
    int64_t other_steps = MAX(other.steps, allowed);
    if (!best->cost || other_steps < best_steps ||
        (other_steps == best_steps && other.cost < best->cost))
        *best = other;
}

/* Why a node has no hardware, or NULL. */
static const char *refusal(struct bm_ctx *ctx, const struct bm_node *n)
{
    if (n->uses > 1)
        return "its result is used more than once, and only chains of layers are built";
    if (bm_type_count(&n->type) == 0)
        return "it has no elements";
    if (n->op == &bm_op_input)
        return NULL;
    if (!kind_of(n))
        return bm_format(ctx, "it needs the operator %s", n->op->name);
    const struct bm_node *x = bm_streamed_input(n);
    for (int i = 0; i < n->n_in; i++)
        if (n->in[i] != x && !n->in[i]->data)
            return "it joins two tensors, and only chains of layers are built";
    if (n->op == &bm_op_rescale && !bm_same_shape(&x->type, &n->type))
        return "its constant is larger than its other operand";
    return NULL;
}

static bool check_graph(struct bm_ctx *ctx, const struct bm_graph *raw)
{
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

/* What n asks of its input, given what is asked of n. A line buffer takes beats of any size. */
static struct bm_demand demand_of(const struct bm_graph *raw, const struct bm_node *n, struct bm_demand own)
{
    const struct bm_type *x = &n->in[0]->type;
    if (!kind_of(n)->is_buffered || is_in_port(raw, n))
        return own;
    struct bm_demand demand = {.words = bm_type_count(x)};
    const struct bm_window *window = n->attrs;
    for (int i = 0; n->op->traits & (BM_WINDOWED | BM_LAYER) && i < window->kernel.n; i++) {
        int64_t padding = window->pad_before.v[i] + window->pad_after.v[i];
        demand.words += demand.words / x->dim[i + 1] * padding;
        demand.multiple = padding ? x->dim[x->rank - 1] : demand.multiple;
    }
    return demand;
}

static struct bm_demand *find_demands(struct bm_ctx *ctx, const struct bm_graph *raw)
{
    struct bm_demand *demands = BM_NEW(ctx, struct bm_demand, (size_t)raw->n_ids);
    const struct bm_node *output = raw->outputs[0].node;
    demands[output->id] = (struct bm_demand){bm_type_count(&output->type), 1};
    for (const struct bm_node *n = raw->last; n; n = n->prev)
        if (n->n_in)
            demands[bm_streamed_input(n)->id] = demand_of(raw, n, demands[n->id]);
    return demands;
}

static const struct bm_stream *add_stage(struct bm_stage stage, int number, const struct bm_stream *in)
{
    struct bm_netlist *netlist = stage.netlist;
    struct bm_ctx *ctx = netlist->ctx;
    const struct bm_node *n = stage.node;
    const struct stage_kind *kind = kind_of(n);
    stage.name = bm_format(ctx, "%s%d", kind->name, number);
    guint first = netlist->instances->len;
    const struct bm_stream *out = kind->build(&stage, in);
    if (first < netlist->instances->len)
        ((struct bm_instance *)netlist->instances->pdata[first])->comment =
            bm_format(ctx, "%s '%s': %s to %s", n->op->name,
                      bm_comment_text(ctx, n->loc.node ? n->loc.node : ""),
                      bm_shape_text(ctx, &n->in[0]->type), bm_shape_text(ctx, &n->type));
    return out;
}

struct bm_netlist *bm_build_netlist(struct bm_ctx *ctx, const struct bm_graph *raw, const char *name,
                                    int64_t budget, struct bm_files *files)
{
    if (!check_graph(ctx, raw))
        return NULL;
    struct bm_netlist *netlist = bm_netlist_new(ctx, name, files);
    netlist->input = port_for(raw->inputs[0]->loc.node, raw->inputs[0]);
    netlist->output = port_for(raw->outputs[0].name, raw->outputs[0].node);

    const struct bm_stream **streams = BM_NEW(ctx, const struct bm_stream *, (size_t)raw->n_ids);
    streams[raw->inputs[0]->id] = add_inlet(netlist);
    const struct bm_demand *demands = find_demands(ctx, raw);
    int number = 0;
    BM_FOR_NODES (n, raw) {
        if (n->n_in == 0)
            continue;
        const struct bm_stream *stream = streams[bm_streamed_input(n)->id];
        if (is_in_port(raw, n))
            order_port(netlist, n);
        else if (kind_of(n)->build)
            stream = add_stage((struct bm_stage){netlist, n, NULL, budget, demands[n->id]}, ++number, stream);
        if (!stream)
            return NULL;
        streams[n->id] = stream;
    }
    add_outlet(netlist, streams[raw->outputs[0].node->id]);
    return netlist;
}
