/* The cost is the nets' length plus crowding. Short nets alone would heap everything in the middle
 * and leave no room for wires, so clusters repel each other like charges, in proportion to their
 * pins, and so does the array's edge. The repulsion is scaled to fill the array evenly.
 *
 * The fabric is a square grid turned by 45 degrees, so lengths are measured along u = x + level and
 * v = x - level, in which a step is 2. A net of few pins costs its bounding box. A wide one costs
 * each pin's distance from its centre, weighted to match a tree, which takes constant time to
 * update. */
#include "backends/mlut/place.h"

#include "base/random.h"

enum {
    BOXED_PINS = 10,
    REACH = 3, /* of the repulsion, in steps */

    /* Moves at each temperature, over clusters to the power 4/3; fewer where that would be slow. */
    MOST_EFFORT = 48,
    LEAST_EFFORT = 8,
    AMPLE_MOVES = 2000000,
};

/* Lengths, in steps: the cost of two pins that share a half or a tile, and two temperatures. */
static const float same_half = 0.12F, same_tile = 0.02F, warm = 3.5F, cold = 0.6F;

/* The energy of an even spread over the nets' length. At 0.5 the two would just balance. */
static const float pressure = 0.7F;

/* The range of moves is steered so that this share of them is taken. */
static const float best_acceptance = 0.3F;

struct point {
    int u, v;
};

/* Where a net meets a cluster: at the tile, or between the two neighbours of one of its halves. */
struct pin {
    int cluster, net;
    int lean; /* 0 for the driver, 1 for an input, -1 for an input of the other half */
};

struct net {
    int first, count; /* in `pins` */
    float weight, cost, new_cost;
    struct point sum;
};

struct piece {
    int half;
    struct point at;
    float pins, charge;
    int first, count; /* in `pins_of` */
    bool is_port, is_ram;
};

struct placer {
    struct bm_ctx *ctx;
    const struct bm_layout *layout;
    struct bm_random random;
    int n_pieces, n_nets, n_pins;
    struct piece *pieces;
    struct net *nets;
    struct pin *pins, *pins_of; /* by net, and by cluster */
    float *field;               /* at each site */
    float *pins_in;             /* each half */
    bool *has_ram;              /* each site */
    float repulsion;
};

static void add_pin(struct placer *p, int cluster, int lean, int *last_net)
{
    int *last = &last_net[3 * cluster + lean + 1];
    if (*last != p->n_nets + 1)
        p->pins[p->n_pins++] = (struct pin){cluster, p->n_nets, lean};
    *last = p->n_nets + 1;
}

static void collect_nets(struct placer *p, const struct bm_packing *packing)
{
    const struct bm_circuit *c = p->layout->circuit;
    int *last_net = BM_NEW(p->ctx, int, 3 * (size_t)p->n_pieces);
    for (int net = 0; net < c->n_cells; net++) {
        int driver = packing->cluster_of[net];
        int first = p->n_pins;
        BM_FOR_READERS(reader, c, net)
        {
            int cluster = packing->cluster_of[reader->cell];
            if (cluster != driver)
                add_pin(p, cluster,
                        bm_is_other_half(&c->cells[reader->cell], reader->input) ? -1 : 1,
                        last_net);
        }
        if (p->n_pins == first)
            continue;
        add_pin(p, driver, 0, last_net);
        int count = p->n_pins - first;
        /* A tree through n scattered points is about 0.4 sqrt(n) + 0.4 half perimeters long. */
        float tree = MAX(1, 0.4F * sqrtf((float)count) + 0.3F);
        p->nets[p->n_nets++] = (struct net){
            first, count, .weight = count <= BOXED_PINS ? tree / 2 : 2 * tree / (float)count};
    }
    for (int i = 0; i < p->n_pins; i++)
        p->pieces[p->pins[i].cluster].count++;
    for (int i = 0, end = 0; i < p->n_pieces; i++)
        p->pieces[i].first = end += p->pieces[i].count;
    for (int i = 0; i < p->n_pins; i++)
        p->pins_of[--p->pieces[p->pins[i].cluster].first] = p->pins[i];
}

static struct point pin_point(const struct piece *piece, int lean)
{
    int shift = piece->half % 2 ? lean : -lean;
    return (struct point){piece->at.u + shift, piece->at.v + shift};
}

static float box_cost(const struct placer *p, const struct net *net)
{
    struct point low = {INT32_MAX, INT32_MAX};
    struct point high = {INT32_MIN, INT32_MIN};
    for (const struct pin *pin = p->pins + net->first, *end = pin + net->count; pin < end; pin++) {
        struct point at = pin_point(&p->pieces[pin->cluster], pin->lean);
        low = (struct point){MIN(low.u, at.u), MIN(low.v, at.v)};
        high = (struct point){MAX(high.u, at.u), MAX(high.v, at.v)};
    }
    return net->weight * (float)(high.u - low.u + high.v - low.v);
}

static float spoke_cost(const struct net *net, struct point at)
{
    int scaled = abs(at.u * net->count - net->sum.u) + abs(at.v * net->count - net->sum.v);
    return net->weight * (float)scaled / (float)net->count;
}

static float total_length(struct placer *p)
{
    float length = 0;
    for (struct net *net = p->nets; net < p->nets + p->n_nets; net++) {
        if (net->count <= BOXED_PINS)
            length += net->cost = box_cost(p, net);
        else
            for (int i = net->first; i < net->first + net->count; i++)
                length += spoke_cost(net, p->pieces[p->pins[i].cluster].at);
    }
    return length;
}

static float falloff(int distance)
{
    return distance > REACH ? 0 : 1 - (float)distance / (REACH + 1);
}

/* Adds a charge to the field around a tile. Returns the falloff summed over where there is no tile.
 */
static float radiate(struct placer *p, const struct bm_site *from, float charge)
{
    const struct bm_layout *layout = p->layout;
    float lost = 0;
    for (int dx = -REACH; dx <= REACH; dx++) {
        int x = from->x + dx;
        for (int down = -REACH + ((REACH + dx) & 1); down <= REACH; down += 2) {
            int level = from->level + down;
            float share = falloff(MAX(abs(dx), abs(down)));
            if (x < 0 || x >= layout->width || level < 0 || level >= 2 * layout->height)
                lost += share;
            else
                p->field[x * layout->height + level / 2] += share * charge;
        }
    }
    return lost;
}

static void set_half(const struct placer *p, struct piece *piece, int half)
{
    const struct bm_site *site = &p->layout->sites[half / 2];
    piece->half = half;
    piece->at = (struct point){site->x + site->level, site->x - site->level};
}

/* Enters a piece where it stands, with a sign of 1, or takes it away, with -1. */
static void account(struct placer *p, const struct piece *piece, int sign)
{
    radiate(p, &p->layout->sites[piece->half / 2], (float)sign * piece->charge);
    p->pins_in[piece->half] += (float)sign * piece->pins;
    if (piece->is_ram) {
        p->pins_in[piece->half ^ 1] += (float)sign * piece->pins;
        p->has_ram[piece->half / 2] = sign > 0;
    }
    for (const struct pin *pin = p->pins_of + piece->first, *end = pin + piece->count; pin < end;
         pin++) {
        p->nets[pin->net].sum.u += sign * piece->at.u;
        p->nets[pin->net].sum.v += sign * piece->at.v;
    }
}

/* What it costs a piece to share a half, and less so a tile, with others' pins. */
static float contention(const struct placer *p, const struct piece *piece, int half)
{
    float same = p->pins_in[half];
    float other = p->pins_in[half ^ 1];
    if (half / 2 == piece->half / 2) {
        same -= piece->is_ram || half == piece->half ? piece->pins : 0;
        other -= piece->is_ram || half != piece->half ? piece->pins : 0;
    }
    return piece->pins * (same_half * same + (piece->is_ram ? same_half : same_tile) * other);
}

static float crowding_change(const struct placer *p, const struct piece *piece, int half)
{
    float change = contention(p, piece, half) - contention(p, piece, piece->half);
    int distance = bm_distance(&p->layout->sites[half / 2], &p->layout->sites[piece->half / 2]);
    float rise =
        p->field[half / 2] - p->field[piece->half / 2] + piece->charge * (1 - falloff(distance));
    return change + p->repulsion * piece->charge * rise;
}

static int random_step(struct placer *p, int range)
{
    return (int)bm_random_below(&p->random, 2 * (uint32_t)range + 1) - range;
}

/* The outer halves of the first and last columns have no neighbours. */
static bool is_reachable(const struct bm_layout *layout, const struct piece *piece, int half)
{
    int x = layout->sites[half / 2].x;
    return piece->is_port || ((x > 0 || (half % 2 && !piece->is_ram)) &&
                              (x < layout->width - 1 || (half % 2 == 0 && !piece->is_ram)));
}

/* -1 if the piece cannot go there. */
static int random_half(struct placer *p, const struct piece *piece, int range)
{
    const struct bm_site *from = &p->layout->sites[piece->half / 2];
    int x = piece->is_port ? -1 : from->x + random_step(p, range);
    int level = from->level + random_step(p, range + 1);
    int site = level < 0 || (x < 0 && !piece->is_port) ? -1 : bm_site_at(p->layout, x, level / 2);
    if (site < 0 || (piece->is_ram && p->has_ram[site] && site != piece->half / 2))
        return -1;
    int half = 2 * site + (piece->is_port || bm_random_bits(&p->random) & 1);
    return is_reachable(p->layout, piece, half) ? half : -1;
}

static bool try_move(struct placer *p, float temperature, int range)
{
    struct piece *piece = &p->pieces[bm_random_below(&p->random, (uint32_t)p->n_pieces)];
    int half = random_half(p, piece, range);
    if (half < 0 || half == piece->half)
        return false;
    const struct piece old = *piece;
    const struct pin *pins = p->pins_of + piece->first;
    float change = crowding_change(p, piece, half);
    set_half(p, piece, half);
    for (int i = 0; i < piece->count; i++) {
        struct net *net = &p->nets[pins[i].net];
        if (net->count > BOXED_PINS)
            change += spoke_cost(net, piece->at) - spoke_cost(net, old.at);
        else
            change += (net->new_cost = box_cost(p, net)) - net->cost;
    }
    if (change > 0 && (change > 16 * temperature ||
                       bm_random_uniform(&p->random) >= expf(-change / temperature))) {
        *piece = old;
        return false;
    }
    account(p, &old, -1);
    account(p, piece, 1);
    for (int i = 0; i < piece->count; i++)
        p->nets[pins[i].net].cost = p->nets[pins[i].net].new_cost;
    return true;
}

/* A tile that is not in the first or last column: as in `before`, to scale, or else any. */
static int first_tile(struct placer *p, const struct bm_layout *before, int cell)
{
    const struct bm_layout *layout = p->layout;
    if (!before)
        return layout->height +
               (int)bm_random_below(&p->random, (uint32_t)(layout->n_tiles - 2 * layout->height));
    const struct bm_site *site = &before->sites[before->half[cell] / 2];
    int x = (2 * site->x + 1) * layout->width / (2 * before->width);
    return bm_site_at(layout, CLAMP(x, 1, layout->width - 2),
                      site->level * layout->height / before->height / 2);
}

static bool scatter(struct placer *p, const struct bm_packing *packing,
                    const struct bm_layout *before)
{
    const struct bm_layout *layout = p->layout;
    int rams = 0;
    int inner = layout->n_tiles - 2 * layout->height;
    for (int i = 0; i < p->n_pieces; i++) {
        const struct bm_cluster *cluster = &packing->clusters[i];
        const struct bm_cell *cell = &layout->circuit->cells[cluster->cell];
        struct piece *piece = &p->pieces[i];
        piece->is_port = bm_is_port(cell);
        piece->is_ram = cell->kind == BM_CELL_RAM;
        piece->pins = piece->is_port ? 3 : (float)cluster->inputs + (float)cluster->outputs / 2;
        piece->charge = piece->is_port ? 0 : piece->pins * cluster->room;
        if (inner <= 0 || (piece->is_ram && ++rams > inner))
            return false;
        int site = first_tile(p, before, cluster->cell);
        while (piece->is_ram && p->has_ram[site])
            site = layout->height + (site - layout->height + 1) % inner;
        set_half(p, piece,
                 2 * (piece->is_port ? layout->n_tiles + site % layout->height : site) + 1);
        account(p, piece, 1);
    }
    return true;
}

/* Charges the edge as if the array went on. Returns the energy of an even spread. */
static float charge_edge(struct placer *p)
{
    float total = 0;
    for (int i = 0; i < p->n_pieces; i++)
        total += p->pieces[i].charge;
    float density = total / (float)p->layout->n_tiles;
    for (int tile = 0; tile < p->layout->n_tiles; tile++) {
        float lost = radiate(p, &p->layout->sites[tile], 0);
        p->field[tile] += density * lost;
    }
    float whole = radiate(p, &(struct bm_site){.x = -2 * REACH}, 0);
    return total * density * whole / 2;
}

static void anneal(struct placer *p, bool is_fresh)
{
    float even_energy = charge_edge(p);
    float widest = (float)MAX(p->layout->width, 2 * p->layout->height);
    float range = is_fresh ? widest : 4;
    float unit = powf((float)p->n_pieces + 20, 4.0F / 3);
    int64_t moves =
        (int64_t)(unit * CLAMP(AMPLE_MOVES / unit, LEAST_EFFORT, MOST_EFFORT)) / (is_fresh ? 1 : 2);
    for (float temperature = is_fresh ? 0.4F * widest : warm; temperature > cold;) {
        p->repulsion = pressure * total_length(p) / even_energy;
        int64_t accepted = 0;
        for (int64_t i = 0; i < moves; i++)
            accepted += try_move(p, temperature, (int)range);
        float share = (float)accepted / (float)moves;
        range = CLAMP(range * (1 - best_acceptance + share), 1.5F, widest);
        temperature *= 0.95F;
    }
}

bool bm_place(struct bm_layout *layout, const struct bm_packing *packing,
              const struct bm_layout *before, uint64_t seed)
{
    const struct bm_circuit *c = layout->circuit;
    struct bm_ctx *ctx = bm_ctx_new();
    size_t most_pins = (size_t)c->n_cells + (size_t)c->first_reader[c->n_cells];
    struct placer p = {
        ctx,
        layout,
        {seed},
        packing->n_clusters,
        .pieces = BM_NEW(ctx, struct piece, (size_t)packing->n_clusters),
        .nets = BM_NEW(ctx, struct net, (size_t)c->n_cells),
        .pins = BM_NEW(ctx, struct pin, most_pins),
        .pins_of = BM_NEW(ctx, struct pin, most_pins),
        .field = BM_NEW(ctx, float, (size_t)layout->n_sites),
        .pins_in = BM_NEW(ctx, float, 2 * (size_t)layout->n_sites),
        .has_ram = BM_NEW(ctx, bool, (size_t)layout->n_sites),
    };
    collect_nets(&p, packing);
    bool fits = scatter(&p, packing, before);
    if (fits)
        anneal(&p, !before);
    for (int i = 0; fits && i < c->n_cells; i++)
        if (packing->cluster_of[i] >= 0)
            layout->half[i] = p.pieces[packing->cluster_of[i]].half;
    bm_ctx_free(ctx);
    return fits;
}
