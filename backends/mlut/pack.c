/* A half's table has 16 outputs, and a chain of cells within it is one look-up, so cells cost
 * nothing and only the nets that cross a cluster's edge do. Columns of a memory are grouped by
 * address first. Then clusters merge in pairs, those that save the most crossings first. */
#include "backends/mlut/pack.h"

#include "backends/mlut/layout.h"

enum {
    MOST_INPUTS = 6, /* of a half's eight, which leaves two for nets that pass through */
    MOST_OUTPUTS = 6,
    ROM_COLUMNS = 16,
    RAM_COLUMNS = 4,
    MOST_CELLS = 32,
    NEAR_FANOUT = 24, /* readers of a wider net are not candidates just for sharing it */
    BEST_SCORE = 12,
    WORST_SCORE = -2,
};

/* Kept under its first cell. */
struct group {
    int size, last;
    int inputs, outputs;
    int changed; /* the round in which it last grew */
};

struct packer {
    const struct bm_circuit *c;
    struct group *groups;
    int *first, *next; /* cell of the same group; -1 ends */
    int *seen, stamp;  /* for each net */
};

/* The edge that groups a and b would have together; they may be the same. */
static struct group joined(struct packer *p, int a, int b)
{
    struct group sum = {0};
    p->stamp++;
    for (int cell = a, other = a == b ? -1 : b; cell >= 0; sum.size++) {
        const struct bm_cell *it = &p->c->cells[cell];
        for (const int *net = it->in; net < it->in + it->n_in; net++) {
            bool is_inside =
                (p->first[*net] == a || p->first[*net] == b) && bm_is_table(&p->c->cells[*net]);
            sum.inputs += !is_inside && p->seen[*net] != p->stamp;
            p->seen[*net] = p->stamp;
        }
        bool leaves = !bm_is_table(it);
        BM_FOR_READERS(reader, p->c, cell)
        {
            leaves |= p->first[reader->cell] != a && p->first[reader->cell] != b;
            if (leaves)
                break;
        }
        sum.outputs += leaves;
        cell = p->next[cell];
        if (cell < 0) {
            cell = other;
            other = -1;
        }
    }
    return sum;
}

static void merge(struct packer *p, int a, int b, int round)
{
    struct group sum = joined(p, a, b);
    sum.last = p->groups[b].last;
    sum.changed = round;
    p->next[p->groups[a].last] = b;
    for (int cell = b; cell >= 0; cell = p->next[cell])
        p->first[cell] = a;
    p->groups[a] = sum;
}

static bool is_column(const struct bm_cell *cell)
{
    return cell->kind == BM_CELL_RAM || (cell->kind == BM_CELL_ROM && cell->n_in > MOST_INPUTS);
}

/* By all inputs but a RAM's data. */
static int compare_ports(const struct bm_cell *a, const struct bm_cell *b)
{
    if (a->kind != b->kind || a->n_in != b->n_in)
        return a->kind != b->kind ? (int)a->kind - (int)b->kind : a->n_in - b->n_in;
    for (int k = a->kind == BM_CELL_RAM; k < a->n_in; k++)
        if (a->in[k] != b->in[k])
            return a->in[k] - b->in[k];
    return 0;
}

static int compare_columns(const void *a, const void *b, void *cells)
{
    const struct bm_cell *x = (const struct bm_cell *)cells + *(const int *)a;
    const struct bm_cell *y = (const struct bm_cell *)cells + *(const int *)b;
    int order = compare_ports(x, y);
    return order ? order : (int)(x - y);
}

static int first_reader(const struct bm_circuit *c, int net)
{
    return c->readers[c->first_reader[net]].cell;
}

/* Cells are numbered depth first, so the columns that one selector reads are adjacent. They stay
 * together. */
static void group_columns(struct packer *p)
{
    const struct bm_cell *cells = p->c->cells;
    g_autoptr(GArray) sorted = g_array_new(FALSE, FALSE, sizeof(int));
    for (int i = 0; i < p->c->n_cells; i++)
        if (is_column(&cells[i]))
            g_array_append_val(sorted, i);
    g_array_sort_with_data(sorted, compare_columns, (void *)cells);
    const int *columns = (const int *)(void *)sorted->data;
    for (int i = 1, head = 0, count = (int)sorted->len; i < count; i++) {
        int run = 1;
        while (i + run < count && run < 4 &&
               first_reader(p->c, columns[i + run]) == first_reader(p->c, columns[i]))
            run++;
        const struct bm_cell *cell = &cells[columns[i]];
        int room = cell->kind == BM_CELL_RAM ? RAM_COLUMNS : ROM_COLUMNS;
        if (i - head + run <= room && compare_ports(cell, &cells[columns[head]]) == 0)
            merge(p, columns[head], columns[i], 0);
        else
            head = i;
    }
}

static bool is_mergeable(const struct bm_cell *cell)
{
    return !is_column(cell) && !bm_is_port(cell);
}

struct choice {
    int partner, score;
};

static void consider(struct packer *p, int a, int cell, int round, struct choice *best)
{
    int b = p->first[cell];
    const struct group *x = &p->groups[a];
    const struct group *y = &p->groups[b];
    if (a == b || b == best->partner || y->changed == round || !is_mergeable(&p->c->cells[b]) ||
        x->size + y->size > MOST_CELLS)
        return;
    struct group sum = joined(p, a, b);
    int saved = x->inputs + y->inputs - sum.inputs;
    int absorbed = x->outputs + y->outputs - sum.outputs;
    int growth = sum.inputs - MAX(x->inputs, y->inputs);
    int score = 3 * saved + 5 * absorbed - growth + (growth <= 0 ? 2 : 0);
    if (sum.inputs <= MOST_INPUTS && sum.outputs <= MOST_OUTPUTS && score > best->score)
        *best = (struct choice){b, score};
}

static void consider_net(struct packer *p, int a, int net, int round, struct choice *best)
{
    consider(p, a, net, round, best);
    if (bm_fanout(p->c, net) <= NEAR_FANOUT)
        BM_FOR_READERS(reader, p->c, net)
    consider(p, a, reader->cell, round, best);
}

/* Merges each group at most once. True if any did. */
static bool merge_round(struct packer *p, int least_score, int round)
{
    bool merged = false;
    for (int a = 0; a < p->c->n_cells; a++) {
        if (p->first[a] != a || p->groups[a].changed == round || !is_mergeable(&p->c->cells[a]))
            continue;
        struct choice best = {-1, least_score - 1};
        for (int cell = a; cell >= 0; cell = p->next[cell]) {
            consider_net(p, a, cell, round, &best);
            for (int k = 0; k < p->c->cells[cell].n_in; k++)
                consider_net(p, a, p->c->cells[cell].in[k], round, &best);
        }
        if (best.partner >= 0)
            merge(p, a, best.partner, round);
        merged |= best.partner >= 0;
    }
    return merged;
}

static struct bm_packing list_clusters(const struct packer *p)
{
    const struct bm_circuit *c = p->c;
    struct bm_packing packing = {0, BM_NEW(c->ctx, struct bm_cluster, (size_t)c->n_cells),
                                 .cluster_of = BM_NEW(c->ctx, int, (size_t)c->n_cells)};
    for (int a = 0; a < c->n_cells; a++) {
        if (a <= BM_HIGH && bm_fanout(c, a) == 0) {
            packing.cluster_of[a] = -1;
        } else if (p->first[a] == a) {
            const struct group *group = &p->groups[a];
            for (int cell = a; cell >= 0; cell = p->next[cell])
                packing.cluster_of[cell] = packing.n_clusters;
            packing.clusters[packing.n_clusters++] =
                (struct bm_cluster){a, group->inputs, group->outputs, 1};
            packing.pins += group->inputs + group->outputs;
        }
    }
    return packing;
}

struct bm_packing bm_pack(const struct bm_circuit *c)
{
    size_t count = (size_t)c->n_cells;
    struct packer p = {c, BM_NEW(c->ctx, struct group, count), BM_NEW(c->ctx, int, count),
                       BM_NEW(c->ctx, int, count), .seen = BM_NEW(c->ctx, int, count)};
    for (int i = 0; i < c->n_cells; i++) {
        p.first[i] = i;
        p.next[i] = -1;
    }
    for (int i = 0; i < c->n_cells; i++) {
        p.groups[i] = joined(&p, i, i);
        p.groups[i].last = i;
    }
    group_columns(&p);
    for (int score = BEST_SCORE, round = 1; score >= WORST_SCORE; round++)
        if (!merge_round(&p, score, round))
            score--;
    return list_clusters(&p);
}
