/* What the operators that move data share: strided views of tensors, and checks of their lists. */
#ifndef BM_OPS_MOVE_VIEW_H
#define BM_OPS_MOVE_VIEW_H

#include <inttypes.h>

#include "ops/lower.h"
#include "ops/move/move.h"

/* Element [i, j, ...] of a view is element first + i * step[0] + j * step[1] ... of a tensor. */
struct bm_view {
    int64_t first, step[BM_MAX_RANK];
};

/* The view of a tensor that is the tensor itself. */
struct bm_view bm_dense_view(const struct bm_type *type);

/* Copies elements, as many and as large as `extent` has, from a view of x to a view of y. */
void bm_lower_copy(struct bm_plan *plan, const struct bm_type *extent, const struct bm_node *y,
                   struct bm_view to, const struct bm_node *x, struct bm_view from);

/* Lowers a node that is a view of its first input: to no call, if the view is contiguous. */
void bm_lower_view(struct bm_plan *plan, const struct bm_node *n, struct bm_view from);

/* Lowers a transpose to the vector kernel for bytes, or records nothing and returns false. */
bool bm_lower_byte_transpose(struct bm_plan *plan, const struct bm_node *n);

/* Each is false after an error that calls the list `what`. */
bool bm_check_length(struct bm_graph *g, struct bm_ints list, int length, const char *what);
bool bm_check_range(struct bm_graph *g, struct bm_ints list, int64_t min, int64_t max,
                    const char *what);
bool bm_set_shape(struct bm_graph *g, struct bm_type *type, struct bm_ints shape);

/* For `infer` hooks. */
bool bm_check_plain_axis(struct bm_graph *g, int64_t axis, const struct bm_node *x);

/* Distinct axes that may count from the end, as ones that do not; all of them if `axes` was not
 * given. False after an error. */
bool bm_resolve_axes(struct bm_graph *g, struct bm_ints *axes, int rank);

/* Reads input `i` into `list` if the use has it, and otherwise leaves the list as it is: later
 * opsets turned many attributes into inputs. False after an error. */
bool bm_override_ints(struct bm_graph *g, const struct bm_use *use, int i, const char *what,
                      struct bm_ints *list);

/* Each element's position along `axis`: an i64 constant that broadcasts to x's shape. */
struct bm_node *bm_axis_positions(struct bm_graph *g, const struct bm_type *x, int axis);

static inline struct bm_ints bm_dims(const struct bm_type *type)
{
    return (struct bm_ints){type->rank, type->dim};
}

extern const struct bm_attr bm_along_attrs[], bm_scatter_attrs[];

#endif
