/* A node's attributes, into the struct that its operator's table describes. One that the table
 * lacks is refused, since it might change the node's meaning. */
#include "frontend/onnx/importer.h"

const Onnx__Attribute *bm_onnx_resolve(const struct bm_onnx_scope *scope,
                                       const Onnx__Attribute *attribute)
{
    if (!*attribute->ref_attr_name || !scope->arguments)
        return attribute;
    return g_hash_table_lookup(scope->arguments, attribute->ref_attr_name);
}

static const char *text_of(struct bm_ctx *ctx, ProtobufCBinaryData bytes)
{
    return bytes.len ? bm_own(ctx, g_strndup((const char *)bytes.data, bytes.len), g_free) : "";
}

static struct bm_strings texts_of(struct bm_ctx *ctx, const Onnx__Attribute *attribute)
{
    const char **texts = BM_NEW(ctx, const char *, attribute->n_strings);
    for (size_t i = 0; i < attribute->n_strings; i++)
        texts[i] = text_of(ctx, attribute->strings[i]);
    return (struct bm_strings){(int)attribute->n_strings, texts};
}

bool bm_onnx_attribute_value(struct bm_importer *importer, const Onnx__Attribute *attribute,
                             struct bm_value *value)
{
    /* An empty list was given, so its pointer must not be NULL. */
    static const int64_t no_ints[1];
    static const float no_floats[1];
    const Onnx__Attribute *a = attribute;
    struct bm_graph *g = importer->g;
    if (*a->ref_attr_name)
        return BM_FAIL(g, "attribute '%s' refers to '%s', but the node is in no function", a->name,
                       a->ref_attr_name);
    switch (a->type) {
    case BM_ONNX_FLOAT:
        *value = (struct bm_value){BM_ATTR_FLOAT, .real = a->f};
        return true;
    case BM_ONNX_INT:
        *value = (struct bm_value){BM_ATTR_INT, .integer = a->i};
        return true;
    case BM_ONNX_STRING:
        *value = (struct bm_value){BM_ATTR_STRING, .string = text_of(g->ctx, a->s)};
        return true;
    case BM_ONNX_FLOATS:
        *value = (struct bm_value){
            BM_ATTR_FLOATS, .floats = {(int)a->n_floats, a->n_floats ? a->floats : no_floats}};
        return true;
    case BM_ONNX_INTS:
        *value = (struct bm_value){BM_ATTR_INTS,
                                   .ints = {(int)a->n_ints, a->n_ints ? a->ints : no_ints}};
        return true;
    case BM_ONNX_STRINGS:
        *value = (struct bm_value){BM_ATTR_STRINGS, .strings = texts_of(g->ctx, a)};
        return true;
    case BM_ONNX_TENSOR:
    case BM_ONNX_SPARSE_TENSOR:
        if (!a->t && !a->sparse_tensor)
            return BM_FAIL(g, "attribute '%s' lacks its tensor", a->name);
        *value = (struct bm_value){BM_ATTR_TENSOR,
                                   .tensor = bm_onnx_constant(importer, a->t, a->sparse_tensor)};
        return value->tensor != NULL;
    default:
        return BM_FAIL(g, "attribute '%s' is of kind %d, which is not supported", a->name, a->type);
    }
}

bool bm_onnx_set_attributes(const struct bm_onnx_scope *scope, const Onnx__Node *node,
                            const struct bm_attr *table, void *attrs)
{
    struct bm_graph *g = scope->importer->g;
    g_autoptr(GHashTable) given = g_hash_table_new(NULL, NULL);
    for (size_t i = 0; i < node->n_attribute; i++) {
        const char *name = node->attribute[i]->name;
        const Onnx__Attribute *attribute = bm_onnx_resolve(scope, node->attribute[i]);
        if (!attribute)
            continue;
        const struct bm_attr *attr = bm_attr_find(table, name);
        struct bm_value value = {0};
        if (!attr)
            return BM_FAIL(g, "attribute '%s' is not supported", name);
        if (!g_hash_table_add(given, (void *)attr))
            return BM_FAIL(g, "attribute '%s' is given twice", name);
        if (!bm_onnx_attribute_value(scope->importer, attribute, &value) ||
            !bm_attr_set(g->ctx, &g->loc, attr, attrs, value))
            return false;
    }
    for (const struct bm_attr *attr = table; attr && attr->name; attr++)
        if (attr->required && !g_hash_table_contains(given, attr))
            return BM_FAIL(g, "attribute '%s' is required, but is missing", attr->name);
    return true;
}
