/* Fits BM layers to a CPU.
 *
 *     bmconv(x)           -> transpose(bmconv_planes(transpose(x)))
 *     bmconv(rescale(x))  -> the same on x, with the rescale in its log table
 *     pool_max(transpose(x)) -> transpose(pool_planes(x))
 *
 * The transposes then sink through residual sums, joins and up-sampling until they cancel, so a
 * network of BM layers stays channels-first from end to end. */
#include "ops/integer/planes.h"
#include "ops/move/move.h"
#include "passes/axes.h"
#include "passes/passes.h"
#include "passes/split_wide_layers.h"

/* The permutation that takes a channels-last tensor to planes. */
static struct bm_ints to_planes(int rank, int64_t perm[BM_MAX_RANK])
{
    for (int i = 0, next = 0; i < rank; i++)
        perm[i] = i == (rank > 2) ? rank - 1 : next++;
    return (struct bm_ints){rank, perm};
}

static struct bm_node *on_planes(struct bm_graph *g, const struct bm_op *op,
                                 const struct bm_node *n, struct bm_node **in)
{
    int64_t room[2][BM_MAX_RANK];
    struct bm_ints perm = to_planes(n->type.rank, room[0]);
    in[0] = bm_transpose_merged(g, in[0], perm);
    return bm_transpose(g, bm_add(g, op, n->attrs, n->n_in, in), bm_inverse_perm(perm, room[1]));
}

/* The layer's log table, for the input of the rescale before it. NULL unless that keeps the order
 * and the signs of its words, and the layer reads only their positive parts. */
static struct bm_node *log_before_rescale(struct bm_graph *g, const struct bm_node *layer)
{
    const struct bm_node *x = layer->in[BM_BMCONV_X];
    const struct bm_node *log_table = layer->in[BM_BMCONV_LOG];
    if (x->op != &bm_op_rescale || x->n_in != 1 || x->in[0]->type.word.bits > 8)
        return NULL;
    const struct bm_rescale *a = x->attrs;
    int64_t zero = a->result.word.zero;
    if (a->multiplier.v[0] <= 0 || !bm_never_overflows(&a->result) || a->result.min > zero ||
        bm_count_branches(layer).reads_negative_parts)
        return NULL;
    int64_t largest = bm_centred_range(&x->in[0]->type.word).max;
    uint8_t *codes = bm_alloc(g->ctx, bm_type_bytes(&log_table->type), 1);
    for (int64_t part = 0; part < bm_type_count(&log_table->type); part++) {
        int64_t sum = MIN(part, largest) * a->multiplier.v[0];
        int64_t word = bm_result_word(&a->result, sum, (int)a->shift, NULL);
        codes[part] = ((const uint8_t *)log_table->data)[MAX(word - zero, 0)];
    }
    return bm_const(g, log_table->type, codes);
}

static bool lay_layer(struct bm_graph *g, struct bm_node *n)
{
    if (n->op != &bm_op_bmconv || !bm_suits_planes(n))
        return false;
    struct bm_node *in[BM_BMCONV_INPUTS];
    for (int i = 0; i < BM_BMCONV_INPUTS; i++)
        in[i] = n->in[i];
    struct bm_node *log_table = log_before_rescale(g, n);
    if (log_table) {
        in[BM_BMCONV_X] = in[BM_BMCONV_X]->in[0];
        in[BM_BMCONV_LOG] = log_table;
    }
    return bm_rewrite(g, n, on_planes(g, &bm_op_bmconv_planes, n, in));
}

static bool is_pool_of_planes(const struct bm_node *n)
{
    if (n->op != &bm_op_pool_max || n->in[0]->op != &bm_op_transpose || !bm_pool_suits_planes(n))
        return false;
    int64_t room[BM_MAX_RANK];
    struct bm_ints there = to_planes(n->type.rank, room);
    struct bm_ints back = bm_perm_of(n->in[0]);
    for (int i = 0; i < there.n; i++)
        if (back.v[there.v[i]] != i)
            return false;
    return true;
}

static bool lay_pool(struct bm_graph *g, struct bm_node *n)
{
    return is_pool_of_planes(n) &&
           bm_rewrite(g, n, on_planes(g, &bm_op_pool_planes, n, (struct bm_node *[]){n->in[0]}));
}

static bool has_planes(const struct bm_graph *g)
{
    BM_FOR_NODES (n, g)
        if (n->op == &bm_op_bmconv_planes)
            return true;
    return false;
}

static bool fuse_integer(struct bm_graph *g)
{
    static const struct bm_pass layers = {.name = "lay-layers", .visit = lay_layer, .once = true};
    static const struct bm_pass pools = {.name = "lay-pools", .visit = lay_pool, .once = true};
    static const struct bm_pass *const settling[] = {&bm_pass_sink_transposes, &pools,
                                                     &bm_pass_sink_transposes, &bm_pass_merge_moves,
                                                     &bm_pass_merge_duplicates};
    /* Digits take memory, which plain C is sparing with. */
    bool ok =
        (!g->isa || g->isa->id == BM_ISA_PORTABLE || bm_run_pass(g, &bm_pass_split_wide_layers)) &&
        bm_run_pass(g, &layers);
    for (size_t i = 0; ok && i < G_N_ELEMENTS(settling) && has_planes(g); i++)
        ok = bm_run_pass(g, settling[i]);
    return ok;
}

const struct bm_pass bm_pass_fuse_integer = {
    .name = "fuse_integer",
    .doc = "Puts BM layers, and what lies between them, on channels-first planes of bytes.",
    .run = fuse_integer,
};
