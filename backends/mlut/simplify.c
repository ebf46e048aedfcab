/* One cycle of reset puts a design in a good state, whatever state it was in. So that state is
 * worked out here, from all zeros; the registers that it sets are stored inverted; and the design's
 * own reset is tied low. The fabric's reset then does the same job with no wires.
 *
 * The circuit is then copied until it stops shrinking. A copy maps each old net to a literal: a new
 * net times two, plus one if it is inverted. Tables absorb inversions and constants for nothing. */
#include "backends/mlut/simplify.h"

#include <string.h>

static void remove_reset(struct bm_circuit *c, int reset)
{
    g_autoptr(GArray) live = bm_live_cells(c);
    g_autofree bool *value = g_new0(bool, c->n_cells);
    c->cells[reset] = bm_logic(1, 0, NULL);
    for (guint i = 0; i < live->len; i++) {
        int net = g_array_index(live, int, i);
        const struct bm_cell *cell = &c->cells[net];
        unsigned row = 0;
        for (int k = 0; k < cell->n_in; k++)
            row |= (unsigned)value[cell->in[k]] << k;
        value[net] = bm_is_table(cell) && bm_truth_row(&cell->truth, row);
    }
    c->cells[reset] = bm_logic(0, 0, NULL);
    for (guint i = 0; i < live->len; i++) {
        int net = g_array_index(live, int, i);
        struct bm_cell cell = c->cells[net];
        if (cell.kind != BM_CELL_REGISTER || !value[cell.in[0]])
            continue;
        c->part = cell.part;
        cell.in[0] = bm_add_not(c, cell.in[0]);
        int inverted = bm_add_cell(c, cell);
        c->cells[net] = bm_logic(0x1, 1, &inverted);
        c->cells[net].part = cell.part;
    }
}

struct copy {
    const struct bm_circuit *from;
    struct bm_circuit *to;
    int *literal;
    GHashTable
        *known; /* a cell's bytes to its net: a new one for tables, and an old one for state */
};

/* The net that is known for a cell like this one, or else `net`, which then becomes that. */
static int known_as(struct copy *copy, struct bm_cell cell, int net)
{
    int key[2 + BM_CELL_INPUTS + sizeof cell.truth / sizeof(int)] = {cell.kind, cell.n_in};
    memcpy(key + 2, cell.in, (size_t)cell.n_in * sizeof *cell.in);
    memcpy(key + 2 + BM_CELL_INPUTS, &cell.truth, sizeof cell.truth);
    g_autoptr(GBytes) bytes = g_bytes_new(key, sizeof key);
    int known = GPOINTER_TO_INT(g_hash_table_lookup(copy->known, bytes));
    if (!known)
        g_hash_table_insert(copy->known, g_steal_pointer(&bytes), GINT_TO_POINTER(net));
    return known ? known : net;
}

static int add_table(struct copy *copy, struct bm_cell table)
{
    int net = known_as(copy, table, copy->to->n_cells);
    return net < copy->to->n_cells ? net : bm_add_cell(copy->to, table);
}

/* The table on the nets of `literals`, sorted, each once, and without those that are constant. */
static struct bm_cell substitute(const struct bm_cell *old, const int *literals)
{
    struct bm_cell cell = {.kind = old->kind};
    int place[BM_HALF_WIRES] = {0};
    for (int last = BM_LOW;;) {
        int next = INT32_MAX;
        for (int k = 0; k < old->n_in; k++)
            if (literals[k] / 2 > last)
                next = MIN(next, literals[k] / 2);
        if (next == INT32_MAX)
            break;
        last = cell.in[cell.n_in++] = next;
    }
    for (int k = 0; k < old->n_in; k++)
        for (place[k] = 0; place[k] < cell.n_in && cell.in[place[k]] != literals[k] / 2;)
            place[k]++;
    for (unsigned row = 0; row < 1U << cell.n_in; row++) {
        unsigned old_row = 0;
        for (int k = 0; k < old->n_in; k++)
            old_row |= ((row >> place[k] ^ (unsigned)literals[k]) & 1) << k;
        bm_set_truth_row(&cell.truth, row, bm_truth_row(&old->truth, old_row));
    }
    return cell;
}

static bool depends_on(const struct bm_cell *table, int input)
{
    for (unsigned row = 0; row < 1U << table->n_in; row++)
        if (bm_truth_row(&table->truth, row) != bm_truth_row(&table->truth, row ^ 1U << input))
            return true;
    return false;
}

static int copy_table(struct copy *copy, const struct bm_cell *old)
{
    int literals[BM_HALF_WIRES] = {0};
    for (int k = 0; k < old->n_in; k++)
        literals[k] = copy->literal[old->in[k]];
    struct bm_cell cell = substitute(old, literals);
    for (int k = 0; k < cell.n_in; k++)
        literals[k] = depends_on(&cell, k) ? 2 * cell.in[k] : BM_LOW;
    cell = substitute(&cell, literals);
    if (cell.n_in > 1)
        return 2 * add_table(copy, cell);
    return 2 * cell.in[0] + bm_truth_row(&cell.truth, 0);
}

static int copy_other(struct copy *copy, int net)
{
    const struct bm_cell *old = &copy->from->cells[net];
    if (old->kind == BM_CELL_REGISTER && (old->in[0] == BM_LOW || old->in[0] == net))
        return BM_LOW;
    int same = bm_is_port(old) ? net : known_as(copy, *old, net);
    return same == net ? 2 * bm_add_cell(copy->to, *old) : copy->literal[same];
}

static int net_of(struct copy *copy, int literal)
{
    int net = literal / 2;
    if (net == BM_LOW)
        return literal;
    return literal % 2 ? add_table(copy, bm_logic(0x1, 1, &net)) : net;
}

/* Gives state and outputs their new inputs. A RAM keeps each address bit that varies, once. */
static void connect_inputs(struct copy *copy, int net)
{
    struct bm_cell cell = copy->to->cells[net];
    copy->to->part = cell.part;
    int count = 0;
    for (int k = 0; k < cell.n_in; k++) {
        int literal = copy->literal[cell.in[k]];
        bool is_needed = k < BM_RAM_ADDRESS || literal / 2 != BM_LOW;
        int input = k < BM_RAM_ADDRESS ? net_of(copy, literal) : literal / 2;
        for (int i = BM_RAM_ADDRESS; i < count; i++)
            is_needed &= cell.in[i] != input;
        if (is_needed)
            cell.in[count++] = input;
    }
    cell.n_in = count;
    copy->to->cells[net] = cell;
}

static struct bm_circuit *copy_circuit(const struct bm_circuit *c)
{
    g_autoptr(GArray) live = bm_live_cells(c);
    g_autofree int *literal = g_new0(int, c->n_cells);
    g_autoptr(GHashTable) known =
        g_hash_table_new_full(g_bytes_hash, g_bytes_equal, (GDestroyNotify)g_bytes_unref, NULL);
    struct copy copy = {c, bm_circuit_new(c->ctx), literal, known};
    for (guint i = 0; i < live->len; i++) {
        int net = g_array_index(live, int, i);
        const struct bm_cell *old = &c->cells[net];
        copy.to->part = old->part;
        literal[net] = bm_is_table(old) ? copy_table(&copy, old) : copy_other(&copy, net);
    }
    for (int net = 0; net < copy.to->n_cells; net++)
        if (!bm_is_table(&copy.to->cells[net]))
            connect_inputs(&copy, net);
    return copy.to;
}

struct bm_circuit *bm_simplify_circuit(struct bm_circuit *c, int reset)
{
    remove_reset(c, reset);
    int before;
    do {
        before = c->n_cells;
        c = copy_circuit(c);
    } while (c->n_cells < before);
    bm_index_readers(c);
    return c;
}
