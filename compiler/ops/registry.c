/* Finding operators by name. */
#include "ops/registry.h"

const struct bm_op *bm_op_named(const char *name)
{
    const struct bm_op *found = NULL;
    for (const struct bm_op *const *op = bm_ops; *op; op++) {
        if (g_strcmp0((*op)->name, name) == 0)
            return *op;
        if (g_strcmp0((*op)->onnx, name) == 0 && (!found || !(*op)->domain))
            found = *op;
    }
    return found;
}

const struct bm_op *bm_op_for_onnx(const char *domain, const char *type)
{
    for (const struct bm_op *const *op = bm_ops; *op; op++)
        if (g_strcmp0((*op)->onnx, type) == 0 && g_strcmp0((*op)->domain, domain) == 0)
            return *op;
    return NULL;
}
