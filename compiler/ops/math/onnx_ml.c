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
    float replaced_value_float;
};

static const struct bm_attr imputer_attrs[] = {
    {BM_ATTR(struct imputer, imputed_value_floats), .required = true},
    {BM_ATTR(struct imputer, replaced_value_float)},
    {0},
};

static bool imputer_expand(struct bm_graph *g, const struct bm_use *use)
{
    const struct imputer *imputer = use->attrs;
    struct bm_node *x = use->in[0];
    struct bm_node *missing =
        isnan(imputer->replaced_value_float)
            ? negation(g, bm_binary(g, &bm_op_equal, x, x))
            : bm_binary_scalar(g, &bm_op_equal, x, imputer->replaced_value_float);
    return yield(use, bm_where(g, missing, row(g, imputer->imputed_value_floats), x));
}

const struct bm_op bm_op_onnx_imputer = {
    ML("Imputer"),
    .doc = "Replaces missing floats.",
    .inputs = 1,
    BM_ATTRS(struct imputer, imputer_attrs),
    .expand = imputer_expand,
};
