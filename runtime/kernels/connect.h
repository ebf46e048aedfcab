/* The connection between partitioned layers: each part of a row, plus its neighbour or all parts.
 */
#ifndef BM_RUNTIME_CONNECT_H
#define BM_RUNTIME_CONNECT_H

#include "runtime/kernels/word_vector.h"
#include "vf.h"

struct bm_connect_params {
    int32_t rows, groups, width; /* `width` elements in each part */
    int32_t neighbour;           /* -1, +1, or 0 for all */
    enum bm_dtype from, to;
    int64_t zero; /* of the input */
};

/* The adjacent parts that a part of the result adds. */
struct bm_added_parts {
    int32_t first, count;
};

BM_INLINE struct bm_added_parts bm_terms_of(const struct bm_connect_params *p, int32_t part)
{
    struct bm_added_parts terms = {0, p->groups};
    if (p->neighbour) {
        terms.first = BM_MAX(part + BM_MIN(p->neighbour, 0), 0);
        terms.count = BM_MIN(part + BM_MAX(p->neighbour, 0), p->groups - 1) - terms.first + 1;
    }
    return terms;
}

BM_INLINE void bm_add_float_parts(ptrdiff_t width, int32_t count, float *y, const float *x)
{
    for (ptrdiff_t i = 0; i < width; i += VF_LANES) {
        vf sum = vf_load_upto(x + i, width - i);
        for (int32_t k = 1; k < count; k++)
            sum = vf_add(sum, vf_load_upto(x + k * width + i, width - i));
        vf_store_upto(y + i, sum, width - i);
    }
}

/* A missing neighbour stands for 0, so it adds the zero point. */
BM_INLINE void bm_add_word_parts(const struct bm_connect_params *p, int32_t count, uint8_t *y,
                                 const uint8_t *x)
{
    const ptrdiff_t width = p->width;
    const int bytes = bm_word_bytes(p->to);
    const int64_t missing = p->neighbour && count == 1 ? p->zero : 0;
    ptrdiff_t i = 0;
    for (; i < width - width % BM_WORD_LANES; i += BM_WORD_LANES) {
        vi sum = vi_splat_i32((int32_t)missing);
        for (int32_t k = 0; k < count; k++)
            sum = vi_add_i32(sum, bm_load_words(x, p->from, k * width + i));
        vi_store_narrow(y + i * bytes, sum, bytes, BM_WORD_LANES);
    }
    for (; i < width; i++) {
        int64_t sum = missing;
        for (int32_t k = 0; k < count; k++)
            sum += bm_load_int(x, p->from, k * width + i);
        bm_store_int(y, p->to, i, sum);
    }
}

BM_KERNEL void bm_k_connect(const struct bm_connect_params *p, void *y, const void *x)
{
    const ptrdiff_t in_bytes = (ptrdiff_t)p->width * bm_word_bytes(p->from);
    const ptrdiff_t out_bytes = (ptrdiff_t)p->width * bm_word_bytes(p->to);
    for (ptrdiff_t row = 0; row < p->rows; row++) {
        for (int32_t part = 0; part < p->groups; part++) {
            struct bm_added_parts terms = bm_terms_of(p, part);
            const void *from = (const uint8_t *)x + (row * p->groups + terms.first) * in_bytes;
            void *to = (uint8_t *)y + (row * p->groups + part) * out_bytes;
            if (!p->neighbour && part > 0)
                memcpy(to, (uint8_t *)to - out_bytes, (size_t)out_bytes);
            else if (p->to == BM_F32)
                bm_add_float_parts(p->width, terms.count, (float *)to, (const float *)from);
            else
                bm_add_word_parts(p, terms.count, (uint8_t *)to, (const uint8_t *)from);
        }
    }
}

#endif
