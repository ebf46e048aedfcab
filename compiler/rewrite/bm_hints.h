/* Hints: what the original computes on the way to its output, for a student to match as well.
 *
 * Logits tell a deep network little about which of its layers is wrong. Hints give each block its
 * own error, at every pixel. */
#ifndef BM_REWRITE_BM_HINTS_H
#define BM_REWRITE_BM_HINTS_H

#include "rewrite/bm_student.h"

/* Puts the original beside the student in a network in training form, and sets `taught` and
 * `penalty`. That is `weight` times the mean, over the hints, of the squared error as a share of
 * the original's variance. False after an error. */
bool bm_add_hints(struct bm_network *net, const struct bm_student *student,
                  const struct bm_built *built, struct bm_node *weight);

#endif
