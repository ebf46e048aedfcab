// LANES lanes of a BM layer, each an adder and a comparator, and the exp table that they share.
//
//     size = EXP[MAX over the branch of clamp(code - weight, 0, 2^INDEX_BITS - 1)]
//
// A word is a log code, under a sign bit if SIGNS is 1. A weight has the same form, with its code
// inverted, and reads only words of its own sign. Margins are clamped as they are made: a register's
// reset and the spare input of each adder's LUT do that, and all that follows is narrower.
//
// `term` is the size, or its inverse if the branch `subtracts`, or 0 if it `continues` in the next
// cycle. Those two come LEVELS + CONTINUES + 1 cycles after their weights, and `term` a cycle later.
module bm_branch #(
    parameter CODE_BITS = 7,
    parameter SIGNS = 0,
    parameter LANES = 1,
    parameter LEVELS = $clog2(LANES),
    parameter CONTINUES = 1,  // 0 if no branch ever does
    parameter INDEX_BITS = 2,
    parameter EXP_BITS = 8,
    parameter EXP = 32'h04020100  // a byte for each margin, from 0 in the lowest
) (
    input  wire                               clk,
    input  wire                               advance,
    input  wire [LANES*(CODE_BITS+SIGNS)-1:0] words, weights,
    input  wire                               continues, subtracts,
    output reg  [EXP_BITS-1:0]                term
);
    localparam BITS = CODE_BITS + SIGNS;
    localparam [(8<<INDEX_BITS)-1:0] SIZES = EXP[(8<<INDEX_BITS)-1:0];

    wire [LANES*INDEX_BITS-1:0] margins;
    wire [INDEX_BITS-1:0] largest, peak;
    wire holds = CONTINUES != 0 && continues;

    bm_tree #(.BITS(INDEX_BITS), .COUNT(LANES), .LARGEST(1), .LEVELS(LEVELS)) compare (
        .clk(clk), .advance(advance), .words(margins), .result(largest)
    );

    genvar i;
    generate
        if (SIGNS > 1 || CONTINUES > 1 || LANES < 1 || INDEX_BITS > CODE_BITS) begin : impossible
            initial $finish;
        end
        for (i = 0; i < LANES; i = i + 1) begin : lane
            localparam [INDEX_BITS-1:0] STORED = {INDEX_BITS{i % 2 != 0}};  // as bm_tree would

            wire [BITS-1:0] word = words[i*BITS+:BITS];
            wire [BITS-1:0] weight = weights[i*BITS+:BITS];
            wire [CODE_BITS:0] margin = {1'b0, word[CODE_BITS-1:0]} - {1'b0, ~weight[CODE_BITS-1:0]};
            wire loses = margin[CODE_BITS] || SIGNS != 0 && word[BITS-1] != weight[BITS-1];
            wire saturates = |(margin[CODE_BITS-1:0] >> INDEX_BITS);
            reg [INDEX_BITS-1:0] margin_q;

            always @(posedge clk)
                if (advance)
                    margin_q <= loses ? STORED : STORED ^ (margin[INDEX_BITS-1:0] | {INDEX_BITS{saturates}});
            assign margins[i*INDEX_BITS+:INDEX_BITS] = margin_q ^ STORED;
        end
        if (CONTINUES != 0) begin : running
            reg  [INDEX_BITS-1:0] inverse_q;
            wire [INDEX_BITS:0] excess = {1'b0, largest} + {1'b0, inverse_q};

            always @(posedge clk) if (advance && (!holds || excess[INDEX_BITS])) inverse_q <= ~largest;
            assign peak = ~inverse_q;
        end else begin : whole
            assign peak = largest;
        end
    endgenerate

    always @(posedge clk)
        if (advance)
            term <= holds ? {EXP_BITS{1'b0}} : SIZES[{peak, 3'b0}+:EXP_BITS] ^ {EXP_BITS{subtracts}};
endmodule
