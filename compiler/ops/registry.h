/* Every operator. The build generates the list from the sources under `ops` in the makefiles. */
#ifndef BM_OPS_REGISTRY_H
#define BM_OPS_REGISTRY_H

#include "ir/op.h"

extern const struct bm_op *const bm_ops[]; /* NULL-terminated */

/* By a primitive's name, or else by an ONNX name in any domain. NULL if there is none. */
const struct bm_op *bm_op_named(const char *name);

/* `domain` is NULL for the standard one. */
const struct bm_op *bm_op_for_onnx(const char *domain, const char *type);

#endif
