/* transpose, and ONNX's Transpose. */
#include "ops/move/view.h"

static const struct bm_attr transpose_attrs[] = {{BM_ATTR(struct bm_transpose, perm)}, {0}};

static bool transpose_infer(struct bm_graph *g, struct bm_node *n)
{
    const struct bm_transpose *a = n->attrs;
    const struct bm_type *x = &n->in[0]->type;
    if (!bm_check_length(g, a->perm, x->rank, "'perm'") ||
        !bm_check_range(g, a->perm, 0, x->rank - 1, "'perm'"))
        return false;
    n->type = *x;
    bool seen[BM_MAX_RANK] = {false};
    for (int i = 0; i < x->rank; i++) {
        if (seen[a->perm.v[i]])
            return BM_FAIL(g, "'perm' lists axis %" PRId64 " twice", a->perm.v[i]);
        seen[a->perm.v[i]] = true;
        n->type.dim[i] = x->dim[a->perm.v[i]];
    }
    return true;
}

static void transpose_lower(struct bm_plan *plan, const struct bm_node *n)
{
    const struct bm_transpose *a = n->attrs;
    struct bm_view dense = bm_dense_view(&n->in[0]->type), from = {0};
    for (int i = 0; i < a->perm.n; i++)
        from.step[i] = dense.step[a->perm.v[i]];
    if (!bm_lower_byte_transpose(plan, n))
        bm_lower_view(plan, n, from);
}

static struct bm_node *transpose_grad(struct bm_graph *g, struct bm_node *n, struct bm_node *dy,
                                      G_GNUC_UNUSED int input)
{
    const struct bm_transpose *a = n->attrs;
    int64_t room[BM_MAX_RANK];
    return bm_transpose(g, dy, bm_inverse_perm(a->perm, room));
}

const struct bm_op bm_op_transpose = {
    .name = "transpose",
    .doc = "Reorders axes: axis i of the result is axis perm[i] of the input.",
    .inputs = 1,
    .traits = BM_MOVES_DATA,
    BM_ATTRS(struct bm_transpose, transpose_attrs),
    .infer = transpose_infer,
    .lower = transpose_lower,
    .grad = transpose_grad,
    .examples =
        (const char *const[]){"input x: f32[2,3,5,7]; output transpose(x, perm=[0,2,3,1])",
                              "input x: u8[2,3,5,17]; output transpose(x, perm=[0,2,3,1])",
                              "input x: i16[2,3,2,3,2,3]; output transpose(x, perm=[5,4,3,2,1,0])",
                              NULL},
};

struct bm_ints bm_inverse_perm(struct bm_ints perm, int64_t room[BM_MAX_RANK])
{
    for (int i = 0; i < perm.n; i++)
        room[perm.v[i]] = i;
    return (struct bm_ints){perm.n, room};
}

bool bm_transpose_is_view(const struct bm_type *x, struct bm_ints perm)
{
    int64_t last = -1;
    for (int i = 0; i < perm.n; i++) {
        if (x->dim[perm.v[i]] == 1)
            continue;
        if (perm.v[i] < last)
            return false;
        last = perm.v[i];
    }
    return true;
}

struct bm_node *bm_transpose(struct bm_graph *g, struct bm_node *x, struct bm_ints perm)
{
    bool is_identity = x && perm.n == x->type.rank;
    for (int i = 0; i < perm.n; i++)
        is_identity = is_identity && perm.v[i] == i;
    return is_identity ? x : BM_ADD(g, &bm_op_transpose, &(struct bm_transpose){perm}, x);
}

/* Rotates the axes after the first, `turns` places to the left. */
static struct bm_node *rotate(struct bm_graph *g, struct bm_node *x, int turns)
{
    int64_t perm[BM_MAX_RANK] = {0};
    for (int i = 1; i < x->type.rank; i++)
        perm[i] = 1 + (i - 1 + turns) % (x->type.rank - 1);
    return bm_transpose(g, x, (struct bm_ints){x->type.rank, perm});
}

struct bm_node *bm_channels_last(struct bm_graph *g, struct bm_node *x)
{
    return x ? rotate(g, x, 1) : NULL;
}

struct bm_node *bm_channels_first(struct bm_graph *g, struct bm_node *x)
{
    return x ? rotate(g, x, x->type.rank - 2) : NULL;
}

static bool expand_transpose(struct bm_graph *g, const struct bm_use *use)
{
    const struct bm_transpose *a = use->attrs;
    int rank = use->in[0]->type.rank;
    int64_t reversed[BM_MAX_RANK];
    for (int i = 0; i < rank; i++)
        reversed[i] = rank - 1 - i;
    struct bm_ints perm = a->perm.n ? a->perm : (struct bm_ints){rank, reversed};
    return (use->out[0] = bm_transpose(g, use->in[0], perm));
}

const struct bm_op bm_op_onnx_transpose = {
    .onnx = "Transpose",
    .doc = "Reorders axes.",
    .inputs = 1,
    BM_ATTRS(struct bm_transpose, transpose_attrs),
    .expand = expand_transpose,
};
