/* The FPGA families that bmcc can ask Yosys about. */
#ifndef BM_BACKENDS_RESOURCES_FAMILY_H
#define BM_BACKENDS_RESOURCES_FAMILY_H

enum bm_family { BM_NO_FAMILY, BM_ICE40, BM_ECP5, BM_XILINX };
extern const char *const bm_family_names[]; /* from BM_ICE40; ends in NULL */

#endif
