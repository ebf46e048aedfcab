/* The operators of ai.onnx.ml that scikit-learn puts round an MLP: preprocessing before it, and the
 * choice of a label after. */
#include "ops/math/algebra.h"

#define ML(type) .onnx = (type), .domain = "ai.onnx.ml"

static struct bm_node *row(struct bm_graph *g, struct bm_floats values)
{
    return bm_const(g, BM_TYPE(BM_F32, values.n),
                    bm_copy(g->ctx, values.v, (size_t)values.n * sizeof(float)));
}

/* A list gives one row. */
static bool extractor_expand(struct bm_graph *g, const struct bm_use *use)
{
    if (!bm_need_rank(g, use->in[0], 1))
        return false;
    int rank = MAX(use->in[0]->type.rank, 2);
    struct bm_node *x = bm_place_at(g, use->in[0], rank - use->in[0]->type.rank, rank);
    struct bm_node *indices = bm_reshape(g, use->in[1], BM_INTS(bm_type_count(&use->in[1]->type)));
    return yield(use, bm_gather(g, x, indices, rank - 1));
}

const struct bm_op bm_op_onnx_array_feature_extractor = {
    ML("ArrayFeatureExtractor"),
    .doc = "Picks elements along the last axis.",
    .inputs = 2,
    .expand = extractor_expand,
};

struct scaler {
    struct bm_floats offset, scale;
};

static const struct bm_attr scaler_attrs[] = {
    {BM_ATTR(struct scaler, offset)}, {BM_ATTR(struct scaler, scale)}, {0}};

static bool scaler_expand(struct bm_graph *g, const struct bm_use *use)
{
    const struct scaler *scaler = use->attrs;
    struct bm_node *y = bm_cast(g, use->in[0], BM_F32);
    if (scaler->offset.n)
        y = sub(g, y, row(g, scaler->offset));
    return yield(use, scaler->scale.n ? mul(g, y, row(g, scaler->scale)) : y);
}

const struct bm_op bm_op_onnx_scaler = {
    ML("Scaler"),
    .doc = "(x - offset) * scale.",
    .inputs = 1,
    BM_ATTRS(struct scaler, scaler_attrs),
    .expand = scaler_expand,
};

struct normalizer {
    enum { LARGEST, L1, L2 } norm;
};

static const char *const norms[] = {"MAX", "L1", "L2", NULL};
static const struct bm_attr normalizer_attrs[] = {{BM_CHOICE(struct normalizer, norm, norms)}, {0}};

static bool normalizer_expand(struct bm_graph *g, const struct bm_use *use)
{
    const struct normalizer *attrs = use->attrs;
    struct bm_node *x = bm_cast(g, use->in[0], BM_F32);
    return x && bm_need_rank(g, x, 1) &&
           yield(use, bm_unit_length(g, x, x->type.rank - 1,
                                     attrs->norm == LARGEST ? INFINITY : (double)attrs->norm));
}

const struct bm_op bm_op_onnx_normalizer = {
    ML("Normalizer"),
    .doc = "Divides each row by its norm, or by its largest element.",
    .inputs = 1,
    BM_ATTRS(struct normalizer, normalizer_attrs),
    .expand = normalizer_expand,
};

struct binarizer {
    float threshold;
};

static const struct bm_attr binarizer_attrs[] = {{BM_ATTR(struct binarizer, threshold)}, {0}};

static bool binarizer_expand(struct bm_graph *g, const struct bm_use *use)
{
    struct bm_node *threshold =
        bm_scalar(g, BM_F32, ((const struct binarizer *)use->attrs)->threshold);
    struct bm_node *above = bm_binary(g, &bm_op_less, threshold, bm_cast(g, use->in[0], BM_F32));
    return yield(use, bm_cast(g, above, use->in[0]->type.dtype));
}

const struct bm_op bm_op_onnx_binarizer = {
    ML("Binarizer"),
    .doc = "1 above the threshold, and 0 elsewhere.",
    .inputs = 1,
    BM_ATTRS(struct binarizer, binarizer_attrs),
    .expand = binarizer_expand,
};

struct imputer {
    struct bm_floats imputed_value_floats;
    struct bm_ints imputed_value_int64s;
    float replaced_value_float;
    int64_t replaced_value_int64;
};

static const struct bm_attr imputer_attrs[] = {
    {BM_ATTR(struct imputer, imputed_value_floats)},
    {BM_ATTR(struct imputer, imputed_value_int64s)},
    {BM_ATTR(struct imputer, replaced_value_float)},
    {BM_ATTR(struct imputer, replaced_value_int64)},
    {0},
};

static bool imputer_expand(struct bm_graph *g, const struct bm_use *use)
{
    const struct imputer *imputer = use->attrs;
    struct bm_node *x = use->in[0];
    enum bm_dtype dtype = x->type.dtype;
    bool floats = bm_dtype_is_float(dtype);
    if (!(floats ? imputer->imputed_value_floats.n : imputer->imputed_value_int64s.n))
        return BM_FAIL(g, "the input is %s, so 'imputed_value_%s' is required",
                       bm_dtype_name(dtype), floats ? "floats" : "int64s");
    struct bm_node *fill = floats ? row(g, imputer->imputed_value_floats)
                                  : bm_const_ints(g, imputer->imputed_value_int64s);
    struct bm_node *mark = floats ? bm_scalar(g, BM_F32, imputer->replaced_value_float)
                                  : bm_const_ints(g, BM_INTS(imputer->replaced_value_int64));
    struct bm_node *missing = floats && isnan(imputer->replaced_value_float)
                                  ? negation(g, bm_binary(g, &bm_op_equal, x, x))
                                  : bm_binary(g, &bm_op_equal, x, bm_cast(g, mark, dtype));
    return yield(use, bm_where(g, missing, bm_cast(g, fill, dtype), x));
}

const struct bm_op bm_op_onnx_imputer = {
    ML("Imputer"),
    .doc = "Replaces missing values.",
    .inputs = 1,
    BM_ATTRS(struct imputer, imputer_attrs),
    .expand = imputer_expand,
};

struct encoder {
    struct bm_ints cats_int64s;
    bool zeros;
};

static const struct bm_attr encoder_attrs[] = {
    {BM_ATTR(struct encoder, cats_int64s), .required = true},
    {BM_ATTR(struct encoder, zeros)},
    {0}};

static bool encoder_expand(struct bm_graph *g, const struct bm_use *use)
{
    int rank = use->in[0]->type.rank;
    if (rank == BM_MAX_RANK)
        return BM_FAIL(g, "the result would have more than %d dimensions", BM_MAX_RANK);
    struct bm_node *x = bm_place_at(g, bm_cast(g, use->in[0], BM_I64), 0, rank + 1);
    struct bm_node *categories =
        bm_const_ints(g, ((const struct encoder *)use->attrs)->cats_int64s);
    return yield(use, bm_cast(g, bm_binary(g, &bm_op_equal, x, categories), BM_F32));
}

const struct bm_op bm_op_onnx_one_hot_encoder = {
    ML("OneHotEncoder"),
    .doc = "1 at each number's category, along a new last axis. Compiled code cannot fail, so an "
           "unknown category always gives zeros.",
    .inputs = 1,
    BM_ATTRS(struct encoder, encoder_attrs),
    .defaults = &(const struct encoder){.zeros = true},
    .expand = encoder_expand,
};
