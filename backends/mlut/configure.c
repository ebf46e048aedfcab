/* Each hop gets one wire of its link, and so one output column of the tile before it. The column
 * holds the driver's function, or a copy of the wire on which the net entered that tile. Either way
 * it is a function of one half's address, and ignores the bits that carry other nets. */
#include "backends/mlut/configure.h"

struct configurer {
    const struct bm_wiring *w;
    const struct bm_layout *layout;
    const struct bm_cell *cells;
    struct bm_mapping map;
    struct bm_truth *functions; /* of each table, on its half's address */
};

/* Of the site's 16 inputs. A link's wires go to its hops in order. */
static int wire_of(const struct configurer *c, int net, int half)
{
    const struct bm_hop *hop = bm_find_hop(c->w, net, half);
    int wire = hop->side * BM_SIDE_WIRES;
    for (const struct bm_hop *other = c->w->halves[half].hops; other < hop; other++)
        wire += other->side == hop->side;
    return wire;
}

static int facing_wire(int wire)
{
    return bm_facing_side(wire / BM_SIDE_WIRES) * BM_SIDE_WIRES + wire % BM_SIDE_WIRES;
}

static struct bm_truth copy_of_wire(int wire)
{
    struct bm_truth truth = {0};
    for (unsigned row = 0; row < BM_TABLE_ROWS; row++)
        bm_set_truth_row(&truth, row, row >> wire % BM_HALF_WIRES & 1);
    return truth;
}

static struct bm_truth input_function(const struct configurer *c, int cell, int input)
{
    int net = c->cells[cell].in[input];
    return bm_needs_wire(c->layout, cell, input)
               ? copy_of_wire(wire_of(c, net, bm_input_half(c->layout, cell, input)))
               : c->functions[net];
}

static void compose(struct configurer *c, int table)
{
    const struct bm_cell *cell = &c->cells[table];
    struct bm_truth inputs[BM_HALF_WIRES];
    for (int k = 0; k < cell->n_in; k++)
        inputs[k] = input_function(c, table, k);
    for (unsigned row = 0; row < BM_TABLE_ROWS; row++) {
        unsigned own_row = 0;
        for (int k = 0; k < cell->n_in; k++)
            own_row |= (unsigned)bm_truth_row(&inputs[k], row) << k;
        bm_set_truth_row(&c->functions[table], row, bm_truth_row(&cell->truth, own_row));
    }
}

static void fill_column(uint16_t *table, int column, struct bm_truth truth)
{
    for (unsigned row = 0; row < BM_TABLE_ROWS; row++)
        table[row] |= (uint16_t)(bm_truth_row(&truth, row) << column);
}

static int row_of(const struct configurer *c, int site)
{
    return c->layout->sites[site].level / 2;
}

static int tile_of(const struct configurer *c, int site)
{
    return c->layout->sites[site].x * c->map.array->height + row_of(c, site);
}

static enum bm_tile_use fill_driver(const struct configurer *c, struct bm_mlut_tile *tile,
                                    int column, int net)
{
    const struct bm_cell *cell = &c->cells[net];
    int half = c->layout->half[net] % 2;
    if (bm_is_table(cell)) {
        fill_column(tile->async[half], column, c->functions[net]);
    } else if (cell->kind == BM_CELL_REGISTER) {
        fill_column(tile->sync[half], column, input_function(c, net, 0));
    } else {
        tile->ram_columns |= (uint16_t)(1U << column);
        tile->ram_half = (uint8_t)half;
        for (int k = BM_RAM_ADDRESS; k < cell->n_in; k++)
            tile->ram_address_mask |=
                (uint8_t)(1U << wire_of(c, cell->in[k], c->layout->half[net]) % BM_HALF_WIRES);
        fill_column(tile->async[!half], column, input_function(c, net, BM_RAM_DATA));
        fill_column(tile->sync[!half], column, input_function(c, net, BM_RAM_WRITE));
    }
    return cell->kind == BM_CELL_ROM || cell->kind == BM_CELL_RAM ? BM_MEMORY : BM_LOGIC;
}

static void add_pin(struct configurer *c, const struct bm_cell *port, int site, int wire)
{
    struct bm_array *array = c->map.array;
    array->pins[array->n_pins++] = (struct bm_pin){(uint8_t)port->port, (uint8_t)port->bit,
                                                   (uint8_t)wire, (uint16_t)row_of(c, site)};
}

static void fill_hop(struct configurer *c, const struct bm_hop *hop, int half)
{
    int wire = wire_of(c, hop->net, half);
    int before = c->layout->sites[half / 2].next[hop->side];
    if (before >= c->layout->n_tiles) {
        add_pin(c, &c->cells[hop->net], half / 2, wire);
        return;
    }
    struct bm_mlut_tile *tile = &c->map.array->tiles[tile_of(c, before)];
    enum bm_tile_use use = BM_WIRE;
    if (hop->from == BM_FROM_DRIVER)
        use = fill_driver(c, tile, facing_wire(wire), hop->net);
    else
        fill_column(tile->async[hop->from % 2], facing_wire(wire),
                    copy_of_wire(wire_of(c, hop->net, hop->from)));
    c->map.columns[use]++;
    struct bm_tile_role *role = &c->map.roles[tile_of(c, before)];
    role->use = MAX(role->use, use);
}

static void add_output_pin(struct configurer *c, int cell)
{
    int half = c->layout->half[cell];
    int wire = wire_of(c, c->cells[cell].in[0], half);
    add_pin(c, &c->cells[cell], c->layout->sites[half / 2].next[wire / BM_SIDE_WIRES],
            facing_wire(wire));
}

/* Boyer and Moore's vote: exact where one part has most of a tile's cells. */
static void vote_on_parts(struct configurer *c)
{
    g_autofree int *lead = g_new0(int, c->layout->n_tiles);
    for (int cell = 0; cell < c->layout->circuit->n_cells; cell++) {
        int half = c->layout->half[cell];
        if (half < 0 || bm_is_port(&c->cells[cell]))
            continue;
        struct bm_tile_role *role = &c->map.roles[tile_of(c, half / 2)];
        if (lead[half / 2] == 0)
            role->part = c->cells[cell].part;
        lead[half / 2] += role->part == c->cells[cell].part ? 1 : -1;
    }
}

/* A cell's depth is the tiles that its latest input has passed through, its own included. */
static int longest_path(const struct configurer *c)
{
    const struct bm_circuit *circuit = c->layout->circuit;
    g_autofree int *depth = g_new0(int, circuit->n_cells);
    int longest = 0;
    for (int i = 0; i < 2 * circuit->n_cells; i++) {
        int cell = i % circuit->n_cells;
        const struct bm_cell *it = &c->cells[cell];
        for (int k = 0; bm_is_table(it) == (i == cell) && k < it->n_in; k++) {
            int net = it->in[k];
            int tiles = bm_is_table(&c->cells[net]) ? depth[net] : !bm_is_port(&c->cells[net]);
            int half = bm_needs_wire(c->layout, cell, k) ? bm_input_half(c->layout, cell, k) : -1;
            for (; half >= 0; half = bm_find_hop(c->w, net, half)->from)
                tiles += half / 2 < c->layout->n_tiles;
            depth[cell] = MAX(depth[cell], tiles);
        }
        longest = MAX(longest, depth[cell]);
    }
    return longest;
}

struct bm_mapping bm_configure(struct bm_ctx *ctx, const struct bm_wiring *wiring,
                               struct bm_array *array)
{
    const struct bm_layout *layout = wiring->layout;
    int n_cells = layout->circuit->n_cells;
    int n_tiles = array->width * array->height;
    g_autofree struct bm_truth *functions = g_new0(struct bm_truth, n_cells);
    struct configurer c = {wiring,
                           layout,
                           layout->circuit->cells,
                           {array, .roles = BM_NEW(ctx, struct bm_tile_role, (size_t)n_tiles)},
                           functions};
    assert(wiring->excess == 0);
    for (int tile = 0; tile < n_tiles; tile++)
        c.map.roles[tile].part = -1;
    for (int cell = 0; cell < n_cells; cell++) {
        if (bm_is_table(&c.cells[cell]))
            compose(&c, cell);
        else if (c.cells[cell].kind == BM_CELL_OUTPUT)
            add_output_pin(&c, cell);
    }
    for (int half = 0; half < 2 * layout->n_sites; half++)
        for (int i = 0; i < wiring->halves[half].count; i++)
            fill_hop(&c, &wiring->halves[half].hops[i], half);
    vote_on_parts(&c);
    for (int tile = 0; tile < n_tiles; tile++)
        c.map.tiles[c.map.roles[tile].use]++;
    c.map.columns[BM_UNUSED] = (int64_t)n_tiles * BM_TILE_WIRES - c.map.columns[BM_WIRE] -
                               c.map.columns[BM_LOGIC] - c.map.columns[BM_MEMORY];
    c.map.longest_path = longest_path(&c);
    return c.map;
}
