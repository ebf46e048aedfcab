// A branch of a BM layer for each of PIXELS: LANES adders and comparators each, and one exp table.
//
//     size = EXP[MAX over the branch of clamp(code - weight, 0, 2^INDEX_BITS - 1)]
//
// A word is a log code, under a sign bit if SIGNS is 1. A weight has the same form, with its code
// inverted, and reads only words of its own sign. Margins are clamped as they are made: a register's
// reset and the spare input of each adder's LUT do that, and all that follows is narrower.
//
// `term` is the size, or its inverse if the branch `subtracts`, or 0 if it `continues` in the next
// cycle. `continues` and `ends` come LEVELS + CONTINUES + 1 cycles after their weights, and with one
// turn so does `subtracts`. With several, a branch lasts a multiple of TURNS cycles, and from the
// second cycle after it `ends` its pixels have the table in turn. `term` follows `subtracts` by a cycle.
module bm_branch #(
    parameter CODE_BITS = 7,
    parameter SIGNS = 0,
    parameter LANES = 1,
    parameter LEVELS = $clog2(LANES),
    parameter CONTINUES = 1,  // 0 if no branch ever does
    parameter TURNS = 1,
    parameter PIXELS = TURNS,
    parameter INDEX_BITS = 2,
    parameter EXP_BITS = 8,
    parameter EXP = 32'h04020100  // a byte for each margin, from 0 in the lowest
) (
    input  wire                                      clk,
    input  wire                                      advance,
    input  wire [PIXELS*LANES*(CODE_BITS+SIGNS)-1:0] words,
    input  wire [LANES*(CODE_BITS+SIGNS)-1:0]        weights,
    input  wire                                      continues, ends, subtracts,
    output reg  [EXP_BITS-1:0]                       term
);
    localparam BITS = CODE_BITS + SIGNS;
    localparam TABLE_BITS = EXP_BITS << INDEX_BITS;

    // In order of the margin with its bits reversed, so that its lowest picks a half, and so on.
    // Indexing EXP gives the same logic, but takes Yosys several times the time and memory.
    function [TABLE_BITS-1:0] reordered(input [(8<<INDEX_BITS)-1:0] bytes);
        integer margin_no, bit_no, place_no;
        for (margin_no = 0; margin_no < 1 << INDEX_BITS; margin_no = margin_no + 1) begin
            place_no = 0;
            for (bit_no = 0; bit_no < INDEX_BITS; bit_no = bit_no + 1)
                place_no = 2 * place_no + (margin_no >> bit_no) % 2;
            reordered[place_no*EXP_BITS+:EXP_BITS] = bytes[8*margin_no+:EXP_BITS];
        end
    endfunction

    localparam [TABLE_BITS-1:0] SIZES = reordered(EXP[(8<<INDEX_BITS)-1:0]);

    wire [PIXELS*INDEX_BITS-1:0] peaks;
    wire [INDEX_BITS-1:0] index;
    wire holds = CONTINUES != 0 && continues;

    genvar p, i;
    generate
        if (SIGNS > 1 || CONTINUES > 1 || LANES < 1 || INDEX_BITS > CODE_BITS || PIXELS > TURNS)
        begin : impossible
            initial $finish;
        end
        for (p = 0; p < PIXELS; p = p + 1) begin : pixel
            wire [LANES*INDEX_BITS-1:0] margins;
            wire [INDEX_BITS-1:0] largest;

            for (i = 0; i < LANES; i = i + 1) begin : lane
                localparam [INDEX_BITS-1:0] STORED = {INDEX_BITS{i % 2 != 0}};  // as bm_tree would

                wire [BITS-1:0] word = words[(p*LANES+i)*BITS+:BITS];
                wire [BITS-1:0] weight = weights[i*BITS+:BITS];
                wire [CODE_BITS:0] margin = {1'b0, word[CODE_BITS-1:0]} - {1'b0, ~weight[CODE_BITS-1:0]};
                wire loses = margin[CODE_BITS] || SIGNS != 0 && word[BITS-1] != weight[BITS-1];
                wire saturates = |(margin[CODE_BITS-1:0] >> INDEX_BITS);
                wire [INDEX_BITS-1:0] clamped = margin[INDEX_BITS-1:0] | {INDEX_BITS{saturates}};
                reg [INDEX_BITS-1:0] margin_q;

                always @(posedge clk) if (advance) margin_q <= loses ? STORED : STORED ^ clamped;
                assign margins[i*INDEX_BITS+:INDEX_BITS] = margin_q ^ STORED;
            end
            bm_tree #(.BITS(INDEX_BITS), .COUNT(LANES), .LARGEST(1), .LEVELS(LEVELS)) compare (
                .clk(clk), .advance(advance), .words(margins), .result(largest)
            );
            if (CONTINUES != 0) begin : running
                reg  [INDEX_BITS-1:0] inverse_q;
                wire [INDEX_BITS:0] excess = {1'b0, largest} + {1'b0, inverse_q};

                always @(posedge clk) if (advance && (!holds || excess[INDEX_BITS])) inverse_q <= ~largest;
                assign peaks[p*INDEX_BITS+:INDEX_BITS] = ~inverse_q;
            end else begin : whole
                assign peaks[p*INDEX_BITS+:INDEX_BITS] = largest;
            end
        end
        if (TURNS > 1) begin : shared
            reg [PIXELS*INDEX_BITS-1:0] inverses_q;

            always @(posedge clk) if (advance) inverses_q <= ~(ends ? peaks : ~inverses_q >> INDEX_BITS);
            assign index = ~inverses_q[INDEX_BITS-1:0];
        end else begin : own
            wire unused_ends = ends;

            assign index = peaks;
        end
        for (i = 0; i <= INDEX_BITS; i = i + 1) begin : choice
            localparam LEFT = TABLE_BITS >> i;

            wire [LEFT-1:0] sizes;

            if (i == 0) begin : all
                assign sizes = SIZES;
            end else begin : half
                assign sizes = index[i-1] ? choice[i-1].sizes[LEFT+:LEFT] : choice[i-1].sizes[0+:LEFT];
            end
        end
    endgenerate

    always @(posedge clk)
        if (advance)
            term <= TURNS == 1 && holds ? {EXP_BITS{1'b0}}
                                        : choice[INDEX_BITS].sizes ^ {EXP_BITS{subtracts}};
endmodule
