# Float layers, the float vector layer, and the benchmark.

embedded += runtime/isa/avx2/vf.h runtime/isa/avx512/vf.h runtime/isa/portable/vf.h
