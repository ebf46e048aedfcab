/* The one measure that --max-drop holds a rewrite to, in percent. */
#ifndef BM_TRAIN_JUDGE_H
#define BM_TRAIN_JUDGE_H

#include "train/measures.h"
#include "train/recipe.h"

struct bm_judge {
    enum {
        BM_ACCURACY,      /* samples given their label */
        BM_SAME_CLASS,    /* samples given the original's class */
        BM_SAME_VARIANCE, /* 1 - squared distance from the original's outputs / their variance */
        BM_F_MEASURE,     /* of two-level pictures, against their targets */
    } measure;
    const char *name;       /* "accuracy", "agreement" or "F-measure" */
    const char *definition; /* of an agreement, in a few words; else NULL */
    const struct bm_samples *samples;
    struct bm_predictions original;
    double before;             /* the original's own score: 100 for an agreement */
    struct bm_targets targets; /* for the F-measure */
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
