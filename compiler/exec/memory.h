/* Planning the workspace by lifetimes. */
#ifndef BM_EXEC_MEMORY_H
#define BM_EXEC_MEMORY_H

#include "exec/program.h"

/* Gives each workspace block its place, and the program its sizes. */
void bm_plan_memory(struct bm_program *program);

#endif
