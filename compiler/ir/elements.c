/* Elements are read as doubles. */
#include "ir/elements.h"

bool bm_all_finite(const void *array, enum bm_dtype dtype, int64_t count)
{
    for (int64_t i = 0; i < count; i++)
        if (!isfinite(bm_load_real(array, dtype, i)))
            return false;
    return true;
}

int64_t bm_largest_at(const void *array, enum bm_dtype dtype, int64_t from, int64_t count)
{
    int64_t best = 0;
    for (int64_t i = 1; i < count; i++)
        if (bm_load_real(array, dtype, from + i) > bm_load_real(array, dtype, from + best))
            best = i;
    return best;
}

bool bm_convert_elements(void *to, enum bm_dtype dtype, const struct bm_tensor *from,
                         double *misfit)
{
    for (int64_t i = 0, count = bm_type_count(&from->type); i < count; i++) {
        double value = bm_load_real(from->data, from->type.dtype, i);
        bm_store_real(to, dtype, i, value);
        if (!bm_dtype_is_float(dtype) && bm_load_real(to, dtype, i) != value) {
            *misfit = value;
            return false;
        }
    }
    return true;
}
