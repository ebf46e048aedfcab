/* Which operator a node is, at which version; and why not, where bmcc has none. */
#include <inttypes.h>

#include "frontend/onnx/importer.h"
#include "ops/registry.h"

enum { NEWEST_ML_OPSET = 5, NEWEST_QONNX_OPSET = 2 };

/* Patterns of standard operators, with the reason that they are refused. */
static const struct {
    const char *patterns, *reason;
} refusals[] = {
    {"Random* Bernoulli Multinomial", "it is random, and bmcc's models are deterministic"},
    {"Loop Scan", "bmcc has no loops; export the model with this one unrolled"},
    {"NonZero Unique NonMaxSuppression Compress",
     "the shape of its result depends on the data, and bmcc's shapes are static"},
    {"*Sequence* Optional*", "bmcc has tensors, but no sequences or optional values"},
    {"String* RegexFullMatch TfIdfVectorizer ImageDecoder", "bmcc has no text or encoded data"},
};

static const char *reason_for(const char *type)
{
    for (size_t i = 0; i < G_N_ELEMENTS(refusals); i++) {
        g_auto(GStrv) patterns = g_strsplit(refusals[i].patterns, " ", -1);
        for (char **pattern = patterns; *pattern; pattern++)
            if (g_pattern_match_simple(*pattern, type))
                return refusals[i].reason;
    }
    return NULL;
}

const char *bm_onnx_type(struct bm_ctx *ctx, const Onnx__Node *node)
{
    const char *type = node->op_type;
    const char *last = strrchr(type, '_');
    bool numbered = last && g_ascii_isdigit(last[1]) && strcmp(node->domain, BM_ONNX_DOMAIN) == 0;
    return numbered ? bm_format(ctx, "%.*s", (int)(last - type), type) : type;
}

static const struct bm_op *stored_primitive(const char *name)
{
    const struct bm_op *op = bm_op_named(name);
    return op && op->infer && g_strcmp0(op->name, name) == 0 ? op : NULL;
}

const struct bm_op *bm_onnx_operator(const struct bm_onnx_scope *scope, const Onnx__Node *node)
{
    struct bm_graph *g = scope->importer->g;
    const char *domain = bm_onnx_domain(node->domain);
    const char *type = bm_onnx_type(g->ctx, node);
    if (*node->overload) {
        BM_FAIL(g, "the model has no function '%s' with the overload '%s'", type, node->overload);
        return NULL;
    }
    const struct bm_op *op = strcmp(domain, BM_ONNX_DOMAIN) == 0
                                 ? stored_primitive(type)
                                 : bm_op_for_onnx(*domain ? domain : NULL, type);
    if (op)
        return op;
    const char *reason = reason_for(type);
    if (*domain)
        BM_FAIL(g, "operator %s of the domain '%s' is not supported", type, node->domain);
    else if (reason)
        BM_FAIL(g, "operator %s is not supported: %s", type, reason);
    else
        BM_FAIL(g, "operator %s is not supported", type);
    return NULL;
}

/* Files that need nothing later name opset 1, where these already meant what they do in 6. */
static bool unchanged_until_oldest(const char *type)
{
    static const char *const types[] = {"And",
                                        "ArgMax",
                                        "ArgMin",
                                        "AveragePool",
                                        "Constant",
                                        "Conv",
                                        "ConvTranspose",
                                        "Flatten",
                                        "Gather",
                                        "GlobalAveragePool",
                                        "GlobalMaxPool",
                                        "Identity",
                                        "LRN",
                                        "LpNormalization",
                                        "MatMul",
                                        "MaxPool",
                                        "Not",
                                        "Or",
                                        "Shape",
                                        "Softmax",
                                        "Softplus",
                                        "Softsign",
                                        "Squeeze",
                                        "Transpose",
                                        "Unsqueeze",
                                        "Xor",
                                        NULL};
    return g_strv_contains(types, type);
}

static int64_t newest_version(const char *domain)
{
    return !*domain                                         ? BM_NEWEST_OPSET
           : strcmp(domain, "ai.onnx.ml") == 0              ? NEWEST_ML_OPSET
           : strcmp(domain, "qonnx.custom_op.general") == 0 ? NEWEST_QONNX_OPSET
           : strcmp(domain, BM_ONNX_DOMAIN) == 0            ? BM_ONNX_DOMAIN_VERSION
                                                            : 1;
}

static void refuse_version(struct bm_graph *g, const char *domain, int64_t version)
{
    const struct bm_loc *loc = BM_IN_FILE(g->file);
    if (strcmp(domain, BM_ONNX_DOMAIN) == 0) {
        bm_error(g->ctx, loc,
                 "its layers are in version %" PRId64 " of bmcc's format, and this bmcc reads "
                 "version %d",
                 version, BM_ONNX_DOMAIN_VERSION);
        bm_note(g->ctx, "use a newer bmcc");
    } else if (*domain) {
        bm_error(g->ctx, loc,
                 "it uses version %" PRId64 " of the domain '%s', and bmcc reads up to %" PRId64,
                 version, domain, newest_version(domain));
    } else {
        bm_error(g->ctx, loc, "it uses opset %" PRId64 ", and bmcc reads opsets %d to %d", version,
                 BM_OLDEST_OPSET, BM_NEWEST_OPSET);
        bm_note(g->ctx, "export it again with one of those, or use onnx.version_converter");
    }
}

int bm_onnx_version(const struct bm_onnx_scope *scope, const Onnx__Node *node)
{
    const char *domain = bm_onnx_domain(node->domain);
    const Onnx__Opset *opset = g_hash_table_lookup(scope->opsets, domain);
    /* QONNX's exporters, for one, import no version of their domain. */
    int64_t version = opset ? opset->version : *domain ? 1 : 0;
    if (!*domain && version >= 1 && unchanged_until_oldest(node->op_type))
        version = MAX(version, BM_OLDEST_OPSET);
    if (version >= (*domain ? 1 : BM_OLDEST_OPSET) && version <= newest_version(domain))
        return (int)version;
    if (g_hash_table_add(scope->importer->reported, (void *)domain))
        refuse_version(scope->importer->g, domain, version);
    return 0;
}
