/* The configuration image: a header, the pins, then the tiles, all as 16-bit little-endian words.
 */
#include "backends/mlut/array.h"

#include <stdlib.h>
#include <string.h>

static const char magic[4] = {'M', 'L', 'U', 'T'};

enum {
    IMAGE_VERSION = 1,
    HEADER_BYTES = 16,
    PIN_BYTES = 8,
    TILE_BYTES = 6 + BM_TILE_BITS / 8,
    PINS_A_ROW = 2 * BM_HALF_WIRES,
};

int bm_neighbour(const struct bm_array *array, int tile, int side)
{
    int x = tile / array->height;
    int y = tile % array->height;
    bm_step(&x, &y, side);
    return x < 0 || x >= array->width || y < 0 || y >= array->height ? -1 : x * array->height + y;
}

int bm_port_bits(const struct bm_array *array, enum bm_array_port port)
{
    return port == BM_S_DATA ? array->in_bits : port == BM_M_DATA ? array->out_bits : 1;
}

struct bm_array *bm_array_new(int width, int height)
{
    struct bm_array *array = calloc(1, sizeof *array);
    if (!array)
        return NULL;
    array->width = width;
    array->height = height;
    array->pins = calloc((size_t)height * PINS_A_ROW, sizeof *array->pins);
    array->tiles = calloc((size_t)width * (size_t)height, sizeof *array->tiles);
    if (array->pins && array->tiles)
        return array;
    bm_array_free(array);
    return NULL;
}

void bm_array_free(struct bm_array *array)
{
    if (array) {
        free(array->pins);
        free(array->tiles);
        free(array);
    }
}

size_t bm_image_size(const struct bm_array *array)
{
    return HEADER_BYTES + (size_t)array->n_pins * PIN_BYTES +
           (size_t)array->width * (size_t)array->height * TILE_BYTES;
}

static void put_words(uint8_t **at, const uint16_t *words, int count)
{
    for (int i = 0; i < count; i++) {
        *(*at)++ = (uint8_t)words[i];
        *(*at)++ = (uint8_t)(words[i] >> 8);
    }
}

static void get_words(const uint8_t **at, uint16_t *words, int count)
{
    for (int i = 0; i < count; i++, *at += 2)
        words[i] = (uint16_t)((*at)[0] | (*at)[1] << 8);
}

void bm_encode_array(const struct bm_array *array, uint8_t *image)
{
    memcpy(image, magic, sizeof magic);
    image += sizeof magic;
    const uint16_t header[] = {IMAGE_VERSION,  array->width,    array->height,
                               array->in_bits, array->out_bits, array->n_pins};
    put_words(&image, header, 6);
    for (const struct bm_pin *pin = array->pins; pin < array->pins + array->n_pins; pin++)
        put_words(&image, (const uint16_t[]){pin->port, pin->bit, pin->y, pin->wire}, 4);
    for (int i = 0; i < array->width * array->height; i++) {
        const struct bm_mlut_tile *t = &array->tiles[i];
        put_words(&image, (const uint16_t[]){t->ram_columns, t->ram_half, t->ram_address_mask}, 3);
        for (int half = 0; half < 2; half++) {
            put_words(&image, t->async[half], BM_TABLE_ROWS);
            put_words(&image, t->sync[half], BM_TABLE_ROWS);
        }
    }
}

/* An input may drive several wires, but nothing may have two drivers. */
static bool clash(const struct bm_pin *a, const struct bm_pin *b)
{
    if (a->port >= BM_S_READY)
        return a->port == b->port && a->bit == b->bit;
    return b->port < BM_S_READY && a->y == b->y && a->wire == b->wire;
}

static const char *read_pins(struct bm_array *array, const uint8_t **at)
{
    int undriven = 0;
    for (int port = BM_S_READY; port < BM_ARRAY_PORTS; port++)
        undriven += bm_port_bits(array, port);
    for (int i = 0; i < array->n_pins; i++) {
        uint16_t w[4];
        get_words(at, w, 4);
        if (w[0] >= BM_ARRAY_PORTS || w[1] >= bm_port_bits(array, w[0]) || w[2] >= array->height ||
            w[3] >= BM_HALF_WIRES)
            return "a pin names no bit of a port, or no wire of the edge";
        array->pins[i] = (struct bm_pin){.port = w[0], .bit = w[1], .y = w[2], .wire = w[3]};
        for (int k = 0; k < i; k++)
            if (clash(&array->pins[i], &array->pins[k]))
                return "two pins drive the same wire";
        undriven -= w[0] >= BM_S_READY;
    }
    return undriven ? "a bit of an output has no pin" : NULL;
}

static const char *read_tiles(struct bm_array *array, const uint8_t **at)
{
    for (int i = 0; i < array->width * array->height; i++) {
        struct bm_mlut_tile *tile = &array->tiles[i];
        uint16_t ram[3];
        get_words(at, ram, 3);
        if (ram[1] > 1 || ram[2] >= BM_TABLE_ROWS)
            return "a tile's RAM settings are out of range";
        tile->ram_columns = ram[0];
        tile->ram_half = (uint8_t)ram[1];
        tile->ram_address_mask = (uint8_t)ram[2];
        for (int half = 0; half < 2; half++) {
            get_words(at, tile->async[half], BM_TABLE_ROWS);
            get_words(at, tile->sync[half], BM_TABLE_ROWS);
        }
    }
    return NULL;
}

static bool within(int value, int most)
{
    return value >= 1 && value <= most;
}

static const char *read_header(struct bm_array *shape, const uint8_t **at, size_t size)
{
    if (size < HEADER_BYTES || memcmp(*at, magic, sizeof magic) != 0)
        return "it does not start as a configuration image does";
    *at += sizeof magic;
    uint16_t w[6];
    get_words(at, w, 6);
    if (w[0] != IMAGE_VERSION)
        return "its version is not 1";
    *shape = (struct bm_array){w[1], w[2], w[3], w[4], .n_pins = w[5]};
    if (!within(shape->width, BM_MAX_ARRAY_SIDE) || !within(shape->height, BM_MAX_ARRAY_SIDE) ||
        !within(shape->in_bits, BM_MAX_PORT_BITS) || !within(shape->out_bits, BM_MAX_PORT_BITS) ||
        shape->n_pins > shape->height * PINS_A_ROW)
        return "its header is out of range";
    return size == bm_image_size(shape) ? NULL : "its length is not what its header implies";
}

struct bm_array *bm_decode_array(const uint8_t *image, size_t size, const char **fault)
{
    struct bm_array shape;
    *fault = read_header(&shape, &image, size);
    if (*fault)
        return NULL;
    struct bm_array *array = bm_array_new(shape.width, shape.height);
    if (!array) {
        *fault = "there is too little memory for it";
        return NULL;
    }
    array->in_bits = shape.in_bits;
    array->out_bits = shape.out_bits;
    array->n_pins = shape.n_pins;
    *fault = read_pins(array, &image);
    if (!*fault)
        *fault = read_tiles(array, &image);
    if (!*fault)
        return array;
    bm_array_free(array);
    return NULL;
}
