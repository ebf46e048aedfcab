// A whole layer's sums in every cycle, with its weights as constants: one that is dropped or 0 has no
// logic. A beat in is a window, and a beat out is a sum for each filter, of its units' terms.
//
// Filter f has the units from STARTS[f] up to STARTS[f + 1]. LIST has 32 bits for each of a unit's
// LANES, {subtracts, live, 9 bits of weight, 21 of input}, with the live ones first. A unit is a
// bm_branch; or if EXP_BITS is 0, one word shifted left by the weight, and inverted if it subtracts.
// Such words count from their least value. One beat per cycle; latency CYCLES.
module bm_unrolled #(
    parameter BITS = 7,
    parameter SIGNED = 0,
    parameter TERM_BITS = 8,
    parameter SUM_BITS = 10,
    parameter S_WORDS = 1,
    parameter M_WORDS = 1,
    parameter LANES = 1,
    parameter SUM_LEVELS = 1,
    parameter [32*M_WORDS+31:0] STARTS = {32'd1, 32'd0},
    parameter [32*LANES*STARTS[32*M_WORDS+:32]-1:0] LIST = 32'h40000000,
    // Of the branches:
    parameter INDEX_BITS = 2,
    parameter EXP_BITS = 8,
    parameter EXP = 32'h04020100
) (
    input  wire                        clk, rst,
    input  wire [S_WORDS*BITS-1:0]     s_data,
    input  wire                        s_valid,
    output wire                        s_ready,
    output wire [M_WORDS*SUM_BITS-1:0] m_data,
    output wire                        m_valid,
    input  wire                        m_ready
);
    localparam CYCLES = (EXP_BITS > 0 ? $clog2(LANES) + 2 : 0) + SUM_LEVELS;
    localparam INPUT = 0, WEIGHT = 21, LIVE = 30, SUBTRACTS = 31;
    localparam [BITS-1:0] FLIP = SIGNED != 0 ? ~({BITS{1'b1}} >> 1) : {BITS{1'b0}};

    wire unused_words = ^s_data;

    assign s_ready = m_ready || !m_valid;

    bm_delay #(.CYCLES(CYCLES)) delay (
        .clk(clk), .rst(rst), .advance(s_ready), .early(s_valid), .late(m_valid)
    );

    function integer live_lanes(input [32*LANES-1:0] entries);
        integer lane_no;
        begin
            live_lanes = 1;
            for (lane_no = 1; lane_no < LANES; lane_no = lane_no + 1)
                if (entries[32*lane_no+LIVE]) live_lanes = lane_no + 1;
        end
    endfunction

    genvar f, u, l;
    generate
        for (f = 0; f < M_WORDS; f = f + 1) begin : filter
            localparam integer FIRST = STARTS[32*f+:32], UNITS = STARTS[32*f+32+:32] - FIRST;
            localparam [32*LANES*UNITS-1:0] OWN = LIST[32*LANES*FIRST+:32*LANES*UNITS];

            wire [UNITS*TERM_BITS-1:0] terms;

            if (EXP_BITS == 0) begin : shifts
                reg [UNITS*TERM_BITS-1:0] shifted;
                integer n;

                always @*
                    for (n = 0; n < UNITS; n = n + 1)
                        shifted[n*TERM_BITS+:TERM_BITS] = {
                            {(TERM_BITS-BITS){1'b0}},
                            (s_data[OWN[32*n+INPUT+:21]*BITS+:BITS] ^ FLIP ^
                             {BITS{OWN[32*n+SUBTRACTS]}}) & {BITS{OWN[32*n+LIVE]}}
                        } << OWN[32*n+WEIGHT+:9];
                assign terms = shifted;
            end else begin : branches
                for (u = 0; u < UNITS; u = u + 1) begin : unit
                    localparam [32*LANES-1:0] ENTRIES = OWN[32*LANES*u+:32*LANES];
                    localparam COUNT = live_lanes(ENTRIES);

                    wire [COUNT*BITS-1:0] words, weights;

                    for (l = 0; l < COUNT; l = l + 1) begin : lane
                        assign words[l*BITS+:BITS] = s_data[ENTRIES[32*l+INPUT+:21]*BITS+:BITS];
                        assign weights[l*BITS+:BITS] = ENTRIES[32*l+WEIGHT+:BITS];
                    end
                    bm_branch #(
                        .CODE_BITS(BITS - SIGNED), .SIGNS(SIGNED), .LANES(COUNT),
                        .LEVELS($clog2(LANES)), .CONTINUES(0), .INDEX_BITS(INDEX_BITS),
                        .EXP_BITS(EXP_BITS), .EXP(EXP)
                    ) branch (
                        .clk(clk), .advance(s_ready), .words(words), .weights(weights),
                        .continues(1'b0), .ends(1'b1), .subtracts(ENTRIES[SUBTRACTS]),
                        .term(terms[u*TERM_BITS+:TERM_BITS])
                    );
                end
            end

            bm_tree #(
                .BITS(TERM_BITS), .COUNT(UNITS), .LEVELS(SUM_LEVELS), .RESULT_BITS(SUM_BITS)
            ) total (
                .clk(clk), .advance(s_ready), .words(terms), .result(m_data[f*SUM_BITS+:SUM_BITS])
            );
        end
    endgenerate
endmodule
