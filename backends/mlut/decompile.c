/* Most columns just copy an input, so following those back to real logic leaves a fraction of the
 * work. Nothing is assumed about how the tables were made: a column that several tables feed gets a
 * node that ORs them.
 *
 * Until the end, a source is either a signal or, below BM_NO_SIGNAL, one of the array's input
 * wires. */
#include "backends/mlut/decompile.h"

#include <stdlib.h>

enum { TABLES = 4 };

struct decompiler {
    const struct bm_array *array;
    struct bm_table_network network;
    int room;
    int *sources; /* of each tile's inputs */
    int *outputs; /* the sources of the outputs on the left edge */
};

/* The sources of one tile's outputs. */
struct terms {
    int count[BM_TILE_WIRES], source[BM_TILE_WIRES][TABLES];
};

static const uint16_t any_of_four[1 << TABLES] = {0, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1};

/* From an input wire's number to its source, and back. */
static int as_source(int wire)
{
    return BM_NO_SIGNAL - 1 - wire;
}

static int add_node(struct decompiler *d, struct bm_table_node node, int first_wire,
                    unsigned support)
{
    for (int bit = 0; bit < BM_HALF_WIRES; bit++)
        node.in[bit] = support >> bit & 1 ? as_source(first_wire + bit) : BM_NO_SIGNAL;
    d->network.nodes[d->network.n_nodes] = node;
    return d->network.n_nodes++;
}

/* The address bits that each column depends on. Returns the columns that are not all zeros. */
static unsigned find_supports(const uint16_t *table, unsigned supports[BM_TILE_WIRES])
{
    unsigned used = table[0];
    for (int column = 0; column < BM_TILE_WIRES; column++)
        supports[column] = 0;
    for (int bit = 0; bit < BM_HALF_WIRES; bit++) {
        unsigned differ = 0;
        for (int row = 0; row < BM_TABLE_ROWS; row++)
            differ |= table[row] ^ table[row ^ 1 << bit];
        for (int column = 0; column < BM_TILE_WIRES; column++)
            supports[column] |= (differ >> column & 1) << bit;
        used |= differ;
    }
    return used;
}

static void add_terms(struct terms *terms, unsigned columns, int node)
{
    for (int column = 0; column < BM_TILE_WIRES; column++)
        if (columns >> column & 1)
            terms->source[column][terms->count[column]++] = node * BM_TILE_WIRES + column;
}

static void add_table(struct decompiler *d, struct bm_table_node node, int first_wire,
                      struct terms *terms)
{
    unsigned supports[BM_TILE_WIRES];
    unsigned left = find_supports(node.table, supports) & node.columns;
    while (left) {
        int column = __builtin_ctz(left);
        unsigned support = supports[column];
        if (node.kind == BM_TABLE_ASYNC && __builtin_popcount(support) == 1 &&
            !(node.table[0] >> column & 1)) {
            terms->source[column][terms->count[column]++] =
                as_source(first_wire + __builtin_ctz(support));
            left &= left - 1;
            continue;
        }
        node.columns = 0;
        for (int other = column; other < BM_TILE_WIRES; other++)
            node.columns |= (uint16_t)(left & (unsigned)(supports[other] == support) << other);
        add_terms(terms, node.columns, add_node(d, node, first_wire, support));
        left &= ~(unsigned)node.columns;
    }
}

static void add_ram(struct decompiler *d, const struct bm_mlut_tile *tile, int first_wire,
                    struct terms *terms)
{
    int half = tile->ram_half;
    struct bm_table_node node = {BM_TABLE_RAM, tile->ram_columns, .table = tile->sync[half],
                                 .tile = tile};
    add_terms(terms, node.columns,
              add_node(d, node, first_wire + half * BM_HALF_WIRES, tile->ram_address_mask));
    add_node(d, (struct bm_table_node){.kind = BM_TABLE_INERT}, first_wire + !half * BM_HALF_WIRES,
             BM_TABLE_ROWS - 1);
}

static int or_of_terms(struct decompiler *d, const int *sources, int count)
{
    if (count <= 1)
        return count ? sources[0] : BM_NO_SIGNAL;
    int node = add_node(d, (struct bm_table_node){BM_TABLE_ASYNC, 1, .table = any_of_four}, 0, 0);
    for (int i = 0; i < count; i++)
        d->network.nodes[node].in[i] = sources[i];
    return node * BM_TILE_WIRES;
}

static void add_tile(struct decompiler *d, int index)
{
    const struct bm_mlut_tile *tile = &d->array->tiles[index];
    struct terms terms = {0};
    uint16_t plain = (uint16_t)~tile->ram_columns;
    for (int half = 0; half < 2; half++) {
        int wire = index * BM_TILE_WIRES + half * BM_HALF_WIRES;
        uint16_t async = half == tile->ram_half ? UINT16_MAX : plain;
        add_table(d, (struct bm_table_node){BM_TABLE_ASYNC, async, .table = tile->async[half]},
                  wire, &terms);
        add_table(d, (struct bm_table_node){BM_TABLE_SYNC, plain, .table = tile->sync[half]}, wire,
                  &terms);
    }
    if (tile->ram_columns)
        add_ram(d, tile, index * BM_TILE_WIRES, &terms);
    for (int column = 0; column < BM_TILE_WIRES; column++) {
        int source = or_of_terms(d, terms.source[column], terms.count[column]);
        int side = column / BM_SIDE_WIRES;
        int next = bm_neighbour(d->array, index, side);
        if (next >= 0)
            d->sources[next * BM_TILE_WIRES + bm_facing_side(side) * BM_SIDE_WIRES +
                       column % BM_SIDE_WIRES] = source;
        else if (index < d->array->height && column < BM_HALF_WIRES)
            d->outputs[index * BM_HALF_WIRES + column] = source;
    }
}

/* Follows copies back to a signal. A ring of nothing but copies stays 0, as reset leaves it. */
static int resolve(struct decompiler *d, int source)
{
    int signal = source;
    for (int steps = d->array->width * d->array->height * BM_TILE_WIRES; signal < BM_NO_SIGNAL;
         steps--)
        signal = steps ? d->sources[as_source(signal)] : BM_NO_SIGNAL;
    while (source < BM_NO_SIGNAL) {
        int *link = &d->sources[as_source(source)];
        source = *link;
        *link = signal;
    }
    return signal;
}

/* Makes room for the most that a tile can add. */
static bool reserve(struct decompiler *d)
{
    enum { MOST = (TABLES + 1) * BM_TILE_WIRES + 2 };
    if (d->network.n_nodes + MOST <= d->room)
        return true;
    d->room = 2 * d->room + MOST;
    struct bm_table_node *nodes = realloc(d->network.nodes, (size_t)d->room * sizeof *nodes);
    if (nodes)
        d->network.nodes = nodes;
    return nodes != NULL;
}

static bool add_all(struct decompiler *d)
{
    const struct bm_array *array = d->array;
    if (!d->sources || !d->outputs || !reserve(d))
        return false;
    for (int i = 0; i < 2 * BM_S_READY; i++)
        add_node(d, (struct bm_table_node){BM_TABLE_INERT, .columns = UINT16_MAX}, 0, 0);
    for (int i = 0; i < array->width * array->height * BM_TILE_WIRES; i++)
        d->sources[i] = BM_NO_SIGNAL;
    for (int tile = 0; tile < array->width * array->height; tile++) {
        if (!reserve(d))
            return false;
        add_tile(d, tile);
    }
    const struct bm_pin *end = array->pins + array->n_pins;
    for (const struct bm_pin *pin = array->pins; pin < end; pin++)
        if (pin->port < BM_S_READY)
            d->sources[pin->y * BM_TILE_WIRES + pin->wire] =
                pin->port * BM_MAX_PORT_BITS + pin->bit;
    for (const struct bm_pin *pin = array->pins; pin < end; pin++)
        if (pin->port >= BM_S_READY)
            d->network.outputs[pin->port][pin->bit] =
                resolve(d, d->outputs[pin->y * BM_HALF_WIRES + pin->wire]);
    for (int i = 0; i < d->network.n_nodes; i++)
        for (int bit = 0; bit < BM_HALF_WIRES; bit++)
            d->network.nodes[i].in[bit] = resolve(d, d->network.nodes[i].in[bit]);
    return true;
}

struct bm_table_network bm_decompile(const struct bm_array *array)
{
    struct decompiler d = {
        array,
        .sources =
            calloc((size_t)array->width * (size_t)array->height * BM_TILE_WIRES, sizeof(int)),
        .outputs = calloc((size_t)array->height * BM_HALF_WIRES, sizeof(int)),
    };
    if (!add_all(&d)) {
        free(d.network.nodes);
        d.network.nodes = NULL;
    }
    free(d.sources);
    free(d.outputs);
    return d.network;
}
