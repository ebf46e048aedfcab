// How many rows of a rising table are at most `value`, by binary search. It takes two steps for
// each bit of `rank`, one to read a row and one to compare it, of which `first` marks the first.
module bm_rank #(
    parameter BITS = 17,
    parameter DEPTH = 3,
    parameter RANK_BITS = $clog2(DEPTH + 1),
    parameter FILE = ""
) (
    input  wire                 clk,
    input  wire                 step, first,
    input  wire [BITS-1:0]      value,
    output reg  [RANK_BITS-1:0] rank
);
    localparam ADDRESS_BITS = DEPTH > 1 ? $clog2(DEPTH) : 1;
    localparam [RANK_BITS-1:0] TOP = ~({RANK_BITS{1'b1}} >> 1);

    reg compares_q;
    reg [RANK_BITS-1:0] bit_q;
    wire [RANK_BITS-1:0] guess = first ? TOP : rank | bit_q;
    wire [RANK_BITS-1:0] address = guess - 1'b1;
    wire [31:0] row;

    bm_rom #(.BITS(32), .DEPTH(DEPTH), .FILE(FILE)) rom (
        .clk(clk), .read(step), .address(address[ADDRESS_BITS-1:0]), .data(row)
    );

    always @(posedge clk)
        if (step) begin
            compares_q <= first || !compares_q;
            if (first) begin
                rank  <= {RANK_BITS{1'b0}};
                bit_q <= TOP;
            end else if (compares_q) begin
                if (address < DEPTH[RANK_BITS-1:0] && {{BITS{1'b0}}, row} <= {32'd0, value})
                    rank <= guess;
                bit_q <= bit_q >> 1;
            end
        end
endmodule
