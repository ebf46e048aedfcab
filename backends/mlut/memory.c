/* A ROM is asynchronous tables behind a registered address: the design often has that register
 * already, and no data need be held while it stalls. A memory with one address is RAM columns. A
 * ring that is read and written at once is two such memories that take turns. Anything else, and
 * anything tiny, is registers. */
#include "backends/mlut/memory.h"

#include <string.h>

enum {
    MOST_REGISTER_ROWS = 4, /* in a ring; from 8 rows on, RAM takes fewer wires */
};

struct builder {
    struct bm_circuit *c;
    const struct bm_memory *memory;
    const struct bm_memory_port *read;
    bm_register_source *get_register;
    void *design;
};

static int *new_nets(const struct builder *b, int count)
{
    return BM_NEW(b->c->ctx, int, (size_t)count);
}

static int *registers(const struct builder *b, const int *data, int count, int enable)
{
    int *nets = new_nets(b, count);
    for (int i = 0; i < count; i++)
        nets[i] = b->get_register(b->design, data[i], enable);
    return nets;
}

static int delayed(const struct builder *b, int net)
{
    return b->get_register(b->design, net, BM_HIGH);
}

static int *muxes(const struct builder *b, int select, const int *low, const int *high, int count)
{
    int *nets = new_nets(b, count);
    for (int i = 0; i < count; i++)
        nets[i] = bm_add_mux(b->c, select, low[i], high[i]);
    return nets;
}

static int banks_for(int rows)
{
    return (rows + BM_TABLE_ROWS - 1) / BM_TABLE_ROWS;
}

static int *add_rom(const struct builder *b)
{
    const struct bm_memory *m = b->memory;
    const int *address = registers(b, b->read->address, m->address_bits, b->read->enable[0]);
    struct bm_cell blank = {BM_CELL_ROM, .n_in = MIN(m->address_bits, BM_HALF_WIRES)};
    memcpy(blank.in, address, (size_t)blank.n_in * sizeof *address);
    int banks = banks_for(m->rows);
    int *columns = new_nets(b, banks);
    int *word = new_nets(b, m->width);
    for (int bit = 0; bit < m->width; bit++) {
        for (int bank = 0; bank < banks; bank++) {
            /* A short bank repeats, so that it needs no more address bits than it has rows for. */
            int rows = MIN(m->rows - bank * BM_TABLE_ROWS, BM_TABLE_ROWS);
            int period = rows > 1 ? 1 << g_bit_storage((gulong)rows - 1) : 1;
            struct bm_cell column = blank;
            for (int row = 0; row < 1 << blank.n_in; row++) {
                int64_t at = bank * BM_TABLE_ROWS + MIN(row % period, rows - 1);
                bm_set_truth_row(&column.truth, (unsigned)row, m->contents[at * m->width + bit]);
            }
            columns[bank] = bm_add_cell(b->c, column);
        }
        word[bit] = bm_add_selector(b->c, columns, banks, address + blank.n_in);
    }
    return word;
}

/* A single-port memory that reads on every clock. */
struct ram {
    int rows, address_bits;
    const int *address;
};

static int add_ram_bit(const struct builder *b, const struct ram *ram, int data, int write)
{
    int low_bits = MIN(ram->address_bits, BM_HALF_WIRES);
    int high_bits = ram->address_bits - low_bits;
    struct bm_cell column = {BM_CELL_RAM, BM_RAM_ADDRESS + low_bits, .in[BM_RAM_DATA] = data};
    memcpy(column.in + BM_RAM_ADDRESS, ram->address, (size_t)low_bits * sizeof(int));
    int banks = banks_for(ram->rows);
    int *columns = new_nets(b, banks);
    for (int bank = 0; bank < banks; bank++) {
        column.in[BM_RAM_WRITE] =
            bm_add_decoder(b->c, ram->address + low_bits, high_bits, bank, write);
        columns[bank] = bm_add_cell(b->c, column);
    }
    return bm_add_selector(b->c, columns, banks,
                           registers(b, ram->address + low_bits, high_bits, BM_HIGH));
}

/* Holds a word that is fresh on every clock, from one enabled read to the next. */
static int *hold(const struct builder *b, int *word)
{
    if (b->read->enable[0] == BM_HIGH)
        return word;
    int is_fresh = delayed(b, b->read->enable[0]);
    for (int bit = 0; bit < b->memory->width; bit++) {
        int held = bm_add_register(b->c, word[bit], is_fresh);
        word[bit] = b->c->cells[held].in[0];
    }
    return word;
}

static int *add_single_port(const struct builder *b)
{
    const struct bm_memory *m = b->memory;
    struct ram ram = {m->rows, m->address_bits, b->read->address};
    int *word = new_nets(b, m->width);
    for (int bit = 0; bit < m->width; bit++)
        word[bit] = add_ram_bit(b, &ram, m->writes->data[bit], m->writes->enable[bit]);
    return hold(b, word);
}

static int add_equality(struct bm_circuit *c, const int *x, const int *y, int bits, int enable)
{
    for (int i = 0; i < bits; i++)
        enable = bm_add_cell(c, bm_logic(0x90, 3, (int[]){x[i], y[i], enable}));
    return enable;
}

/* Each of two copies holds pairs of rows. The write of an odd row stores its pair in the first
 * copy, and the next cycle stores it in the second. Pairs are at least two cycles apart, so a read
 * always finds a copy that is idle and whole. An even row that awaits its partner is in a register.
 */
static int *add_ring(const struct builder *b)
{
    struct bm_circuit *c = b->c;
    const struct bm_memory *m = b->memory;
    const int *to = m->writes->address;
    const int *from = b->read->address;
    int bits = m->address_bits - 1;
    int write_first = bm_add_and(c, m->writes->enable[0], to[0]);
    int write_second = delayed(b, write_first);
    int write_even = bm_add_decoder(c, to, 1, 0, m->writes->enable[0]);
    const int *even = registers(b, m->writes->data, m->width, write_even);
    const int *old_pair = registers(b, to + 1, bits, BM_HIGH);
    struct ram first = {m->rows / 2, bits, muxes(b, write_second, to + 1, from + 1, bits)};
    struct ram second = {m->rows / 2, bits, muxes(b, write_second, from + 1, old_pair, bits)};

    int awaits = add_equality(c, to + 1, from + 1, bits, bm_add_decoder(c, from, 1, 0, to[0]));
    int select[] = {delayed(b, from[0]), delayed(b, write_second)};
    int *word = new_nets(b, m->width);
    for (int bit = 0; bit < m->width; bit++) {
        int odd = m->writes->data[bit];
        int rows[4];
        rows[0] = add_ram_bit(b, &second, even[bit], write_second);
        rows[1] = add_ram_bit(b, &second, delayed(b, odd), write_second);
        rows[2] = add_ram_bit(b, &first, even[bit], write_first);
        rows[3] = add_ram_bit(b, &first, odd, write_first);
        word[bit] = bm_add_selector(c, rows, 4, select);
    }
    return hold(b, muxes(b, delayed(b, awaits), word, even, m->width));
}

static int add_stored_bit(const struct builder *b, int row, int bit)
{
    const struct bm_memory *m = b->memory;
    int data = m->writes->data[bit];
    int write = BM_LOW;
    for (const struct bm_memory_port *port = m->writes; port < m->writes + m->n_writes; port++) {
        int chosen = bm_add_decoder(b->c, port->address, m->address_bits, row, port->enable[bit]);
        data = bm_add_mux(b->c, chosen, data, port->data[bit]);
        write = bm_add_mux(b->c, chosen, write, BM_HIGH);
    }
    return bm_add_register(b->c, data, write);
}

static int *add_registers(const struct builder *b)
{
    const struct bm_memory *m = b->memory;
    int *word = new_nets(b, m->width);
    int *rows = new_nets(b, m->rows);
    for (int bit = 0; bit < m->width; bit++) {
        for (int row = 0; row < m->rows; row++)
            rows[row] = add_stored_bit(b, row, bit);
        word[bit] = bm_add_selector(b->c, rows, m->rows, b->read->address);
    }
    return registers(b, word, m->width, b->read->enable[0]);
}

static bool has_one_address(const struct bm_memory *m, const struct bm_memory_port *read)
{
    return m->n_writes == 1 &&
           memcmp(m->writes->address, read->address, (size_t)m->address_bits * sizeof(int)) == 0;
}

void bm_add_memory(struct bm_circuit *c, const struct bm_memory *memory,
                   const struct bm_memory_port *read, bm_register_source *get_register,
                   void *design)
{
    const struct builder b = {c, memory, read, get_register, design};
    bool is_ring = memory->is_ring && memory->n_writes == 1 && memory->rows > MOST_REGISTER_ROWS &&
                   memory->rows == INT64_C(1) << memory->address_bits;
    const int *word = memory->n_writes == 0           ? add_rom(&b)
                      : has_one_address(memory, read) ? add_single_port(&b)
                      : is_ring                       ? add_ring(&b)
                                                      : add_registers(&b);
    for (int bit = 0; bit < memory->width; bit++)
        c->cells[read->data[bit]] = bm_buffer(word[bit]);
}
