/* Passes over an array of any element type. */
#ifndef BM_IR_ELEMENTS_H
#define BM_IR_ELEMENTS_H

#include "ir/type.h"

/* Whether no element is NaN or infinite. */
bool bm_all_finite(const void *array, enum bm_dtype dtype, int64_t count);

/* Where the first largest is among the `count` elements from `from`, counted from there. */
int64_t bm_largest_at(const void *array, enum bm_dtype dtype, int64_t from, int64_t count);

/* Copies a tensor's elements as `dtype`, which may round them only if it is a float type. False if
 * it cannot hold one, which is then in `misfit`. */
bool bm_convert_elements(void *to, enum bm_dtype dtype, const struct bm_tensor *from,
                         double *misfit);

#endif
