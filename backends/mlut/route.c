/* As in PathFinder, links may be overloaded at a price, and a link that stays so grows dearer,
 * until the nets that can best go elsewhere do. Here that is not enough: a half has just eight
 * wires in, so most overloads are cured only by moving a cell. So cells try nearby halves, are
 * rewired there, and stay if the wires are cheaper. That also repacks them, on true costs. */
#include "backends/mlut/route.h"

#include "backends/mlut/maze.h"
#include "base/random.h"

enum {
    MOST_MOVED = 48,
    WHOLE_PERCENT = 40, /* of moves, that take all of a half's cells */
    JUMP_PERCENT = 15,  /* that go to a half which one of the cell's nets leads to */
    LONGEST_JUMP = 5,
    TRIES = 4,  /* of each kind, at an overloaded link */
    RARITY = 3, /* a sweep visits one in this many of the other links */

    /* In prices. */
    HISTORY_STEP = 3,
    MOST_HISTORY = 1024,
    FIRST_OVERLOAD_PRICE = 24,
    LAST_OVERLOAD_PRICE = 152,
    FIRST_TEMPERATURE = 12,
};

struct router {
    struct bm_layout *layout;
    const struct bm_circuit *c;
    struct bm_wiring *w;
    struct bm_maze *maze;
    struct bm_random random;
    int *resident, *next; /* the first cell in each half, and the next in a cell's; -1 ends */
    float temperature;    /* in prices */

    int moved[MOST_MOVED], n_moved;
    bool *is_moved;
};

static int random_below(struct router *r, int count)
{
    return (int)bm_random_below(&r->random, (uint32_t)count);
}

static void settle_in(struct router *r, int cell)
{
    int *first = &r->resident[r->layout->half[cell]];
    r->next[cell] = *first;
    *first = cell;
}

static void choose(struct router *r, int cell)
{
    if (r->n_moved < MOST_MOVED && !r->is_moved[cell]) {
        r->is_moved[cell] = true;
        r->moved[r->n_moved++] = cell;
    }
}

static bool feeds_only_moved(const struct router *r, int net)
{
    BM_FOR_READERS(reader, r->c, net)
    if (!r->is_moved[reader->cell])
        return false;
    return true;
}

static bool reads_moved(const struct router *r, const struct bm_cell *cell)
{
    for (int k = 0; k < cell->n_in; k++)
        if (r->is_moved[cell->in[k]])
            return true;
    return false;
}

/* The whole half; or a cell, with the tables there that feed only it, and some that it feeds. */
static void choose_cells(struct router *r, int cell)
{
    int half = r->layout->half[cell];
    bool is_whole = !bm_is_port(&r->c->cells[cell]) && random_below(r, 100) < WHOLE_PERCENT;
    bool takes_readers = random_below(r, 2);
    choose(r, cell);
    for (int before = 0; before < r->n_moved;) {
        before = r->n_moved;
        for (int other = r->resident[half]; other >= 0; other = r->next[other]) {
            const struct bm_cell *it = &r->c->cells[other];
            if (is_whole || (bm_is_table(it) && feeds_only_moved(r, other)) ||
                ((takes_readers || it->kind == BM_CELL_REGISTER) && reads_moved(r, it)))
                choose(r, other);
        }
    }
}

/* A tile has one RAM address. */
static bool admits_rams(const struct router *r, int to)
{
    for (int i = 0; i < r->n_moved; i++) {
        const struct bm_cell *ram = &r->c->cells[r->moved[i]];
        for (int half = to & ~1; ram->kind == BM_CELL_RAM && half <= (to | 1); half++)
            for (int other = r->resident[half]; other >= 0; other = r->next[other])
                if (r->c->cells[other].kind == BM_CELL_RAM && !r->is_moved[other] &&
                    (half != to || !bm_same_ram_address(ram, &r->c->cells[other])))
                    return false;
    }
    return true;
}

/* Could its eight wires bring what the half needs already, and what the chosen cells do? */
static bool has_room(const struct router *r, int to)
{
    const struct bm_arrivals *arrivals = &r->w->halves[to];
    int nets[BM_HALF_WIRES];
    int count = 0;
    for (int i = 0; i < arrivals->count; i++) {
        const struct bm_hop *hop = &arrivals->hops[i];
        if (!hop->readers || (r->is_moved[hop->net] && bm_is_table(&r->c->cells[hop->net])))
            continue;
        if (count == BM_HALF_WIRES)
            return false;
        nets[count++] = hop->net;
    }
    for (int i = 0; i < r->n_moved; i++) {
        const struct bm_cell *cell = &r->c->cells[r->moved[i]];
        for (int k = 0; k < cell->n_in; k++) {
            int net = cell->in[k];
            bool is_known =
                bm_is_other_half(cell, k) || (bm_is_table(&r->c->cells[net]) &&
                                              (r->is_moved[net] || r->layout->half[net] == to));
            for (int n = 0; n < count; n++)
                is_known |= nets[n] == net;
            if (!is_known && count == BM_HALF_WIRES)
                return false;
            if (!is_known)
                nets[count++] = net;
        }
    }
    return true;
}

/* A short walk away, or now and then a half that one of the cell's nets leads to. */
static int random_half(struct router *r, int cell)
{
    const struct bm_layout *layout = r->layout;
    const struct bm_cell *it = &r->c->cells[cell];
    int site = layout->half[cell] / 2;
    if (bm_is_port(it))
        return 2 * bm_site_at(layout, -1, site - layout->n_tiles + random_below(r, 5) - 2) + 1;
    int steps = (random_below(r, 8) + 4) / 5;
    if (random_below(r, 100) < JUMP_PERCENT) {
        int k = random_below(r, it->n_in + 1);
        int half =
            layout->half[k < it->n_in ? it->in[k] : r->c->readers[r->c->first_reader[cell]].cell];
        return half / 2 < layout->n_tiles &&
                       bm_distance(&layout->sites[half / 2], &layout->sites[site]) <= LONGEST_JUMP
                   ? half
                   : -1;
    }
    for (; steps > 0 && site >= 0; steps--)
        site = layout->sites[site].next[random_below(r, BM_SIDES)];
    return site < 0 || site >= layout->n_tiles ? -1 : 2 * site + random_below(r, 2);
}

typedef void reader_edit(struct bm_wiring *w, int net, int half);

static void edit_input(struct router *r, int cell, int input, reader_edit *change)
{
    if (bm_needs_wire(r->layout, cell, input))
        change(r->w, r->c->cells[cell].in[input], bm_input_half(r->layout, cell, input));
}

/* Adds or drops the inputs whose need for wires depends on the chosen cells' being in these halves.
 */
static void edit_readers(struct router *r, int from, int to, reader_edit *change)
{
    for (int i = 0; i < r->n_moved; i++) {
        int cell = r->moved[i];
        for (int k = 0; k < r->c->cells[cell].n_in; k++)
            edit_input(r, cell, k, change);
        if (!bm_is_table(&r->c->cells[cell]))
            continue;
        BM_FOR_READERS(reader, r->c, cell)
        {
            int half = bm_input_half(r->layout, reader->cell, reader->input);
            if (!r->is_moved[reader->cell] && (half == from || half == to))
                edit_input(r, reader->cell, reader->input, change);
        }
    }
}

static void put_chosen(struct router *r, int half)
{
    for (int i = 0; i < r->n_moved; i++)
        r->layout->half[r->moved[i]] = half;
}

static void move_chosen(struct router *r, int from, int to)
{
    int64_t most_cost =
        r->w->cost - (int64_t)(r->temperature * logf(1 - bm_random_uniform(&r->random)));
    edit_readers(r, from, to, bm_drop_reader);
    for (int i = 0; from / 2 != to / 2 && i < r->n_moved; i++)
        bm_cut_driver(r->w, r->moved[i]);
    put_chosen(r, to);
    edit_readers(r, from, to, bm_add_reader);
    if (!bm_join_loose(r->maze, most_cost)) {
        put_chosen(r, from);
        bm_undo_wiring(r->w);
        return;
    }
    bm_keep_wiring(r->w);
    for (int *link = &r->resident[from]; *link >= 0;)
        if (r->is_moved[*link])
            *link = r->next[*link];
        else
            link = &r->next[*link];
    for (int i = 0; i < r->n_moved; i++)
        settle_in(r, r->moved[i]);
}

/* Tries to move some of a half's cells. */
static void try_move(struct router *r, int from)
{
    int cell = -1;
    for (int other = r->resident[from], count = 1; other >= 0; other = r->next[other], count++)
        if (random_below(r, count) == 0)
            cell = other;
    int to = cell < 0 ? -1 : random_half(r, cell);
    if (to < 0 || to == from)
        return;
    choose_cells(r, cell);
    if (has_room(r, to) && admits_rams(r, to))
        move_chosen(r, from, to);
    while (r->n_moved)
        r->is_moved[r->moved[--r->n_moved]] = false;
}

/* Looks for a better way for one of the nets that enter a half. */
static void try_detour(struct router *r, int half, int side)
{
    const struct bm_arrivals *arrivals = &r->w->halves[half];
    const struct bm_hop *chosen = NULL;
    for (int i = 0, count = 0; i < arrivals->count; i++)
        if (arrivals->hops[i].side == side && random_below(r, ++count) == 0)
            chosen = &arrivals->hops[i];
    if (!chosen)
        return;
    int64_t most_cost = r->w->cost + (int64_t)r->temperature;
    bm_cut_hop(r->w, chosen->net, half);
    if (bm_join_loose(r->maze, most_cost))
        bm_keep_wiring(r->w);
    else
        bm_undo_wiring(r->w);
}

static bool wire_everything(struct router *r)
{
    for (int net = 0; net < r->c->n_cells; net++) {
        BM_FOR_READERS(reader, r->c, net)
        edit_input(r, reader->cell, reader->input, bm_add_reader);
        if (!bm_join_loose(r->maze, BM_ANY_COST))
            return false;
        bm_keep_wiring(r->w);
    }
    return true;
}

static void relieve(struct router *r, int site, int side)
{
    struct bm_wire_use *link = &r->w->links[site * BM_SIDES + side];
    int half = 2 * site + side / 2;
    int before = r->layout->sites[site].next[side];
    for (int i = 0; i < TRIES && link->load > BM_SIDE_WIRES; i++)
        try_detour(r, half, side);
    for (int i = 0; i < TRIES && link->load > BM_SIDE_WIRES; i++) {
        try_move(r, half);
        try_move(r, 2 * before + random_below(r, 2));
        int near =
            r->layout->sites[random_below(r, 2) ? site : before].next[random_below(r, BM_SIDES)];
        if (near >= 0)
            try_move(r, 2 * near + random_below(r, 2));
    }
    if (link->load > BM_SIDE_WIRES)
        link->history = MIN(link->history + HISTORY_STEP, MOST_HISTORY);
}

/* Works on every overloaded link, and perhaps on some others, whose history then fades. */
static void sweep(struct router *r, bool is_wide)
{
    for (int site = 0; site < r->layout->n_sites; site++) {
        for (int side = 0; side < BM_SIDES; side++) {
            struct bm_wire_use *link = &r->w->links[site * BM_SIDES + side];
            if (link->load > BM_SIDE_WIRES) {
                relieve(r, site, side);
            } else if (is_wide && random_below(r, RARITY) == 0) {
                link->history -= (link->history + 11) / 12;
                try_detour(r, 2 * site + side / 2, side);
                try_move(r, 2 * site + side / 2);
            }
        }
    }
}

/* Arrays that go on to route stay well under this curve. */
static bool is_hopeless(const struct router *r, float progress)
{
    return progress >= 0.2F &&
           (float)r->w->excess > 16 + 0.012F * (float)r->layout->n_tiles / powf(progress, 1.5F);
}

/* Overloads grow dearer and moves more careful. The last few overloads are the hardest, so as they
 * get fewer, each gets more turns. */
static void negotiate(struct router *r, int sweeps)
{
    struct bm_wiring *w = r->w;
    int tiles = r->layout->n_tiles;
    for (int i = 0; i < sweeps && w->excess; i++) {
        float progress = (float)i / BM_ROUTING_SWEEPS;
        if (is_hopeless(r, progress))
            return;
        w->overload_price =
            FIRST_OVERLOAD_PRICE + (int)((LAST_OVERLOAD_PRICE - FIRST_OVERLOAD_PRICE) * progress);
        r->temperature = FIRST_TEMPERATURE * (1 - progress);
        sweep(r, true);
        for (int64_t turns = (int64_t)(progress * (float)tiles / 2); w->excess && turns > w->excess;
             turns -= w->excess + tiles / 200 + 1)
            sweep(r, false);
    }
}

struct bm_wiring *bm_route(struct bm_ctx *ctx, struct bm_layout *layout, int sweeps, uint64_t seed)
{
    const struct bm_circuit *c = layout->circuit;
    struct bm_wiring *w = bm_wiring_new(ctx, layout);
    struct router r = {
        layout,
        c,
        w,
        bm_maze_new(ctx, w),
        {seed},
        BM_NEW(ctx, int, 2 * (size_t)layout->n_sites),
        BM_NEW(ctx, int, (size_t)c->n_cells),
        .is_moved = BM_NEW(ctx, bool, (size_t)c->n_cells),
    };
    for (int half = 0; half < 2 * layout->n_sites; half++)
        r.resident[half] = -1;
    for (int cell = 0; cell < c->n_cells; cell++)
        if (layout->half[cell] >= 0)
            settle_in(&r, cell);
    w->overload_price = BM_WIRE_PRICE / 2;
    if (wire_everything(&r))
        negotiate(&r, sweeps);
    else
        w->excess = INT32_MAX;
    return w;
}
