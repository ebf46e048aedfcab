/* `valid` comes from registers and `ready` runs upstream, so one pass over the stations, last to
 * first, settles a cycle. A station is visited only when it is due: when a neighbour has changed a
 * wire, or its own count has run out. */
#include "backends/verilog/traffic.h"

enum { DAYS = 64 }; /* in the calendar. A station that would sleep for longer wakes early. */

static size_t calendar_width(const struct bm_traffic *t)
{
    return (size_t)t->count / 64 + 1;
}

static void wake(struct bm_traffic *t, const struct bm_station *station, int64_t delay)
{
    size_t day = (size_t)(t->now + delay) % DAYS;
    size_t i = (size_t)(station - t->stations);
    t->calendar[day * calendar_width(t) + i / 64] |= UINT64_C(1) << i % 64;
    t->busy_days |= UINT64_C(1) << day;
}

/* One cycle of each kind of station. Those that return a bool tell whether any beat moved. */

static bool has_turn(const struct bm_station *s, int way)
{
    const struct bm_turns *turns = &s->instance->turns;
    return s->progress.place >= turns->first[way] && s->progress.place <= turns->last[way];
}

static void next_place(struct bm_station *s, int64_t period)
{
    if (++s->progress.place == period)
        s->progress.place = 0;
}

static bool step_fork(struct bm_station *s)
{
    struct bm_handshake *in = &s->ins[0]->wires;
    bool gives = false;
    in->ready = true;
    for (int i = 0; i < s->n_outs; i++) {
        struct bm_handshake *out = &s->outs[i]->wires;
        gives |= out->valid && out->ready;
        out->valid &= !out->ready;
        in->ready &= !out->valid;
    }
    if (!in->valid || !in->ready)
        return gives;
    for (int i = 0; i < s->n_outs; i++)
        s->outs[i]->wires.valid = has_turn(s, i);
    next_place(s, s->instance->turns.period);
    return true;
}

/* The first input that a join or a merge lacks for its next step, or NULL. */
static struct bm_link *lacking_input(const struct bm_station *s)
{
    assert(s->instance);
    const struct bm_turns *turns = &s->instance->turns;
    bool merges = s->instance->route == BM_MERGES;
    for (int i = 0; i < s->n_ins; i++) {
        bool is_needed = !merges || has_turn(s, i) ||
                         (i == turns->leader && s->progress.place < turns->first[i]);
        if (is_needed && !s->ins[i]->wires.valid)
            return s->ins[i];
    }
    return NULL;
}

static bool step_gathering(struct bm_station *s)
{
    struct bm_handshake *out = &s->outs[0]->wires;
    bool merges = s->instance->route == BM_MERGES;
    bool gives = out->valid && out->ready;
    bool steps = (out->ready || !out->valid) && !lacking_input(s);
    for (int i = 0; i < s->n_ins; i++)
        s->ins[i]->wires.ready = steps && (!merges || has_turn(s, i));
    if (steps && merges)
        next_place(s, s->instance->turns.period);
    out->valid = steps || (out->valid && !gives);
    return steps || gives;
}

static bool step_picks(struct bm_station *s)
{
    const struct bm_picks *picks = &s->instance->picks;
    struct bm_progress *p = &s->progress;
    struct bm_handshake *in = &s->ins[0]->wires;
    struct bm_handshake *out = &s->outs[0]->wires;
    bool gives = out->valid && out->ready;
    bool steps = (out->ready || !out->valid) && p->fill >= picks->offset[p->place] + picks->slab;
    in->ready = p->fill < INT64_C(1) << s->rhythm.address_bits;
    p->fill += in->valid && in->ready;
    if (steps && ++p->steps == picks->slab) {
        p->steps = 0;
        p->fill -= picks->jump[p->place];
        next_place(s, picks->count);
    }
    out->valid = steps || (out->valid && !gives);
    return steps || gives || (in->valid && in->ready);
}

/* These return what bm_rhythm_step() does. */

static int64_t step_input(const struct bm_traffic *t, struct bm_station *s)
{
    struct bm_handshake *out = &s->outs[0]->wires;
    s->moved += out->valid && out->ready;
    int64_t early = s->moved * t->pace / s->beats - t->now - 1;
    out->valid = s->moved < s->limit && early <= 0;
    if (out->valid)
        return out->ready ? 0 : INT64_MAX;
    return s->moved < s->limit ? early - 1 : INT64_MAX;
}

static int64_t step_output(struct bm_station *s)
{
    struct bm_handshake *in = &s->ins[0]->wires;
    in->ready = s->moved < s->limit;
    s->moved += in->valid && in->ready;
    return in->valid && in->ready ? 0 : INT64_MAX;
}

static int64_t step(const struct bm_traffic *t, struct bm_station *s)
{
    if (!s->instance)
        return s->n_outs ? step_input(t, s) : step_output(s);
    switch (s->instance->route) {
    case BM_PASSES:
        bm_rhythm_skip(&s->rhythm, &s->progress, t->now - s->stepped - 1);
        return bm_rhythm_step(&s->rhythm, s->instance->in->words, &s->progress, &s->ins[0]->wires,
                              &s->outs[0]->wires);
    case BM_FORKS:
        return step_fork(s) ? 0 : INT64_MAX;
    case BM_JOINS:
    case BM_MERGES:
        return step_gathering(s) ? 0 : INT64_MAX;
    case BM_PICKS:
    case BM_QUEUES:
        return s->n_ins && step_picks(s) ? 0 : INT64_MAX;
    default:
        return INT64_MAX;
    }
}

/* Wakes the neighbours that the step concerns. */
static void visit(struct bm_traffic *t, struct bm_station *s)
{
    int64_t quiet = step(t, s);
    s->stepped = t->now;
    s->most_held = MAX(s->most_held, s->progress.fill);
    t->effort++;
    if (quiet < INT64_MAX)
        wake(t, s, MIN(quiet + 1, DAYS - 1));
    for (int i = 0; i < s->n_ins; i++) {
        if (s->ins[i]->wires.valid && s->ins[i]->wires.ready) {
            s->ins[i]->last_moved = t->now;
            wake(t, s->ins[i]->from, 0);
        }
    }
    for (int i = 0; i < s->n_outs; i++) {
        struct bm_link *out = s->outs[i];
        if (out->wires.valid != out->was_valid)
            wake(t, out->to, 1);
        out->was_valid = out->wires.valid;
    }
}

bool bm_traffic_advance(struct bm_traffic *t)
{
    if (!t->busy_days)
        return false;
    unsigned next = (unsigned)((t->now + 1) % DAYS);
    t->now += 1 + __builtin_ctzll(t->busy_days >> next | t->busy_days << (DAYS - next) % DAYS);
    size_t day = (size_t)t->now % DAYS;
    uint64_t *due = t->calendar + day * calendar_width(t);
    for (size_t word = calendar_width(t); word-- > 0;) {
        while (due[word]) {
            int bit = 63 - __builtin_clzll(due[word]);
            due[word] ^= UINT64_C(1) << bit;
            visit(t, &t->stations[64 * word + (size_t)bit]);
        }
    }
    t->busy_days &= ~(UINT64_C(1) << day);
    return true;
}

static uint64_t mix(uint64_t hash, uint64_t value)
{
    hash = (hash ^ value) * UINT64_C(0x9e3779b97f4a7c15);
    return hash ^ hash >> 32;
}

uint64_t bm_traffic_state(const struct bm_traffic *t)
{
    uint64_t hash = 1;
    for (const struct bm_station *s = t->stations; s < t->stations + t->count; s++) {
        union {
            struct bm_progress progress;
            uint64_t words[sizeof(struct bm_progress) / sizeof(uint64_t)];
        } now;
        memcpy(&now, &s->progress, sizeof now);
        if (s->instance && s->instance->route == BM_PASSES)
            bm_rhythm_skip(&s->rhythm, &now.progress, t->now - s->stepped);
        for (size_t i = 0; i < G_N_ELEMENTS(now.words); i++)
            hash = mix(hash, now.words[i]);
        for (int i = 0; i < s->n_outs; i++)
            hash = mix(hash, s->outs[i]->wires.valid);
        if (!s->instance)
            hash = mix(hash, (uint64_t)(s->moved % s->beats));
    }
    return hash;
}

int64_t bm_traffic_finish(struct bm_traffic *t, int64_t samples)
{
    for (int i = 0; i < t->netlist->n_outputs; i++)
        while (t->outputs[i].moved < samples * t->outputs[i].beats)
            if (!bm_traffic_advance(t))
                g_assert_not_reached(); /* no buffer is ever made small enough to deadlock */
    return t->now;
}

struct bm_link *bm_awaited_link(const struct bm_station *s)
{
    if (!s->instance && s->moved == s->limit)
        return NULL;
    for (int i = 0; i < s->n_outs; i++)
        if (s->outs[i]->wires.valid)
            return s->outs[i];
    return s->n_ins > 1 ? lacking_input(s) : s->ins[0];
}

/* Joining the stations. */

static void attach(struct bm_traffic *t, struct bm_station *s, struct bm_link ***room,
                   const GPtrArray *ins, const GPtrArray *outs)
{
    s->ins = *room;
    s->n_ins = ins ? (int)ins->len : 0;
    s->outs = s->ins + s->n_ins;
    s->n_outs = outs ? (int)outs->len : 0;
    *room = s->outs + s->n_outs;
    for (int i = 0; i < s->n_ins; i++) {
        s->ins[i] = &t->links[((const struct bm_stream *)ins->pdata[i])->id];
        s->ins[i]->to = s;
    }
    for (int i = 0; i < s->n_outs; i++) {
        s->outs[i] = &t->links[((const struct bm_stream *)outs->pdata[i])->id];
        s->outs[i]->from = s;
    }
}

/* Gives a station the link `new` in place of `old`. */
static void reattach(struct bm_station *s, const struct bm_link *old, struct bm_link *new)
{
    for (int i = 0; i < s->n_ins; i++)
        if (s->ins[i] == old)
            s->ins[i] = new;
    new->to = s;
}

static void bypass(struct bm_station *queue)
{
    assert(queue->ins[0] && queue->outs[0]);
    reattach(queue->outs[0]->to, queue->outs[0], queue->ins[0]);
    queue->ins[0]->queue = queue;
    queue->n_ins = queue->n_outs = 0;
}

void bm_traffic_grow(struct bm_traffic *t, struct bm_station *s)
{
    struct bm_link *in = s->ins[0];
    if (in->queue == s) {
        reattach(in->to, in, s->outs[0]);
        wake(t, in->to, 1);
        in->to = s;
        in->queue = NULL;
        s->n_ins = s->n_outs = 1;
    }
    s->instance->rhythm.address_bits = ++s->rhythm.address_bits;
    wake(t, s, 1);
}

static void add_port(struct bm_traffic *t, struct bm_station *s, struct bm_link ***room,
                     const struct bm_port *port)
{
    GPtrArray streams = {(void **)&port->stream, 1};
    bool is_output = s >= t->outputs;
    attach(t, s, room, is_output ? &streams : NULL, is_output ? NULL : &streams);
    s->beats = bm_port_beats(port);
    s->limit = INT64_MAX;
}

static void add_instance(struct bm_traffic *t, struct bm_station *s, struct bm_link ***room,
                         struct bm_instance *instance, bool is_lean)
{
    attach(t, s, room, instance->ins, instance->outs);
    s->instance = instance;
    s->rhythm = instance->rhythm;
    s->progress.fill = -instance->picks.start;
    if (is_lean)
        s->rhythm.latency = 1;
    for (int i = 0; instance->route == BM_RECITES && i < s->n_outs; i++)
        s->outs[i]->wires.valid = true;
}

struct bm_traffic *bm_traffic_new(const struct bm_netlist *netlist, bool is_lean)
{
    struct bm_traffic *t = g_new0(struct bm_traffic, 1);
    t->netlist = netlist;
    t->now = -1;
    t->count = netlist->n_inputs + (int)netlist->instances->len + netlist->n_outputs;
    t->stations = g_new0(struct bm_station, (size_t)t->count);
    t->outputs = t->stations + t->count - netlist->n_outputs;
    t->links = g_new0(struct bm_link, netlist->streams->len);
    t->ways = g_new0(struct bm_link *, 2 * (size_t)netlist->streams->len);
    t->calendar = g_new0(uint64_t, DAYS * calendar_width(t));

    struct bm_link **room = t->ways;
    struct bm_station *s = t->stations;
    for (int i = 0; i < netlist->n_inputs; i++)
        add_port(t, s++, &room, &netlist->inputs[i]);
    for (guint i = 0; i < netlist->instances->len; i++)
        add_instance(t, s++, &room, netlist->instances->pdata[i], is_lean);
    for (int i = 0; i < netlist->n_outputs; i++)
        add_port(t, s++, &room, &netlist->outputs[i]);
    for (s = t->stations; s < t->stations + t->count; s++) {
        if (s->instance && bm_is_idle_queue(s->instance))
            bypass(s);
        s->stepped = -1;
        wake(t, s, 1);
    }
    return t;
}

void bm_traffic_free(struct bm_traffic *t)
{
    g_free(t->stations);
    g_free(t->links);
    g_free(t->ways);
    g_free(t->calendar);
    g_free(t);
}
