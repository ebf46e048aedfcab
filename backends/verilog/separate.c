/*     layer(connect(layer(x, groups=2), neighbour=-1), groups=2)
 *         -> a = layer(slice(x)), b = layer(slice(x)), concat(layer(a), layer(rescale(a, b)))
 *
 * A tensor stays in parts, cut along its last axis, until a node needs it whole. Parts stand for
 * the tensor's values on its scale, but one that had no neighbour to add keeps its narrower format.
 */
#include "backends/verilog/separate.h"

#include "backends/verilog/port_order.h"
#include "ops/integer/binary.h"
#include "ops/integer/elementwise.h"
#include "ops/move/move.h"

/* More groups than this, unless they meet a connect, are one instance's work. */
enum { MOST_SUB_LAYERS = 64 };

struct parts {
    int64_t count;
    struct bm_node **part;
    struct bm_node *whole; /* once a node has needed it */
};

struct separator {
    struct bm_graph *g;
    struct parts *parts; /* by the raw graph's ids */
    GHashTable *origins;
};

static struct parts new_parts(const struct separator *s, int64_t count)
{
    return (struct parts){count, .part = BM_NEW(s->g->ctx, struct bm_node *, (size_t)count)};
}

static struct bm_node *sum_of(const struct separator *s, struct bm_node *const *terms, int count,
                              struct bm_word word)
{
    if (count == 1 && (!terms[0] || bm_word_equal(&terms[0]->type.word, &word)))
        return terms[0];
    int64_t *ones = BM_NEW(s->g->ctx, int64_t, (size_t)count);
    for (int i = 0; i < count; i++)
        ones[i] = 1;
    struct bm_rescale sum = {{word, INT64_MIN, INT64_MAX, false}, {count, ones}, 0};
    return bm_add(s->g, &bm_op_rescale, &sum, count, terms);
}

/* The parts of n, each in n's own format. */
static struct parts in_one_format(const struct separator *s, const struct bm_node *n)
{
    struct parts parts = s->parts[n->id];
    for (int64_t m = 0; m < parts.count; m++)
        parts.part[m] = sum_of(s, &parts.part[m], 1, n->type.word);
    return parts;
}

static struct bm_node *whole(const struct separator *s, const struct bm_node *n)
{
    struct parts parts = in_one_format(s, n);
    if (!parts.whole)
        s->parts[n->id].whole = bm_concat(s->g, n->type.rank - 1, (int)parts.count, parts.part);
    return s->parts[n->id].whole;
}

static struct bm_node *share_of(const struct separator *s, struct bm_node *x, int axis, int64_t m,
                                int64_t count)
{
    if (!x)
        return NULL;
    int64_t size = x->type.dim[axis] / count;
    return bm_slice_axis(s->g, x, axis, m * size, size);
}

static struct parts cut(const struct separator *s, const struct bm_node *n, int64_t count)
{
    if (s->parts[n->id].count == count)
        return s->parts[n->id];
    struct bm_node *x = whole(s, n);
    struct parts parts = new_parts(s, count);
    for (int64_t m = 0; m < count; m++)
        parts.part[m] = share_of(s, x, n->type.rank - 1, m, count);
    return parts;
}

static struct parts separate_connect(const struct separator *s, const struct bm_node *n)
{
    const struct bm_connect *a = n->attrs;
    in_one_format(s, n->in[0]);
    struct parts x = cut(s, n->in[0], a->groups);
    struct parts y = new_parts(s, a->groups);
    for (int64_t m = 0; m < a->groups; m++) {
        int64_t other = m + a->neighbour;
        if (!a->neighbour)
            y.part[m] = m ? y.part[0] : sum_of(s, x.part, (int)x.count, n->type.word);
        else if (other < 0 || other == a->groups)
            y.part[m] = x.part[m];
        else
            y.part[m] = sum_of(s, &x.part[MIN(m, other)], 2, n->type.word);
    }
    return y;
}

/* Depthwise layers and means have groups too, but are not partitioned. */
static bool is_partitioned(const struct separator *s, const struct bm_node *n)
{
    const struct bm_conv *conv = n->attrs;
    const struct bm_type *x = &n->in[0]->type;
    return s->parts[n->in[0]->id].count == conv->groups ||
           (n->next && n->next->op == &bm_op_connect) ||
           (x->dim[x->rank - 1] > conv->groups && conv->groups <= MOST_SUB_LAYERS);
}

static struct parts separate_layer(const struct separator *s, const struct bm_node *n)
{
    struct bm_integer_conv attrs = *(const struct bm_integer_conv *)n->attrs;
    int64_t count = is_partitioned(s, n) ? attrs.conv.groups : 1;
    struct parts x = cut(s, n->in[0], count);
    struct parts y = new_parts(s, count);
    struct bm_node **in = BM_NEW(s->g->ctx, struct bm_node *, (size_t)n->n_in);
    attrs.conv.groups /= count;
    for (int64_t m = 0; m < count; m++) {
        in[0] = x.part[m];
        for (int i = 1; i < n->n_in; i++) {
            struct bm_node *table = s->parts[n->in[i]->id].part[0];
            bool is_shared = n->op == &bm_op_bmconv && i >= BM_BMCONV_LOG;
            int axis = n->op == &bm_op_qconv ? table->type.rank - 1 : 0;
            in[i] = is_shared ? table : share_of(s, table, axis, m, count);
        }
        y.part[m] = bm_add(s->g, n->op, &attrs, n->n_in, in);
        g_hash_table_insert(s->origins, y.part[m], (void *)n);
    }
    return y;
}

static struct parts separate_node(const struct separator *s, const struct bm_node *n)
{
    if (n->op == &bm_op_connect)
        return separate_connect(s, n);
    if (n->op->traits & BM_LAYER)
        return separate_layer(s, n);
    if (n->op == &bm_op_pool_max || (n->n_in == 1 && (n->op->traits & BM_ELEMENTWISE))) {
        struct parts x =
            n->op == &bm_op_rescale ? s->parts[n->in[0]->id] : in_one_format(s, n->in[0]);
        struct parts y = new_parts(s, x.count);
        for (int64_t m = 0; m < x.count; m++)
            y.part[m] = bm_add_like(s->g, n, &x.part[m]);
        return y;
    }
    struct bm_node **in = BM_NEW(s->g->ctx, struct bm_node *, (size_t)n->n_in);
    for (int i = 0; i < n->n_in; i++) {
        in[i] = n->in[i]->data ? s->parts[n->in[i]->id].part[0] : whole(s, n->in[i]);
        if (!n->in[i]->data && (n->op == &bm_op_rescale || n->op == &bm_op_qmul))
            in[i] = bm_broadcast(s->g, in[i], bm_shape(n));
    }
    struct parts y = new_parts(s, 1);
    y.part[0] = bm_add_like(s->g, n, in);
    return y;
}

struct bm_graph *bm_separate(const struct bm_graph *raw, GHashTable *origins)
{
    struct bm_ctx *ctx = raw->ctx;
    struct separator s = {bm_graph_like(ctx, raw), BM_NEW(ctx, struct parts, (size_t)raw->n_ids),
                          origins};
    BM_FOR_NODES (n, raw) {
        s.g->loc = n->loc;
        s.parts[n->id] = separate_node(&s, n);
    }
    for (int i = 0; i < raw->n_outputs; i++) {
        struct bm_node *y = whole(&s, raw->outputs[i].node);
        if (!y)
            return NULL;
        bm_add_output(s.g, raw->outputs[i].name, y);
    }
    bm_sweep(s.g);
    return bm_order_ports(s.g) ? s.g : NULL;
}
