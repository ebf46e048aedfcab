/* The sizes of line buffers and queues. */
#ifndef BM_BACKENDS_VERILOG_BUFFERS_H
#define BM_BACKENDS_VERILOG_BUFFERS_H

#include "backends/verilog/timing.h"

/* Makes them so large that they hold nothing up. */
void bm_make_roomy(struct bm_netlist *netlist);

/* Makes those of a roomy netlist as small as still takes a sample every `target` cycles, and never
 * deadlocks. Returns its timing. */
struct bm_timing bm_size_buffers(struct bm_netlist *netlist, int64_t target);

#endif
