/* The MLUT back end below Yosys: memories through the whole flow against plain arrays, the
 * simulator against a tile-by-tile reading of the fabric's definition, and damaged images. */
#include <string.h>

#include "backends/mlut/configure.h"
#include "backends/mlut/memory.h"
#include "backends/mlut/place.h"
#include "backends/mlut/route.h"
#include "backends/mlut/simplify.h"
#include "backends/mlut/simulator.h"
#include "base/random.h"
#include "tests/unit/unit.h"

/* Fields of the input word. */
enum { WIDTH = 2, MOST_BITS = 10, DATA = 0, WRITE = 2, READ = 3, FROM = 4, TO = 14, IN_BITS = 24 };

enum style { ROM, ONE_ADDRESS, RING, TWO_ADDRESSES };

static struct bm_array *new_array(int width, int height, int in_bits, int out_bits)
{
    struct bm_array *array =
        bm_own(ctx, bm_array_new(width, height), (GDestroyNotify)bm_array_free);
    array->in_bits = in_bits;
    array->out_bits = out_bits;
    return array;
}

static struct bm_simulator *simulator_for(const struct bm_array *array)
{
    return bm_own(ctx, bm_simulator_new(array), (GDestroyNotify)bm_simulator_free);
}

static int new_register(void *circuit, int data, int enable)
{
    return bm_add_register(circuit, data, enable);
}

static const struct bm_circuit *memory_circuit(enum style style, int rows, const bool *contents)
{
    struct bm_circuit *c = bm_circuit_new(ctx);
    int in[IN_BITS];
    int out[WIDTH];
    for (int i = 0; i < IN_BITS; i++)
        in[i] = bm_add_cell(c, (struct bm_cell){BM_CELL_INPUT, .port = BM_S_DATA, .bit = i});
    for (int i = 0; i < WIDTH; i++) {
        out[i] = bm_add_cell(c, bm_buffer(BM_LOW));
        bm_add_cell(c, (struct bm_cell){BM_CELL_OUTPUT, 1, {out[i]}, .port = BM_M_DATA, .bit = i});
    }
    const struct bm_memory_port read = {in + FROM, out, in + READ};
    const struct bm_memory_port write = {in + (style == ONE_ADDRESS ? FROM : TO), in + DATA,
                                         (int[]){in[WRITE], in[WRITE]}};
    const struct bm_memory memory = {
        rows,   WIDTH,        (int)g_bit_storage((gulong)rows - 1), contents, style != ROM,
        &write, style == RING};
    bm_add_memory(c, &memory, &read, new_register, c);
    return bm_simplify_circuit(c, bm_add_cell(c, bm_buffer(BM_LOW)));
}

static void check_memory(enum style style, int rows)
{
    struct bm_random random = {(uint64_t)rows};
    int words[1 << MOST_BITS]; /* -1 where unknown */
    bool contents[WIDTH << MOST_BITS];
    for (int i = 0; i < rows; i++) {
        words[i] = style == ROM ? (int)bm_random_below(&random, 4) : -1;
        contents[2 * i] = words[i] & 1;
        contents[2 * i + 1] = words[i] & 2;
    }
    const struct bm_circuit *c = memory_circuit(style, rows, contents);
    struct bm_packing packing = bm_pack(c);
    struct bm_layout *layout = bm_layout_new(ctx, c, 20, 10);
    REQUIRE(bm_place(layout, &packing, NULL, 1));
    const struct bm_wiring *wiring = bm_route(ctx, layout, BM_ROUTING_SWEEPS, 1);
    REQUIRE(wiring->excess == 0);
    struct bm_simulator *s =
        simulator_for(bm_configure(ctx, wiring, new_array(20, 10, IN_BITS, WIDTH)).array);

    int wrong = 0;
    int checked = 0;
    for (int cycle = 0, expected = -1, next = 0; cycle < 6000; cycle++) {
        /* The data and the two enables are random, but for spells at full rate. */
        uint32_t in = bm_random_below(&random, 16) | (cycle / 50 % 2 ? 1 << WRITE | 1 << READ : 0);
        int from = (int)bm_random_below(&random, (uint32_t)rows);
        if (style == RING && bm_random_below(&random, 2))
            from = (next + rows - from % 4) % rows;
        int to = style == RING          ? next
                 : style == ONE_ADDRESS ? from
                                        : (int)bm_random_below(&random, (uint32_t)rows);
        bm_simulator_drive(s, BM_S_DATA, in | (uint32_t)from << FROM | (uint32_t)to << TO);
        REQUIRE(bm_simulator_settle(s));
        checked += expected >= 0;
        wrong += expected >= 0 && bm_simulator_read(s, BM_M_DATA) != (uint32_t)expected;
        bm_simulator_clock(s, false);
        if (in >> READ & 1)
            expected = words[from];
        if (style != ROM && in >> WRITE & 1) {
            words[to] = (int)(in & 3);
            next = (next + 1) % rows;
        }
    }
    CU_ASSERT(checked > 4000);
    CU_ASSERT_EQUAL(wrong, 0);
}

TEST(roms_of_whole_and_partial_banks)
{
    static const int depths[] = {2, 5, 256, 257, 600, 1024};
    for (size_t i = 0; i < G_N_ELEMENTS(depths); i++)
        check_memory(ROM, depths[i]);
}

TEST(single_port_rams_read_before_they_write)
{
    check_memory(ONE_ADDRESS, 2);
    check_memory(ONE_ADDRESS, 600);
}

TEST(rings_read_and_write_in_one_cycle)
{
    check_memory(RING, 4);
    check_memory(RING, 8);
    check_memory(RING, 1024);
}

TEST(other_memories_become_registers)
{
    check_memory(TWO_ADDRESSES, 6);
}

/* Random tables, in which every table feeds every column. Asynchronous ones ignore the right half
 * towards the right, and the left half towards the left but at the far edge, so there is no loop.
 */
static struct bm_array *random_array(struct bm_random *random)
{
    struct bm_array *array = new_array(4, 2, 2 * BM_HALF_WIRES, 2 * BM_HALF_WIRES);
    for (int i = 0; i < 8; i++) {
        struct bm_mlut_tile *tile = &array->tiles[i];
        *tile = (struct bm_mlut_tile){
            .ram_columns = i % 3 ? 0x8421 : 0, .ram_half = i % 2, .ram_address_mask = 0x29};
        for (int row = 0; row < BM_TABLE_ROWS; row++) {
            uint64_t sparse = bm_random_bits(random);
            sparse &= bm_random_bits(random);
            tile->async[0][row] = (uint16_t)sparse;
            tile->async[1][row] = (uint16_t)(sparse >> 16 & 0xff);
            tile->sync[0][row] = (uint16_t)(sparse >> 32);
            tile->sync[1][row] = (uint16_t)(sparse >> 48);
            tile->async[0][row] &= i >= 6 ? 0xffff : 0xff00;
        }
    }
    for (int bit = 0; bit < 2 * BM_HALF_WIRES; bit++) {
        array->pins[array->n_pins++] = (struct bm_pin){BM_S_DATA, bit, bit % 8, bit / 8};
        array->pins[array->n_pins++] = (struct bm_pin){BM_M_DATA, bit, bit % 8, bit / 8};
    }
    return array;
}

struct plain_tile {
    struct bm_mlut_tile tables;
    unsigned address[2], word, out;
};

static void settle_plainly(struct plain_tile *tiles, const struct bm_array *array, uint32_t in)
{
    for (int i = 0; i < 8 * 12; i++) {
        struct plain_tile *t = &tiles[i % 8];
        unsigned wires = i % 8 < 2 ? in >> 8 * (i % 8) & 0xff : 0;
        for (int side = 0; side < BM_SIDES; side++) {
            int next = bm_neighbour(array, i % 8, side);
            wires |= next < 0 ? 0 : (tiles[next].out >> 4 * (3 - side) & 15) << 4 * side;
        }
        t->out = t->word;
        for (int half = 0; half < 2; half++) {
            t->address[half] = wires >> 8 * half & 0xff;
            t->out |= t->tables.async[half][t->address[half]] &
                      ~(half == t->tables.ram_half ? 0 : t->tables.ram_columns);
        }
    }
}

static void clock_plainly(struct plain_tile *t)
{
    struct bm_mlut_tile *m = &t->tables;
    int other = !m->ram_half;
    uint16_t *row = &m->sync[m->ram_half][t->address[m->ram_half] & m->ram_address_mask];
    unsigned write = m->sync[other][t->address[other]] & m->ram_columns;
    t->word = ((m->sync[0][t->address[0]] | m->sync[1][t->address[1]]) & ~m->ram_columns) |
              (*row & m->ram_columns);
    *row = (uint16_t)((*row & ~write) | (m->async[other][t->address[other]] & write));
}

TEST(the_simulator_runs_any_tables)
{
    struct bm_random random = {7};
    const struct bm_array *array = random_array(&random);
    struct bm_simulator *s = simulator_for(array);
    struct plain_tile tiles[8];
    for (int i = 0; i < 8; i++)
        tiles[i] = (struct plain_tile){.tables = array->tiles[i]};
    int wrong = 0;
    for (int cycle = 0; cycle < 2000; cycle++) {
        uint32_t in = bm_random_below(&random, 1 << 16);
        bool reset = cycle % 100 == 99;
        bm_simulator_drive(s, BM_S_DATA, in);
        REQUIRE(bm_simulator_settle(s));
        settle_plainly(tiles, array, in);
        wrong +=
            bm_simulator_read(s, BM_M_DATA) != ((tiles[0].out & 0xff) | (tiles[1].out & 0xff) << 8);
        bm_simulator_clock(s, reset);
        for (int i = 0; i < 8; i++) {
            if (reset)
                tiles[i].word = 0;
            else
                clock_plainly(&tiles[i]);
        }
    }
    CU_ASSERT_EQUAL(wrong, 0);
}

TEST(the_simulator_notices_oscillation)
{
    struct bm_array *array = new_array(2, 1, 1, 1);
    for (int row = 0; row < BM_TABLE_ROWS; row++) {
        array->tiles[0].async[1][row] = row & 0x10 ? 0 : 0x1000;
        array->tiles[1].async[0][row] = row & 1;
    }
    CU_ASSERT(!bm_simulator_settle(simulator_for(array)));
}

TEST(damaged_images_are_refused_or_safe)
{
    struct bm_random random = {3};
    struct bm_array *array = random_array(&random);
    array->n_pins = 0;
    array->out_bits = 1;
    for (int port = 0; port < BM_ARRAY_PORTS; port++)
        array->pins[array->n_pins++] = (struct bm_pin){port, 0, port % 8, 1};
    size_t size = bm_image_size(array);
    uint8_t *image = BM_NEW(ctx, uint8_t, size);
    bm_encode_array(array, image);
    const char *fault;
    const struct bm_array *copy =
        bm_own(ctx, bm_decode_array(image, size, &fault), (GDestroyNotify)bm_array_free);
    REQUIRE(copy);
    CU_ASSERT(memcmp(copy->tiles, array->tiles, 8 * sizeof *array->tiles) == 0);
    CU_ASSERT(!bm_decode_array(image, size - 1, &fault) && !bm_decode_array(image, 3, &fault));

    int refused = 0;
    for (int bit = 0; bit < 8 * (16 + 8 * BM_ARRAY_PORTS + 6); bit++) {
        image[bit / 8] ^= 1 << bit % 8;
        copy = bm_own(ctx, bm_decode_array(image, size, &fault), (GDestroyNotify)bm_array_free);
        refused += !copy;
        if (copy)
            CU_ASSERT(bm_simulator_settle(simulator_for(copy)));
        image[bit / 8] ^= 1 << bit % 8;
    }
    CU_ASSERT(refused > 600);
}
