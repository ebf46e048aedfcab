/* What a model's output means: where its logits are, and whether it tells classes apart. */
#ifndef BM_TRAIN_HEAD_H
#define BM_TRAIN_HEAD_H

#include "data/dataset.h"
#include "train/loss.h"

/* The end of a model: its first float output is the logits, through the link, transposed. */
struct bm_head {
    struct bm_node *logits; /* NULL if there is no float output */
    enum bm_link link;
    struct bm_ints perm; /* empty if they are in the output's order */
    struct bm_type output;
};
struct bm_head bm_head_of(const struct bm_graph *g);

/* The logits of a model that can be trained. NULL after an error. */
struct bm_node *bm_logits(const struct bm_graph *g);

/* The name of an output that is more than the logits in another form, as their softmax is;
 * or NULL if there is none. */
const char *bm_second_head(const struct bm_graph *g);

/* Whether g is a classifier, going by its output and by what the samples come with. Where those
 * leave a doubt, the loss that the user chose settles it. */
bool bm_classifies(const struct bm_graph *g, const struct bm_samples *samples,
                   enum bm_loss_id loss);

#endif
