/* Editing nets. Every change goes through store(), which keeps the loads and the cost true. */
#include "backends/mlut/wiring.h"

/* A hop as it was. One with no readers, branches or link is absent. */
struct bm_edit {
    int half;
    struct bm_hop hop;
};

static void free_wiring(void *data)
{
    struct bm_wiring *w = data;
    for (int half = 0; half < 2 * w->layout->n_sites; half++)
        g_free(w->halves[half].hops);
    g_free(w->loose);
    g_free(w->edits);
    g_free(w->halves);
    g_free(w->links);
    g_free(w);
}

struct bm_wiring *bm_wiring_new(struct bm_ctx *ctx, struct bm_layout *layout)
{
    struct bm_wiring *w = g_new(struct bm_wiring, 1);
    *w = (struct bm_wiring){layout, g_new0(struct bm_arrivals, 2 * layout->n_sites),
                            .links = g_new0(struct bm_wire_use, BM_SIDES * layout->n_sites)};
    return bm_own(ctx, w, free_wiring);
}

static struct bm_hop hop_at(const struct bm_wiring *w, int net, int half)
{
    const struct bm_hop *hop = bm_find_hop(w, net, half);
    return hop ? *hop : (struct bm_hop){net, .from = BM_LOOSE};
}

static void free_wire(struct bm_wiring *w, struct bm_wire_use *link)
{
    w->excess -= link->load-- > BM_SIDE_WIRES;
    w->cost -= bm_link_price(w, link);
    w->wires--;
}

static void take_wire(struct bm_wiring *w, struct bm_wire_use *link)
{
    w->cost += bm_link_price(w, link);
    w->excess += ++link->load > BM_SIDE_WIRES;
    w->wires++;
}

/* Returns what it replaces. */
static struct bm_hop store(struct bm_wiring *w, int half, struct bm_hop hop)
{
    struct bm_arrivals *a = &w->halves[half];
    struct bm_hop *slot = (struct bm_hop *)bm_find_hop(w, hop.net, half);
    if (!slot) {
        if (a->count == a->room)
            a->hops = g_renew(struct bm_hop, a->hops, a->room += 2 * BM_HALF_WIRES);
        slot = &a->hops[a->count++];
        *slot = (struct bm_hop){hop.net, .from = BM_LOOSE};
        a->filter |= UINT64_C(1) << (hop.net & 63);
    }
    struct bm_hop old = *slot;
    struct bm_wire_use *links = w->links + half / 2 * BM_SIDES;
    if (old.from != hop.from && old.from != BM_LOOSE)
        free_wire(w, links + old.side);
    if (old.from != hop.from && hop.from != BM_LOOSE)
        take_wire(w, links + hop.side);
    *slot = hop;
    if (hop.from == BM_LOOSE && !hop.readers && !hop.branches) {
        *slot = a->hops[--a->count];
        a->filter = 0;
        for (int i = 0; i < a->count; i++)
            a->filter |= UINT64_C(1) << (a->hops[i].net & 63);
    }
    return old;
}

static void edit(struct bm_wiring *w, int half, struct bm_hop hop)
{
    if (w->n_edits == w->edit_room)
        w->edits = g_renew(struct bm_edit, w->edits, w->edit_room = 2 * w->edit_room + 64);
    w->edits[w->n_edits++] = (struct bm_edit){half, store(w, half, hop)};
}

static void list_loose(struct bm_wiring *w, int net, int half)
{
    if (w->n_loose == w->loose_room)
        w->loose = g_renew(struct bm_loose, w->loose, w->loose_room = 2 * w->loose_room + 64);
    w->loose[w->n_loose++] = (struct bm_loose){net, half};
}

/* Takes a branch from a hop, and so on up the tree while that leaves a hop with no use. */
static void prune(struct bm_wiring *w, int net, int half)
{
    while (half >= 0) {
        struct bm_hop hop = hop_at(w, net, half);
        int from = hop.from;
        bool is_spare = --hop.branches == 0 && hop.readers == 0;
        if (is_spare)
            hop.from = BM_LOOSE;
        edit(w, half, hop);
        half = is_spare ? from : BM_LOOSE;
    }
}

/* Cuts the hops that leave a site and come from `from`. */
static void cut_branches(struct bm_wiring *w, int net, int site, int from)
{
    for (int side = 0; side < BM_SIDES; side++) {
        int next = w->layout->sites[site].next[side];
        int half = 2 * next + bm_facing_side(side) / 2;
        const struct bm_hop *hop = next < 0 ? NULL : bm_find_hop(w, net, half);
        if (hop && hop->from == from)
            bm_cut_hop(w, net, half);
    }
}

void bm_cut_hop(struct bm_wiring *w, int net, int half)
{
    struct bm_hop hop = hop_at(w, net, half);
    int from = hop.from;
    hop.from = BM_LOOSE;
    edit(w, half, hop);
    prune(w, net, from);
    if (hop.readers)
        list_loose(w, net, half);
    else if (hop.branches)
        cut_branches(w, net, half / 2, half);
}

void bm_cut_driver(struct bm_wiring *w, int net)
{
    cut_branches(w, net, w->layout->half[net] / 2, BM_FROM_DRIVER);
}

void bm_add_reader(struct bm_wiring *w, int net, int half)
{
    struct bm_hop hop = hop_at(w, net, half);
    if (hop.readers++ == 0 && hop.from == BM_LOOSE)
        list_loose(w, net, half);
    edit(w, half, hop);
}

void bm_drop_reader(struct bm_wiring *w, int net, int half)
{
    struct bm_hop hop = hop_at(w, net, half);
    hop.readers--;
    edit(w, half, hop);
    if (hop.readers == 0)
        bm_cut_hop(w, net, half);
}

int bm_extend_net(struct bm_wiring *w, int net, int from, int site, int side)
{
    if (from >= 0) {
        struct bm_hop parent = hop_at(w, net, from);
        parent.branches++;
        edit(w, from, parent);
    }
    int half = 2 * site + side / 2;
    struct bm_hop hop = hop_at(w, net, half);
    assert(hop.from == BM_LOOSE);
    hop.from = from;
    hop.side = (uint8_t)side;
    edit(w, half, hop);
    return half;
}

void bm_keep_wiring(struct bm_wiring *w)
{
    w->n_edits = w->n_loose = 0;
}

void bm_undo_wiring(struct bm_wiring *w)
{
    for (int i = w->n_edits; i-- > 0;)
        store(w, w->edits[i].half, w->edits[i].hop);
    bm_keep_wiring(w);
}
