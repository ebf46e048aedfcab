/* Buffers so deep that no pattern of stalls can deadlock a design. */
#ifndef BM_BACKENDS_VERILOG_DEADLOCK_H
#define BM_BACKENDS_VERILOG_DEADLOCK_H

#include "backends/verilog/netlist.h"

/* Enlarges line buffers and queues until that holds, as it then does for any larger ones. Also,
 * each of several inputs can take a whole sample while all other ports stall, and each of several
 * outputs can give one while the other outputs stall. So ports may be served one after another. */
void bm_prevent_deadlock(struct bm_netlist *netlist);

#endif
