/* Reading and writing attribute structs through their tables. */
#include "ir/attr.h"

static const struct {
    const char *description;
    size_t size;
} kinds[] = {
    [BM_ATTR_INT] = {"an integer", sizeof(int64_t)},
    [BM_ATTR_BOOL] = {"0 or 1", sizeof(bool)},
    [BM_ATTR_FLOAT] = {"a number", sizeof(float)},
    [BM_ATTR_STRING] = {"a string", sizeof(const char *)},
    [BM_ATTR_INTS] = {"a list of integers", sizeof(struct bm_ints)},
    [BM_ATTR_FLOATS] = {"a list of numbers", sizeof(struct bm_floats)},
    [BM_ATTR_STRINGS] = {"a list of strings", sizeof(struct bm_strings)},
    [BM_ATTR_TENSOR] = {"a tensor", sizeof(const struct bm_tensor *)},
    [BM_ATTR_CHOICE] = {"a string", sizeof(int)},
    [BM_ATTR_DTYPE] = {"an element type", sizeof(enum bm_dtype)},
};

static void *field_of(const struct bm_attr *attr, const void *attrs)
{
    return (char *)attrs + attr->offset;
}

const struct bm_attr *bm_attr_find(const struct bm_attr *table, const char *name)
{
    for (const struct bm_attr *attr = table; attr && attr->name; attr++)
        if (strcmp(attr->name, name) == 0)
            return attr;
    return NULL;
}

static struct bm_value widened(struct bm_ctx *ctx, struct bm_value value, enum bm_attr_kind kind)
{
    if (kind == BM_ATTR_FLOAT && value.kind == BM_ATTR_INT)
        return (struct bm_value){kind, .real = (float)value.integer};
    if (kind == BM_ATTR_FLOATS && value.kind == BM_ATTR_INTS) {
        float *floats = BM_NEW(ctx, float, (size_t)value.ints.n);
        for (int i = 0; i < value.ints.n; i++)
            floats[i] = (float)value.ints.v[i];
        return (struct bm_value){kind, .floats = {value.ints.n, floats}};
    }
    return value;
}

static bool set_choice(struct bm_ctx *ctx, const struct bm_loc *loc, const struct bm_attr *attr,
                       int *field, const char *choice)
{
    for (int i = 0; attr->choices[i]; i++) {
        if (strcmp(attr->choices[i], choice) == 0) {
            *field = i;
            return true;
        }
    }
    g_autofree char *choices = g_strjoinv(", ", (char **)attr->choices);
    return bm_error(ctx, loc, "attribute '%s' is '%s', but must be one of: %s", attr->name, choice,
                    choices);
}

bool bm_attr_set(struct bm_ctx *ctx, const struct bm_loc *loc, const struct bm_attr *attr,
                 void *attrs, struct bm_value value)
{
    void *field = field_of(attr, attrs);
    value = widened(ctx, value, attr->kind);
    if (attr->kind == value.kind) {
        memcpy(field, &value.integer, kinds[attr->kind].size);
    } else if (attr->kind == BM_ATTR_BOOL && value.kind == BM_ATTR_INT) {
        *(bool *)field = value.integer != 0;
    } else if (attr->kind == BM_ATTR_CHOICE && value.kind == BM_ATTR_STRING) {
        return set_choice(ctx, loc, attr, field, value.string);
    } else if (attr->kind == BM_ATTR_DTYPE && value.kind == BM_ATTR_STRING) {
        return bm_dtype_parse(value.string, field) ||
               bm_error(ctx, loc, "attribute '%s' is '%s', which is no element type", attr->name,
                        value.string);
    } else if (attr->kind == BM_ATTR_DTYPE && value.kind == BM_ATTR_INT) {
        if (!bm_dtype_name(value.integer))
            return bm_error(ctx, loc, "attribute '%s' asks for %s, which is not supported",
                            attr->name, bm_foreign_dtype_name(ctx, value.integer));
        *(enum bm_dtype *)field = (enum bm_dtype)value.integer;
    } else {
        return bm_error(ctx, loc, "attribute '%s' is %s, but must be %s", attr->name,
                        kinds[value.kind].description, kinds[attr->kind].description);
    }
    return true;
}

struct bm_value bm_attr_get(const struct bm_attr *attr, const void *attrs)
{
    const void *field = field_of(attr, attrs);
    struct bm_value value = {.kind = attr->kind};
    switch (attr->kind) {
    case BM_ATTR_BOOL:
        return (struct bm_value){BM_ATTR_INT, .integer = *(const bool *)field};
    case BM_ATTR_CHOICE:
        return (struct bm_value){BM_ATTR_STRING, .string = attr->choices[*(const int *)field]};
    case BM_ATTR_DTYPE:
        return (struct bm_value){BM_ATTR_STRING,
                                 .string = bm_dtype_name(*(const enum bm_dtype *)field)};
    default:
        memcpy(&value.integer, field, kinds[attr->kind].size);
        return value;
    }
}

static bool same_list(int m, const void *a, int n, const void *b, size_t size)
{
    return m == n && (n == 0 || memcmp(a, b, (size_t)n * size) == 0);
}

bool bm_attr_equal(const struct bm_attr *attr, const void *a, const void *b)
{
    struct bm_value x = bm_attr_get(attr, a);
    struct bm_value y = bm_attr_get(attr, b);
    switch (x.kind) {
    case BM_ATTR_STRING:
        return g_strcmp0(x.string, y.string) == 0;
    case BM_ATTR_INTS:
        return same_list(x.ints.n, x.ints.v, y.ints.n, y.ints.v, sizeof(int64_t));
    case BM_ATTR_FLOATS:
        return same_list(x.floats.n, x.floats.v, y.floats.n, y.floats.v, sizeof(float));
    case BM_ATTR_STRINGS:
        return same_list(x.strings.n, x.strings.v, y.strings.n, y.strings.v, sizeof(char *));
    default:
        return memcmp(field_of(attr, a), field_of(attr, b), kinds[attr->kind].size) == 0;
    }
}

void bm_attrs_keep(struct bm_ctx *ctx, const struct bm_attr *table, void *attrs)
{
    for (const struct bm_attr *attr = table; attr && attr->name; attr++) {
        if (attr->kind == BM_ATTR_INTS) {
            struct bm_ints *list = field_of(attr, attrs);
            if (list->v)
                list->v = bm_copy(ctx, list->v, (size_t)list->n * sizeof *list->v);
        } else if (attr->kind == BM_ATTR_FLOATS) {
            struct bm_floats *list = field_of(attr, attrs);
            if (list->v)
                list->v = bm_copy(ctx, list->v, (size_t)list->n * sizeof *list->v);
        }
    }
}
