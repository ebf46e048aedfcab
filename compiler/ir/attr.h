/* Attributes. Each operator keeps its own in a plain struct, and describes that struct in a table,
 * through which the importer, the DSL, the printers and the manual read and write it. */
#ifndef BM_IR_ATTR_H
#define BM_IR_ATTR_H

#include "ir/type.h"

/* Lists. `v` is NULL where the attribute was not given. */
struct bm_ints {
    int n;
    const int64_t *v;
};
struct bm_floats {
    int n;
    const float *v;
};
struct bm_strings {
    int n;
    const char *const *v;
};
#define BM_INTS(...) ((struct bm_ints){BM_COUNT(__VA_ARGS__), (const int64_t[]){__VA_ARGS__}})

/* The default of an integer whose real default depends on the opset or the inputs. */
#define BM_UNSET INT64_MIN

/* Each kind, with the type of its field. */
enum bm_attr_kind {
    BM_ATTR_INT,     /* int64_t */
    BM_ATTR_BOOL,    /* bool */
    BM_ATTR_FLOAT,   /* float */
    BM_ATTR_STRING,  /* const char * */
    BM_ATTR_INTS,    /* struct bm_ints */
    BM_ATTR_FLOATS,  /* struct bm_floats */
    BM_ATTR_STRINGS, /* struct bm_strings */
    BM_ATTR_TENSOR,  /* const struct bm_tensor * */
    BM_ATTR_CHOICE,  /* an enum, written as one of `choices` */
    BM_ATTR_DTYPE,   /* enum bm_dtype, written as its name or ONNX's number */
};

/* One row of a table; a row without a name ends it. */
struct bm_attr {
    const char *name;
    size_t offset;
    const char *const *choices; /* NULL-terminated, in the enum's order */
    enum bm_attr_kind kind;
    bool required;
};

/* Starts a row: {BM_ATTR(struct pool, ceil_mode)}, or {BM_ATTR_AS("transA", struct gemm, trans_a)}.
 * The kind follows from the field's type. */
#define BM_ATTR(owner, field) BM_ATTR_AS(#field, owner, field)
#define BM_ATTR_AS(text, owner, field) \
    .name = (text), .kind = BM_ATTR_KIND(((owner *)0)->field), .offset = offsetof(owner, field)
#define BM_CHOICE(owner, field, names) \
    .name = #field, .kind = BM_ATTR_CHOICE, .offset = offsetof(owner, field), .choices = (names)
/* clang-format off */
#define BM_ATTR_KIND(field) _Generic((field),                                                    \
    int64_t: BM_ATTR_INT, bool: BM_ATTR_BOOL, float: BM_ATTR_FLOAT, const char *: BM_ATTR_STRING, \
    struct bm_ints: BM_ATTR_INTS, struct bm_floats: BM_ATTR_FLOATS,                              \
    struct bm_strings: BM_ATTR_STRINGS, const struct bm_tensor *: BM_ATTR_TENSOR,                \
    enum bm_dtype: BM_ATTR_DTYPE)
/* clang-format on */

/* A value as a file spells it: its kind is never BM_ATTR_BOOL, BM_ATTR_CHOICE or BM_ATTR_DTYPE. */
struct bm_value {
    enum bm_attr_kind kind;
    union {
        int64_t integer;
        float real;
        const char *string;
        struct bm_ints ints;
        struct bm_floats floats;
        struct bm_strings strings;
        const struct bm_tensor *tensor;
    };
};

/* `table` may be NULL. */
const struct bm_attr *bm_attr_find(const struct bm_attr *table, const char *name);

/* Stores `value` in `attrs`, widening integers to floats. Lists and strings are not copied. False,
 * after an error at `loc`, if it is of the wrong kind or no valid choice. */
bool bm_attr_set(struct bm_ctx *ctx, const struct bm_loc *loc, const struct bm_attr *attr,
                 void *attrs, struct bm_value value);

/* Bools come back as integers; choices and element types as strings. */
struct bm_value bm_attr_get(const struct bm_attr *attr, const void *attrs);

bool bm_attr_equal(const struct bm_attr *attr, const void *a, const void *b);

/* Moves the lists that `attrs` points to into the arena. */
void bm_attrs_keep(struct bm_ctx *ctx, const struct bm_attr *table, void *attrs);

#endif
