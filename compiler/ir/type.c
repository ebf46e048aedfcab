/* Element types, words and shapes. */
#include "ir/type.h"

#include <inttypes.h>

#include "base/text.h"
#include "runtime/half.h"

static const struct {
    const char *name, *c_name;
    size_t size;
    bool is_signed;
} dtypes[] = {
    [BM_F32] = {"f32", "float", 4, true},     [BM_U8] = {"u8", "uint8_t", 1, false},
    [BM_I8] = {"i8", "int8_t", 1, true},      [BM_U16] = {"u16", "uint16_t", 2, false},
    [BM_I16] = {"i16", "int16_t", 2, true},   [BM_I32] = {"i32", "int32_t", 4, true},
    [BM_I64] = {"i64", "int64_t", 8, true},   [BM_BOOL] = {"bool", "uint8_t", 1, false},
    [BM_F16] = {"f16", "uint16_t", 2, true},  [BM_F64] = {"f64", "double", 8, true},
    [BM_U32] = {"u32", "uint32_t", 4, false}, [BM_U64] = {"u64", "uint64_t", 8, false},
};

const char *bm_dtype_name(int64_t dtype)
{
    return (uint64_t)dtype < G_N_ELEMENTS(dtypes) ? dtypes[dtype].name : NULL;
}

const char *bm_foreign_dtype_name(struct bm_ctx *ctx, int64_t dtype)
{
    static const char *const names[] = {
        [0] = "undefined", [8] = "string", [14] = "complex64",
        "complex128",      "bfloat16",     "float8e4m3fn",
        "float8e4m3fnuz",  "float8e5m2",   "float8e5m2fnuz",
        "uint4",           "int4",         "float4e2m1",
        "float8e8m0",      "uint2",        "int2",
    };
    if ((uint64_t)dtype < G_N_ELEMENTS(names) && names[dtype])
        return bm_format(ctx, "element type %s", names[dtype]);
    return bm_format(ctx, "element type %" PRId64, dtype);
}

bool bm_dtype_parse(const char *name, enum bm_dtype *dtype)
{
    for (size_t i = 0; i < G_N_ELEMENTS(dtypes); i++) {
        if (g_strcmp0(name, dtypes[i].name) == 0) {
            *dtype = (enum bm_dtype)i;
            return true;
        }
    }
    return false;
}

size_t bm_dtype_size(enum bm_dtype dtype)
{
    return dtypes[dtype].size;
}

const char *bm_dtype_c_name(enum bm_dtype dtype)
{
    return dtypes[dtype].c_name;
}

bool bm_dtype_is_float(enum bm_dtype dtype)
{
    return dtype == BM_F32 || dtype == BM_F16 || dtype == BM_F64;
}

bool bm_dtype_is_signed(enum bm_dtype dtype)
{
    return dtypes[dtype].is_signed;
}

int64_t bm_word_min(const struct bm_word *word)
{
    return word->is_signed ? -(INT64_C(1) << (word->bits - 1)) : 0;
}

int64_t bm_word_max(const struct bm_word *word)
{
    return (INT64_C(1) << (word->bits - word->is_signed)) - 1;
}

enum bm_dtype bm_word_dtype(const struct bm_word *word)
{
    if (word->bits <= 8)
        return word->is_signed ? BM_I8 : BM_U8;
    if (word->bits <= 16)
        return word->is_signed ? BM_I16 : BM_U16;
    return word->is_signed ? BM_I32 : BM_U32;
}

bool bm_word_equal(const struct bm_word *a, const struct bm_word *b)
{
    return a->bits == b->bits && a->is_signed == b->is_signed && a->scale == b->scale &&
           a->zero == b->zero;
}

bool bm_type_check(struct bm_ctx *ctx, const struct bm_loc *loc, const struct bm_type *type)
{
    if (type->rank < 0 || type->rank > BM_MAX_RANK)
        return bm_error(ctx, loc, "a tensor has %d dimensions, and the limit is %d", type->rank,
                        BM_MAX_RANK);
    /* Empty dimensions count as 1, so that no product of the others can overflow either. */
    double count = 1;
    for (int i = 0; i < type->rank; i++) {
        if (type->dim[i] < 0)
            return bm_error(ctx, loc, "the shape %s has a negative dimension",
                            bm_shape_text(ctx, type));
        count *= (double)MAX(type->dim[i], 1);
    }
    if (count > BM_MAX_ELEMENTS)
        return bm_error(ctx, loc, "the shape %s is past the limit of %s elements",
                        bm_shape_text(ctx, type), bm_thousands(ctx, BM_MAX_ELEMENTS));
    return true;
}

int64_t bm_type_span(const struct bm_type *type, int from, int to)
{
    int64_t count = 1;
    for (int i = from; i < to; i++)
        count *= type->dim[i];
    return count;
}

int64_t bm_type_count(const struct bm_type *type)
{
    return bm_type_span(type, 0, type->rank);
}

size_t bm_type_bytes(const struct bm_type *type)
{
    return (size_t)bm_type_count(type) * bm_dtype_size(type->dtype);
}

bool bm_same_shape(const struct bm_type *a, const struct bm_type *b)
{
    return a->rank == b->rank && memcmp(a->dim, b->dim, (size_t)a->rank * sizeof *a->dim) == 0;
}

bool bm_same_but_for_ones(const struct bm_type *a, const struct bm_type *b)
{
    for (int i = 0, j = 0;; i++, j++) {
        while (i < a->rank && a->dim[i] == 1)
            i++;
        while (j < b->rank && b->dim[j] == 1)
            j++;
        if (i == a->rank || j == b->rank || a->dim[i] != b->dim[j])
            return i == a->rank && j == b->rank;
    }
}

bool bm_same_type(const struct bm_type *a, const struct bm_type *b)
{
    return a->dtype == b->dtype && bm_same_shape(a, b) && bm_word_equal(&a->word, &b->word);
}

const char *bm_shape_text(struct bm_ctx *ctx, const struct bm_type *type)
{
    GString *text = bm_string(ctx);
    g_string_append_c(text, '[');
    for (int i = 0; i < type->rank; i++)
        g_string_append_printf(text, "%s%" PRId64, i ? "," : "", type->dim[i]);
    return g_string_append_c(text, ']')->str;
}

const char *bm_type_text(struct bm_ctx *ctx, const struct bm_type *type)
{
    return bm_format(ctx, "%s%s", bm_dtype_name(type->dtype), bm_shape_text(ctx, type));
}

double bm_load_real(const void *array, enum bm_dtype dtype, int64_t i)
{
    switch (dtype) {
    case BM_F32:
        return ((const float *)array)[i];
    case BM_F64:
        return ((const double *)array)[i];
    case BM_F16:
        return bm_from_half(((const uint16_t *)array)[i]);
    case BM_U64:
        return (double)((const uint64_t *)array)[i];
    default:
        return (double)bm_load_int(array, dtype, i);
    }
}

/* The bits of the integer of that type which is nearest to `value`. */
static int64_t nearest_integer(enum bm_dtype dtype, double value)
{
    bool is_signed = bm_dtype_is_signed(dtype);
    int bits = 8 * (int)bm_dtype_size(dtype) - is_signed;
    uint64_t max = UINT64_MAX >> (64 - bits);
    value = isnan(value) ? 0 : rint(value);
    if (value >= ldexp(1, bits))
        return (int64_t)max;
    if (value >= 0)
        return (int64_t)(uint64_t)value;
    return is_signed ? (int64_t)fmax(value, -ldexp(1, bits)) : 0;
}

void bm_store_real(void *array, enum bm_dtype dtype, int64_t i, double value)
{
    switch (dtype) {
    case BM_F32:
        ((float *)array)[i] = (float)value;
        break;
    case BM_F64:
        ((double *)array)[i] = value;
        break;
    case BM_F16:
        ((uint16_t *)array)[i] = bm_to_half((float)value);
        break;
    case BM_BOOL:
        ((uint8_t *)array)[i] = value != 0;
        break;
    default:
        bm_store_int(array, dtype, i, nearest_integer(dtype, value));
    }
}
