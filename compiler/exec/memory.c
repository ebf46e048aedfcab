/* Blocks are rectangles of time by memory, and the workspace is the height that they pack into.
 *
 * Each block goes at the lowest free offset, in an order that starts as largest first. While the
 * result is above the lower bound, the blocks that stick out move to the front and the packing is
 * tried again. Chains, which that can leave with holes, are tried from both ends as well. */
#include "exec/memory.h"

enum { MAX_ROUNDS = 200, WORK_BUDGET = 1 << 23 };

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
    program->workspace_bytes = search(&p);

    for (guint i = 0; i < plan->blocks->len; i++) {
        struct bm_block *block = plan->blocks->pdata[i];
        block->place = owner(block)->place;
    }
    bm_ctx_free(scratch);
}
