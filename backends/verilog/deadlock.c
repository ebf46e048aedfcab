/* The modules form a Kahn network: what each takes and gives depends only on how many beats it has
 * had, and a beat that can move stays able to. So all patterns of stalls come to the same final
 * state, and one run decides for them all. That run gives each module the least room that it is
 * sure of, and a single sample, after which the design is as it was at the start.
 *
 * Whenever the run sticks, the stations that wait for each other form a ring, or a chain that ends
 * at a stalled port. A full buffer on it grows, as in Parks's scheduler. There always is one, since
 * a queue, at first of no depth, stands wherever streams meet and before each of several outputs.
 */
#include "backends/verilog/deadlock.h"

#include "backends/verilog/traffic.h"

/* The buffer that refuses a link's beat, if it can grow. */
static struct bm_station *full_buffer(const struct bm_link *link)
{
    if (!link->wires.valid)
        return NULL;
    if (link->queue)
        return link->queue;
    return link->to->instance && bm_has_ring(link->to->instance) ? link->to : NULL;
}

/* Where a whole sample takes the fewest bits, a bit of memory buys the most progress. */
static bool is_cheaper(const struct bm_instance *a, const struct bm_instance *b)
{
    int64_t a_bits = a->rhythm.words * a->in->bits * a->copies;
    int64_t b_bits = b->rhythm.words * b->in->bits * b->copies;
    return a_bits != b_bits ? a_bits < b_bits : bm_is_idle_queue(b);
}

static const struct bm_station *awaited_station(const struct bm_station *s)
{
    const struct bm_link *link = bm_awaited_link(s);
    return !link ? NULL : link->from == s ? link->to : link->from;
}

/* The buffer to grow so that a station can go on. */
static struct bm_station *culprit(const struct bm_traffic *t, const struct bm_station *stuck)
{
    /* After as many steps as there are stations, a walk has ended or is going round its ring. */
    const struct bm_station *on_ring = stuck;
    for (int i = 0; on_ring && i < t->count; i++)
        on_ring = awaited_station(on_ring);

    struct bm_station *best = NULL;
    for (const struct bm_station *s = on_ring ? on_ring : stuck; bm_awaited_link(s);) {
        struct bm_station *full = full_buffer(bm_awaited_link(s));
        if (full && (!best || is_cheaper(full->instance, best->instance)))
            best = full;
        s = awaited_station(s);
        if (s == on_ring)
            break;
    }
    assert(best);
    return best;
}

/* A station that has not finished, once all is still; NULL if there is none. */
static const struct bm_station *unfinished(const struct bm_traffic *t, int only)
{
    if (only >= 0)
        return t->stations[only].moved < t->stations[only].limit ? &t->stations[only] : NULL;
    for (const struct bm_station *s = t->stations; s < t->outputs; s++)
        for (int i = 0; s->n_ins && i < s->n_outs; i++)
            if (s->outs[i]->wires.valid)
                return s;
    return NULL;
}

/* Sees one sample through the ports that do not stall: all of them if `only` is -1, or else that
 * station and, if it is an output, the inputs. */
static void pass_sample(const struct bm_netlist *netlist, int only)
{
    g_autoptr(bm_traffic) t = bm_traffic_new(netlist, true);
    for (int i = 0; i < t->count; i++) {
        bool is_served =
            only < 0 || i == only || (i < netlist->n_inputs && only >= netlist->n_inputs);
        t->stations[i].limit = is_served ? t->stations[i].beats : 0;
    }
    for (;;) {
        while (bm_traffic_advance(t))
            continue;
        const struct bm_station *stuck = unfinished(t, only);
        if (!stuck)
            return;
        bm_traffic_grow(t, culprit(t, stuck));
    }
}

static bool has_queues(const struct bm_netlist *netlist)
{
    for (guint i = 0; i < netlist->instances->len; i++)
        if (((const struct bm_instance *)netlist->instances->pdata[i])->route == BM_QUEUES)
            return true;
    return false;
}

void bm_prevent_deadlock(struct bm_netlist *netlist)
{
    if (!has_queues(netlist))
        return;
    pass_sample(netlist, -1);
    int first_output = netlist->n_inputs + (int)netlist->instances->len;
    for (int i = 0; netlist->n_inputs > 1 && i < netlist->n_inputs; i++)
        pass_sample(netlist, i);
    for (int i = 0; netlist->n_outputs > 1 && i < netlist->n_outputs; i++)
        pass_sample(netlist, first_output + i);
}
