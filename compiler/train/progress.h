/* Progress on standard error: a bar with the time left on a terminal, and plain lines elsewhere. */
#ifndef BM_TRAIN_PROGRESS_H
#define BM_TRAIN_PROGRESS_H

#include "base/context.h"

struct bm_progress_meter {
    const char *task;
    int64_t steps, skipped;
    bool on_terminal;
    int64_t started, shown; /* in microseconds */
};

struct bm_progress_meter bm_progress_start(const char *task, int64_t steps);

/* Call it at every step: it prints only now and then. */
void bm_progress_show(struct bm_progress_meter *progress, int64_t done, double loss);

/* Says that some steps took no time, so that they count for nothing in the time left. */
void bm_progress_skip(struct bm_progress_meter *progress, int64_t steps);

/* Takes the bar away, so that something else can be printed. */
void bm_progress_clear(const struct bm_progress_meter *progress);

#endif
