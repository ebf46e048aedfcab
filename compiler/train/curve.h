/* How training and a rewrite went, kept in the model for `bmcc report`.
 *
 * The metadata BM_META_CURVES is a JSON array of the runs that came before the model, in order:
 *
 *   {"task": "training", "steps": 9370, "epochs": 10.0, "loss": [[step, value], ...],
 *    "measure": "accuracy", "validation": [[step, value], ...]}
 *
 * The last two are there only if the run was scored as it went. BM_META_REWRITE is the score that
 * the last rewrite printed, in percent:
 *
 *   {"measure": "accuracy", "samples": 10000, "before": 99.31, "after": 99.2} */
#ifndef BM_TRAIN_CURVE_H
#define BM_TRAIN_CURVE_H

#include "ir/graph.h"

#define BM_META_CURVES "bmcc.curves"
#define BM_META_REWRITE "bmcc.rewrite"

enum { BM_CURVE_POINTS = 50 };

/* The last value from each equal part of a run; a step of 0 marks a part that has none. */
struct bm_series {
    int64_t step[BM_CURVE_POINTS];
    double value[BM_CURVE_POINTS];
};

/* Plain bytes without padding, so that a checkpoint can hold it. */
struct bm_training_curve {
    struct bm_series loss, accuracy, squared_error;
    int64_t place; /* among the model's runs, from 1; 0 until it is stored */
};

/* Notes the value after step `step`, from 1, of `steps`. */
void bm_series_note(struct bm_series *series, int64_t step, int64_t steps, double value);

struct bm_trainer;

/* Adds the trainer's run to g's metadata, or brings it up to date there. */
void bm_curve_store(struct bm_trainer *trainer, const struct bm_graph *g);

struct bm_judge;

void bm_store_rewrite_score(const struct bm_graph *g, const struct bm_judge *judge, double after);

#endif
