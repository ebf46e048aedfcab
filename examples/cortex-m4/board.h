/* What the firmware asks of the debugger, or of qemu, by Arm's semihosting. */
#ifndef BOARD_H
#define BOARD_H

void board_print(const char *text);
void board_exit(int status);

#endif
