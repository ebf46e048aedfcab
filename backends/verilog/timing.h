/* A netlist's timing, to the cycle, when its inputs are always offered and its outputs always
 * taken. A sample ends with the last of its words on any output. */
#ifndef BM_BACKENDS_VERILOG_TIMING_H
#define BM_BACKENDS_VERILOG_TIMING_H

#include "backends/verilog/netlist.h"

struct bm_timing {
    int64_t latency; /* from the first sample's first word in to its end */
    int64_t cycles;  /* between the ends of successive samples, once that has settled */
    int samples;     /* streaming this many, the last two are `cycles` apart */
    int64_t effort;  /* steps that the model took: a measure of time that is the same everywhere */
};

/* Takes three equal intervals as settled. */
struct bm_timing bm_time_netlist(const struct bm_netlist *netlist);

/* Buffers that are still filling can hide a slower pace, so this goes on until the whole state
 * repeats, or for that much effort. */
struct bm_timing bm_time_patiently(const struct bm_netlist *netlist, int64_t patience);

/* For each instance, the most words that its buffer holds while samples trickle in evenly, one
 * every `pace` cycles. */
void bm_measure_buffers(const struct bm_netlist *netlist, int64_t pace, int64_t *most_held);

/* For each instance, the cycle in which the last beat of a lone sample leaves it, counted as the
 * latency is. */
void bm_measure_finishes(const struct bm_netlist *netlist, int64_t *finish);

#endif
