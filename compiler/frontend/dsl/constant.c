/* Types, and constants: written out, drawn at random, or stored in a dump's data section. Every
 * element is checked against its type and number format, on which kernels rely. */
#include <inttypes.h>
#include <math.h>

#include "frontend/dsl/eval.h"

enum { MAX_MADE_MIB = 512 };

/* The data section is little-endian, and is copied as it is. */
G_STATIC_ASSERT(G_BYTE_ORDER == G_LITTLE_ENDIAN);

struct range {
    int64_t min, max;
};

static struct range range_of(const struct bm_type *type)
{
    if (type->word.bits)
        return (struct range){bm_word_min(&type->word), bm_word_max(&type->word)};
    if (type->dtype == BM_BOOL)
        return (struct range){0, 1};
    bool is_signed = bm_dtype_is_signed(type->dtype);
    int bits = MIN(8 * (int)bm_dtype_size(type->dtype) - is_signed, 63);
    int64_t max = INT64_MAX >> (63 - bits);
    return (struct range){is_signed ? -max - 1 : 0, max};
}

static bool check_element(struct bm_dsl *dsl, struct range range, int64_t value)
{
    return (value >= range.min && value <= range.max) ||
           BM_FAIL(dsl->g, "%" PRId64 " is outside this type's range, %" PRId64 " to %" PRId64,
                   value, range.min, range.max);
}

static bool check_word(struct bm_dsl *dsl, const struct bm_word *word, enum bm_dtype dtype)
{
    if (word->bits < 1 || word->bits > 32)
        return BM_FAIL(dsl->g, "a word has 1 to 32 bits, not %" PRId64, word->bits);
    if (bm_word_dtype(word) != dtype)
        return BM_FAIL(dsl->g, "%s words of %" PRId64 " bits are held in %s, not %s",
                       word->is_signed ? "signed" : "unsigned", word->bits,
                       bm_dtype_name(bm_word_dtype(word)), bm_dtype_name(dtype));
    if (!(word->scale > 0) || isinf(word->scale))
        return BM_FAIL(dsl->g, "a word's scale must be positive and finite");
    if (word->zero < INT32_MIN || word->zero > UINT32_MAX)
        return BM_FAIL(dsl->g, "a word's zero point must fit in 32 bits");
    return true;
}

static bool eval_word(struct bm_dsl *dsl, const struct bm_expr *e, struct bm_type *type)
{
    static const struct bm_attr fields[] = {
        {BM_ATTR(struct bm_word, bits)},
        {BM_ATTR_AS("signed", struct bm_word, is_signed)},
        {BM_ATTR(struct bm_word, scale)},
        {BM_ATTR(struct bm_word, zero)},
        {0},
    };
    g_autofree struct bm_arg *args = g_new0(struct bm_arg, e->word->len + 1);
    struct bm_call_site site = {&(struct bm_callee){.name = "word"}, &e->loc, .args = args};
    if (!bm_dsl_eval_arguments(dsl, e->word, &site))
        return false;
    if (site.n_args > 0 && !args[0].name)
        return BM_FAIL(dsl->g, "a number format is written like word(bits=8, scale=0.5, zero=0)");
    type->word = (struct bm_word){.bits = 8 * (int64_t)bm_dtype_size(type->dtype),
                                  .is_signed = bm_dtype_is_signed(type->dtype),
                                  .scale = 1};
    return bm_dsl_set_attributes(dsl, &site, fields, &type->word) &&
           check_word(dsl, &type->word, type->dtype);
}

/* A list stands for that many dimensions. */
static bool add_dimensions(struct bm_dsl *dsl, const struct bm_expr *e, struct bm_type *type)
{
    struct bm_val value = bm_dsl_eval(dsl, e);
    struct bm_vals dims = value.kind == BM_VAL_LIST ? value.list : (struct bm_vals){1, &value};
    bm_dsl_at(dsl, &e->loc);
    for (int i = 0; i < dims.n; i++) {
        if (!bm_val_expect(dsl->g, dims.v[i], BM_VAL_INT, "a dimension"))
            return false;
        if (type->rank == BM_MAX_RANK)
            return BM_FAIL(dsl->g, "a tensor has at most %d dimensions", BM_MAX_RANK);
        type->dim[type->rank++] = dims.v[i].integer;
    }
    return true;
}

bool bm_dsl_type(struct bm_dsl *dsl, const struct bm_expr *e, struct bm_type *type)
{
    *type = (struct bm_type){0};
    bm_dtype_parse(e->name, &type->dtype);
    for (guint i = 0; i < e->items->len; i++)
        if (!add_dimensions(dsl, bm_item_at(e->items, i)->expr, type))
            return false;
    bm_dsl_at(dsl, &e->loc);
    return bm_type_check(dsl->ctx, &dsl->g->loc, type) && (!e->word || eval_word(dsl, e, type));
}

/* They share one count with what is folded from them, so that the two cannot add up. */
bool bm_dsl_count_bytes(struct bm_dsl *dsl, const struct bm_type *type)
{
    dsl->ctx->folded_bytes += bm_type_bytes(type);
    return dsl->ctx->folded_bytes <= (size_t)MAX_MADE_MIB << 20 ||
           BM_FAIL(dsl->g, "the weights grow past the limit of %d MiB", MAX_MADE_MIB);
}

static void *new_elements(struct bm_dsl *dsl, const struct bm_type *type)
{
    return bm_dsl_count_bytes(dsl, type) ? bm_alloc(dsl->ctx, bm_type_bytes(type), 1) : NULL;
}

static bool store(struct bm_dsl *dsl, const struct bm_type *type, void *data, int64_t i,
                  struct bm_val value)
{
    bool is_float = bm_dtype_is_float(type->dtype);
    if (!bm_val_expect(dsl->g, value, is_float ? BM_VAL_REAL : BM_VAL_INT, "an element") ||
        (!is_float && !check_element(dsl, range_of(type), value.integer)))
        return false;
    if (is_float)
        bm_store_real(data, type->dtype, i, bm_val_number(value));
    else
        bm_store_int(data, type->dtype, i, value.integer);
    return true;
}

struct bm_val bm_dsl_constant(struct bm_dsl *dsl, const struct bm_type *type,
                              struct bm_vals elements)
{
    int64_t count = bm_type_count(type);
    if (elements.n != count && elements.n != 1)
        return BM_REFUSE(dsl, "%s has %" PRId64 " elements, but %d are given",
                         bm_type_text(dsl->ctx, type), count, elements.n);
    void *data = new_elements(dsl, type);
    if (!data)
        return BM_FAILED;
    for (int64_t i = 0; i < count; i++)
        if (!store(dsl, type, data, i, elements.v[elements.n == 1 ? 0 : i]))
            return BM_FAILED;
    return bm_val_tensor(bm_const(dsl->g, *type, data));
}

struct bm_val bm_dsl_uniform(struct bm_dsl *dsl, const struct bm_type *type, double low,
                             double high)
{
    void *data = new_elements(dsl, type);
    if (!data)
        return BM_FAILED;
    for (int64_t i = 0, count = bm_type_count(type); i < count; i++)
        bm_store_real(data, type->dtype, i, low + (high - low) * bm_random_uniform(&dsl->random));
    return bm_val_tensor(bm_const(dsl->g, *type, data));
}

static struct bm_val random_integers(struct bm_dsl *dsl, const struct bm_type *type,
                                     struct range range)
{
    if (!check_element(dsl, range_of(type), range.min) ||
        !check_element(dsl, range_of(type), range.max))
        return BM_FAILED;
    void *data = new_elements(dsl, type);
    if (!data)
        return BM_FAILED;
    uint64_t choices = (uint64_t)range.max - (uint64_t)range.min + 1; /* 0 stands for 2^64 */
    for (int64_t i = 0, count = bm_type_count(type); i < count; i++) {
        uint64_t bits = bm_random_bits(&dsl->random);
        uint64_t offset = choices ? bits % choices : bits;
        bm_store_int(data, type->dtype, i, (int64_t)((uint64_t)range.min + offset));
    }
    return bm_val_tensor(bm_const(dsl->g, *type, data));
}

struct bm_val bm_dsl_random(struct bm_dsl *dsl)
{
    struct bm_val given = bm_dsl_argument(dsl, "type");
    if (!bm_val_expect(dsl->g, given, BM_VAL_TYPE, "the argument of random"))
        return BM_FAILED;
    const struct bm_type *type = given.type;
    bool is_float = bm_dtype_is_float(type->dtype);
    struct range usual = is_float ? (struct range){-1, 1} : range_of(type);
    if (!type->word.bits)
        usual = (struct range){MAX(usual.min, INT8_MIN),
                               MIN(usual.max, usual.min < 0 ? INT8_MAX : UINT8_MAX)};
    struct bm_val min = bm_dsl_argument(dsl, "min");
    struct bm_val max = bm_dsl_argument(dsl, "max");
    min = min.kind == BM_VAL_NONE ? bm_val_int(usual.min) : min;
    max = max.kind == BM_VAL_NONE ? bm_val_int(usual.max) : max;
    enum bm_val_kind kind = is_float ? BM_VAL_REAL : BM_VAL_INT;
    if (!bm_val_expect(dsl->g, min, kind, "min") || !bm_val_expect(dsl->g, max, kind, "max"))
        return BM_FAILED;
    if (is_float ? bm_val_number(min) > bm_val_number(max) : min.integer > max.integer)
        return BM_REFUSE(dsl, "min is %s, which is above max, %s", bm_val_text(dsl->ctx, min),
                         bm_val_text(dsl->ctx, max));
    return is_float ? bm_dsl_uniform(dsl, type, bm_val_number(min), bm_val_number(max))
                    : random_integers(dsl, type, (struct range){min.integer, max.integer});
}

bool bm_dsl_check_elements(struct bm_dsl *dsl, const struct bm_type *type, const void *data)
{
    if (!type->word.bits && type->dtype != BM_BOOL)
        return true;
    struct range range = range_of(type);
    enum bm_dtype held = type->dtype == BM_BOOL ? BM_U8 : type->dtype;
    for (int64_t i = 0, count = bm_type_count(type); i < count; i++)
        if (!check_element(dsl, range, bm_load_int(data, held, i)))
            return false;
    return true;
}

struct bm_val bm_dsl_stored(struct bm_dsl *dsl)
{
    struct bm_val type = bm_dsl_argument(dsl, "type");
    struct bm_val name = bm_dsl_argument(dsl, "name");
    if (!bm_val_expect(dsl->g, type, BM_VAL_TYPE, "the first argument of stored") ||
        !bm_val_expect(dsl->g, name, BM_VAL_STRING, "the second argument of stored"))
        return BM_FAILED;
    const char *base64 = g_hash_table_lookup(dsl->data, name.string);
    if (!base64)
        return BM_REFUSE(dsl, "there is no 'data %s' line; is the file cut short?", name.string);
    gsize size = 0;
    g_autofree guchar *bytes = g_base64_decode(base64, &size);
    if (size != bm_type_bytes(type.type))
        return BM_REFUSE(dsl, "'data %s' holds %zu bytes, but %s takes %zu", name.string, size,
                         bm_val_text(dsl->ctx, type), bm_type_bytes(type.type));
    if (!bm_dsl_count_bytes(dsl, type.type) || !bm_dsl_check_elements(dsl, type.type, bytes))
        return BM_FAILED;
    return bm_val_tensor(bm_const(dsl->g, *type.type, bm_copy(dsl->ctx, bytes, size)));
}
