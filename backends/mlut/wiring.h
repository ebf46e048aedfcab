/* The wires of a layout, as the router changes them.
 *
 * Any input of a tile can drive any of its outputs, so the only scarce thing is a link: the four
 * wires that enter a site on one side. A net is a tree of hops, each of which enters a half by a
 * link, and is stored in that half. So all edits are local, however wide the net. A loose hop has
 * yet to be joined to its net. Every edit since the last bm_keep_wiring() can be undone. */
#ifndef BM_BACKENDS_MLUT_WIRING_H
#define BM_BACKENDS_MLUT_WIRING_H

#include "backends/mlut/layout.h"

enum { BM_FROM_DRIVER = -1, BM_LOOSE = -2 };

/* The price of a wire on a link that no one has fought over. */
enum { BM_WIRE_PRICE = 32 };

struct bm_hop {
    int net;
    int from;         /* the half of the hop before, or one of the two above */
    uint16_t readers; /* in this half */
    uint8_t branches; /* hops that come from this one */
    uint8_t side;
};

struct bm_arrivals {
    uint64_t filter; /* has bit net % 64 for each hop */
    int count, room;
    struct bm_hop *hops;
};

struct bm_wire_use {
    int load;
    int history; /* what past overloads add to its price */
};

struct bm_wiring {
    struct bm_layout *layout;
    struct bm_arrivals *halves;
    struct bm_wire_use *links; /* BM_SIDES for each site */
    int overload_price;
    int64_t cost;          /* changes by the price of each wire that is taken or freed */
    int64_t wires, excess; /* in use, and of those, beyond their links' four */
    int n_loose, loose_room, n_edits, edit_room;
    struct bm_loose {
        int net, half;
    } * loose;
    struct bm_edit *edits;
};

struct bm_wiring *bm_wiring_new(struct bm_ctx *ctx, struct bm_layout *layout);

/* NULL if the net does not enter that half. The pointer lasts until the next edit. */
static inline const struct bm_hop *bm_find_hop(const struct bm_wiring *w, int net, int half)
{
    const struct bm_arrivals *arrivals = &w->halves[half];
    if (arrivals->filter >> (net & 63) & 1)
        for (int i = 0; i < arrivals->count; i++)
            if (arrivals->hops[i].net == net)
                return &arrivals->hops[i];
    return NULL;
}

/* Of one more wire. A link's last wire is a little dearer, to keep some free. */
static inline int bm_link_price(const struct bm_wiring *w, const struct bm_wire_use *link)
{
    int excess = link->load + 1 - BM_SIDE_WIRES;
    int price = BM_WIRE_PRICE + link->history;
    if (excess > 0)
        return price + excess * (w->overload_price + 2 * link->history);
    return excess == 0 ? price + BM_WIRE_PRICE / 8 : price;
}

/* Each of these may leave hops loose, and lists them in `loose`. Only hops with readers stay loose.
 */
void bm_add_reader(struct bm_wiring *w, int net, int half);
void bm_drop_reader(struct bm_wiring *w, int net, int half);
void bm_cut_hop(struct bm_wiring *w, int net, int half);
void bm_cut_driver(struct bm_wiring *w, int net);

/* Extends a net, from its driver or its hop in the half `from`, into `site` by `side`. Returns the
 * half that it enters, where the net must be loose or absent. */
int bm_extend_net(struct bm_wiring *w, int net, int from, int site, int side);

void bm_keep_wiring(struct bm_wiring *w);
void bm_undo_wiring(struct bm_wiring *w);

#endif
