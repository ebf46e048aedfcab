# shellcheck shell=bash
# Two ranks on this machine train the same bytes as one process, and fail without hanging.
# shellcheck source=tests/training_lib.sh
source "$SRCDIR/tests/training_lib.sh"

network net '1, 12, 12' 'conv(8, 3, 3) - batchnorm - relu - maxpool(2, 2) - dropout(0.1) - fc(3)'
job=(train net.bmn --data shapes --epochs 3 --batch 96 --augment shift=1)

if ! grep -q MPI_Init "$BMCC"; then
    expect_error 1 'built without MPI' env PMI_SIZE=2 "$BMCC" "${job[@]}" -o no.onnx
fi
bmcc=$BUILDDIR/tests/ports/bmcc_mpi
need_path "$bmcc"
need_program mpirun

# Open MPI: shared memory and the loopback only, on however few cores. It leaks by design.
export OMPI_MCA_pml=ob1 OMPI_MCA_btl=self,vader OMPI_MCA_oob_tcp_if_include=lo
export OMPI_MCA_rmaps_base_oversubscribe=1 OMPI_MCA_mpi_yield_when_idle=1
export OMPI_MCA_odls_base_sigkill_timeout=0 OMPI_ALLOW_RUN_AS_ROOT=1 OMPI_ALLOW_RUN_AS_ROOT_CONFIRM=1
export ASAN_OPTIONS=detect_leaks=0

# Rank 1 works in a folder of its own, as it might on another machine.
mkdir far
cp -r net.bmn shapes far
two_ranks() {
    timeout 120 mpirun -n 1 "$bmcc" "$@" : -n 1 -wdir far "$bmcc" "$@"
}

# There are three shards, so the ranks' parts differ in size.
run "${job[@]}" -o one.onnx --name net
two_ranks "${job[@]}" -o two.onnx --name net >two.txt
cmp one.onnx two.onnx
cmp out.txt two.txt

# Rank 0 alone fails, at the very end, and alone has the checkpoints to resume from.
kept=("${job[@]}" --checkpoint 0.0001 --name net)
expect_error 1 'rank 0: /dev/full' two_ranks "${kept[@]}" -o /dev/full
mv net.checkpoint resumed.onnx.checkpoint
two_ranks "${kept[@]}" -o resumed.onnx 2>err.txt
expect_text 'resuming from a checkpoint' err.txt
cmp one.onnx resumed.onnx

two_ranks "${job[@]}" --bm=conv --max-drop 100 -o bm.onnx
[[ $(ls far) == $'net.bmn\nshapes' ]] || fail "rank 1 wrote: $(ls far)"

sed -i 's/0\.1/0.2/' far/net.bmn
expect_error 1 'another model, data or options' two_ranks "${job[@]}" -o no.onnx
rm far/net.bmn
expect_error 1 'rank 1: net.bmn' two_ranks "${job[@]}" -o no.onnx
[[ ! -e no.onnx ]] || fail "a failed job wrote its output"
