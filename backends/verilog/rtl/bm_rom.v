// A table, read from FILE, in the form that infers block RAM. Latency 1.
module bm_rom #(
    parameter BITS = 8,
    parameter DEPTH = 2,
    parameter ADDRESS_BITS = DEPTH > 1 ? $clog2(DEPTH) : 1,
    parameter FILE = ""
) (
    input  wire                    clk,
    input  wire                    read,
    input  wire [ADDRESS_BITS-1:0] address,
    output reg  [BITS-1:0]         data
);
    reg [BITS-1:0] rows[0:DEPTH-1];

    initial if (|FILE) $readmemh(FILE, rows);

    always @(posedge clk) if (read) data <= rows[address];
endmodule
