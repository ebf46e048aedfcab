/* What a tuned student says about the plan that it came from. */
#ifndef BM_REWRITE_BM_SHRINK_H
#define BM_REWRITE_BM_SHRINK_H

#include "rewrite/bm_plan.h"
#include "rewrite/bm_student.h"

/* Records the chosen layers' sensitivities. */
void bm_plan_weigh(struct bm_rewrite_plan *plan, const struct bm_student *student);

/* Changes to a cheaper plan, which the student can be pruned to. Layers whose share of weights the
 * user set stay as they are. False, with the plan of no more use, if too little is left to save. */
bool bm_plan_shrink(struct bm_rewrite_plan *plan, const struct bm_student *student);

#endif
