/* A design as cells that a tile can hold. Each cell drives one net, and the two share a number. */
#ifndef BM_BACKENDS_MLUT_CIRCUIT_H
#define BM_BACKENDS_MLUT_CIRCUIT_H

#include "backends/mlut/array.h"
#include "base/context.h"

enum bm_cell_kind {
    BM_CELL_LOGIC,
    BM_CELL_ROM,      /* logic whose table is a column of a memory */
    BM_CELL_REGISTER, /* takes its one input on every clock; 0 after reset */
    BM_CELL_RAM,      /* one column, with a registered output */
    BM_CELL_INPUT,
    BM_CELL_OUTPUT,
};

/* A RAM's inputs. The order of its address bits does not matter. */
enum { BM_RAM_DATA, BM_RAM_WRITE, BM_RAM_ADDRESS, BM_CELL_INPUTS = BM_RAM_ADDRESS + BM_HALF_WIRES };

/* Every circuit starts with these two constants. */
enum { BM_LOW, BM_HIGH };

/* A function of 8 inputs: input i is bit i of the row's number. */
struct bm_truth {
    uint64_t rows[BM_TABLE_ROWS / 64];
};

struct bm_cell {
    enum bm_cell_kind kind;
    int n_in, in[BM_CELL_INPUTS];
    int part;              /* of the design, for the floorplan */
    int port, bit;         /* of an input or output */
    struct bm_truth truth; /* of logic and ROM */
};

struct bm_circuit {
    struct bm_ctx *ctx;
    int n_cells, room;
    struct bm_cell *cells; /* moves as it grows */
    int part;              /* that new cells are given */

    /* After bm_index_readers(): net n is read by readers[first_reader[n]] up to first_reader[n +
     * 1]. */
    int *first_reader;
    struct bm_reader {
        int cell, input;
    } * readers;
};

static inline bool bm_truth_row(const struct bm_truth *truth, unsigned row)
{
    return truth->rows[row / 64] >> row % 64 & 1;
}

static inline void bm_set_truth_row(struct bm_truth *truth, unsigned row, bool value)
{
    truth->rows[row / 64] |= (uint64_t)value << row % 64;
}

/* Its output follows its inputs within the cycle. */
static inline bool bm_is_table(const struct bm_cell *cell)
{
    return cell->kind <= BM_CELL_ROM;
}

static inline bool bm_is_port(const struct bm_cell *cell)
{
    return cell->kind >= BM_CELL_INPUT;
}

static inline int bm_fanout(const struct bm_circuit *c, int net)
{
    return c->first_reader[net + 1] - c->first_reader[net];
}

#define BM_FOR_READERS(reader, c, net)                                           \
    for (const struct bm_reader *reader = (c)->readers + (c)->first_reader[net]; \
         reader < (c)->readers + (c)->first_reader[(net) + 1]; reader++)

struct bm_circuit *bm_circuit_new(struct bm_ctx *ctx);

/* Each returns the new cell's net. */
int bm_add_cell(struct bm_circuit *c, struct bm_cell cell);
int bm_add_and(struct bm_circuit *c, int a, int b);
int bm_add_not(struct bm_circuit *c, int a);
int bm_add_mux(struct bm_circuit *c, int select, int if_low, int if_high);

/* Logic of up to 6 inputs. */
struct bm_cell bm_logic(uint64_t truth, int n_in, const int *in);
struct bm_cell bm_buffer(int net);

/* A register that takes `data` while `enable` is high, and otherwise keeps its value. */
int bm_add_register(struct bm_circuit *c, int data, int enable);

/* One of `count` nets, by the number on `select`, which is no higher. Overwrites `nets`. */
int bm_add_selector(struct bm_circuit *c, int *nets, int count, const int *select);

/* High while `enable` is, and the `bits` nets of `address` hold `value`. */
int bm_add_decoder(struct bm_circuit *c, const int *address, int bits, int64_t value, int enable);

/* The cells that the outputs depend on, each table after the tables that it reads. */
GArray *bm_live_cells(const struct bm_circuit *c);

void bm_index_readers(struct bm_circuit *c);

#endif
