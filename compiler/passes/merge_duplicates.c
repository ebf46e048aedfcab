/* a = op(x, c); b = op(x, d) -> a for both, where the attributes and the constants c and d are
 * equal
 *
 * Exact: operators are pure, but for dropout. Constants themselves are never merged, and a layer's
 * count as equal only if they are one node: training may move two equal weights apart. */
#include "ops/math/math.h"
#include "passes/passes.h"

/* A node, with each input reduced to an address that equal inputs share. */
struct key {
    struct bm_node *node;
    const struct bm_node **in;
};

static guint hash_bytes(guint hash, const void *data, size_t size)
{
    for (size_t i = 0; i < size; i++)
        hash = (hash ^ ((const uint8_t *)data)[i]) * 16777619U; /* FNV-1a */
    return hash;
}

static guint hash_constant(const void *constant)
{
    const struct bm_node *c = constant;
    guint hash = hash_bytes(c->type.dtype, c->type.dim, (size_t)c->type.rank * sizeof(int64_t));
    return hash_bytes(hash, c->data, bm_type_bytes(&c->type));
}

static gboolean equal_constants(const void *first, const void *second)
{
    const struct bm_node *a = first, *b = second;
    return bm_same_type(&a->type, &b->type) &&
           memcmp(a->data, b->data, bm_type_bytes(&a->type)) == 0;
}

static guint hash_value(guint hash, struct bm_value value)
{
    switch (value.kind) {
    case BM_ATTR_INT:
        return hash_bytes(hash, &value.integer, sizeof value.integer);
    case BM_ATTR_FLOAT:
        return hash_bytes(hash, &value.real, sizeof value.real);
    case BM_ATTR_INTS:
        return hash_bytes(hash, value.ints.v, (size_t)value.ints.n * sizeof(int64_t));
    default:
        return hash;
    }
}

static guint hash_key(const void *key)
{
    const struct key *k = key;
    const struct bm_node *n = k->node;
    guint hash = g_str_hash(n->op->name);
    for (int i = 0; i < n->n_in; i++)
        hash = hash_bytes(hash, &k->in[i]->id, sizeof(int));
    for (const struct bm_attr *attr = n->op->attrs; attr && attr->name; attr++)
        hash = hash_value(hash, bm_attr_get(attr, n->attrs));
    return hash;
}

static gboolean equal_keys(const void *first, const void *second)
{
    const struct key *j = first, *k = second;
    const struct bm_node *a = j->node, *b = k->node;
    bool equal = a->op == b->op && a->n_in == b->n_in && bm_same_type(&a->type, &b->type);
    for (int i = 0; equal && i < a->n_in; i++)
        equal = j->in[i] == k->in[i];
    for (const struct bm_attr *attr = a->op->attrs; equal && attr && attr->name; attr++)
        equal = bm_attr_equal(attr, a->attrs, b->attrs);
    return equal;
}

/* The first constant that equals c. `known` holds the answers so far, by id. */
static const struct bm_node *first_equal(GHashTable *constants, const struct bm_node **known,
                                         struct bm_node *c)
{
    if (!known[c->id])
        known[c->id] = g_hash_table_lookup(constants, c);
    if (!known[c->id]) {
        g_hash_table_add(constants, c);
        known[c->id] = c;
    }
    return known[c->id];
}

static bool merge_duplicates(struct bm_graph *g)
{
    g_autoptr(GHashTable) constants = g_hash_table_new(hash_constant, equal_constants);
    g_autoptr(GHashTable) seen = g_hash_table_new(hash_key, equal_keys);
    g_autofree const struct bm_node **known = g_new0(const struct bm_node *, (size_t)g->n_ids + 1);
    BM_VISIT_NODES (n, g) {
        if (n->n_in == 0 || n->op == &bm_op_dropout)
            continue;
        bool learns = (n->op->traits & BM_LAYER) || n->op == &bm_op_batch_norm;
        struct key *key = BM_NEW(g->ctx, struct key, 1);
        *key = (struct key){n, BM_NEW(g->ctx, const struct bm_node *, (size_t)n->n_in)};
        for (int i = 0; i < n->n_in; i++)
            key->in[i] =
                n->in[i]->data && !learns ? first_equal(constants, known, n->in[i]) : n->in[i];
        const struct key *earlier = g_hash_table_lookup(seen, key);
        if (earlier)
            bm_replace(g, n, earlier->node);
        else
            g_hash_table_add(seen, key);
    }
    return true;
}

const struct bm_pass bm_pass_merge_duplicates = {
    .name = "merge_duplicates",
    .doc = "Computes each common subexpression once.",
    .run = merge_duplicates,
};
