// For Yosys's techmap: carries ripple, which takes the fewest wires. Yosys tries maps in the order of
// their names, and its own start with _90.
(* techmap_celltype = "$lcu" *)
module _80_ripple #(
    parameter WIDTH = 2
) (
    input  wire [WIDTH-1:0] P, G,
    input  wire             CI,
    output wire [WIDTH-1:0] CO
);
    wire [WIDTH:0] carries = {CO, CI};

    assign CO = G | P & carries[WIDTH-1:0];
endmodule
