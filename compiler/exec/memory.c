/* Blocks are rectangles of time by memory, and the workspace is the height that they pack into.
 *
 * Each block goes at the lowest free offset, in an order that starts as largest first. While the
 * result is above the lower bound, the blocks that stick out move to the front and the packing is
 * tried again. Chains, which that can leave with holes, are tried from both ends as well.
 *
 * One such packing takes time in the square of the blocks that are alive at each call. Where that
 * is too long, as in an unrolled sequence, one walk through time gives each block the tightest
 * hole. */
#include "exec/memory.h"

enum { MAX_ROUNDS = 200, WORK_BUDGET = 1 << 23, MOST_CROWDED = 1 << 26 };

struct item {
    struct bm_block *block;
    size_t bytes, place;
    int seen; /* the last item that found it among its neighbours */
};

struct packing {
    struct item **order;
    int count, calls;
    size_t bound;
    GPtrArray **placed; /* for each call, the items alive at it that have a place */
    size_t work;
};

static struct bm_block *owner(struct bm_block *block)
{
    return block->same_as ? block->same_as : block;
}

static bool needs_place(const struct bm_block *block)
{
    return block->storage == BM_IN_WORKSPACE && block->first >= 0;
}

/* Blocks are listed in the order in which they are first written, so owners are known in time. */
static void work_in_place(const struct bm_plan *plan)
{
    for (guint i = 0; i < plan->blocks->len; i++) {
        struct bm_block *block = plan->blocks->pdata[i];
        for (int k = 0; k < block->n_may_overwrite && needs_place(block) && !block->same_as; k++) {
            struct bm_block *dying = owner(block->may_overwrite[k]);
            if (needs_place(dying) && dying->last == block->first && block->bytes <= dying->bytes) {
                block->same_as = dying;
                dying->last = block->last;
            }
        }
    }
}

static int by_place(const void *a, const void *b)
{
    const struct item *x = *(struct item *const *)a;
    const struct item *y = *(struct item *const *)b;
    return (x->place > y->place) - (x->place < y->place);
}

static int by_time(const void *a, const void *b)
{
    return (*(struct item *const *)a)->block->first - (*(struct item *const *)b)->block->first;
}

static int by_size(const void *a, const void *b)
{
    const struct item *x = *(struct item *const *)a;
    const struct item *y = *(struct item *const *)b;
    return x->bytes == y->bytes ? by_time(a, b) : x->bytes < y->bytes ? 1 : -1;
}

/* The placed items that are alive together with order[index], from the lowest up. */
static void find_neighbours(struct packing *p, int index, GPtrArray *neighbours)
{
    const struct bm_block *block = p->order[index]->block;
    g_ptr_array_set_size(neighbours, 0);
    for (int t = block->first; t <= block->last; t++) {
        p->work += p->placed[t]->len + 1;
        for (guint i = 0; i < p->placed[t]->len; i++) {
            struct item *other = p->placed[t]->pdata[i];
            if (other->seen != index)
                g_ptr_array_add(neighbours, other);
            other->seen = index;
        }
    }
    g_ptr_array_sort(neighbours, by_place);
}

/* Returns the height. With `both_ends`, an item that cannot lie on the floor hangs from the bound.
 */
static size_t pack(struct packing *p, bool both_ends)
{
    g_autoptr(GPtrArray) neighbours = g_ptr_array_new();
    size_t height = 0;
    for (int t = 0; t < p->calls; t++)
        g_ptr_array_set_size(p->placed[t], 0);
    for (int i = 0; i < p->count; i++) {
        struct item *item = p->order[i];
        find_neighbours(p, i, neighbours);
        size_t top = 0;
        item->place = 0;
        item->seen = -1;
        for (guint k = 0; k < neighbours->len; k++) {
            const struct item *other = neighbours->pdata[k];
            top = MAX(top, other->place + other->bytes);
            if (other->place < item->place + item->bytes)
                item->place = MAX(item->place, other->place + other->bytes);
        }
        if (both_ends && item->place > 0 && top + item->bytes <= p->bound)
            item->place = p->bound - item->bytes;
        for (int t = item->block->first; t <= item->block->last; t++)
            g_ptr_array_add(p->placed[t], item);
        height = MAX(height, item->place + item->bytes);
    }
    return height;
}

static void keep_if_better(const struct packing *p, size_t height, size_t *best)
{
    if (height >= *best)
        return;
    *best = height;
    for (int i = 0; i < p->count; i++)
        p->order[i]->block->place = p->order[i]->place;
}

static void promote_highest(struct packing *p, size_t height)
{
    for (int i = 0; i < p->count; i++) {
        struct item *item = p->order[i];
        if (item->place + item->bytes == height) {
            memmove(p->order + 1, p->order, (size_t)i * sizeof(struct item *));
            p->order[0] = item;
        }
    }
}

static size_t search(struct packing *p)
{
    size_t best = SIZE_MAX;
    qsort(p->order, (size_t)p->count, sizeof(struct item *), by_time);
    keep_if_better(p, pack(p, true), &best);
    qsort(p->order, (size_t)p->count, sizeof(struct item *), by_size);
    for (int round = 0; round < MAX_ROUNDS && best > p->bound && p->work < WORK_BUDGET; round++) {
        keep_if_better(p, pack(p, true), &best);
        size_t height = pack(p, false);
        keep_if_better(p, height, &best);
        promote_highest(p, height);
    }
    return best;
}

/* Free memory. No two holes touch, and the highest has no end. */
struct hole {
    size_t place, bytes;
};

struct holes {
    GTree *by_place, *by_size; /* the first owns them */
};

static int lower_hole(const void *a, const void *b, G_GNUC_UNUSED void *unused)
{
    const struct hole *x = a, *y = b;
    return (x->place > y->place) - (x->place < y->place);
}

static int smaller_hole(const void *a, const void *b)
{
    const struct hole *x = a, *y = b;
    return x->bytes == y->bytes ? lower_hole(a, b, NULL) : x->bytes < y->bytes ? -1 : 1;
}

static struct hole take_hole(struct holes *holes, GTreeNode *node)
{
    struct hole hole = *(struct hole *)g_tree_node_key(node);
    g_tree_remove(holes->by_size, &hole);
    g_tree_remove(holes->by_place, &hole);
    return hole;
}

static void add_hole(struct holes *holes, struct hole hole)
{
    if (hole.bytes == 0)
        return;
    GTreeNode *above =
        g_tree_lookup_node(holes->by_place, &(struct hole){.place = hole.place + hole.bytes});
    if (above)
        hole.bytes += take_hole(holes, above).bytes;
    above = g_tree_lower_bound(holes->by_place, &hole);
    GTreeNode *below = above ? g_tree_node_previous(above) : g_tree_node_last(holes->by_place);
    const struct hole *lower = below ? g_tree_node_key(below) : NULL;
    if (lower && lower->place + lower->bytes == hole.place) {
        hole.place = lower->place;
        hole.bytes += take_hole(holes, below).bytes;
    }
    struct hole *kept = g_memdup2(&hole, sizeof hole);
    g_tree_insert(holes->by_place, kept, NULL);
    g_tree_insert(holes->by_size, kept, NULL);
}

static int by_end(const void *a, const void *b)
{
    return (*(struct item *const *)a)->block->last - (*(struct item *const *)b)->block->last;
}

/* Returns the height. */
static size_t walk(struct packing *p)
{
    g_autoptr(GTree) places = g_tree_new_full(lower_hole, NULL, g_free, NULL);
    g_autoptr(GTree) sizes = g_tree_new(smaller_hole);
    struct holes holes = {places, sizes};
    add_hole(&holes, (struct hole){0, SIZE_MAX});
    g_autofree struct item **ending = g_memdup2(p->order, (size_t)p->count * sizeof(struct item *));
    qsort(p->order, (size_t)p->count, sizeof(struct item *), by_time);
    qsort(ending, (size_t)p->count, sizeof(struct item *), by_end);
    size_t height = 0;
    for (int i = 0, ended = 0; i < p->count; i++) {
        const struct item *item = p->order[i];
        for (; ending[ended]->block->last < item->block->first; ended++)
            add_hole(&holes, (struct hole){ending[ended]->block->place, ending[ended]->bytes});
        struct hole hole =
            take_hole(&holes, g_tree_lower_bound(sizes, &(struct hole){0, item->bytes}));
        add_hole(&holes, (struct hole){hole.place + item->bytes, hole.bytes - item->bytes});
        item->block->place = hole.place;
        height = MAX(height, hole.place + item->bytes);
    }
    return height;
}

static bool is_crowded(const struct packing *p)
{
    g_autofree int *change = g_new0(int, (size_t)p->calls + 1);
    for (int i = 0; i < p->count; i++) {
        change[p->order[i]->block->first]++;
        change[p->order[i]->block->last + 1]--;
    }
    int64_t alive = 0, work = 0;
    for (int t = 0; t < p->calls && work <= MOST_CROWDED; t++) {
        alive += change[t];
        work += alive * alive;
    }
    return work > MOST_CROWDED;
}

static size_t most_alive(const struct packing *p)
{
    g_autofree size_t *change = g_new0(size_t, (size_t)p->calls + 1);
    for (int i = 0; i < p->count; i++) {
        change[p->order[i]->block->first] += p->order[i]->bytes;
        change[p->order[i]->block->last + 1] -= p->order[i]->bytes;
    }
    size_t most = 0;
    size_t alive = 0;
    for (int t = 0; t < p->calls; t++) {
        alive += change[t];
        most = MAX(most, alive);
    }
    return most;
}

void bm_plan_memory(struct bm_program *program)
{
    const struct bm_plan *plan = program->plan;
    struct bm_ctx *scratch = bm_ctx_new();
    size_t align = (size_t)plan->isa->vector_bytes;
    work_in_place(plan);

    struct item *items = BM_NEW(scratch, struct item, plan->blocks->len);
    struct packing p = {.order = BM_NEW(scratch, struct item *, plan->blocks->len),
                        .calls = (int)plan->calls->len,
                        .placed = BM_NEW(scratch, GPtrArray *, plan->calls->len)};
    for (int t = 0; t < p.calls; t++)
        p.placed[t] = bm_list(scratch);
    for (guint i = 0; i < plan->blocks->len; i++) {
        struct bm_block *block = plan->blocks->pdata[i];
        items[i] = (struct item){block, .bytes = (block->bytes + align - 1) / align * align};
        if (needs_place(block) && !block->same_as)
            p.order[p.count++] = &items[i];
    }
    program->live_bytes = p.bound = most_alive(&p);
    program->workspace_bytes = is_crowded(&p) ? walk(&p) : search(&p);

    for (guint i = 0; i < plan->blocks->len; i++) {
        struct bm_block *block = plan->blocks->pdata[i];
        block->place = owner(block)->place;
    }
    bm_ctx_free(scratch);
}
