/* The streams at a design's edge. */
#ifndef BM_BACKENDS_VERILOG_PORT_H
#define BM_BACKENDS_VERILOG_PORT_H

#include "backends/verilog/netlist.h"

/* Writes a port's tensor as words in stream order, each masked to its bits; and the reverse. */
void bm_port_to_stream(const struct bm_port *port, const void *tensor, uint32_t *words);
void bm_port_from_stream(const struct bm_port *port, const uint32_t *words, void *tensor);

#endif
