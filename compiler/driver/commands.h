/* The commands. Each returns false after an error. */
#ifndef BM_DRIVER_COMMANDS_H
#define BM_DRIVER_COMMANDS_H

#include "driver/options.h"

bool bm_command_compile(const struct bm_options *o);
bool bm_command_train(const struct bm_options *o);
bool bm_command_eval(const struct bm_options *o);
bool bm_command_run(const struct bm_options *o);
bool bm_command_verify(const struct bm_options *o);
bool bm_command_report(const struct bm_options *o);

#endif
