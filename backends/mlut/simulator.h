/* Runs a configured array, from nothing but its tables and pins. Needs only the C library. */
#ifndef BM_BACKENDS_MLUT_SIMULATOR_H
#define BM_BACKENDS_MLUT_SIMULATOR_H

#include "backends/mlut/array.h"

struct bm_simulator;

/* The array must outlive it, and stays as it is. NULL if memory runs out. */
struct bm_simulator *bm_simulator_new(const struct bm_array *array);
void bm_simulator_free(struct bm_simulator *s);

void bm_simulator_drive(struct bm_simulator *s, enum bm_array_port port, uint32_t value);

/* Brings the wires up to date, as they would be with reset low. False if the tables oscillate. */
bool bm_simulator_settle(struct bm_simulator *s);

/* These two need settled wires. */
uint32_t bm_simulator_read(const struct bm_simulator *s, enum bm_array_port port);
void bm_simulator_clock(struct bm_simulator *s, bool reset);

#endif
