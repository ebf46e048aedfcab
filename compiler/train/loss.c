/* Losses, as graphs. Each function gives terms, of the logits' shape, that add up to the loss. */
#include "train/loss.h"

#include "ops/math/algebra.h"

static const double TEMPERATURE = 3;
static const double LABEL_WEIGHT = 0.5; /* beside the teacher's weight of 1 */

const char *const bm_loss_names[] = {"cross-entropy", "binary-cross-entropy", "squared-error",
                                     NULL};

static struct bm_node *log_softmax(struct bm_graph *g, struct bm_node *logits, double temperature)
{
    struct bm_softmax attrs = {.axis = 1, .log = true};
    return BM_ADD(g, &bm_op_softmax, &attrs, times(g, logits, 1 / temperature));
}

static struct bm_node *output_of(struct bm_graph *g, enum bm_link link, struct bm_node *logits)
{
    if (link == BM_SOFTMAX_LINK)
        return BM_ADD(g, &bm_op_softmax, &(struct bm_softmax){.axis = 1}, logits);
    return link == BM_SIGMOID_LINK ? bm_unary(g, &bm_op_sigmoid, logits) : logits;
}

/* Cross-entropy is a sum over the classes, and the others are means over a sample's elements. */
static struct bm_node *against_target(struct bm_graph *g, enum bm_loss_id loss,
                                      const struct bm_loss_terms *t, struct bm_node *target)
{
    if (loss == BM_CROSS_ENTROPY)
        return mul(g, target, bm_unary(g, &bm_op_neg, log_softmax(g, t->logits, 1)));
    struct bm_node *terms =
        loss == BM_SQUARED_ERROR
            ? square(g, sub(g, output_of(g, t->link, t->logits), target))
            : sub(g, bm_unary(g, &bm_op_softplus, t->logits), mul(g, target, t->logits));
    return times(g, terms, 1 / (double)t->logits->type.dim[1]);
}

/* For classes, it is the divergence of the softened probabilities from the teacher's, which also
 * tells a network how wrong each wrong class is. */
static struct bm_node *against_teacher(struct bm_graph *g, enum bm_loss_id loss,
                                       const struct bm_loss_terms *t)
{
    if (loss != BM_CROSS_ENTROPY) {
        enum bm_link link = loss == BM_SQUARED_ERROR ? t->link : BM_SIGMOID_LINK;
        return against_target(g, loss, t, output_of(g, link, t->teacher));
    }
    struct bm_node *taught = log_softmax(g, t->teacher, TEMPERATURE);
    struct bm_node *gap = sub(g, taught, log_softmax(g, t->logits, TEMPERATURE));
    return times(g, mul(g, bm_unary(g, &bm_op_exp, taught), gap), TEMPERATURE * TEMPERATURE);
}

struct bm_node *bm_loss(struct bm_graph *g, enum bm_loss_id loss, const struct bm_loss_terms *terms)
{
    assert(loss != BM_USUAL_LOSS && (terms->target || terms->teacher));
    if (!terms->logits)
        return NULL;
    struct bm_node *all = terms->target ? against_target(g, loss, terms, terms->target) : NULL;
    if (terms->teacher) {
        struct bm_node *taught = against_teacher(g, loss, terms);
        all = terms->target ? add(g, taught, times(g, all, LABEL_WEIGHT)) : taught;
    }
    return bm_reduce(g, &bm_op_reduce_sum, all, BM_INTS(0, 1));
}
