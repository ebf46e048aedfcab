/* The streams at a design's edge. */
#ifndef BM_BACKENDS_VERILOG_PORT_H
#define BM_BACKENDS_VERILOG_PORT_H

#include "backends/verilog/stage.h"

/* Gives the netlist a port for each of the graph's, with no stream yet. */
void bm_list_ports(struct bm_netlist *netlist, const struct bm_graph *g);

/* Each makes the stage's node that port of the design. The port does the work of `transpose`,
 * unless that is NULL. */
const struct bm_stream *bm_add_inlet(const struct bm_stage *stage, int index,
                                     const struct bm_node *transpose);
void bm_add_outlet(const struct bm_stage *stage, int index, const struct bm_stream *in,
                   const struct bm_node *transpose);

/* The inputs, then the outputs. */
static inline int bm_port_count(const struct bm_netlist *netlist)
{
    return netlist->n_inputs + netlist->n_outputs;
}

static inline const struct bm_port *bm_port_at(const struct bm_netlist *netlist, int i)
{
    return i < netlist->n_inputs ? &netlist->inputs[i] : &netlist->outputs[i - netlist->n_inputs];
}

/* Of its tdata. */
static inline int bm_port_width(const struct bm_port *port)
{
    return port->stream->bits * port->stream->words;
}

/* Writes a port's tensor as words in stream order, each masked to its bits; and the reverse. */
void bm_port_to_stream(const struct bm_port *port, const void *tensor, uint32_t *words);
void bm_port_from_stream(const struct bm_port *port, const uint32_t *words, void *tensor);

#endif
