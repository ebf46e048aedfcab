/* Event-driven. A signal that changes flips a bit in each of its readers' addresses, and marks
 * them. Marked tables are looked up in dependency order, so each is looked up at most once, unless
 * the tables form a loop. Nodes are numbered by that order here: their ranks. Clocked ones come
 * last. */
#include "backends/mlut/simulator.h"

#include <stdlib.h>

#include "backends/mlut/decompile.h"

/* An array oscillates if it takes more than this many look-ups for each table to settle. */
enum { PATIENCE = 256 };

struct reader {
    uint32_t rank : 24, bit : 8;
};

struct state {
    uint16_t *table; /* its own columns, by the address bits that it has */
    int signals;     /* the first of its 16 */
    uint16_t word, next_word;
};

struct bm_simulator {
    const struct bm_array *array;
    struct bm_table_network network;
    int *rank; /* of each node */
    int n_async, first_clocked, n_ranks;
    int *rams, n_rams; /* nodes */
    int *first_reader; /* of each signal */
    struct reader *readers;
    uint16_t *tables;

    /* By rank. */
    struct state *states;
    uint8_t *addresses;
    uint64_t *marks;
    int *changed;
};

static int node_of(int signal)
{
    return signal / BM_TILE_WIRES;
}

/* Depth first, with `changed` as the stack. */
static void rank_async(struct bm_simulator *s, int root)
{
    enum { ON_STACK = -2 };
    int depth = 0;
    s->changed[depth++] = root;
    s->rank[root] = ON_STACK;
    while (depth) {
        int top = s->changed[depth - 1];
        int before = depth;
        for (int bit = 0; bit < BM_HALF_WIRES && depth == before; bit++) {
            int signal = s->network.nodes[top].in[bit];
            if (signal >= 0 && s->rank[node_of(signal)] == -1 &&
                s->network.nodes[node_of(signal)].kind == BM_TABLE_ASYNC)
                s->rank[s->changed[depth++] = node_of(signal)] = ON_STACK;
        }
        if (depth == before)
            s->rank[s->changed[--depth]] = s->n_async++;
    }
}

static void rank_nodes(struct bm_simulator *s)
{
    const struct bm_table_node *nodes = s->network.nodes;
    for (int i = 0; i < s->network.n_nodes; i++)
        s->rank[i] = -1;
    for (int i = 0; i < s->network.n_nodes; i++)
        if (nodes[i].kind == BM_TABLE_ASYNC && s->rank[i] < 0)
            rank_async(s, i);
    s->n_ranks = s->first_clocked = (s->n_async + 63) / 64 * 64;
    for (int i = 0; i < s->network.n_nodes; i++) {
        if (nodes[i].kind != BM_TABLE_ASYNC)
            s->rank[i] = s->n_ranks++;
        if (nodes[i].kind == BM_TABLE_RAM)
            s->rams[s->n_rams++] = i;
    }
}

/* The address bits that a node keeps, packed together so that its table stays in the cache. */
static unsigned kept_bits(const struct bm_table_node *node)
{
    unsigned bits = 0;
    for (int bit = 0; bit < BM_HALF_WIRES; bit++)
        bits |= (unsigned)(node->in[bit] >= 0 || !node->table) << bit;
    return bits;
}

static size_t table_rows(const struct bm_table_node *node)
{
    return node->table ? (size_t)1 << __builtin_popcount(kept_bits(node)) : 0;
}

static void copy_tables(struct bm_simulator *s)
{
    uint16_t *table = s->tables;
    for (int i = 0; i < s->network.n_nodes; i++) {
        const struct bm_table_node *node = &s->network.nodes[i];
        unsigned bits = kept_bits(node);
        s->states[s->rank[i]] =
            (struct state){node->kind <= BM_TABLE_RAM ? table : NULL, .signals = i * BM_TILE_WIRES};
        /* Counts through the subsets of `bits`. */
        for (size_t k = 0, row = 0; k < table_rows(node); k++, row = (row - bits) & bits)
            *table++ = node->table[row] & node->columns;
    }
}

static void index_readers(struct bm_simulator *s)
{
    const struct bm_table_node *nodes = s->network.nodes;
    for (int i = 0; i < s->network.n_nodes; i++)
        for (int bit = 0; bit < BM_HALF_WIRES; bit++)
            if (nodes[i].in[bit] >= 0)
                s->first_reader[nodes[i].in[bit]]++;
    for (int i = 0; i < s->network.n_nodes * BM_TILE_WIRES; i++)
        s->first_reader[i + 1] += s->first_reader[i];
    for (int i = 0; i < s->network.n_nodes; i++) {
        unsigned bits = kept_bits(&nodes[i]);
        for (int bit = 0; bit < BM_HALF_WIRES; bit++)
            if (nodes[i].in[bit] >= 0)
                s->readers[--s->first_reader[nodes[i].in[bit]]] =
                    (struct reader){s->rank[i], 1U << __builtin_popcount(bits & ((1U << bit) - 1))};
    }
}

static void mark(struct bm_simulator *s, unsigned rank)
{
    s->marks[rank / 64] |= UINT64_C(1) << rank % 64;
}

struct bm_simulator *bm_simulator_new(const struct bm_array *array)
{
    struct bm_simulator *s = calloc(1, sizeof *s);
    if (!s)
        return NULL;
    s->array = array;
    s->network = bm_decompile(array);
    size_t most = (size_t)s->network.n_nodes + 64;
    size_t rows = 1;
    for (int i = 0; s->network.nodes && i < s->network.n_nodes; i++)
        rows += table_rows(&s->network.nodes[i]);
    if (!s->network.nodes || most >> 24 || !(s->rank = calloc(most, sizeof *s->rank)) ||
        !(s->rams = calloc(most, sizeof *s->rams)) ||
        !(s->first_reader = calloc(most * BM_TILE_WIRES, sizeof *s->first_reader)) ||
        !(s->readers = calloc(most * BM_HALF_WIRES, sizeof *s->readers)) ||
        !(s->tables = calloc(rows, sizeof *s->tables)) ||
        !(s->states = calloc(most, sizeof *s->states)) || !(s->addresses = calloc(most, 1)) ||
        !(s->marks = calloc(most / 64 + 1, sizeof *s->marks)) ||
        !(s->changed = calloc(most, sizeof *s->changed))) {
        bm_simulator_free(s);
        return NULL;
    }
    rank_nodes(s);
    copy_tables(s);
    index_readers(s);
    for (int i = 0; i < s->network.n_nodes; i++)
        mark(s, (unsigned)s->rank[i]);
    return s;
}

void bm_simulator_free(struct bm_simulator *s)
{
    if (!s)
        return;
    void *parts[] = {s->network.nodes, s->rank,    s->rams,   s->first_reader,
                     s->readers,       s->tables,  s->states, s->addresses,
                     s->marks,         s->changed, s};
    for (size_t i = 0; i < sizeof parts / sizeof *parts; i++)
        free(parts[i]);
}

static inline void publish(struct bm_simulator *s, struct state *state, uint16_t word)
{
    uint8_t *restrict addresses = s->addresses;
    uint64_t *restrict marks = s->marks;
    const struct reader *readers = s->readers;
    const int *firsts = s->first_reader + state->signals;
    unsigned flips = state->word ^ word;
    state->word = word;
    for (; flips; flips &= flips - 1) {
        const int *first = firsts + __builtin_ctz(flips);
        for (int i = first[0], end = first[1]; i < end; i++) {
            struct reader reader = readers[i];
            addresses[reader.rank] ^= reader.bit;
            marks[reader.rank / 64] |= UINT64_C(1) << reader.rank % 64;
        }
    }
}

void bm_simulator_drive(struct bm_simulator *s, enum bm_array_port port, uint32_t value)
{
    for (int i = 0; i < 2; i++)
        publish(s, &s->states[s->rank[2 * port + i]], (uint16_t)(value >> i * BM_TILE_WIRES));
}

bool bm_simulator_settle(struct bm_simulator *s)
{
    int64_t left = (int64_t)PATIENCE * s->n_async;
    for (int64_t before = -1; before != left;) {
        before = left;
        for (int group = 0; group < s->first_clocked / 64; group++) {
            for (uint64_t marks; (marks = s->marks[group]);) {
                int rank = 64 * group + __builtin_ctzll(marks);
                s->marks[group] = marks & (marks - 1);
                publish(s, &s->states[rank], s->states[rank].table[s->addresses[rank]]);
                if (--left < 0)
                    return false;
            }
        }
    }
    return true;
}

uint32_t bm_simulator_read(const struct bm_simulator *s, enum bm_array_port port)
{
    uint32_t value = 0;
    for (int bit = 0, bits = bm_port_bits(s->array, port); bit < bits; bit++) {
        int signal = s->network.outputs[port][bit];
        if (signal >= 0)
            value |=
                (uint32_t)(s->states[s->rank[node_of(signal)]].word >> signal % BM_TILE_WIRES & 1)
                << bit;
    }
    return value;
}

static void write_ram(struct bm_simulator *s, int node)
{
    const struct bm_mlut_tile *tile = s->network.nodes[node].tile;
    int rank = s->rank[node];
    uint8_t other = s->addresses[s->rank[node + 1]];
    uint16_t write = tile->sync[!tile->ram_half][other] & tile->ram_columns;
    uint16_t *row = &s->states[rank].table[s->addresses[rank]];
    uint16_t flips = (*row ^ tile->async[!tile->ram_half][other]) & write;
    *row ^= flips;
    if (flips)
        mark(s, (unsigned)rank);
}

static void clear_registers(struct bm_simulator *s)
{
    for (int rank = s->first_clocked; rank < s->n_ranks; rank++) {
        if (s->states[rank].table) {
            publish(s, &s->states[rank], 0);
            mark(s, (unsigned)rank);
        }
    }
}

void bm_simulator_clock(struct bm_simulator *s, bool reset)
{
    if (reset) {
        clear_registers(s);
        return;
    }
    int count = 0;
    for (int group = s->first_clocked / 64; 64 * group < s->n_ranks; group++) {
        for (uint64_t marks = s->marks[group]; marks; marks &= marks - 1) {
            int rank = 64 * group + __builtin_ctzll(marks);
            struct state *state = &s->states[rank];
            state->next_word = state->table ? state->table[s->addresses[rank]] : state->word;
            s->changed[count] = rank;
            count += state->next_word != state->word;
        }
        s->marks[group] = 0;
    }
    for (int i = 0; i < s->n_rams; i++)
        write_ram(s, s->rams[i]);
    for (int i = 0; i < count; i++)
        publish(s, &s->states[s->changed[i]], s->states[s->changed[i]].next_word);
}
