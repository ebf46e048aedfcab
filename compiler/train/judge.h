/* The one measure that --max-drop holds a rewrite to, in percent. */
#ifndef BM_TRAIN_JUDGE_H
#define BM_TRAIN_JUDGE_H

#include "train/predict.h"
#include "train/recipe.h"

struct bm_judge {
    enum {
        BM_ACCURACY,      /* samples given their label */
        BM_SAME_CLASS,    /* samples given the original's class */
        BM_SAME_VARIANCE, /* 1 - squared distance from the original's outputs / their variance */
    } measure;
    const char *name;       /* "accuracy" or "agreement" */
    const char *definition; /* of an agreement, in a few words; NULL for accuracy */
    const struct bm_samples *samples;
    struct bm_predictions original;
    double before; /* the original's own score: 100 for an agreement */
};

/* Chooses the measure that suits a simplified model and `samples`. False after an error. */
bool bm_judge_new(struct bm_ctx *ctx, const struct bm_graph *original,
                  const struct bm_samples *samples, const struct bm_train_options *options,
                  struct bm_judge *judge);

/* Scores a simplified or integer model that has the original's ports. False after an error. */
bool bm_judge_score(struct bm_ctx *ctx, const struct bm_judge *judge, const struct bm_graph *g,
                    double *percent);

/* The same, from a model's predictions for the judge's samples. */
double bm_judge_predictions(const struct bm_judge *judge, const struct bm_predictions *predictions);

#endif
