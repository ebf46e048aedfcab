/* Lowering copies between strided views to one kernel call with as few axes as possible, and the
 * checks that the operators which move data share. */
#include "ops/move/view.h"

#include "ops/layer/product.h"
#include "runtime/kernels/strided.h"
#include "runtime/kernels/transpose.h"

static_assert(BM_STRIDED_AXES >= BM_MAX_RANK, "a copy may need every axis");
static_assert(BM_NEST_LOOPS + 2 >= BM_MAX_RANK, "and so may a transpose");

/* An inner loop with fewer turns costs more than it copies. */
enum { SHORT_LOOP = 8 };

const struct bm_attr bm_along_attrs[] = {{BM_ATTR(struct bm_along, axis)}, {0}};

struct bm_view bm_dense_view(const struct bm_type *type)
{
    struct bm_view view = {0};
    for (int i = 0; i < type->rank; i++)
        view.step[i] = bm_type_span(type, i + 1, type->rank);
    return view;
}

/* Drops axes of size 1, and joins those that continue the run or the axis inside them. */
static struct bm_strided_params collapse(const struct bm_type *extent, const struct bm_view *to,
                                         const struct bm_view *from)
{
    int64_t size = (int64_t)bm_dtype_size(extent->dtype);
    struct bm_strided_params p = {.run_bytes = (int32_t)size, .count = {1, 1, 1, 1}};
    for (int i = extent->rank - 1; i >= 0; i--) {
        int32_t count = (int32_t)extent->dim[i];
        if (count == 1)
            continue;
        int64_t y_step = to->step[i] * size, x_step = from->step[i] * size;
        int inner = p.rank - 1;
        if (inner < 0 && y_step == p.run_bytes && x_step == p.run_bytes) {
            p.run_bytes *= count;
        } else if (inner >= 0 && y_step == (int64_t)p.y_step[inner] * p.count[inner] &&
                   x_step == (int64_t)p.x_step[inner] * p.count[inner]) {
            p.count[inner] *= count;
        } else {
            p.count[p.rank] = count;
            p.y_step[p.rank] = (int32_t)y_step;
            p.x_step[p.rank++] = (int32_t)x_step;
        }
    }
    return p;
}

static void swap_axes(struct bm_strided_params *p, int a, int b)
{
    int32_t *lists[] = {p->count, p->y_step, p->x_step};
    for (size_t i = 0; i < G_N_ELEMENTS(lists); i++) {
        int32_t kept = lists[i][a];
        lists[i][a] = lists[i][b];
        lists[i][b] = kept;
    }
}

/* The kernel tiles its two inner axes. The first writes neighbours; make the second read them. */
static void order_for_cache(struct bm_strided_params *p)
{
    for (int i = 2; i < p->rank; i++)
        if (p->x_step[i] == p->run_bytes && p->x_step[0] != 0)
            swap_axes(p, 1, i);
    if (p->count[0] < SHORT_LOOP && p->count[1] > p->count[0])
        swap_axes(p, 0, 1);
}

static struct bm_ref element(struct bm_plan *plan, const struct bm_node *n, int64_t index)
{
    return bm_ref_at(bm_ref_of(plan, n), (size_t)index * bm_dtype_size(n->type.dtype));
}

/* Lowers a copy of floats whose two inner axes make a transpose, if vectors would be full enough.
 */
static bool lower_transpose(struct bm_plan *plan, const struct bm_strided_params *p,
                            struct bm_ref y, struct bm_ref x)
{
    int32_t size = sizeof(float);
    int across = p->y_step[0] == size ? 0 : 1, down = 1 - across;
    int64_t lanes = bm_lanes(plan->isa);
    if (plan->isa->id == BM_ISA_PORTABLE || p->run_bytes != size || p->y_step[across] != size ||
        p->x_step[down] != size || MIN(p->count[0], lanes) * MIN(p->count[1], lanes) < 3 * lanes)
        return false;
    struct bm_transpose_params t = {{.turns = 1},
                                    p->count[down],
                                    p->count[across],
                                    p->y_step[down] / size,
                                    p->x_step[across] / size};
    for (int i = p->rank - 1; i >= 2; i--)
        bm_nest_add(&t.nest, p->count[i],
                    (struct bm_place){.y = p->y_step[i] / size, .a = p->x_step[i] / size});
    BM_CALL(plan, transpose, &t, y, x);
    return true;
}

void bm_lower_copy(struct bm_plan *plan, const struct bm_type *extent, const struct bm_node *y,
                   struct bm_view to, const struct bm_node *x, struct bm_view from)
{
    if (bm_type_count(extent) == 0)
        return;
    struct bm_strided_params p = collapse(extent, &to, &from);
    order_for_cache(&p);
    struct bm_ref y_ref = element(plan, y, to.first), x_ref = element(plan, x, from.first);
    if (extent->dtype != BM_F32 || !lower_transpose(plan, &p, y_ref, x_ref))
        BM_CALL(plan, strided, &p, y_ref, x_ref);
}

void bm_lower_view(struct bm_plan *plan, const struct bm_node *n, struct bm_view from)
{
    struct bm_view to = bm_dense_view(&n->type);
    if (collapse(&n->type, &to, &from).rank == 0)
        bm_ref_alias(plan, n, element(plan, n->in[0], from.first));
    else
        bm_lower_copy(plan, &n->type, n, to, n->in[0], from);
}

bool bm_check_length(struct bm_graph *g, struct bm_ints list, int length, const char *what)
{
    return list.n == length || BM_FAIL(g, "%s has %d value%s, but must have %d", what, list.n,
                                       list.n == 1 ? "" : "s", length);
}

bool bm_check_range(struct bm_graph *g, struct bm_ints list, int64_t min, int64_t max,
                    const char *what)
{
    for (int i = 0; i < list.n; i++)
        if (list.v[i] < min || list.v[i] > max)
            return BM_FAIL(g, "%s holds %" PRId64 ", but must be from %" PRId64 " to %" PRId64,
                           what, list.v[i], min, max);
    return true;
}

bool bm_set_shape(struct bm_graph *g, struct bm_type *type, struct bm_ints shape)
{
    type->rank = shape.n;
    for (int i = 0; i < BM_MAX_RANK; i++)
        type->dim[i] = i < shape.n ? shape.v[i] : 0;
    return bm_type_check(g->ctx, &g->loc, type);
}

bool bm_check_plain_axis(struct bm_graph *g, int64_t axis, const struct bm_node *x)
{
    return (axis >= 0 && axis < x->type.rank) ||
           BM_FAIL(g, "%s has no axis %" PRId64, bm_type_text(g->ctx, &x->type), axis);
}

bool bm_resolve_axes(struct bm_graph *g, struct bm_ints *axes, int rank)
{
    assert(rank <= BM_MAX_RANK);
    int count = axes->v ? axes->n : rank;
    int64_t *resolved = BM_NEW(g->ctx, int64_t, (size_t)count);
    bool seen[BM_MAX_RANK] = {false};
    for (int i = 0; i < count; i++) {
        resolved[i] = axes->v ? axes->v[i] : i;
        if (!bm_check_axis(g, &resolved[i], rank))
            return false;
        if (seen[resolved[i]])
            return BM_FAIL(g, "axis %" PRId64 " is listed twice", resolved[i]);
        seen[resolved[i]] = true;
    }
    *axes = (struct bm_ints){count, resolved};
    return true;
}

bool bm_override_ints(struct bm_graph *g, const struct bm_use *use, int i, const char *what,
                      struct bm_ints *list)
{
    return !use->in[i] || bm_read_ints(g, use->in[i], what, list);
}

struct bm_node *bm_axis_positions(struct bm_graph *g, const struct bm_type *x, int axis)
{
    struct bm_type type = {BM_I64, .rank = x->rank};
    for (int i = 0; i < x->rank; i++)
        type.dim[i] = i == axis ? x->dim[i] : 1;
    int64_t *positions = BM_NEW(g->ctx, int64_t, (size_t)x->dim[axis]);
    for (int64_t i = 0; i < x->dim[axis]; i++)
        positions[i] = i;
    return bm_const(g, type, positions);
}
