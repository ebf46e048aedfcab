/* A configured array of tiles, and its image. docs/fabric.md defines both.
 *
 * Tile (x, y) has the index x * height + y, and odd columns stand half a tile lower than even ones.
 * Wires 4s to 4s + 3 of a tile's 16 inputs, and of its 16 outputs, face side s. This file and the
 * simulator are also built into the harness of `bmcc verify`, so they need only the C library. */
#ifndef BM_BACKENDS_MLUT_ARRAY_H
#define BM_BACKENDS_MLUT_ARRAY_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

enum {
    BM_SIDES = 4,      /* upper left, lower left, upper right, lower right */
    BM_SIDE_WIRES = 4, /* in each direction */
    BM_HALF_WIRES = 8, /* into a half: the left two sides are half 0 */
    BM_TILE_WIRES = 16,
    BM_TABLE_ROWS = 256,
    BM_TILE_BITS = 4 * BM_TABLE_ROWS * BM_TILE_WIRES,
    BM_MAX_ARRAY_SIDE = 2048,
    BM_MAX_TILES = 1 << 18,
    BM_MAX_PORT_BITS = 32,
};

struct bm_mlut_tile {
    uint16_t async[2][BM_TABLE_ROWS], sync[2][BM_TABLE_ROWS]; /* by half; bit c is output c */
    uint16_t ram_columns;
    uint8_t ram_half, ram_address_mask;
};

enum bm_array_port {
    BM_S_DATA,
    BM_S_VALID,
    BM_S_LAST,
    BM_M_READY,
    BM_S_READY, /* the first output */
    BM_M_DATA,
    BM_M_VALID,
    BM_M_LAST,
    BM_OVERFLOW,
    BM_ARRAY_PORTS
};

/* Joins one bit of a port to a wire on the left of tile (0, y). */
struct bm_pin {
    uint8_t port, bit, wire;
    uint16_t y;
};

struct bm_array {
    int width, height;
    int in_bits, out_bits; /* of the two data ports */
    int n_pins;
    struct bm_pin *pins;
    struct bm_mlut_tile *tiles;
};

static inline int bm_facing_side(int side)
{
    return BM_SIDES - 1 - side;
}

/* Moves (x, y) to its neighbour on a side, which may be outside the array. */
static inline void bm_step(int *x, int *y, int side)
{
    *y += (*x & 1) + side % 2 - 1;
    *x += side < 2 ? -1 : 1;
}

/* -1 past the edge. */
int bm_neighbour(const struct bm_array *array, int tile, int side);

int bm_port_bits(const struct bm_array *array, enum bm_array_port port);

/* Blank, with room for a pin on every wire of the left edge. NULL if memory runs out. */
struct bm_array *bm_array_new(int width, int height);
void bm_array_free(struct bm_array *array);

size_t bm_image_size(const struct bm_array *array);
void bm_encode_array(const struct bm_array *array, uint8_t *image);

/* NULL, with the reason in `fault`, if the bytes are not a valid image. */
struct bm_array *bm_decode_array(const uint8_t *image, size_t size, const char **fault);

#endif
