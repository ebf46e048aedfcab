/* A model of the modules' handshakes, without their data. No timing depends on data, so it is
 * exact.
 *
 * `valid` comes from registers and `ready` runs upstream, so one pass over the instances, last to
 * first, settles a cycle. Cycles in which modules only count are skipped. */
#include "backends/verilog/timing.h"

enum {
    MAX_SAMPLES = 48,
    SETTLED_AFTER = 3,   /* equal intervals */
    LONGEST_RHYTHM = 12, /* samples, where intervals take turns and never settle */
};

static struct bm_handshake *way(struct bm_handshake *streams, const GPtrArray *ways, guint i)
{
    return &streams[((const struct bm_stream *)ways->pdata[i])->id];
}

static bool has_turn(const struct bm_turns *turns, const struct bm_progress *s, guint i)
{
    return s->place >= turns->first[i] && s->place <= turns->last[i];
}

static void next_turn(const struct bm_turns *turns, struct bm_progress *s)
{
    if (++s->place == turns->period)
        s->place = 0;
}

/* A join or a merge. */
static bool step_several(const struct bm_instance *instance, struct bm_progress *s, bool advance,
                         struct bm_handshake *streams)
{
    bool merges = instance->route == BM_MERGES;
    bool steps = advance;
    for (guint i = 0; i < instance->ins->len; i++)
        steps &=
            way(streams, instance->ins, i)->valid || (merges && !has_turn(&instance->turns, s, i));
    for (guint i = 0; i < instance->ins->len; i++)
        way(streams, instance->ins, i)->ready =
            steps && (!merges || has_turn(&instance->turns, s, i));
    if (steps && merges)
        next_turn(&instance->turns, s);
    return steps;
}

/* Runs one cycle of a fork, and tells whether any beat moved. */
static bool step_fork(const struct bm_instance *instance, struct bm_progress *s,
                      struct bm_handshake *streams)
{
    struct bm_handshake *in = &streams[instance->in->id];
    bool gives = false;
    in->ready = true;
    for (guint i = 0; i < instance->outs->len; i++) {
        struct bm_handshake *out = way(streams, instance->outs, i);
        gives |= out->valid && out->ready;
        out->valid &= !out->ready;
        in->ready &= !out->valid;
    }
    if (!in->valid || !in->ready)
        return gives;
    for (guint i = 0; i < instance->outs->len; i++)
        way(streams, instance->outs, i)->valid = has_turn(&instance->turns, s, i);
    next_turn(&instance->turns, s);
    return true;
}

static int64_t step(const struct bm_instance *instance, struct bm_progress *s,
                    struct bm_handshake *streams)
{
    struct bm_handshake *out = &streams[instance->out->id];
    if (instance->route == BM_PASSES)
        return bm_rhythm_step(&instance->rhythm, instance->in->words, s, &streams[instance->in->id],
                              out);
    if (instance->route == BM_FORKS)
        return step_fork(instance, s, streams) ? 0 : INT64_MAX;
    bool gives = out->valid && out->ready;
    bool steps = step_several(instance, s, out->ready || !out->valid, streams);
    out->valid = steps || (out->valid && !gives);
    return steps || gives ? 0 : INT64_MAX;
}

struct model {
    const struct bm_netlist *netlist;
    struct bm_progress *states;
    struct bm_handshake *streams;
    int64_t now, effort;
};

/* Runs until the next sample's last word is taken, and returns that cycle. */
static int64_t next_sample_end(struct model *m)
{
    struct bm_instance **instances = (struct bm_instance **)m->netlist->instances->pdata;
    int count = (int)m->netlist->instances->len;
    for (int64_t left = bm_type_count(&m->netlist->output.type);;) {
        left -= m->streams[m->netlist->output.stream->id].valid;
        int64_t quiet = INT64_MAX;
        for (int i = count - 1; i >= 0; i--) {
            int64_t own = step(instances[i], &m->states[i], m->streams);
            quiet = MIN(quiet, own);
        }
        assert(quiet < INT64_MAX); /* or the design is deadlocked */
        for (int i = 0; quiet && i < count; i++)
            bm_rhythm_skip(&instances[i]->rhythm, &m->states[i], quiet);
        m->effort += count;
        m->now += 1 + quiet;
        if (left == 0)
            return m->now - 1;
    }
}

/* No run of samples can be faster than this. */
static int64_t slowest_instance(const struct bm_netlist *netlist)
{
    int64_t cycles = bm_type_count(&netlist->input.type);
    for (guint i = 0; i < netlist->instances->len; i++)
        cycles = MAX(cycles, ((const struct bm_instance *)netlist->instances->pdata[i])->cycles);
    return cycles;
}

struct bm_timing bm_time_netlist(const struct bm_netlist *netlist)
{
    struct bm_progress *states = BM_NEW(netlist->ctx, struct bm_progress, netlist->instances->len);
    struct bm_handshake *streams = BM_NEW(netlist->ctx, struct bm_handshake, netlist->streams->len);
    struct model model = {netlist, states, .streams = streams};
    streams[netlist->input.stream->id].valid = true;
    streams[netlist->output.stream->id].ready = true;

    struct bm_timing timing = {.latency = next_sample_end(&model), .samples = 2};
    int64_t bound = slowest_instance(netlist);
    int64_t intervals[MAX_SAMPLES] = {0};
    int count = 0;
    int equal = 0;
    for (int64_t end = timing.latency; count < MAX_SAMPLES && equal < SETTLED_AFTER; count++) {
        intervals[count] = next_sample_end(&model) - end;
        end += intervals[count];
        bool repeats = count > 0 && intervals[count] == intervals[count - 1];
        equal = repeats && intervals[count] >= bound ? equal + 1 : 1;
    }
    for (int i = count - (equal < SETTLED_AFTER ? LONGEST_RHYTHM : 1); i < count; i++)
        timing.cycles = MAX(timing.cycles, intervals[i]);
    while (timing.samples <= count && intervals[timing.samples - 2] != timing.cycles)
        timing.samples++;
    timing.effort = model.effort;
    return timing;
}
