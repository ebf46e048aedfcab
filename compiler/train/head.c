/* Reading the end of a graph. docs/training.md gives the rules in words. */
#include "train/head.h"

#include "ops/layer/layer.h"
#include "ops/math/math.h"
#include "ops/move/move.h"

static struct bm_node *before_views(struct bm_node *n)
{
    while (n->op == &bm_op_reshape ||
           (n->op == &bm_op_cast && bm_dtype_is_float(n->in[0]->type.dtype)))
        n = n->in[0];
    return n;
}

static int64_t samples_of(const struct bm_graph *g)
{
    return g->n_inputs == 1 && g->inputs[0]->type.rank > 0 ? g->inputs[0]->type.dim[0] : 0;
}

struct bm_head bm_head_of(const struct bm_graph *g)
{
    struct bm_head head = {0};
    for (int i = g->n_outputs - 1; i >= 0; i--)
        if (bm_dtype_is_float(g->outputs[i].node->type.dtype))
            head.logits = g->outputs[i].node;
    if (!head.logits)
        return head;
    head.output = head.logits->type;
    struct bm_node *n = head.logits = before_views(head.logits);
    if (n->op == &bm_op_transpose && n->in[0]->op == &bm_op_sigmoid) {
        head.perm = ((const struct bm_transpose *)n->attrs)->perm;
        n = n->in[0];
    }
    if (n->op == &bm_op_sigmoid)
        head.link = BM_SIGMOID_LINK;
    if (n->op == &bm_op_softmax &&
        n->type.dim[((const struct bm_softmax *)n->attrs)->axis] * samples_of(g) ==
            bm_type_count(&n->type))
        head.link = BM_SOFTMAX_LINK;
    if (head.link)
        head.logits = n->in[0];
    return head;
}

struct bm_node *bm_logits(const struct bm_graph *g)
{
    struct bm_head head = bm_head_of(g);
    if (head.logits && head.logits->type.dtype == BM_F32 && samples_of(g) > 0 &&
        head.output.rank > 0 && head.output.dim[0] == samples_of(g) &&
        bm_type_count(&head.output) > 0)
        return head.logits;
    bm_error(g->ctx, BM_IN_FILE(g->file),
             "training and tuning need one input, and a float output whose first dimension counts "
             "the samples");
    return NULL;
}

/* The tensor that n is only another form of: laid out, scaled or made into probabilities. */
static const struct bm_node *plainest_form(struct bm_node *n)
{
    n = before_views(n);
    if (n->op == &bm_op_transpose || n->op == &bm_op_softmax || n->op == &bm_op_sigmoid)
        return plainest_form(n->in[0]);
    for (int i = 0; i < 2 && (n->op == &bm_op_mul || n->op == &bm_op_div); i++)
        if (n->in[i]->data)
            return plainest_form(n->in[1 - i]);
    return n;
}

const char *bm_second_head(const struct bm_graph *g)
{
    struct bm_node *logits = bm_head_of(g).logits;
    g_autofree bool *follows = g_new0(bool, (size_t)g->n_ids);
    follows[plainest_form(logits ? logits : g->outputs[0].node)->id] = true;
    BM_FOR_NODES (n, g) {
        bool all = n->op != &bm_op_input && n->op != &bm_op_fconv;
        for (int i = 0; i < n->n_in; i++)
            all = all && follows[n->in[i]->id];
        follows[n->id] |= all;
    }
    for (int i = 0; i < g->n_outputs; i++)
        if (!follows[g->outputs[i].node->id])
            return g->outputs[i].name;
    return NULL;
}

static bool is_row(const struct bm_type *output)
{
    int longer = 0;
    for (int i = 1; i < output->rank; i++)
        longer += output->dim[i] > 1;
    return longer <= 1;
}

static int classes_in(const struct bm_samples *samples)
{
    int classes = 0;
    for (int i = 0; i < samples->count; i++)
        classes = MAX(classes, bm_sample_label(samples, i) + 1);
    return classes;
}

/* Whether one float a sample is a class's number, or the logit or probability of the second of
 * two. */
static bool tells_class(const struct bm_head *head, const struct bm_samples *samples,
                        enum bm_loss_id loss)
{
    if (!samples->labels)
        return false;
    assert(head->logits);
    return head->logits->op == &bm_op_cast ||
           (classes_in(samples) <= 2 && (head->link || loss != BM_SQUARED_ERROR));
}

bool bm_classifies(const struct bm_graph *g, const struct bm_samples *samples, enum bm_loss_id loss)
{
    const struct bm_type *output = &g->outputs[0].node->type;
    int64_t width = bm_type_count(output) / MAX(samples_of(g), 1);
    struct bm_head head = bm_head_of(g);
    if (!is_row(output))
        return false;
    if (width == 1)
        return !bm_dtype_is_float(output->dtype) || tells_class(&head, samples, loss);
    if (loss == BM_CROSS_ENTROPY || head.link == BM_SOFTMAX_LINK)
        return true;
    bool reconstructs = bm_type_count(output) == bm_type_count(&g->inputs[0]->type);
    if (samples->labels)
        return !reconstructs || classes_in(samples) == width;
    return !reconstructs && !samples->targets.data && !head.link && loss == BM_USUAL_LOSS;
}
