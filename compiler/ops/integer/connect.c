/* connect: what the sub-layers of a partitioned layer read, on floats or on words. */
#include "runtime/kernels/connect.h"

#include <inttypes.h>

#include "ops/integer/binary.h"
#include "ops/integer/result.h"
#include "ops/move/move.h"

int64_t bm_connect_terms(const struct bm_node *connect)
{
    const struct bm_connect *a = connect->attrs;
    return a->neighbour ? 2 : a->groups;
}

static bool widen_words(struct bm_graph *g, struct bm_node *n)
{
    struct bm_word *word = &n->type.word;
    int64_t terms = bm_connect_terms(n);
    for (int64_t room = 1; room < terms; room *= 2)
        word->bits++;
    if (!bm_check_between(g, "the number of bits in a sum", word->bits, 1, 32))
        return false;
    word->zero *= terms;
    n->type.dtype = bm_word_dtype(word);
    return true;
}

static bool connect_infer(struct bm_graph *g, struct bm_node *n)
{
    const struct bm_connect *a = n->attrs;
    n->type = n->in[0]->type;
    if (!bm_check_between(g, "the number of groups", a->groups, 1, BM_MAX_ELEMENTS) ||
        !bm_check_between(g, "the neighbour", a->neighbour, -1, 1))
        return false;
    if (n->type.rank == 0 || bm_last_dim(n) % a->groups)
        return BM_FAIL(g, "the input is %s, but its last axis must divide into %" PRId64 " groups",
                       bm_type_text(g->ctx, &n->type), a->groups);
    return n->type.dtype == BM_F32 || (bm_need_words(g, n->in[0]) && widen_words(g, n));
}

static void connect_lower(struct bm_plan *plan, const struct bm_node *n)
{
    const struct bm_connect *a = n->attrs;
    struct bm_connect_params p = {
        .rows = (int32_t)bm_type_span(&n->type, 0, n->type.rank - 1),
        .groups = (int32_t)a->groups,
        .width = (int32_t)(bm_last_dim(n) / a->groups),
        .neighbour = (int32_t)a->neighbour,
        .from = n->in[0]->type.dtype,
        .to = n->type.dtype,
        .zero = n->in[0]->type.word.zero,
    };
    BM_CALL(plan, connect, &p, bm_ref_of(plan, n), bm_ref_of(plan, n->in[0]));
}

static struct bm_node *connect_grad(struct bm_graph *g, struct bm_node *n, struct bm_node *dy,
                                    G_GNUC_UNUSED int input)
{
    const struct bm_connect *a = n->attrs;
    return BM_ADD(g, &bm_op_connect, (&(struct bm_connect){a->groups, -a->neighbour}), dy);
}

static const struct bm_attr connect_attrs[] = {
    {BM_ATTR(struct bm_connect, groups), .required = true},
    {BM_ATTR(struct bm_connect, neighbour)},
    {0},
};

static const char *const connect_examples[] = {
    "input x: f32[2,51]; output connect(x, groups=3, neighbour=-1)",
    "input x: f32[2,3,12]; output connect(x, groups=4)",
    "input x: f32[2,34]; q = quantize(x, bits=8, scale=0.02, zero=120)\n"
    "output connect(q, groups=2, neighbour=1)",
    NULL,
};

const struct bm_op bm_op_connect = {
    .name = "connect",
    .doc = "Cuts the last axis into groups, and adds to each its neighbour (-1 or 1), or all (0).",
    .inputs = 1,
    BM_ATTRS(struct bm_connect, connect_attrs),
    .infer = connect_infer,
    .lower = connect_lower,
    .grad = connect_grad,
    .examples = connect_examples,
};

struct bm_node *bm_pad_channels(struct bm_graph *g, struct bm_node *x, int64_t channels)
{
    if (!x || bm_last_dim(x) == channels)
        return x;
    int rank = x->type.rank;
    int64_t before[BM_MAX_RANK] = {0};
    int64_t after[BM_MAX_RANK] = {0};
    after[rank - 1] = channels - bm_last_dim(x);
    struct bm_type scalar = {.dtype = x->type.dtype, .word = x->type.word};
    return bm_pad(g, x, bm_const_fill(g, scalar, (double)scalar.word.zero),
                  (struct bm_pad){{rank, before}, .after = {rank, after}});
}
