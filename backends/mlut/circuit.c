/* Building circuits, and walking them. */
#include "backends/mlut/circuit.h"

static void free_circuit(void *data)
{
    g_free(((struct bm_circuit *)data)->cells);
    g_free(data);
}

struct bm_circuit *bm_circuit_new(struct bm_ctx *ctx)
{
    struct bm_circuit *c = bm_own(ctx, g_new0(struct bm_circuit, 1), free_circuit);
    c->ctx = ctx;
    bm_add_cell(c, bm_logic(0, 0, NULL));
    bm_add_cell(c, bm_logic(1, 0, NULL));
    return c;
}

int bm_add_cell(struct bm_circuit *c, struct bm_cell cell)
{
    if (c->n_cells == c->room) {
        c->room = 2 * c->room + 64;
        c->cells = g_renew(struct bm_cell, c->cells, c->room);
    }
    cell.part = c->part;
    c->cells[c->n_cells] = cell;
    return c->n_cells++;
}

struct bm_cell bm_logic(uint64_t truth, int n_in, const int *in)
{
    struct bm_cell cell = {BM_CELL_LOGIC, n_in, .truth = {{truth}}};
    for (int i = 0; i < n_in; i++)
        cell.in[i] = in[i];
    return cell;
}

struct bm_cell bm_buffer(int net)
{
    return bm_logic(0x2, 1, &net);
}

int bm_add_and(struct bm_circuit *c, int a, int b)
{
    return bm_add_cell(c, bm_logic(0x8, 2, (int[]){a, b}));
}

int bm_add_not(struct bm_circuit *c, int a)
{
    return bm_add_cell(c, bm_logic(0x1, 1, &a));
}

int bm_add_mux(struct bm_circuit *c, int select, int if_low, int if_high)
{
    return bm_add_cell(c, bm_logic(0xca, 3, (int[]){if_low, if_high, select}));
}

int bm_add_register(struct bm_circuit *c, int data, int enable)
{
    int held = bm_add_cell(c, (struct bm_cell){BM_CELL_REGISTER, .n_in = 1});
    int next = bm_add_mux(c, enable, held, data);
    c->cells[held].in[0] = next;
    return held;
}

int bm_add_selector(struct bm_circuit *c, int *nets, int count, const int *select)
{
    static const uint64_t one_of_four = 0xff00f0f0ccccaaaa;
    for (; count > 1; count = (count + 3) / 4, select += 2) {
        for (int i = 0; i < count; i += 4) {
            int n = MIN(count - i, 4);
            const int *d = nets + i;
            int in[] = {d[0], d[1 % n], d[2 % n], d[n == 3 ? 2 : 3 % n], select[0], BM_LOW};
            if (n > 2)
                in[5] = select[1];
            nets[i / 4] = bm_add_cell(c, bm_logic(one_of_four, 6, in));
        }
    }
    return nets[0];
}

int bm_add_decoder(struct bm_circuit *c, const int *address, int bits, int64_t value, int enable)
{
    /* From the top, in pairs, so that a memory's decoders share all but their last cells. */
    for (int n; bits > 0; bits -= n) {
        n = MIN(bits, 2);
        int in[] = {enable, address[bits - n], address[bits - 1]};
        int64_t digit = value >> (bits - n) & ((1 << n) - 1);
        enable = bm_add_cell(c, bm_logic(UINT64_C(2) << 2 * digit, n + 1, in));
    }
    return enable;
}

struct walk {
    const struct bm_circuit *c;
    GArray *order, *stack;
    int8_t *next_input; /* 0 until a cell is met; then one more than the input to visit next */
};

/* Lists a cell, after the tables that it reads unless it is state, whose inputs come later. */
static void visit(struct walk *w, int root)
{
    if (w->next_input[root])
        return;
    w->next_input[root] = 1;
    g_array_append_val(w->stack, root);
    while (w->stack->len) {
        int top = g_array_index(w->stack, int, w->stack->len - 1);
        const struct bm_cell *cell = &w->c->cells[top];
        if (!bm_is_table(cell) || w->next_input[top] > cell->n_in) {
            g_array_append_val(w->order, top);
            w->stack->len--;
            continue;
        }
        int input = cell->in[w->next_input[top]++ - 1];
        if (!w->next_input[input]) {
            w->next_input[input] = 1;
            g_array_append_val(w->stack, input);
        }
    }
}

GArray *bm_live_cells(const struct bm_circuit *c)
{
    g_autoptr(GArray) stack = g_array_new(FALSE, FALSE, sizeof(int));
    g_autofree int8_t *next_input = g_new0(int8_t, c->n_cells);
    struct walk w = {c, g_array_new(FALSE, FALSE, sizeof(int)), stack, next_input};
    for (int i = 0; i < c->n_cells; i++)
        if (c->cells[i].kind == BM_CELL_OUTPUT)
            visit(&w, i);
    for (guint i = 0; i < w.order->len; i++) {
        const struct bm_cell *cell = &c->cells[g_array_index(w.order, int, i)];
        for (int k = 0; k < cell->n_in; k++)
            visit(&w, cell->in[k]);
    }
    return w.order;
}

void bm_index_readers(struct bm_circuit *c)
{
    int *first = c->first_reader = BM_NEW(c->ctx, int, (size_t)c->n_cells + 1);
    for (int i = 0; i < c->n_cells; i++)
        for (int k = 0; k < c->cells[i].n_in; k++)
            first[c->cells[i].in[k]]++;
    for (int i = 0; i < c->n_cells; i++)
        first[i + 1] += first[i];
    c->readers = BM_NEW(c->ctx, struct bm_reader, (size_t)first[c->n_cells]);
    for (int i = c->n_cells - 1; i >= 0; i--)
        for (int k = 0; k < c->cells[i].n_in; k++)
            c->readers[--first[c->cells[i].in[k]]] = (struct bm_reader){i, k};
}
