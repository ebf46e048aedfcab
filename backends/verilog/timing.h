/* A netlist's timing, to the cycle, when its input is always offered and its output always taken.
 */
#ifndef BM_BACKENDS_VERILOG_TIMING_H
#define BM_BACKENDS_VERILOG_TIMING_H

#include "backends/verilog/netlist.h"

struct bm_timing {
    int64_t latency; /* from the first sample's first word in to its last word out */
    int64_t cycles;  /* between the last words of successive samples, once that has settled */
    int samples;     /* streaming this many, the last two are `cycles` apart */
    int64_t effort;  /* steps that the model took: a measure of time that is the same everywhere */
};

struct bm_timing bm_time_netlist(const struct bm_netlist *netlist);

#endif
