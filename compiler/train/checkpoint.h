/* Saving a run of the trainer, so that it can go on after an interruption.
 *
 * A checkpoint is named by a hash of everything that the run's result depends on. Commands are
 * deterministic, so one that is run again comes to the same runs in the same order, and finds each
 * finished or part done; and no other command can find them, unless it would compute the same. */
#ifndef BM_TRAIN_CHECKPOINT_H
#define BM_TRAIN_CHECKPOINT_H

#include "ir/graph.h"

struct bm_checkpoints {
    const char *folder; /* NULL for none */
    float interval;     /* seconds between saves */
};

struct bm_checkpoint;
struct bm_checkpoint *bm_checkpoint_new(struct bm_ctx *ctx, const struct bm_checkpoints *where);

/* Before restoring, name all that the run depends on; and the memory that it changes, whose present
 * contents count as well. */
void bm_checkpoint_depend(struct bm_checkpoint *c, const void *data, size_t bytes);
void bm_checkpoint_depend_on_graph(struct bm_checkpoint *c, const struct bm_graph *g);
void bm_checkpoint_keep(struct bm_checkpoint *c, void *data, size_t bytes);

/* Fills that memory and returns true, if this run has an undamaged checkpoint. */
bool bm_checkpoint_restore(struct bm_checkpoint *c);

/* Call it after every step: it saves only now and then. If it cannot, it says so, once. */
void bm_checkpoint_save(struct bm_checkpoint *c, bool finished);

/* Removes every checkpoint in the folder, and then the folder if it holds nothing else. */
void bm_checkpoints_remove(const struct bm_checkpoints *where);

#endif
