// The rows of a table, in order and round again. `row` is the current one from the end of reset,
// and `next` moves on. One row per cycle.
module bm_sequence #(
    parameter BITS = 8,
    parameter DEPTH = 2,
    parameter FILE = ""
) (
    input  wire            clk, rst,
    input  wire            next,
    output wire [BITS-1:0] row,
    output wire            last
);
    localparam ADDRESS_BITS = DEPTH > 1 ? $clog2(DEPTH) : 1;
    localparam LAST = DEPTH - 1;

    reg  [ADDRESS_BITS-1:0] address_q;
    wire [ADDRESS_BITS-1:0] address_d = rst || last ? {ADDRESS_BITS{1'b0}} : address_q + 1'b1;

    assign last = address_q == LAST[ADDRESS_BITS-1:0];

    always @(posedge clk) if (rst || next) address_q <= address_d;

    bm_rom #(.BITS(BITS), .DEPTH(DEPTH), .FILE(FILE)) rom (
        .clk(clk), .read(rst || next), .address(address_d), .data(row)
    );
endmodule
