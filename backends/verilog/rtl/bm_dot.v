// The sums of products of an ordinary layer. A round of the scan computes FILTERS of them, from
// PORTS words per cycle. Sums leave M_WORDS per cycle, and a round must last until they have gone.
// Latency 3 from a round's last step. Partial sums may wrap: only whole ones need fit SUM_BITS.
//
// With XNOR the layer is binary. Each port reads a ROW of words at once, a weight of 0 inverts its
// word, and the sums are unsigned: a signed word counts from its least value.
module bm_dot #(
    parameter BITS = 8,
    parameter SIGNED = 0,
    parameter WEIGHT_BITS = 8,  // 0 if every weight is 1
    parameter XNOR = 0,
    parameter ROW = 1,
    parameter SUM_BITS = 17,
    parameter FILTERS = 1,
    parameter M_WORDS = 1,
    parameter STEPS = 2,        // for each window; FILE has [FILTERS][PORTS][ROW] for each
    parameter FILE = "",
    // Of the scan:
    parameter PORTS = 1,
    parameter BANKED = 0,
    parameter S_WORDS = 1,
    parameter ADDRESS_BITS = 2,
    parameter SPAN = 2,
    parameter LEVELS = 1,
    parameter JUMP_BITS = 2,
    parameter [32*LEVELS-1:0] COUNTS = 2,
    parameter [32*LEVELS+31:0] JUMPS = {32'd2, 32'd1},
    parameter TAP_LEVELS = 1,
    parameter TAP_INNER = 1,
    parameter [32*TAP_LEVELS-1:0] TAP_COUNTS = 2,
    parameter [32*TAP_LEVELS+31:0] TAP_JUMPS = {-32'd1, 32'd1},
    parameter [32*PORTS-1:0] PORT_OFFSETS = 0
) (
    input  wire                        clk, rst,
    input  wire [S_WORDS*ROW*BITS-1:0] s_data,
    input  wire                        s_valid,
    output wire                        s_ready,
    output wire [M_WORDS*SUM_BITS-1:0] m_data,
    output wire                        m_valid,
    input  wire                        m_ready
);
    localparam BEATS = FILTERS / M_WORDS;
    localparam LANES = PORTS * ROW;  // of one filter
    localparam [BITS-1:0] SIGN_BIT = SIGNED != 0 ? ~({BITS{1'b1}} >> 1) : {BITS{1'b0}};
    localparam FIELD = WEIGHT_BITS > 0 ? WEIGHT_BITS : 1;

    wire advance = m_ready || !m_valid;
    wire valid, last;
    wire [LANES*BITS-1:0] words;
    wire [FILTERS*LANES*FIELD-1:0] weights;

    reg valid_q, last_q;
    reg [BEATS-1:0] waiting_q;
    reg [FILTERS*SUM_BITS-1:0] queue_q;
    wire [FILTERS*SUM_BITS-1:0] queue_moved = queue_q >> M_WORDS * SUM_BITS;

    assign m_data = queue_q[M_WORDS*SUM_BITS-1:0];
    assign m_valid = waiting_q[0];

    bm_scan #(
        .BITS(ROW * BITS), .S_WORDS(S_WORDS), .ADDRESS_BITS(ADDRESS_BITS), .SPAN(SPAN),
        .PORTS(PORTS), .BANKED(BANKED), .LEVELS(LEVELS), .JUMP_BITS(JUMP_BITS), .COUNTS(COUNTS),
        .JUMPS(JUMPS), .TAP_LEVELS(TAP_LEVELS), .TAP_INNER(TAP_INNER), .TAP_COUNTS(TAP_COUNTS),
        .TAP_JUMPS(TAP_JUMPS), .PORT_OFFSETS(PORT_OFFSETS)
    ) scan (
        .clk(clk), .rst(rst), .s_data(s_data), .s_valid(s_valid), .s_ready(s_ready),
        .advance(advance), .words(words), .valid(valid), .last(last)
    );

    function [SUM_BITS-1:0] products(
        input [LANES*BITS-1:0] lane_words, input [LANES*FIELD-1:0] lane_weights
    );
        integer lane_no;
        reg signed [SUM_BITS-1:0] wide_word, wide_weight;
        begin
            products = {SUM_BITS{1'b0}};
            for (lane_no = 0; lane_no < LANES; lane_no = lane_no + 1) begin
                wide_word = {{(SUM_BITS-BITS){SIGNED != 0 && lane_words[lane_no*BITS+BITS-1]}},
                             lane_words[lane_no*BITS+:BITS]};
                wide_weight = {{(SUM_BITS-FIELD){lane_weights[lane_no*FIELD+FIELD-1]}},
                               lane_weights[lane_no*FIELD+:FIELD]};
                if (XNOR != 0)
                    wide_word = {{(SUM_BITS-BITS){1'b0}},
                                 (wide_word[BITS-1:0] ^ SIGN_BIT) ~^ wide_weight[BITS-1:0]};
                else if (WEIGHT_BITS > 0) wide_word = wide_word * wide_weight;
                products = products + wide_word;
            end
        end
    endfunction

    genvar f;
    generate
        if (SUM_BITS <= BITS || SUM_BITS <= FIELD || STEPS < BEATS) begin : impossible
            initial $finish;
        end
        if (WEIGHT_BITS > 0) begin : weighted
            wire unused_last;

            bm_sequence #(.BITS(FILTERS * LANES * FIELD), .DEPTH(STEPS), .FILE(FILE)) rows (
                .clk(clk), .rst(rst), .next(advance && valid), .row(weights), .last(unused_last)
            );
        end else begin : unweighted
            assign weights = {(FILTERS*LANES){1'b0}};
        end
        for (f = 0; f < FILTERS; f = f + 1) begin : filter
            reg  [SUM_BITS-1:0] products_q, sum_q;
            wire [SUM_BITS-1:0] sum_d = sum_q + products_q;

            always @(posedge clk) begin
                if (advance) begin
                    if (valid) products_q <= products(words, weights[f*LANES*FIELD+:LANES*FIELD]);
                    if (valid_q) sum_q <= last_q ? {SUM_BITS{1'b0}} : sum_d;
                    if (last_q) queue_q[f*SUM_BITS+:SUM_BITS] <= sum_d;
                    else if (m_valid && f < FILTERS - M_WORDS)
                        queue_q[f*SUM_BITS+:SUM_BITS] <= queue_moved[f*SUM_BITS+:SUM_BITS];
                end
                if (rst) sum_q <= {SUM_BITS{1'b0}};
            end
        end
    endgenerate

    always @(posedge clk) begin
        if (advance) begin
            valid_q   <= valid;
            last_q    <= last;
            waiting_q <= last_q ? {BEATS{1'b1}} : waiting_q >> 1;
        end
        if (rst) begin
            valid_q   <= 1'b0;
            last_q    <= 1'b0;
            waiting_q <= {BEATS{1'b0}};
        end
    end
endmodule
