/* Einsum, as diagonals, sums and matrix products, taking the operands from left to right.
 *
 * A label is a letter or, for an axis under an ellipsis, its distance from the ellipsis's end. Axes
 * of size 1 are dropped at the start and restored at the end, which is all that broadcasting needs.
 */
#include <inttypes.h>

#include "ops/layer/layer.h"
#include "ops/math/math.h"
#include "ops/move/move.h"

enum { LABELS = 128, MAX_OPERANDS = 16 };

struct einsum {
    const char *equation;
};

struct labels {
    int n;
    int v[2 * BM_MAX_RANK];
};

struct term {
    struct bm_node *node; /* its elements lie in the order of `labels`, whatever its shape */
    struct labels labels;
};

struct equation {
    struct bm_graph *g;
    const char *text;
    struct term terms[MAX_OPERANDS];
    struct labels output;
    int64_t size[LABELS];
    int uses[LABELS]; /* as written; later, by the output and the terms not yet taken */
    int ellipsis;     /* the most axes that one stands for */
};

static int find(const struct labels *labels, int label)
{
    for (int i = 0; i < labels->n; i++)
        if (labels->v[i] == label)
            return i;
    return -1;
}

static bool malformed(const struct equation *e, const char *reason)
{
    return BM_FAIL(e->g, "in the equation '%s', %s", e->text, reason);
}

/* An ellipsis in `text` stands for `hidden` axes. */
static bool parse_labels(const struct equation *e, const char *text, int hidden,
                         struct labels *labels)
{
    const char *dots = strstr(text, "...");
    if (strlen(text) + (size_t)(dots ? hidden : 3) > BM_MAX_RANK + 3)
        return malformed(e, "a term has too many axes");
    for (const char *c = text; *c; c++) {
        if (c == dots) {
            for (int i = hidden - 1; i >= 0; i--)
                labels->v[labels->n++] = i;
            c += 2;
        } else if (g_ascii_isalpha(*c)) {
            labels->v[labels->n++] = (unsigned char)*c;
        } else {
            return malformed(e, "a term may hold only letters and one ellipsis");
        }
    }
    return true;
}

static bool parse_operand(struct equation *e, const char *text, struct term *term)
{
    const struct bm_type *type = &term->node->type;
    int hidden = strstr(text, "...") ? MAX(type->rank + 3 - (int)MIN(strlen(text), LABELS), 0) : 0;
    if (!parse_labels(e, text, hidden, &term->labels))
        return false;
    if (term->labels.n != type->rank)
        return BM_FAIL(e->g, "the term '%s' does not fit its operand, %s", text,
                       bm_shape_text(e->g->ctx, type));
    e->ellipsis = MAX(e->ellipsis, hidden);
    for (int i = 0; i < type->rank; i++) {
        int64_t *size = &e->size[term->labels.v[i]];
        if (e->uses[term->labels.v[i]]++ == 0 || *size == 1)
            *size = type->dim[i];
        if (type->dim[i] != 1 && type->dim[i] != *size)
            return BM_FAIL(e->g,
                           "axis %d of the term '%s' has size %" PRId64 ", but elsewhere %" PRId64,
                           i, text, type->dim[i], *size);
    }
    return true;
}

/* Without a `text`, it is the ellipsis and then the letters that were written once, in order. */
static bool parse_output(struct equation *e, const char *text)
{
    g_autoptr(GString) implied = g_string_new("...");
    for (int label = 'A'; label <= 'z'; label++)
        if (e->uses[label] == 1)
            g_string_append_c(implied, (char)label);
    if (!parse_labels(e, text ? text : implied->str, e->ellipsis, &e->output))
        return false;
    for (int i = 0; i < e->output.n; i++)
        if (!e->uses[e->output.v[i]] || find(&e->output, e->output.v[i]) != i)
            return malformed(e,
                             "each letter of the output must stand once there, and in an operand");
    return true;
}

static bool parse(struct equation *e, const struct bm_use *use)
{
    g_autoptr(GString) text = g_string_new(NULL);
    for (const char *c = e->text; *c; c++)
        if (*c != ' ')
            g_string_append_c(text, *c);
    char *arrow = strstr(text->str, "->");
    if (arrow)
        *arrow = '\0';
    char *next = text->str;
    for (int i = 0; i < use->n_in; i++) {
        char *end = next + strcspn(next, ",");
        if ((*end == ',') != (i + 1 < use->n_in))
            return malformed(e, "there must be one term for each operand");
        *end = '\0';
        e->terms[i].node = use->in[i];
        if (!parse_operand(e, next, &e->terms[i]))
            return false;
        next = end + 1;
    }
    return parse_output(e, arrow ? arrow + 2 : NULL);
}

static struct bm_node *shaped(const struct equation *e, struct bm_node *x,
                              const struct labels *labels)
{
    int64_t shape[2 * BM_MAX_RANK];
    for (int i = 0; i < labels->n; i++)
        shape[i] = e->size[labels->v[i]];
    if (x && labels->n > BM_MAX_RANK && !malformed(e, "a partial product has too many axes"))
        return NULL;
    return bm_reshape(e->g, x, (struct bm_ints){labels->n, shape});
}

/* Sorts a term's axes by their class, from 0 to 2, and gives it one axis for each class. */
static void regroup(const struct equation *e, struct term *term, const int *class_of,
                    struct labels *classes)
{
    struct bm_node *x = shaped(e, term->node, &term->labels);
    int64_t perm[2 * BM_MAX_RANK];
    int64_t shape[3] = {1, 1, 1};
    int n = 0;
    for (int c = 0; x && c < 3; c++) {
        for (int label = 0; label < LABELS; label++) {
            for (int i = 0; i < term->labels.n; i++) {
                if (term->labels.v[i] == label && class_of[i] == c) {
                    perm[n++] = i;
                    shape[c] *= e->size[label];
                    classes[c].v[classes[c].n++] = label;
                }
            }
        }
    }
    term->node = bm_reshape(e->g, bm_transpose(e->g, x, (struct bm_ints){n, perm}),
                            (struct bm_ints){3, shape});
}

static void append(struct labels *to, const struct labels *more)
{
    for (int i = 0; i < more->n; i++)
        to->v[to->n++] = more->v[i];
}

/* Leaves each label at most once, and none on an axis of size 1. */
static void take_diagonals(const struct equation *e, struct term *term)
{
    struct labels written = term->labels;
    term->labels.n = 0;
    for (int i = 0; i < written.n; i++)
        if (term->node->type.dim[i] != 1)
            term->labels.v[term->labels.n++] = written.v[i];
    for (int i = term->labels.n - 1; i > 0 && term->node; i--) {
        int first = find(&term->labels, term->labels.v[i]);
        if (first == i)
            continue;
        int64_t size = e->size[term->labels.v[i]];
        int class_of[2 * BM_MAX_RANK] = {0};
        struct labels classes[3] = {{0}};
        class_of[first] = class_of[i] = 1;
        regroup(e, term, class_of, classes);
        term->node = bm_slice_step(e->g, term->node, 1, 0, size, size + 1);
        term->labels = classes[0];
        term->labels.v[term->labels.n++] = classes[1].v[0];
        i = term->labels.n;
    }
}

/* Sums over the labels that neither `other` nor anything later needs. */
static void sum_unused(const struct equation *e, struct term *term, const struct labels *other)
{
    int class_of[2 * BM_MAX_RANK] = {0};
    bool any = false;
    for (int i = 0; i < term->labels.n; i++) {
        class_of[i] = !e->uses[term->labels.v[i]] && find(other, term->labels.v[i]) < 0;
        any |= class_of[i];
    }
    if (!any)
        return;
    struct labels classes[3] = {{0}};
    regroup(e, term, class_of, classes);
    term->node = bm_reduce(e->g, &bm_op_reduce_sum, term->node, BM_INTS(1));
    term->labels = classes[0];
}

/* a = a b, as [shared, a's own, summed] by [shared, summed, b's own]. */
static void multiply(const struct equation *e, struct term *a, struct term *b)
{
    sum_unused(e, a, &b->labels);
    sum_unused(e, b, &a->labels);
    int class_of[2 * BM_MAX_RANK] = {0};
    struct labels left[3] = {{0}};
    struct labels right[3] = {{0}};
    for (int i = 0; i < a->labels.n; i++)
        class_of[i] = find(&b->labels, a->labels.v[i]) < 0 ? 1 : e->uses[a->labels.v[i]] ? 0 : 2;
    regroup(e, a, class_of, left);
    for (int i = 0; i < b->labels.n; i++)
        class_of[i] = find(&a->labels, b->labels.v[i]) < 0 ? 2 : e->uses[b->labels.v[i]] ? 0 : 1;
    regroup(e, b, class_of, right);
    if (b->node && b->node->type.dim[0] == 1) /* so that a constant makes an fc layer */
        b->node = bm_reshape(e->g, b->node, (struct bm_ints){2, b->node->type.dim + 1});
    a->node = bm_matmul(e->g, a->node, b->node);
    a->labels = left[0];
    append(&a->labels, &left[1]);
    append(&a->labels, &right[2]);
}

static void count_uses(struct equation *e, const struct labels *labels, int change)
{
    for (int i = 0; i < labels->n; i++)
        e->uses[labels->v[i]] += change;
}

static bool expand_einsum(struct bm_graph *g, const struct bm_use *use)
{
    struct equation e = {g, .text = ((const struct einsum *)use->attrs)->equation};
    if (!e.text)
        return BM_FAIL(g, "'equation' is required");
    if (use->n_in > MAX_OPERANDS)
        return BM_FAIL(g, "it has %d operands, and at most %d are supported", use->n_in,
                       MAX_OPERANDS);
    if (!parse(&e, use))
        return false;
    memset(e.uses, 0, sizeof e.uses);
    count_uses(&e, &e.output, 1);
    for (int i = 0; i < use->n_in; i++) {
        take_diagonals(&e, &e.terms[i]);
        count_uses(&e, &e.terms[i].labels, i > 0);
    }
    struct term *result = &e.terms[0];
    for (int i = 1; i < use->n_in; i++) {
        count_uses(&e, &e.terms[i].labels, -1);
        multiply(&e, result, &e.terms[i]);
    }
    sum_unused(&e, result, &e.output);

    int64_t perm[BM_MAX_RANK];
    int rank = 0;
    for (int i = 0; i < e.output.n; i++)
        if (find(&result->labels, e.output.v[i]) >= 0)
            perm[rank++] = find(&result->labels, e.output.v[i]);
    struct bm_node *y = shaped(&e, result->node, &result->labels);
    use->out[0] = shaped(&e, bm_transpose(g, y, (struct bm_ints){rank, perm}), &e.output);
    return use->out[0] != NULL;
}

static const struct bm_attr einsum_attrs[] = {{BM_ATTR(struct einsum, equation), .required = true},
                                              {0}};

const struct bm_op bm_op_onnx_einsum = {
    .onnx = "Einsum",
    .doc = "Sums of products, in Einstein's notation, over up to 16 operands.",
    .inputs = 1,
    .max_inputs = BM_VARIADIC,
    BM_ATTRS(struct einsum, einsum_attrs),
    .expand = expand_einsum,
};
