/* ONNX operators that repeat elements, or lay them out in a pattern. */
#include "ops/math/math.h"
#include "ops/move/view.h"

static bool expand_expand(struct bm_graph *g, const struct bm_use *use)
{
    const struct bm_type *x = &use->in[0]->type;
    struct bm_ints shape;
    struct bm_type y = *x;
    if (!bm_read_ints(g, use->in[1], "the shape", &shape) || !bm_set_shape(g, &y, shape))
        return false;
    y.rank = MAX(x->rank, shape.n);
    for (int back = 1; back <= y.rank; back++) {
        int64_t wanted = back <= shape.n ? shape.v[shape.n - back] : 1;
        y.dim[y.rank - back] = wanted == 1 && back <= x->rank ? x->dim[x->rank - back] : wanted;
    }
    return (use->out[0] = bm_broadcast(g, use->in[0], bm_dims(&y)));
}

const struct bm_op bm_op_onnx_expand = {
    .onnx = "Expand",
    .doc = "Broadcasts a tensor with a constant shape.",
    .inputs = 2,
    .expand = expand_expand,
};

static bool expand_tile(struct bm_graph *g, const struct bm_use *use)
{
    struct bm_node *x = use->in[0];
    struct bm_type y = x->type;
    struct bm_ints repeats;
    if (!bm_read_ints(g, use->in[1], "'repeats'", &repeats) ||
        !bm_check_length(g, repeats, y.rank, "'repeats'") ||
        !bm_check_range(g, repeats, 0, BM_MAX_ELEMENTS, "'repeats'"))
        return false;
    for (int i = y.rank - 1; x && i >= 0; i--) {
        if (repeats.v[i] == 1)
            continue;
        int64_t outer = bm_type_span(&y, 0, i), inner = bm_type_span(&y, i, y.rank);
        y.dim[i] *= repeats.v[i];
        x = bm_reshape(g, x, BM_INTS(outer, 1, inner));
        x = bm_reshape(g, bm_broadcast(g, x, BM_INTS(outer, repeats.v[i], inner)), bm_dims(&y));
    }
    return (use->out[0] = x);
}

const struct bm_op bm_op_onnx_tile = {
    .onnx = "Tile",
    .doc = "Repeats a tensor a constant number of times along each axis.",
    .inputs = 2,
    .expand = expand_tile,
};

/* The element type in which a graph computes what a file calls `dtype`. */
static enum bm_dtype working_type(enum bm_dtype dtype)
{
    return bm_dtype_is_float(dtype) ? BM_F32 : dtype;
}

struct fill {
    const struct bm_tensor *value;
};
static const struct bm_attr fill_attrs[] = {{BM_ATTR(struct fill, value)}, {0}};

static bool expand_constant_of_shape(struct bm_graph *g, const struct bm_use *use)
{
    const struct bm_tensor *value = ((const struct fill *)use->attrs)->value;
    struct bm_ints shape;
    if (!bm_read_ints(g, use->in[0], "the shape", &shape))
        return false;
    struct bm_node *one = value ? bm_const(g, value->type, value->data) : bm_scalar(g, BM_F32, 0);
    one = one ? bm_cast(g, one, working_type(one->type.dtype)) : NULL;
    return (use->out[0] = bm_broadcast(g, bm_reshape(g, one, (struct bm_ints){0}), shape));
}

const struct bm_op bm_op_onnx_constant_of_shape = {
    .onnx = "ConstantOfShape",
    .doc = "One value, repeated to a constant shape.",
    .inputs = 1,
    BM_ATTRS(struct fill, fill_attrs),
    .expand = expand_constant_of_shape,
};

/* Compares each element's diagonal, column - row, in x's last two axes with k; or k with it. */
static struct bm_node *test_diagonals(struct bm_graph *g, const struct bm_type *x,
                                      const struct bm_op *test, struct bm_node *k, bool k_first)
{
    struct bm_node *rows = bm_axis_positions(g, x, x->rank - 2);
    struct bm_node *diagonal = bm_binary(g, &bm_op_sub, bm_axis_positions(g, x, x->rank - 1), rows);
    return k_first ? bm_binary(g, test, k, diagonal) : bm_binary(g, test, diagonal, k);
}

struct eye {
    enum bm_dtype dtype;
    int64_t k;
};
static const struct bm_attr eye_attrs[] = {
    {BM_ATTR(struct eye, dtype)},
    {BM_ATTR(struct eye, k)},
    {0},
};

static bool expand_eye_like(struct bm_graph *g, const struct bm_use *use)
{
    const struct eye *a = use->attrs;
    const struct bm_type *x = &use->in[0]->type;
    if (x->rank != 2)
        return BM_FAIL(g, "the input is %s, but must be a matrix", bm_type_text(g->ctx, x));
    struct bm_node *on =
        test_diagonals(g, x, &bm_op_equal, bm_scalar(g, BM_I64, (double)a->k), false);
    return (use->out[0] = bm_cast(g, on, working_type(a->dtype ? a->dtype : x->dtype)));
}

const struct bm_op bm_op_onnx_eye_like = {
    .onnx = "EyeLike",
    .doc = "A matrix of the input's shape, with ones on one diagonal.",
    .inputs = 1,
    BM_ATTRS(struct eye, eye_attrs),
    .expand = expand_eye_like,
};

struct trilu {
    bool upper;
};
static const struct bm_attr trilu_attrs[] = {{BM_ATTR(struct trilu, upper)}, {0}};

static bool expand_trilu(struct bm_graph *g, const struct bm_use *use)
{
    const struct trilu *a = use->attrs;
    struct bm_node *x = use->in[0];
    if (x->type.rank < 2)
        return BM_FAIL(g, "the input is %s, but must hold matrices",
                       bm_type_text(g->ctx, &x->type));
    struct bm_node *k =
        use->in[1] ? bm_reshape(g, use->in[1], (struct bm_ints){0}) : bm_scalar(g, BM_I64, 0);
    struct bm_node *kept = test_diagonals(g, &x->type, &bm_op_less_equal, k, a->upper);
    return (use->out[0] = bm_where(g, kept, x, bm_scalar(g, x->type.dtype, 0)));
}

const struct bm_op bm_op_onnx_trilu = {
    .onnx = "Trilu",
    .doc = "Keeps the upper or lower triangle of matrices.",
    .inputs = 1,
    .max_inputs = 2,
    BM_ATTRS(struct trilu, trilu_attrs),
    .defaults = &(const struct trilu){true},
    .expand = expand_trilu,
};

static bool expand_one_hot(struct bm_graph *g, const struct bm_use *use)
{
    int64_t axis = ((const struct bm_along *)use->attrs)->axis;
    const struct bm_type *x = &use->in[0]->type;
    struct bm_type y = {BM_I64, .rank = x->rank + 1};
    struct bm_ints depth;
    if (!bm_type_check(g->ctx, &g->loc, &y) || !bm_check_axis(g, &axis, y.rank) ||
        !bm_read_ints(g, bm_cast(g, use->in[1], BM_I64), "the depth", &depth) ||
        !bm_check_length(g, depth, 1, "the depth") ||
        !bm_check_range(g, depth, 1, BM_MAX_ELEMENTS, "the depth"))
        return false;
    for (int i = 0; i < y.rank; i++)
        y.dim[i] = i == axis ? 1 : x->dim[i - (i > axis)];
    struct bm_node *index = bm_reshape(g, bm_cast(g, use->in[0], BM_I64), bm_dims(&y));
    if (use->opset >= 11) {
        struct bm_node *is_negative = bm_binary_scalar(g, &bm_op_less, index, 0);
        struct bm_node *from_end = bm_binary_scalar(g, &bm_op_add, index, (double)depth.v[0]);
        index = bm_where(g, is_negative, from_end, index);
    }
    y.dim[axis] = depth.v[0];
    struct bm_node *is_hot = bm_binary(g, &bm_op_equal, index, bm_axis_positions(g, &y, (int)axis));
    struct bm_node *values = bm_reshape(g, use->in[2], BM_INTS(2));
    struct bm_node *off = bm_slice_axis(g, values, 0, 0, 1);
    return (use->out[0] = bm_where(g, is_hot, bm_slice_axis(g, values, 0, 1, 1), off));
}

const struct bm_op bm_op_onnx_one_hot = {
    .onnx = "OneHot",
    .doc = "Marks each index along a new axis of constant depth.",
    .inputs = 3,
    BM_ATTRS(struct bm_along, bm_along_attrs),
    .defaults = &(const struct bm_along){-1},
    .expand = expand_one_hot,
};

enum block_order { DEPTH_FIRST, CHANNEL_FIRST };
static const char *const block_orders[] = {"DCR", "CRD", NULL};

struct blocks {
    int64_t blocksize;
    enum block_order mode;
};
static const struct bm_attr block_attrs[] = {
    {BM_ATTR(struct blocks, blocksize), .required = true},
    {BM_CHOICE(struct blocks, mode, block_orders)},
    {0},
};

/* Both directions, which undo each other. The image is [n, c, h * b, w * b] when spread out. */
static bool expand_blocks(struct bm_graph *g, const struct bm_use *use)
{
    const struct blocks *a = use->attrs;
    const struct bm_type *x = &use->in[0]->type;
    bool spreads = *(const bool *)use->op->detail;
    int64_t b = a->blocksize;
    if (!bm_check_range(g, BM_INTS(b), 1, BM_MAX_ELEMENTS, "'blocksize'"))
        return false;
    if (x->rank != 4 || (spreads ? x->dim[1] % (b * b) : x->dim[2] % b || x->dim[3] % b))
        return BM_FAIL(g, "%s is not an image that blocks of %" PRId64 " divide",
                       bm_shape_text(g->ctx, x), b);
    int64_t n = x->dim[0], c = x->dim[1] / (spreads ? b * b : 1);
    int64_t h = x->dim[2] / (spreads ? 1 : b), w = x->dim[3] / (spreads ? 1 : b), room[BM_MAX_RANK];
    bool is_dcr = a->mode == DEPTH_FIRST;
    struct bm_ints packed = is_dcr ? BM_INTS(n, b, b, c, h, w) : BM_INTS(n, c, b, b, h, w);
    struct bm_ints perm = is_dcr ? BM_INTS(0, 3, 4, 1, 5, 2) : BM_INTS(0, 1, 4, 2, 5, 3);
    struct bm_node *y = bm_reshape(g, use->in[0], spreads ? packed : BM_INTS(n, c, h, b, w, b));
    y = bm_transpose(g, y, spreads ? perm : bm_inverse_perm(perm, room));
    y = bm_reshape(g, y, spreads ? BM_INTS(n, c, h * b, w * b) : BM_INTS(n, c * b * b, h, w));
    return (use->out[0] = y);
}

const struct bm_op bm_op_onnx_depth_to_space = {
    .onnx = "DepthToSpace",
    .doc = "Spreads channels into blocks of pixels.",
    .inputs = 1,
    BM_ATTRS(struct blocks, block_attrs),
    .detail = &(const bool){true},
    .expand = expand_blocks,
};

const struct bm_op bm_op_onnx_space_to_depth = {
    .onnx = "SpaceToDepth",
    .doc = "Packs blocks of pixels into channels.",
    .inputs = 1,
    BM_ATTRS(struct blocks, block_attrs),
    .detail = &(const bool){false},
    .expand = expand_blocks,
};
