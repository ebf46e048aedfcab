/* Building, copying and sweeping graphs. */
#include "ir/graph.h"

#include <inttypes.h>

/* Far above any network that fits a small device, and low enough to refuse in a second or two. */
enum { MAX_NODES = 1 << 19, MAX_FOLDED_MIB = 768 };

const struct bm_op bm_op_input = {.name = "input", .doc = "One of the graph's inputs."};
const struct bm_op bm_op_const = {.name = "const", .doc = "A tensor that is known in advance."};

static int compare_strings(const void *a, const void *b)
{
    return strcmp(a, b);
}

struct bm_graph *bm_graph_new(struct bm_ctx *ctx, const char *file, bm_evaluator *evaluate)
{
    struct bm_graph *g = BM_NEW(ctx, struct bm_graph, 1);
    *g = (struct bm_graph){.ctx = ctx, .file = file, .evaluate = evaluate, .loc.file = file};
    g->metadata = bm_own(ctx, g_tree_new(compare_strings), (GDestroyNotify)g_tree_unref);
    return g;
}

struct bm_graph *bm_graph_like(struct bm_ctx *ctx, const struct bm_graph *g)
{
    struct bm_graph *like = bm_graph_new(ctx, g->file, g->evaluate);
    for (GTreeNode *entry = g_tree_node_first(g->metadata); entry; entry = g_tree_node_next(entry))
        g_tree_insert(like->metadata, g_tree_node_key(entry), g_tree_node_value(entry));
    return like;
}

/* Makes room for one more entry, doubling whenever the count reaches a power of two. */
static void *grown(struct bm_ctx *ctx, void *array, int count, size_t size)
{
    if (count & (count - 1))
        return array;
    void *larger = bm_alloc(ctx, (size_t)MAX(2 * count, 1), size);
    return count ? memcpy(larger, array, (size_t)count * size) : larger;
}

static struct bm_node *insert(struct bm_graph *g, struct bm_node node)
{
    struct bm_node *n = bm_copy(g->ctx, &node, sizeof node);
    n->id = g->n_ids++;
    n->uses = 0;
    n->next = g->cursor;
    n->prev = g->cursor ? g->cursor->prev : g->last;
    *(n->prev ? &n->prev->next : &g->first) = n;
    *(n->next ? &n->next->prev : &g->last) = n;
    for (int i = 0; i < n->n_in; i++)
        n->in[i]->uses++;
    return n;
}

static struct bm_node *current(struct bm_node *n)
{
    while (n->replacement)
        n = n->replacement;
    return n;
}

struct bm_graph *bm_graph_clone(struct bm_ctx *ctx, const struct bm_graph *g)
{
    struct bm_graph *clone = bm_graph_like(ctx, g);
    g_autofree struct bm_node **copies = g_new0(struct bm_node *, (size_t)g->n_ids + 1);
    BM_FOR_NODES (n, g) {
        if (n->replacement)
            continue;
        struct bm_node copy = *n;
        copy.in = BM_NEW(ctx, struct bm_node *, (size_t)n->n_in);
        for (int i = 0; i < n->n_in; i++)
            copy.in[i] = copies[current(n->in[i])->id];
        copies[n->id] = insert(clone, copy);
    }
    for (int i = 0; i < g->n_inputs; i++) {
        clone->inputs = grown(ctx, clone->inputs, i, sizeof(struct bm_node *));
        clone->inputs[clone->n_inputs++] = copies[g->inputs[i]->id];
    }
    for (int i = 0; i < g->n_outputs; i++)
        bm_add_output(clone, g->outputs[i].name, copies[current(g->outputs[i].node)->id]);
    clone->isa = g->isa;
    return clone;
}

struct bm_node *bm_add_input(struct bm_graph *g, const char *name, struct bm_type type)
{
    if (!bm_type_check(g->ctx, &g->loc, &type))
        return NULL;
    struct bm_node *n = insert(g, (struct bm_node){&bm_op_input, .type = type, .loc = g->loc});
    n->loc.node = name;
    g->inputs = grown(g->ctx, g->inputs, g->n_inputs, sizeof(struct bm_node *));
    return g->inputs[g->n_inputs++] = n;
}

void bm_add_output(struct bm_graph *g, const char *name, struct bm_node *node)
{
    g->outputs = grown(g->ctx, g->outputs, g->n_outputs, sizeof *g->outputs);
    g->outputs[g->n_outputs++] = (struct bm_output){name, node};
    node->uses++;
}

struct bm_node *bm_const(struct bm_graph *g, struct bm_type type, const void *data)
{
    if (!bm_type_check(g->ctx, &g->loc, &type))
        return NULL;
    assert(data);
    return insert(g, (struct bm_node){&bm_op_const, .type = type, .data = data, .loc = g->loc});
}

static bool foldable(const struct bm_node *n)
{
    for (int i = 0; i < n->n_in; i++)
        if (!n->in[i]->data)
            return false;
    return !(n->op->traits & BM_NO_FOLD);
}

static struct bm_node *fold(struct bm_graph *g, const struct bm_node *n)
{
    size_t bytes = bm_type_bytes(&n->type);
    if (g->ctx->folded_bytes + bytes > (size_t)MAX_FOLDED_MIB << 20) {
        BM_FAIL(g, "the model's constants grow past the limit of %d MiB", MAX_FOLDED_MIB);
        return NULL;
    }
    g->ctx->folded_bytes += bytes;
    void *data = bm_alloc(g->ctx, bytes, 1);
    if (bytes)
        g->evaluate(n, data);
    return bm_const(g, n->type, data);
}

struct bm_node *bm_add(struct bm_graph *g, const struct bm_op *op, const void *attrs, int n_in,
                       struct bm_node *const *in)
{
    assert(op->infer);
    struct bm_node n = {op, BM_NEW(g->ctx, struct bm_node *, (size_t)n_in), n_in, .loc = g->loc};
    for (int i = 0; i < n_in; i++) {
        if (!in[i])
            return NULL;
        n.in[i] = current(in[i]);
    }
    if (g->n_ids >= MAX_NODES) {
        BM_FAIL(g, "the model grows past the limit of %d nodes", MAX_NODES);
        return NULL;
    }
    if (op->attrs_size) {
        void *kept =
            attrs ? bm_copy(g->ctx, attrs, op->attrs_size) : bm_op_default_attrs(g->ctx, op);
        bm_attrs_keep(g->ctx, op->attrs, kept);
        n.attrs = kept;
    }
    if (!bm_check_input_count(g, op, n_in) || !op->infer(g, &n) ||
        !bm_type_check(g->ctx, &g->loc, &n.type))
        return NULL;
    return foldable(&n) ? fold(g, &n) : insert(g, n);
}

struct bm_node *bm_add_like(struct bm_graph *g, const struct bm_node *n, struct bm_node *const *in)
{
    struct bm_loc loc = g->loc;
    g->loc = n->loc;
    struct bm_node *like = n->op == &bm_op_input ? bm_add_input(g, n->loc.node, n->type)
                           : n->data             ? bm_const(g, n->type, n->data)
                                                 : bm_add(g, n->op, n->attrs, n->n_in, in);
    g->loc = loc;
    return like;
}

bool bm_check_axis(struct bm_graph *g, int64_t *axis, int rank)
{
    if (*axis < -rank || *axis >= rank)
        return BM_FAIL(g, "axis %" PRId64 " is out of range for %d dimensions", *axis, rank);
    if (*axis < 0)
        *axis += rank;
    return true;
}

/* Takes back the uses that an unused node makes, and so on up through those that it alone used. */
static void release(struct bm_node *unused)
{
    g_autoptr(GPtrArray) stack = g_ptr_array_new();
    g_ptr_array_add(stack, unused);
    while (stack->len) {
        struct bm_node *n = g_ptr_array_steal_index(stack, stack->len - 1);
        n->released = true;
        for (int i = 0; i < n->n_in; i++) {
            struct bm_node *input = current(n->in[i]);
            if (--input->uses == 0 && !input->released)
                g_ptr_array_add(stack, input);
        }
    }
}

void bm_replace(G_GNUC_UNUSED struct bm_graph *g, struct bm_node *old, struct bm_node *new)
{
    new = current(new);
    assert(old != new && !old->replacement &&bm_same_type(&old->type, &new->type));
    new->uses += old->uses;
    old->uses = 0;
    old->replacement = new;
    if (!old->released)
        release(old);
}

void bm_refresh(struct bm_node *n)
{
    for (int i = 0; i < n->n_in; i++)
        n->in[i] = current(n->in[i]);
}

void bm_sweep(struct bm_graph *g)
{
    BM_FOR_NODES (n, g) {
        n->uses = 0;
        n->released = false;
    }
    for (int i = 0; i < g->n_outputs; i++) {
        g->outputs[i].node = current(g->outputs[i].node);
        g->outputs[i].node->uses++;
    }
    for (struct bm_node *n = g->last; n; n = n->prev) {
        if (n->uses == 0 && n->op != &bm_op_input) {
            *(n->prev ? &n->prev->next : &g->first) = n->next;
            *(n->next ? &n->next->prev : &g->last) = n->prev;
            continue;
        }
        bm_refresh(n);
        for (int i = 0; i < n->n_in; i++)
            n->in[i]->uses++;
    }
    g->cursor = NULL;
    g->n_ids = 0;
    BM_FOR_NODES (n, g)
        n->id = g->n_ids++;
}

bool bm_infer_same(G_GNUC_UNUSED struct bm_graph *g, struct bm_node *n)
{
    n->type = n->in[0]->type;
    return true;
}
