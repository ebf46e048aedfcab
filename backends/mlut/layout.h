/* Where a circuit's cells stand.
 *
 * Sites are an array's tiles, then a column to their left where the ports stand. Site s has the
 * halves 2s and 2s + 1. A half holds any number of cells: all that limits them is the wires in and
 * out. */
#ifndef BM_BACKENDS_MLUT_LAYOUT_H
#define BM_BACKENDS_MLUT_LAYOUT_H

#include <stdlib.h>

#include "backends/mlut/circuit.h"

struct bm_site {
    int x, level;       /* the level counts half tiles down */
    int next[BM_SIDES]; /* -1 if there is none */
};

struct bm_layout {
    const struct bm_circuit *circuit;
    int width, height, n_tiles, n_sites;
    struct bm_site *sites;
    int *half; /* of each cell; for a RAM, that of its address; -1 for a constant that nothing reads
                */
};

/* With no cell placed yet. */
struct bm_layout *bm_layout_new(struct bm_ctx *ctx, const struct bm_circuit *circuit, int width,
                                int height);

/* -1 if there is none. */
int bm_site_at(const struct bm_layout *layout, int x, int y);

/* In steps between neighbours. */
static inline int bm_distance(const struct bm_site *a, const struct bm_site *b)
{
    return MAX(abs(a->x - b->x), abs(a->level - b->level));
}

static inline bool bm_is_other_half(const struct bm_cell *cell, int input)
{
    return cell->kind == BM_CELL_RAM && input < BM_RAM_ADDRESS;
}

/* The half that needs a cell's input. */
static inline int bm_input_half(const struct bm_layout *layout, int cell, int input)
{
    return layout->half[cell] ^ bm_is_other_half(&layout->circuit->cells[cell], input);
}

/* A table needs no wire to a reader in its own half, whose table then computes both. A RAM's
 * address goes through no table. */
static inline bool bm_needs_wire(const struct bm_layout *layout, int cell, int input)
{
    const struct bm_cell *cells = layout->circuit->cells;
    int net = cells[cell].in[input];
    return layout->half[net] != bm_input_half(layout, cell, input) || !bm_is_table(&cells[net]) ||
           (cells[cell].kind == BM_CELL_RAM && input >= BM_RAM_ADDRESS);
}

/* Only such columns can share a tile. */
bool bm_same_ram_address(const struct bm_cell *a, const struct bm_cell *b);

#endif
