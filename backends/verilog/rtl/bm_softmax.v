// Softmax over rows of SPAN words, in passes: the maximum, the sum, and the results.
//
//     e = FILE[min((MAX x - x) >> SHIFT, DEPTH - 1)],  y = (e << (RESULT_BITS - 1)) / SUM e
//
// by long division, a digit per cycle. With LOG_STEPS > 0 it gives the logarithm instead, a word
// per cycle, after bm_rank has found how many rows n of LOG_FILE are at most SUM e:
//
//     y = max(x - MAX x - (n << SHIFT), -2^(RESULT_BITS - 1))
//
// Latency 3 from a word's last step.
module bm_softmax #(
    parameter BITS = 16,
    parameter SIGNED = 1,
    parameter RESULT_BITS = 16,
    parameter SHIFT = 0,
    parameter DEPTH = 2,
    parameter FILE = "",
    parameter LOG_STEPS = 0,
    parameter LOG_FILE = "",
    // Of the window:
    parameter ADDRESS_BITS = 2,
    parameter SPAN = 2,
    parameter LEVELS = 1,
    parameter JUMP_BITS = 2,
    parameter [32*LEVELS-1:0] COUNTS = 1,
    parameter [32*LEVELS+31:0] JUMPS = {32'd2, 32'd0}
) (
    input  wire                    clk, rst,
    input  wire [BITS-1:0]         s_data,
    input  wire                    s_valid,
    output wire                    s_ready,
    output reg  [RESULT_BITS-1:0]  m_data,
    output reg                     m_valid,
    input  wire                    m_ready
);
    // With the sign bit flipped, signed words sort as unsigned ones.
    localparam [BITS-1:0] FLIP = SIGNED != 0 ? ~({BITS{1'b1}} >> 1) : {BITS{1'b0}};
    localparam ENTRY_BITS = DEPTH > 1 ? $clog2(DEPTH) : 1;
    localparam SUM_BITS = 17 + $clog2(SPAN);  // with room for a doubled remainder
    localparam LAST_INDEX = SPAN - 1;
    localparam LAST_DIGIT = LOG_STEPS > 0 ? 0 : RESULT_BITS - 1;
    localparam RANK_BITS = LOG_STEPS > 0 ? $clog2(LOG_STEPS + 1) : 1;
    localparam LAST_PROBE = 2 * RANK_BITS - 1;
    localparam LAST_ENTRY = DEPTH - 1;
    localparam [2:0] MAXIMUM = 3'd0, SUM = 3'd1, SEARCH = 3'd2, RESULTS = 3'd3, IDLE = 3'd4;

    wire advance = m_ready || !m_valid;

    // Stepping through the passes.
    reg [2:0] pass_q;
    reg [ADDRESS_BITS-1:0] index_q;
    reg [5:0] digit_q;
    wire present;
    wire step = present && advance;
    wire is_serial = pass_q == SEARCH || pass_q == RESULTS;
    wire word_ends = !is_serial || digit_q == (pass_q == SEARCH ? LAST_PROBE[5:0] : LAST_DIGIT[5:0]);
    wire pass_ends = word_ends && (pass_q == SEARCH || index_q == LAST_INDEX[ADDRESS_BITS-1:0]);
    wire starts = is_serial ? digit_q == 6'd0 : index_q == {ADDRESS_BITS{1'b0}};
    wire [2:0] pass_d =
        pass_q == RESULTS ? MAXIMUM : pass_q == SUM && LOG_STEPS == 0 ? RESULTS : pass_q + 1'b1;

    // One cycle later, the word.
    reg [2:0] word_pass_q;
    reg word_starts_q, word_ends_q;
    reg [BITS-1:0] largest_q;
    wire [BITS-1:0] x;
    wire [BITS-1:0] below = largest_q - x;
    wire [32:0] gap = {{(33-BITS){1'b0}}, below} >> SHIFT;
    wire [ENTRY_BITS-1:0] entry =
        gap > {1'b0, LAST_ENTRY[31:0]} ? LAST_ENTRY[ENTRY_BITS-1:0] : gap[ENTRY_BITS-1:0];

    // Two cycles later, its exponential.
    reg [2:0] e_pass_q;
    reg e_starts_q, e_ends_q;
    reg [SUM_BITS-1:0] sum_q;
    wire [15:0] e;
    wire [SUM_BITS-1:0] wide_e = {{(SUM_BITS-16){1'b0}}, e};

    bm_window #(
        .BITS(BITS), .ADDRESS_BITS(ADDRESS_BITS), .SPAN(SPAN),
        .LEVELS(LEVELS), .JUMP_BITS(JUMP_BITS), .COUNTS(COUNTS), .JUMPS(JUMPS)
    ) window (
        .clk(clk), .rst(rst), .s_data(s_data ^ FLIP), .s_valid(s_valid),
        .s_ready(s_ready),
        .present(present), .done(step && pass_ends && pass_q == RESULTS), .read(step),
        .offsets(index_q), .words(x)
    );

    bm_rom #(.BITS(16), .DEPTH(DEPTH), .FILE(FILE)) exp (
        .clk(clk), .read(advance), .address(entry), .data(e)
    );

    generate
        if (LOG_STEPS > 0) begin : logarithm
            localparam WIDTH = 34 + RANK_BITS;  // holds any shifted rank, and the sum

            reg  [BITS-1:0] below_q;
            wire [RANK_BITS-1:0] rank;
            wire [WIDTH-1:0] depth = {{(WIDTH-BITS){1'b0}}, below_q} + ({34'd0, rank} << SHIFT);

            bm_rank #(.BITS(SUM_BITS), .DEPTH(LOG_STEPS), .FILE(LOG_FILE)) search (
                .clk(clk), .step(advance && e_pass_q == SEARCH), .first(e_starts_q),
                .value(sum_q), .rank(rank)
            );

            always @(posedge clk) begin
                if (advance) below_q <= below;
                if (advance && e_pass_q == RESULTS)
                    m_data <= |depth[WIDTH-1:RESULT_BITS-1] ? ~({RESULT_BITS{1'b1}} >> 1)
                                                            : -depth[RESULT_BITS-1:0];
            end
        end else begin : quotient
            reg  [SUM_BITS-1:0] remainder_q;
            wire [SUM_BITS-1:0] dividend = e_starts_q ? wide_e : remainder_q;
            wire [SUM_BITS:0] difference = {1'b0, dividend} - {1'b0, sum_q};

            always @(posedge clk)
                if (advance && e_pass_q == RESULTS) begin
                    remainder_q <= (difference[SUM_BITS] ? dividend : difference[SUM_BITS-1:0]) << 1;
                    m_data      <= m_data << 1;
                    m_data[0]   <= !difference[SUM_BITS];
                end
        end
    endgenerate

    always @(posedge clk) begin
        if (step) begin
            digit_q <= word_ends ? 6'd0 : digit_q + 1'b1;
            if (word_ends) index_q <= pass_ends ? {ADDRESS_BITS{1'b0}} : index_q + 1'b1;
            if (pass_ends) pass_q <= pass_d;
        end
        if (advance) begin
            {word_pass_q, word_starts_q, word_ends_q} <= {present ? pass_q : IDLE, starts, word_ends};
            {e_pass_q, e_starts_q, e_ends_q} <= {word_pass_q, word_starts_q, word_ends_q};
            if (word_pass_q == MAXIMUM && (word_starts_q || x > largest_q)) largest_q <= x;
            if (e_pass_q == SUM) sum_q <= (e_starts_q ? {SUM_BITS{1'b0}} : sum_q) + wide_e;
            m_valid <= e_pass_q == RESULTS && e_ends_q;
        end
        if (rst) begin
            pass_q      <= MAXIMUM;
            index_q     <= {ADDRESS_BITS{1'b0}};
            digit_q     <= 6'd0;
            word_pass_q <= IDLE;
            e_pass_q    <= IDLE;
            m_valid     <= 1'b0;
        end
    end
endmodule
