# A network on a Cortex-M4 with no operating system, on the MPS2-AN386 board that qemu emulates.
#
#   make          builds firmware.elf round ../models/fashion.onnx, prints its size, and runs it
#   make verify   runs `bmcc verify` on the board: for any MODEL, with any OPTIONS
#
# Debian's packages are gcc-arm-none-eabi, libnewlib-arm-none-eabi and qemu-system-arm.

here := $(dir $(abspath $(lastword $(MAKEFILE_LIST))))
VPATH = $(here)
BMCC ?= bmcc
MODEL = $(here)../models/fashion.onnx
OPTIONS =

CC = arm-none-eabi-gcc
CFLAGS = -Os -mcpu=cortex-m4 -mfloat-abi=hard -mfpu=fpv4-sp-d16 -Wall -Wextra
LDFLAGS = -T $(here)board.ld -Wl,--gc-sections

run: firmware.elf
	arm-none-eabi-size net.o $<
	$(here)emulate.sh $<

net.c: $(MODEL)
	$(BMCC) $< --name net $(OPTIONS)

main.o: CPPFLAGS += -I.
main.o: net.c

firmware.elf: main.o net.o startup.o
	$(CC) $(CFLAGS) $(LDFLAGS) -nostartfiles --specs=nano.specs -o $@ $^ -lm

# bmcc's harness needs files, which newlib reaches through the debugger, and a clock.
verify:
	CC='$(CC)' EMULATOR='$(here)emulate.sh' CFLAGS="$(CFLAGS) $(LDFLAGS) --specs=rdimon.specs \
		-D_POSIX_TIMERS -D_POSIX_MONOTONIC_CLOCK $(here)startup.c $(here)clock.c" \
		$(BMCC) verify $(MODEL) -t c $(OPTIONS)

clean:
	rm -f net.c net.h *.o firmware.elf

.PHONY: run verify clean
