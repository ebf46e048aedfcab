/* What must be known of a float graph before any of its formats is chosen. */
#include "ops/math/math.h"
#include "ops/move/move.h"
#include "rewrite/quantise_format.h"

bool bm_keeps_order(const struct bm_node *n)
{
    return n->op == &bm_op_pool_max || n->op == &bm_op_reshape || n->op == &bm_op_transpose ||
           n->op == &bm_op_gather;
}

struct tensor *bm_eldest(const struct quantiser *q, const struct bm_node *n)
{
    struct tensor *t = &q->tensors[n->id];
    for (; t->elder; t = t->elder)
        if (t->elder->elder)
            t->elder = t->elder->elder;
    return t;
}

static void make_kin(struct quantiser *q, const struct bm_node *a, const struct bm_node *b)
{
    struct tensor *elder = bm_eldest(q, a);
    struct tensor *younger = bm_eldest(q, b);
    if (elder == younger)
        return;
    younger->elder = elder;
    elder->meets_others |= younger->meets_others;
    elder->unit = elder->unit > 0 ? elder->unit : younger->unit;
}

static bool is_sum(const struct bm_node *n)
{
    return n->op == &bm_op_add || n->op == &bm_op_sub;
}

static bool is_mean(const struct bm_node *n)
{
    return n->op == &bm_op_pool_mean || n->op == &bm_op_reduce_mean;
}

/* Whether each of n's elements is one of its operands', or a bound that they are clipped to. */
static bool selects(const struct bm_node *n)
{
    struct bm_real_range clip;
    return n->op->traits & BM_MOVES_DATA || n->op == &bm_op_pool_max ||
           n->op == &bm_op_reduce_max || bm_is_clip(n, &clip);
}

/* A product keeps its larger operand's kin, if the other's scale is a power of two. */
static void find_kin(struct quantiser *q, const struct bm_node *n)
{
    bool is_product = n->op == &bm_op_mul && !(n->in[1]->data && bm_is_uniform(n->in[1]));
    if (n->op == &bm_op_dequantize)
        q->tensors[n->id].unit = n->in[0]->type.word.scale;
    if (is_product) {
        int gate =
            bm_type_count(&n->in[1]->type) <= bm_type_count(&n->in[0]->type) || n->in[1]->data;
        make_kin(q, n->in[!gate], n);
        bm_eldest(q, n->in[gate])->meets_others = true;
    }
    for (int i = 0; i < n->n_in && (is_sum(n) || selects(n)); i++)
        if (!n->in[i]->data)
            make_kin(q, n->in[i], n);
    if (n->op == &bm_op_concat || (is_sum(n) && !constant_of(n)))
        bm_eldest(q, n)->meets_others = true;
}

static bool may_be_negative(const struct quantiser *q, const struct bm_node *n)
{
    struct bm_real_range clip;
    if (n->data)
        return n->type.dtype == BM_F32 && bm_range_of(n).min < 0;
    if (n->op == &bm_op_dequantize)
        return bm_range_of(n->in[0]).min < 0;
    if (n->op == &bm_op_input || link_at(q, n)->is_table)
        return q->survey->seen[n->id].range.min < 0;
    if (bm_is_clip(n, &clip) && (clip.min >= 0 || clip.max < 0))
        return clip.max < 0;
    if (!selects(n) && !is_mean(n) && n->op != &bm_op_add && n->op != &bm_op_mul)
        return true;
    for (int i = 0; i < n->n_in; i++)
        if (q->tensors[n->in[i]->id].may_be_negative)
            return true;
    return false;
}

static void note_reader(struct quantiser *q, const struct bm_node *x, const struct bm_node *n)
{
    struct tensor *t = &q->tensors[x->id];
    bool multiplies = n->op->traits & BM_LAYER || link_at(q, n)->is_table ||
                      (n->op == &bm_op_mul && !(n->in[1]->data && bm_is_uniform(n->in[1])));
    t->readers++;
    t->user = n;
    t->feeds_product |= multiplies || q->tensors[n->id].feeds_product;
}

static void find_readers(struct quantiser *q, const struct bm_graph *g)
{
    for (int i = 0; i < g->n_outputs; i++)
        q->tensors[g->outputs[i].node->id].readers++;
    for (const struct bm_node *n = g->last; n; n = n->prev) {
        const struct bm_chain_link *link = link_at(q, n);
        if (link->is_needed && link->is_table)
            note_reader(q, link->root, n);
        for (int i = 0; link->is_needed && !link->is_table && i < n->n_in; i++)
            note_reader(q, n->in[i], n);
    }
}

/* A part that has other readers too keeps a format of its own, if the concat's would cost it more
 * than a bit or would clip it. */
static void offer_format(struct quantiser *q, const struct bm_node *x, const struct bm_node *concat)
{
    const struct bm_seen *seen = q->survey->seen;
    struct tensor *t = &q->tensors[x->id];
    bool is_close = !q->tensors[concat->id].is_cut_short &&
                    bm_magnitude(seen[concat->id].range) <= 2 * bm_magnitude(seen[x->id].range);
    if (!x->data && !t->joins && (t->readers == 1 || is_close))
        t->joins = concat;
}

static void find_joins(struct quantiser *q, const struct bm_graph *g)
{
    struct bm_real_range clip;
    for (const struct bm_node *n = g->last; n; n = n->prev) {
        struct tensor *t = &q->tensors[n->id];
        const struct bm_node *user = only_user(q, n);
        if (n->data || n->type.dtype != BM_F32 || !link_at(q, n)->is_needed)
            continue;
        t->is_cut_short = user && (user->op == &bm_op_quantize || link_at(q, user)->is_table ||
                                   bm_is_clip(user, &clip) ||
                                   (bm_keeps_order(user) && q->tensors[user->id].is_cut_short));
        if (n->op == &bm_op_concat) {
            t->joins = t->is_cut_short ? NULL : t->joins;
            for (int i = 0; i < n->n_in; i++)
                offer_format(q, n->in[i], t->joins ? t->joins : n);
        } else if (t->joins && !link_at(q, n)->is_table &&
                   (bm_keeps_order(n) || bm_is_clip(n, &clip))) {
            offer_format(q, n->n_in > 1 ? variable_of(n) : n->in[0], t->joins);
        }
    }
}

void bm_study_tensors(struct quantiser *q)
{
    const struct bm_graph *g = q->survey->graph;
    find_readers(q, g);
    find_joins(q, g);
    BM_FOR_NODES (n, g) {
        if (!link_at(q, n)->is_needed || n->type.dtype != BM_F32)
            continue;
        q->tensors[n->id].may_be_negative = may_be_negative(q, n);
        if (!link_at(q, n)->is_table)
            find_kin(q, n);
    }
}
