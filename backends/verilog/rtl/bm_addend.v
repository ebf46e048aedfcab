// One row of a multiplier: sum = adds ? partial + word : partial, inverted if INVERTS. Combinational.
// It is one LUT4 a bit on a carry chain, but only if synthesis does not mix it with the next row.
(* keep_hierarchy *)
module bm_addend #(
    parameter BITS = 8,
    parameter INVERTS = 0
) (
    input  wire [BITS-1:0] partial, word,
    input  wire            adds,
    output wire [BITS:0]   sum
);
    assign sum = {(BITS+1){INVERTS != 0}} ^ (adds ? {1'b0, partial} + {1'b0, word} : {1'b0, partial});
endmodule
