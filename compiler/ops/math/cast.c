/* Conversion between element types. */
#include "runtime/kernels/cast.h"

#include "ops/math/algebra.h"

static const struct bm_attr cast_attrs[] = {{BM_ATTR(struct bm_cast, to), .required = true}, {0}};

static bool cast_infer(struct bm_graph *g, struct bm_node *n)
{
    const struct bm_cast *cast = n->attrs;
    n->type = n->in[0]->type;
    n->type.dtype = cast->to;
    n->type.word = (struct bm_word){0};
    return bm_dtype_name(cast->to) || BM_FAIL(g, "attribute 'to' must name an element type");
}

static void cast_lower(struct bm_plan *plan, const struct bm_node *n)
{
    struct bm_cast_params p = {.from = n->in[0]->type.dtype,
                               .to = n->type.dtype,
                               .count = (int32_t)bm_type_count(&n->type)};
    if (bm_dtype_is_float(p.from) && !bm_dtype_is_float(p.to)) {
        bool is_signed = bm_dtype_is_signed(p.to);
        p.most = (int64_t)(UINT64_MAX >> (64 - 8 * bm_dtype_size(p.to) + is_signed));
        p.least = is_signed ? -p.most - 1 : 0;
    }
    BM_CALL(plan, cast, &p, bm_ref_of(plan, n), bm_ref_of(plan, n->in[0]));
}

static struct bm_node *cast_grad(struct bm_graph *g, struct bm_node *n, struct bm_node *dy,
                                 G_GNUC_UNUSED int input)
{
    return bm_cast(g, dy, n->in[0]->type.dtype);
}

const struct bm_op bm_op_cast = {
    .name = "cast",
    .inputs = 1,
    .traits = BM_ELEMENTWISE,
    BM_ATTRS(struct bm_cast, cast_attrs),
    .doc = "Converts to another element type. Floats saturate as integers, and NaN becomes 0.",
    .infer = cast_infer,
    .lower = cast_lower,
    .grad = cast_grad,
    EXAMPLES("input x: i32[9]; output cast(cast(cast(x, to=\"i8\"), to=\"f32\"), to=\"i64\")",
             "input x: f32[3]; output cast(x, to=\"f32\")"),
};

struct bm_node *bm_cast(struct bm_graph *g, struct bm_node *x, enum bm_dtype to)
{
    return !x || x->type.dtype == to ? x : BM_ADD(g, &bm_op_cast, &(struct bm_cast){to}, x);
}

/* `saturate` and `round_mode` apply only to 8-bit floats, which are refused as types. */
struct onnx_cast {
    enum bm_dtype to;
    bool saturate;
    const char *round_mode;
};

static const struct bm_attr onnx_cast_attrs[] = {
    {BM_ATTR(struct onnx_cast, to), .required = true},
    {BM_ATTR(struct onnx_cast, saturate)},
    {BM_ATTR(struct onnx_cast, round_mode)},
    {0},
};

static bool cast_expand(struct bm_graph *g, const struct bm_use *use)
{
    const struct onnx_cast *cast = use->attrs;
    enum bm_dtype to = use->n_in > 1 ? use->in[1]->type.dtype : cast->to;
    struct bm_node *x = to == BM_F16 ? bm_cast(g, use->in[0], to) : use->in[0];
    return yield(use, bm_cast(g, x, bm_dtype_is_float(to) ? BM_F32 : to));
}

const struct bm_op bm_op_onnx_cast = {
    .onnx = "Cast",
    .inputs = 1,
    BM_ATTRS(struct onnx_cast, onnx_cast_attrs),
    .expand = cast_expand,
    .doc = "Converts between numeric types and bool; double is computed as float.",
};

const struct bm_op bm_op_onnx_cast_like = {
    .onnx = "CastLike",
    .inputs = 2,
    BM_ATTRS(struct onnx_cast, onnx_cast_attrs + 1),
    .expand = cast_expand,
    .doc = "Converts to the element type of the second input.",
};
