#!/bin/sh
# emulate.sh PROGRAM [ARGUMENT...]: runs it on the board, with this folder's files and its own exit
# status. The board's time moves on by 1 ns with each instruction.
program=$1
shift
exec qemu-system-arm -machine mps2-an386 -icount shift=0 -display none -monitor none -serial none \
    -nic user,restrict=on -semihosting -kernel "$program" -append "$*"
