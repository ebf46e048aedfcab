/* Gather and scatter, between a table [outer, length, inner] and a list [outer, indices, inner].
 * A negative index counts from the end. One that is still out of range is taken as the nearest in
 * range, so no input can lead outside the table. */
#ifndef BM_RUNTIME_INDEXED_H
#define BM_RUNTIME_INDEXED_H

#include "runtime/element.h"

enum bm_merge { BM_MERGE_NONE, BM_MERGE_ADD, BM_MERGE_MUL, BM_MERGE_MAX, BM_MERGE_MIN };

struct bm_indexed_params {
    int32_t outer, length, indices, inner;
    int32_t element_bytes;
    enum bm_dtype type, index_type;
    enum bm_merge merge; /* of a scatter: what becomes of the element that was there */
};

BM_INLINE ptrdiff_t bm_table_row(const struct bm_indexed_params *p, const void *index, ptrdiff_t i)
{
    int64_t row = bm_load_int(index, p->index_type, i);
    row += row < 0 ? p->length : 0;
    return (ptrdiff_t)BM_MIN(BM_MAX(row, 0), p->length - 1);
}

BM_INLINE void bm_gather_rows(const struct bm_indexed_params *p, char *y, const char *x,
                              const void *index, ptrdiff_t row_bytes)
{
    for (ptrdiff_t o = 0; o < p->outer; o++, x += p->length * row_bytes)
        for (ptrdiff_t i = 0; i < p->indices; i++, y += row_bytes)
            memcpy(y, x + bm_table_row(p, index, i) * row_bytes, (size_t)row_bytes);
}

/* y is the list, and x the table. */
BM_KERNEL void bm_k_gather(const struct bm_indexed_params *p, void *y, const void *x,
                           const void *index)
{
    const ptrdiff_t row_bytes = (ptrdiff_t)p->inner * p->element_bytes;
    if (row_bytes == 4) /* a constant size makes the copy one move */
        bm_gather_rows(p, (char *)y, (const char *)x, index, 4);
    else
        bm_gather_rows(p, (char *)y, (const char *)x, index, row_bytes);
}

BM_INLINE float bm_merge_floats(enum bm_merge merge, float a, float b)
{
    if (merge == BM_MERGE_ADD || merge == BM_MERGE_MUL)
        return merge == BM_MERGE_ADD ? a + b : a * b;
    return isnan(b) || (merge == BM_MERGE_MAX ? b > a : b < a) ? b : a;
}

BM_INLINE int64_t bm_merge_ints(enum bm_merge merge, enum bm_dtype type, int64_t a, int64_t b)
{
    if (merge == BM_MERGE_ADD)
        return type == BM_BOOL ? a | b : (int64_t)((uint64_t)a + (uint64_t)b);
    if (merge == BM_MERGE_MUL)
        return (int64_t)((uint64_t)a * (uint64_t)b);
    const int is_greater = type == BM_U64 ? (uint64_t)b > (uint64_t)a : b > a;
    return is_greater == (merge == BM_MERGE_MAX) ? b : a;
}

BM_INLINE void bm_merge_row(const struct bm_indexed_params *p, void *y, const void *x)
{
    if (p->merge == BM_MERGE_NONE)
        memcpy(y, x, (size_t)p->inner * (size_t)p->element_bytes);
    else if (p->type == BM_F32)
        for (ptrdiff_t k = 0; k < p->inner; k++)
            ((float *)y)[k] = bm_merge_floats(p->merge, ((float *)y)[k], ((const float *)x)[k]);
    else
        for (ptrdiff_t k = 0; k < p->inner; k++)
            bm_store_int(y, p->type, k,
                         bm_merge_ints(p->merge, p->type, bm_load_int(y, p->type, k),
                                       bm_load_int(x, p->type, k)));
}

/* y is the table x, with the rows of `list` merged into it in order. y may equal x. */
BM_KERNEL void bm_k_scatter(const struct bm_indexed_params *p, void *y, const void *x,
                            const void *index, const void *list)
{
    const ptrdiff_t row_bytes = (ptrdiff_t)p->inner * p->element_bytes;
    if (y != x)
        memmove(y, x, (size_t)(row_bytes * p->length * p->outer));
    for (ptrdiff_t o = 0; o < p->outer; o++)
        for (ptrdiff_t i = 0; i < p->indices; i++)
            bm_merge_row(p, (char *)y + (o * p->length + bm_table_row(p, index, i)) * row_bytes,
                         (const char *)list + (o * p->indices + i) * row_bytes);
}

#endif
