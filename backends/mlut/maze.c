/* A* runs backwards from a loose hop, and ends at the first site that the net already reaches, so
 * its time does not depend on the size of the net. It leans towards the driver: fully for a net
 * with one reader, and less for wider ones, whose nearest branch may lie any way. */
#include "backends/mlut/maze.h"

enum { NOWHERE = -3 };

/* How the net would go on from a site, to reach the loose hop. */
struct visit {
    int stamp, cost;
    int side; /* of this site */
    bool is_last, is_done;
};

struct bm_maze {
    struct bm_wiring *w;
    struct visit *visits;
    uint64_t *heap; /* an estimate of the whole cost, above a site */
    int heap_size, stamp;
};

struct search {
    int net, half, driver; /* the driver's site */
    int lean;              /* the estimate's price for each step to the driver */
    int64_t budget;
    bool has_loose_trees;
};

struct bm_maze *bm_maze_new(struct bm_ctx *ctx, struct bm_wiring *wiring)
{
    size_t sites = (size_t)wiring->layout->n_sites;
    struct bm_maze *maze = BM_NEW(ctx, struct bm_maze, 1);
    *maze = (struct bm_maze){wiring, BM_NEW(ctx, struct visit, sites),
                             .heap = BM_NEW(ctx, uint64_t, BM_SIDES * sites + 2)};
    return maze;
}

static void push(struct bm_maze *m, uint64_t entry)
{
    int i = m->heap_size++;
    for (; i > 0 && m->heap[(i - 1) / 2] > entry; i = (i - 1) / 2)
        m->heap[i] = m->heap[(i - 1) / 2];
    m->heap[i] = entry;
}

static uint64_t pop(struct bm_maze *m)
{
    uint64_t top = m->heap[0];
    uint64_t last = m->heap[--m->heap_size];
    int i = 0;
    for (int child; (child = 2 * i + 1) < m->heap_size; i = child) {
        child += m->heap[child + 1] < m->heap[child];
        if (last <= m->heap[child])
            break;
        m->heap[i] = m->heap[child];
    }
    m->heap[i] = last;
    return top;
}

/* Offers the two ways into a half, from which it costs `cost` to go on. */
static void enter(struct bm_maze *m, const struct search *s, int half, int cost)
{
    const struct bm_layout *layout = m->w->layout;
    const struct bm_site *site = &layout->sites[half / 2];
    for (int side = half % 2 * 2, end = side + 2; side < end; side++) {
        int next = site->next[side];
        if (next < 0 || (next >= layout->n_tiles && next != s->driver))
            continue;
        struct visit *visit = &m->visits[next];
        int total = cost + bm_link_price(m->w, &m->w->links[half / 2 * BM_SIDES + side]);
        if (visit->stamp == m->stamp && (visit->is_done || visit->cost <= total))
            continue;
        int estimate =
            total + s->lean * bm_distance(&layout->sites[next], &layout->sites[s->driver]);
        if ((s->lean >= BM_WIRE_PRICE ? estimate : total) > s->budget)
            continue;
        *visit = (struct visit){m->stamp, total, bm_facing_side(side), .is_last = half == s->half};
        push(m, (uint64_t)estimate << 32 | (uint32_t)next);
    }
}

static bool reaches_driver(const struct bm_wiring *w, const struct bm_hop *hop)
{
    while (hop->from >= 0)
        hop = bm_find_hop(w, hop->net, hop->from);
    return hop->from == BM_FROM_DRIVER;
}

/* Where the net can be had in a site. If nowhere, the search goes on through the halves that are
 * free to take it. */
static int expand(struct bm_maze *m, const struct search *s, int site)
{
    if (site == s->driver)
        return BM_FROM_DRIVER;
    const struct bm_hop *hops[] = {bm_find_hop(m->w, s->net, 2 * site),
                                   bm_find_hop(m->w, s->net, 2 * site + 1)};
    for (int i = 0; i < 2; i++)
        if (hops[i] && hops[i]->from != BM_LOOSE &&
            (!s->has_loose_trees || reaches_driver(m->w, hops[i])))
            return 2 * site + i;
    for (int i = 0; i < 2; i++)
        if (2 * site + i != s->half && (!hops[i] || hops[i]->from == BM_LOOSE))
            enter(m, s, 2 * site + i, m->visits[site].cost);
    return NOWHERE;
}

static void lay_path(struct bm_maze *m, int net, int site, int from)
{
    for (bool is_last = false; !is_last;) {
        const struct visit *visit = &m->visits[site];
        is_last = visit->is_last;
        site = m->w->layout->sites[site].next[visit->side];
        from = bm_extend_net(m->w, net, from, site, bm_facing_side(visit->side));
    }
}

static bool join(struct bm_maze *m, const struct search *s)
{
    m->stamp++;
    m->heap_size = 0;
    enter(m, s, s->half, 0);
    while (m->heap_size) {
        int site = (int)(uint32_t)pop(m);
        if (m->visits[site].is_done)
            continue;
        m->visits[site].is_done = true;
        int from = expand(m, s, site);
        if (from != NOWHERE) {
            lay_path(m, s->net, site, from);
            return true;
        }
    }
    return false;
}

static int distance_to_driver(const struct bm_layout *layout, struct bm_loose loose)
{
    return bm_distance(&layout->sites[loose.half / 2], &layout->sites[layout->half[loose.net] / 2]);
}

/* Drops those that need no joining, and puts the rest in order: the nearest to their drivers first.
 */
static void sort_loose(struct bm_wiring *w)
{
    int count = 0;
    for (int i = 0; i < w->n_loose; i++) {
        struct bm_loose loose = w->loose[i];
        if (!bm_find_hop(w, loose.net, loose.half))
            continue;
        int distance = distance_to_driver(w->layout, loose);
        int k = count++;
        for (; k > 0 && distance_to_driver(w->layout, w->loose[k - 1]) > distance; k--)
            w->loose[k] = w->loose[k - 1];
        w->loose[k] = loose;
    }
    w->n_loose = count;
}

static bool has_loose_trees(const struct bm_wiring *w, int first)
{
    int net = w->loose[first].net;
    for (int i = first; i < w->n_loose; i++)
        if (w->loose[i].net == net && bm_find_hop(w, net, w->loose[i].half)->branches)
            return true;
    return false;
}

bool bm_join_loose(struct bm_maze *maze, int64_t most_cost)
{
    struct bm_wiring *w = maze->w;
    sort_loose(w);
    for (int i = 0; i < w->n_loose; i++) {
        int net = w->loose[i].net;
        int half = w->loose[i].half;
        if (bm_find_hop(w, net, half)->from != BM_LOOSE)
            continue;
        bool is_single = bm_fanout(w->layout->circuit, net) == 1;
        struct search s = {net,
                           half,
                           w->layout->half[net] / 2,
                           is_single ? BM_WIRE_PRICE : BM_WIRE_PRICE / 4,
                           most_cost - w->cost - (int64_t)(w->n_loose - 1 - i) * BM_WIRE_PRICE,
                           has_loose_trees(w, i)};
        if (!join(maze, &s))
            return false;
    }
    return w->cost <= most_cost;
}
