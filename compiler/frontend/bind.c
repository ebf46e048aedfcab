/* Values that are typed on the command line lack the input's element type. */
#include "frontend/bind.h"

#include "ir/elements.h"

const void *bm_bound_values(struct bm_graph *g, const char *port, const struct bm_tensor *given,
                            enum bm_dtype dtype)
{
    if (given->type.dtype == dtype)
        return given->data;
    void *data = bm_alloc(g->ctx, (size_t)bm_type_count(&given->type), bm_dtype_size(dtype));
    double misfit;
    if (bm_convert_elements(data, dtype, given, &misfit))
        return data;
    BM_FAIL(g, "--bind gives input '%s' the value %g, which %s cannot hold", port, misfit,
            bm_dtype_name(dtype));
    return NULL;
}
