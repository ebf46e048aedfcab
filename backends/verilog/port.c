/* The streams at a design's edge. */
#include "backends/verilog/port.h"

#include "backends/verilog/route.h"
#include "passes/axes.h"

static struct bm_port port_for(struct bm_ctx *ctx, char side, int index, const char *name,
                               const struct bm_node *n)
{
    struct bm_port port = {
        name, index ? bm_format(ctx, "%c%d_axis", side, index) : bm_format(ctx, "%c_axis", side),
        .type = n->type};
    for (int i = 0; i < n->type.rank; i++)
        port.order[i] = i;
    return port;
}

void bm_list_ports(struct bm_netlist *netlist, const struct bm_graph *g)
{
    netlist->n_inputs = g->n_inputs;
    netlist->n_outputs = g->n_outputs;
    netlist->inputs = BM_NEW(g->ctx, struct bm_port, (size_t)g->n_inputs);
    netlist->outputs = BM_NEW(g->ctx, struct bm_port, (size_t)g->n_outputs);
    for (int i = 0; i < g->n_inputs; i++)
        netlist->inputs[i] = port_for(g->ctx, 's', i, g->inputs[i]->loc.node, g->inputs[i]);
    for (int i = 0; i < g->n_outputs; i++)
        netlist->outputs[i] = port_for(g->ctx, 'm', i, g->outputs[i].name, g->outputs[i].node);
}

static int lanes_for(const struct bm_stage *stage, const struct bm_node *streamed)
{
    return stage->choices->has_wide_ports ? bm_beat_of(stage, &streamed->type) : 1;
}

static void name_stream(struct bm_ctx *ctx, struct bm_port *port, struct bm_stream *stream)
{
    stream->name = bm_format(ctx, "%s_t", port->prefix);
    stream->is_port = true;
    port->stream = stream;
}

const struct bm_stream *bm_add_inlet(const struct bm_stage *stage, int index,
                                     const struct bm_node *transpose)
{
    struct bm_netlist *netlist = stage->netlist;
    struct bm_port *port = &netlist->inputs[index];
    for (int i = 0; transpose && i < transpose->type.rank; i++)
        port->order[i] = bm_perm_of(transpose).v[i];
    int bits = (int)port->type.word.bits;
    int lanes = lanes_for(stage, transpose ? transpose : stage->node);
    name_stream(netlist->ctx, port, bm_add_stream(netlist, NULL, bits, lanes));
    struct bm_instance *inlet =
        bm_add_instance(netlist, "inlet", "inlet", port->stream, bits, lanes);
    bm_set_parameter(netlist, inlet, "BITS", bm_port_width(port));
    return inlet->out;
}

void bm_add_outlet(const struct bm_stage *stage, int index, const struct bm_stream *in,
                   const struct bm_node *transpose)
{
    struct bm_netlist *netlist = stage->netlist;
    struct bm_port *port = &netlist->outputs[index];
    for (int i = 0; transpose && i < transpose->type.rank; i++)
        port->order[bm_perm_of(transpose).v[i]] = i;
    in = bm_rebeat(stage, in, lanes_for(stage, transpose ? transpose->in[0] : stage->node));
    if (netlist->n_outputs > 1)
        in = bm_queue(stage, in, bm_type_count(&port->type));
    struct bm_instance *outlet =
        bm_add_instance(netlist, "outlet", "outlet", in, in->bits, in->words);
    name_stream(netlist->ctx, port, netlist->streams->pdata[outlet->out->id]);
    bm_set_parameter(netlist, outlet, "BITS", bm_port_width(port));
    bm_set_parameter(netlist, outlet, "COUNT", bm_port_beats(port));
}

static struct bm_levels stream_order(const struct bm_port *port)
{
    struct bm_levels levels = {0};
    for (int i = port->type.rank - 1; i >= 0; i--) {
        int axis = (int)port->order[i];
        bm_levels_add(&levels, port->type.dim[axis],
                      bm_type_span(&port->type, axis + 1, port->type.rank));
    }
    return levels;
}

void bm_port_to_stream(const struct bm_port *port, const void *tensor, uint32_t *words)
{
    struct bm_levels order = stream_order(port);
    uint32_t mask = UINT32_MAX >> (32 - port->type.word.bits);
    for (int64_t i = 0, count = bm_type_count(&port->type); i < count; i++)
        words[i] =
            (uint32_t)bm_load_int(tensor, port->type.dtype, bm_levels_address(&order, i)) & mask;
}

void bm_port_from_stream(const struct bm_port *port, const uint32_t *words, void *tensor)
{
    struct bm_levels order = stream_order(port);
    const struct bm_word *word = &port->type.word;
    for (int64_t i = 0, count = bm_type_count(&port->type); i < count; i++) {
        int64_t wrap = words[i] > bm_word_max(word) ? INT64_C(1) << word->bits : 0;
        bm_store_int(tensor, port->type.dtype, bm_levels_address(&order, i), words[i] - wrap);
    }
}
