/* Tensor types, number formats, and tensors whose values are known. Tensors are dense and
 * row-major. */
#ifndef BM_IR_TYPE_H
#define BM_IR_TYPE_H

#include "base/context.h"
#include "runtime/element.h"

enum {
    BM_MAX_RANK = 10,
    BM_MAX_ELEMENTS = 1 << 27, /* in one tensor, so that kernels can index bytes with int32_t */
};

/* What the words of the integer model mean: q stands for scale * (q - zero). */
struct bm_word {
    int64_t bits; /* 1 to 32; 0 in a tensor that does not hold such words */
    bool is_signed;
    float scale;
    int64_t zero;
};

struct bm_type {
    enum bm_dtype dtype;
    int rank;
    int64_t dim[BM_MAX_RANK]; /* may be 0 */
    struct bm_word word;
};

/* BM_TYPE(BM_F32, 2, 3) is f32[2,3]. */
#define BM_TYPE(element, ...) \
    ((struct bm_type){.dtype = (element), .rank = BM_COUNT(__VA_ARGS__), .dim = {__VA_ARGS__}})
#define BM_COUNT(...) ((int)(sizeof((int64_t[]){__VA_ARGS__}) / sizeof(int64_t)))

struct bm_tensor {
    struct bm_type type;
    const void *data;
};

/* "f32", "u8", "bool" and so on; NULL for a number that is no element type of ours. */
const char *bm_dtype_name(int64_t dtype);
const char *bm_foreign_dtype_name(struct bm_ctx *ctx, int64_t dtype); /* for a refusal */
bool bm_dtype_parse(const char *name, enum bm_dtype *dtype);
size_t bm_dtype_size(enum bm_dtype dtype);
const char *bm_dtype_c_name(enum bm_dtype dtype); /* f16 is held as uint16_t, bool as uint8_t */
bool bm_dtype_is_float(enum bm_dtype dtype);
bool bm_dtype_is_signed(enum bm_dtype dtype);

int64_t bm_word_min(const struct bm_word *word);
int64_t bm_word_max(const struct bm_word *word);
enum bm_dtype bm_word_dtype(const struct bm_word *word); /* the narrowest that holds it */
bool bm_word_equal(const struct bm_word *a, const struct bm_word *b);

/* False, after an error at `loc`, for a negative dimension or a tensor past the limits. The other
 * functions take only types that pass. */
bool bm_type_check(struct bm_ctx *ctx, const struct bm_loc *loc, const struct bm_type *type);
int64_t bm_type_span(const struct bm_type *type, int from, int to); /* product of dim[from..to) */
int64_t bm_type_count(const struct bm_type *type);
size_t bm_type_bytes(const struct bm_type *type);
bool bm_same_shape(const struct bm_type *a, const struct bm_type *b);
bool bm_same_but_for_ones(const struct bm_type *a, const struct bm_type *b);
bool bm_same_type(const struct bm_type *a, const struct bm_type *b);
const char *bm_shape_text(struct bm_ctx *ctx, const struct bm_type *type); /* "[1,3]" */
const char *bm_type_text(struct bm_ctx *ctx, const struct bm_type *type);  /* "f32[1,3]" */

/* Element i of any type, as a number; and its inverse, which rounds and saturates. */
double bm_load_real(const void *array, enum bm_dtype dtype, int64_t i);
void bm_store_real(void *array, enum bm_dtype dtype, int64_t i, double value);

#endif
