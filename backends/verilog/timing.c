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

struct state {
    unsigned pipeline; /* bit i: beats reach the output in i more cycles */
    int64_t waiting;   /* beats at the output */
    int64_t place;     /* in `takes` or the turns, or the round */
    int64_t steps;     /* done in this round, or gathered */
    int64_t fill;
    bool holds_bank; /* whose window is done */
    int64_t position[BM_MAX_RANK];
};

struct handshake {
    bool valid, ready;
};

static void move_window(const struct bm_rhythm *r, struct state *s)
{
    int level = 0;
    while (level < r->positions.n && ++s->position[level] == r->positions.count[level])
        s->position[level++] = 0;
    s->fill -= bm_levels_jump(&r->positions, level, r->period);
}

/* Each of these takes a step if it can, and tells whether that completes a result. */

static bool step_buffered(const struct bm_instance *instance, struct state *s, bool advance,
                          struct handshake *in)
{
    const struct bm_rhythm *r = &instance->rhythm;
    bool steps = advance && s->fill >= r->span;
    int64_t room = r->is_banked ? (2 - s->holds_bank) * r->span : INT64_C(1) << r->address_bits;
    in->ready = s->fill + instance->in->words <= room;
    s->fill += in->valid && in->ready ? instance->in->words : 0;
    s->holds_bank &= !advance;
    if (!steps || ++s->steps < r->round_steps[s->place])
        return false;
    s->steps = 0;
    if (++s->place == r->n_rounds) {
        s->place = 0;
        move_window(r, s);
        s->holds_bank = r->is_banked;
    }
    return true;
}

static bool step_direct(const struct bm_rhythm *r, struct state *s, bool advance,
                        struct handshake *in)
{
    bool takes = !r->takes || r->takes[s->place];
    bool steps = advance && (in->valid || (!takes && s->place > 0));
    in->ready = advance && takes;
    if (steps && r->takes && ++s->place == r->n_takes)
        s->place = 0;
    if (!steps || ++s->steps < r->gathers)
        return false;
    s->steps = 0;
    return true;
}

static struct handshake *way(struct handshake *streams, const GPtrArray *ways, guint i)
{
    return &streams[((const struct bm_stream *)ways->pdata[i])->id];
}

static bool has_turn(const struct bm_turns *turns, const struct state *s, guint i)
{
    return s->place >= turns->first[i] && s->place <= turns->last[i];
}

static void next_turn(const struct bm_turns *turns, struct state *s)
{
    if (++s->place == turns->period)
        s->place = 0;
}

/* A join or a merge. */
static bool step_several(const struct bm_instance *instance, struct state *s, bool advance,
                         struct handshake *streams)
{
    const struct bm_rhythm *r = &instance->rhythm;
    bool merges = r->route == BM_MERGES;
    bool steps = advance;
    for (guint i = 0; i < instance->ins->len; i++)
        steps &= way(streams, instance->ins, i)->valid || (merges && !has_turn(&r->turns, s, i));
    for (guint i = 0; i < instance->ins->len; i++)
        way(streams, instance->ins, i)->ready = steps && (!merges || has_turn(&r->turns, s, i));
    if (steps && merges)
        next_turn(&r->turns, s);
    return steps;
}

/* Runs one cycle of a fork, and tells whether any beat moved. */
static bool step_fork(const struct bm_instance *instance, struct state *s,
                      struct handshake *streams)
{
    struct handshake *in = &streams[instance->in->id];
    bool gives = false;
    in->ready = true;
    for (guint i = 0; i < instance->outs->len; i++) {
        struct handshake *out = way(streams, instance->outs, i);
        gives |= out->valid && out->ready;
        out->valid &= !out->ready;
        in->ready &= !out->valid;
    }
    if (!in->valid || !in->ready)
        return gives;
    for (guint i = 0; i < instance->outs->len; i++)
        way(streams, instance->outs, i)->valid = has_turn(&instance->rhythm.turns, s, i);
    next_turn(&instance->rhythm.turns, s);
    return true;
}

static bool is_counting(const struct bm_rhythm *r, const struct state *s)
{
    return r->span && !s->waiting && s->fill >= r->span;
}

/* Runs one cycle of an instance. Returns how many more it will spend with nothing to show, if no
 * other has anything to show either. */
static int64_t step(const struct bm_instance *instance, struct state *s, struct handshake *streams)
{
    const struct bm_rhythm *r = &instance->rhythm;
    struct handshake *in = &streams[instance->in->id];
    struct handshake *out = &streams[instance->out->id];
    if (r->route == BM_FORKS)
        return step_fork(instance, s, streams) ? 0 : INT64_MAX;
    bool advance = out->ready || !s->waiting;
    bool completes = r->route != BM_PASSES ? step_several(instance, s, advance, streams)
                     : r->span             ? step_buffered(instance, s, advance, in)
                                           : step_direct(r, s, advance, in);
    bool changes = in->valid && in->ready;
    if (advance) {
        s->pipeline |= (unsigned)completes << (r->latency - 1);
        changes |= s->pipeline || s->waiting;
        s->waiting = s->pipeline & 1 ? MAX(r->burst, 1) : MAX(s->waiting - 1, 0);
        s->pipeline >>= 1;
        out->valid = s->waiting > 0;
    }
    if (changes)
        return 0;
    return is_counting(r, s) ? r->round_steps[s->place] - s->steps - 1 : INT64_MAX;
}

struct model {
    const struct bm_netlist *netlist;
    struct state *states;
    struct handshake *streams;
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
            if (is_counting(&instances[i]->rhythm, &m->states[i]))
                m->states[i].steps += quiet;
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
    struct state *states = BM_NEW(netlist->ctx, struct state, netlist->instances->len);
    struct handshake *streams = BM_NEW(netlist->ctx, struct handshake, netlist->streams->len);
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
