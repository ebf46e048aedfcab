/* Streams samples through the model of a netlist until they leave at a steady rate. */
#include "backends/verilog/timing.h"

#include "backends/verilog/traffic.h"

enum {
    MAX_SAMPLES = 48,
    SETTLED_AFTER = 3,   /* equal intervals */
    LONGEST_RHYTHM = 12, /* samples, where intervals take turns and never settle */
};

/* No run of samples can be faster than this. */
static int64_t slowest_station(const struct bm_traffic *t)
{
    int64_t cycles = 0;
    for (const struct bm_station *s = t->stations; s < t->stations + t->count; s++)
        cycles = MAX(cycles, s->instance ? s->instance->cycles : s->beats);
    return cycles;
}

/* After how many samples the newest state came before; 0 if it is new. */
static int period_of(const uint64_t *states, int newest)
{
    for (int period = 1; period <= newest; period++)
        if (states[newest - period] == states[newest])
            return period;
    return 0;
}

struct bm_timing bm_time_patiently(const struct bm_netlist *netlist, int64_t patience)
{
    g_autoptr(bm_traffic) t = bm_traffic_new(netlist, false);
    int64_t end = bm_traffic_finish(t, 1);
    struct bm_timing timing = {.latency = end - BM_FIRST_OFFER, .samples = 2};
    int64_t bound = slowest_station(t);
    int64_t intervals[MAX_SAMPLES] = {0};
    uint64_t states[MAX_SAMPLES + 1] = {bm_traffic_state(t)};
    int count = 0;
    int equal = 0;
    int period = 0;
    while (count < MAX_SAMPLES && !period && (equal < SETTLED_AFTER || t->effort < patience)) {
        intervals[count] = bm_traffic_finish(t, count + 2) - end;
        end += intervals[count];
        bool repeats = count > 0 && intervals[count] == intervals[count - 1];
        equal = repeats && intervals[count] >= bound ? equal + 1 : 1;
        states[++count] = bm_traffic_state(t);
        period = period_of(states, count);
    }
    if (!period)
        period = equal < SETTLED_AFTER ? LONGEST_RHYTHM : 1;
    for (int i = count - period; i < count; i++)
        timing.cycles = MAX(timing.cycles, intervals[i]);
    while (timing.samples <= count && intervals[timing.samples - 2] != timing.cycles)
        timing.samples++;
    timing.effort = t->effort;
    return timing;
}

struct bm_timing bm_time_netlist(const struct bm_netlist *netlist)
{
    return bm_time_patiently(netlist, 0);
}

void bm_measure_buffers(const struct bm_netlist *netlist, int64_t pace, int64_t *most_held)
{
    g_autoptr(bm_traffic) t = bm_traffic_new(netlist, false);
    t->pace = pace;
    bm_traffic_finish(t, SETTLED_AFTER);
    for (guint i = 0; i < netlist->instances->len; i++)
        most_held[i] = t->stations[(guint)netlist->n_inputs + i].most_held;
}

void bm_measure_finishes(const struct bm_netlist *netlist, int64_t *finish)
{
    g_autoptr(bm_traffic) t = bm_traffic_new(netlist, false);
    for (int i = 0; i < netlist->n_inputs; i++)
        t->stations[i].limit = t->stations[i].beats;
    while (bm_traffic_advance(t))
        continue;
    for (guint i = 0; i < netlist->instances->len; i++) {
        const struct bm_station *s = &t->stations[(guint)netlist->n_inputs + i];
        finish[i] = 0;
        for (int k = 0; k < s->n_outs; k++)
            finish[i] = MAX(finish[i], s->outs[k]->last_moved - BM_FIRST_OFFER);
    }
}
