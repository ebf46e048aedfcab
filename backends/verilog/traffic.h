/* A netlist's handshakes without their data, cycle by cycle. No timing depends on data, so this is
 * exact. Timing, buffer sizes and the depths that prevent deadlock are all worked out on it. */
#ifndef BM_BACKENDS_VERILOG_TRAFFIC_H
#define BM_BACKENDS_VERILOG_TRAFFIC_H

#include "backends/verilog/netlist.h"

enum { BM_FIRST_OFFER = 1 }; /* the cycle in which the inputs first have a beat */

struct bm_station;

struct bm_link {
    struct bm_handshake wires;
    bool was_valid;     /* when its consumer was last told */
    int64_t last_moved; /* the cycle of its latest beat */
    struct bm_station *from, *to;
    struct bm_station *queue; /* one of no depth, which it passes by; or NULL */
};

/* An instance, or the world behind a port. */
struct bm_station {
    struct bm_instance *instance; /* NULL at a port */
    struct bm_link **ins, **outs;
    int n_ins, n_outs;
    struct bm_rhythm rhythm;
    struct bm_progress progress;
    int64_t stepped;   /* the last cycle that it has been through */
    int64_t most_held; /* words in its buffer */

    int64_t beats;        /* of a port, in each sample */
    int64_t moved, limit; /* beats that it has moved, and will */
};

struct bm_traffic {
    const struct bm_netlist *netlist;
    struct bm_station *stations; /* the inputs, the instances and the outputs */
    struct bm_station *outputs;
    int count;
    int64_t pace;   /* if not 0, inputs spread each sample evenly over this many cycles */
    int64_t now;    /* the cycle that was run last */
    int64_t effort; /* steps taken: a measure of time that is the same everywhere */

    struct bm_link *links; /* by stream */
    struct bm_link **ways; /* holds the stations' lists */
    uint64_t *calendar;    /* for each coming cycle, a bit for each station that is due */
    uint64_t busy_days;
};

/* As after a reset, with ports that never stall. If `is_lean`, every module has a latency of 1, and
 * so holds no more than it is sure to under any stalls. */
struct bm_traffic *bm_traffic_new(const struct bm_netlist *netlist, bool is_lean);
void bm_traffic_free(struct bm_traffic *t);
typedef struct bm_traffic bm_traffic;
G_DEFINE_AUTOPTR_CLEANUP_FUNC(bm_traffic, bm_traffic_free)

/* Runs the next cycle in which anything may happen. False if nothing ever will. */
bool bm_traffic_advance(struct bm_traffic *t);

/* Runs until that many samples have left by every output, and returns the last one's cycle. */
int64_t bm_traffic_finish(struct bm_traffic *t, int64_t samples);

/* A hash of all that decides what happens next. */
uint64_t bm_traffic_state(const struct bm_traffic *t);

/* Doubles a station's buffer, and its instance's. */
void bm_traffic_grow(struct bm_traffic *t, struct bm_station *s);

/* The link that holds a station up once all is still: one that will not take its beat, or else one
 * that it needs a beat from. NULL for a port that has reached its limit. */
struct bm_link *bm_awaited_link(const struct bm_station *s);

#endif
