// Turns sums into words, channel after channel. WORDS words per cycle, latency 2.
//
//     v = (sum * (PLUS - MINUS) * factor + offset) >>> (SHIFT + shift)
//     y = clamp(v, LOW, HIGH) + ZERO
//
// FILE has a row of [WORDS] {factor, shift, offset} for each of BEATS, which serves REPEATS beats in a
// run; the offset holds the bias and the half that rounds. The constant is applied by shifts and adds,
// so with FACTOR_BITS = 0 nothing multiplies. Passing a bound that is the word's own, not the
// model's, sets `overflow` until reset.
module bm_round #(
    parameter SUM_BITS = 16,
    parameter SIGNED = 1,
    parameter WIDTH = 18,  // holds every total, and both bounds
    parameter BITS = 8,
    parameter WORDS = 1,
    parameter BEATS = 2,
    parameter REPEATS = 1,
    parameter OFFSET_BITS = 8,
    parameter SHIFT_BITS = 1,
    parameter FACTOR_BITS = 0,
    parameter FILE = "",
    parameter SHIFT = 0,
    parameter TIES_TO_EVEN = 0,
    parameter DIGITS = 1,
    parameter [DIGITS-1:0] PLUS = 1,
    parameter [DIGITS-1:0] MINUS = 0,
    parameter signed [WIDTH-1:0] LOW = 0,
    parameter signed [WIDTH-1:0] HIGH = 255,
    parameter LOW_OVERFLOWS = 0,
    parameter HIGH_OVERFLOWS = 1,
    parameter [BITS-1:0] ZERO = 0
) (
    input  wire                      clk, rst,
    input  wire [WORDS*SUM_BITS-1:0] s_data,
    input  wire                      s_valid,
    output wire                      s_ready,
    output reg  [WORDS*BITS-1:0]     m_data,
    output reg                       m_valid,
    input  wire                      m_ready,
    output reg                       overflow
);
    localparam ENTRY_BITS = FACTOR_BITS + SHIFT_BITS + OFFSET_BITS;

    wire [WORDS*ENTRY_BITS-1:0] row;
    wire [WORDS-1:0] overflows;
    wire run_ends, unused_jump, unused_inner_last, unused_last;
    reg valid_q;

    assign s_ready = m_ready || !m_valid;

    bm_walk #(.JUMP_BITS(1), .COUNTS(REPEATS)) run (
        .clk(clk), .rst(rst), .step(s_valid && s_ready), .jump(unused_jump),
        .inner_last(unused_inner_last), .last(run_ends)
    );

    bm_sequence #(.BITS(WORDS * ENTRY_BITS), .DEPTH(BEATS), .FILE(FILE)) rows (
        .clk(clk), .rst(rst), .next(s_valid && s_ready && run_ends), .row(row), .last(unused_last)
    );

    function [WIDTH-1:0] times_constant(input [WIDTH-1:0] wide_word);
        integer digit_no;
        begin
            times_constant = {WIDTH{1'b0}};
            for (digit_no = 0; digit_no < DIGITS; digit_no = digit_no + 1) begin
                if (PLUS[digit_no]) times_constant = times_constant + (wide_word << digit_no);
                if (MINUS[digit_no]) times_constant = times_constant - (wide_word << digit_no);
            end
        end
    endfunction

    // In plain logic, of which little is left when one side is constant, unlike a carry chain.
    function is_less(input [WIDTH-1:0] lesser, input [WIDTH-1:0] greater);
        integer bit_no;
        begin
            is_less = 1'b0;
            for (bit_no = 0; bit_no < WIDTH; bit_no = bit_no + 1)
                if (lesser[bit_no] != greater[bit_no])
                    is_less = greater[bit_no] ^ (bit_no == WIDTH - 1);
        end
    endfunction

    genvar w;
    generate
        if (WIDTH <= SUM_BITS || WIDTH <= OFFSET_BITS || WIDTH <= BITS) begin : impossible
            initial $finish;
        end
        for (w = 0; w < WORDS; w = w + 1) begin : word
            wire [ENTRY_BITS-1:0] entry = row[w*ENTRY_BITS+:ENTRY_BITS];
            wire [SUM_BITS-1:0] x = s_data[w*SUM_BITS+:SUM_BITS];
            wire signed [WIDTH-1:0] sum = {{(WIDTH-SUM_BITS){SIGNED != 0 && x[SUM_BITS-1]}}, x};
            wire [WIDTH-1:0] offset =
                {{(WIDTH-OFFSET_BITS){entry[OFFSET_BITS-1]}}, entry[OFFSET_BITS-1:0]};
            wire [WIDTH-1:0] product;

            reg signed [WIDTH-1:0] total_q;
            reg [SHIFT_BITS-1:0] shift_q;
            wire signed [WIDTH-1:0] rounded = (total_q >>> SHIFT) >>> shift_q;
            wire [WIDTH-1:0] lost = ~({WIDTH{1'b1}} << SHIFT << shift_q);
            wire tie = TIES_TO_EVEN != 0 && lost[0] && !(|(total_q & lost));
            wire signed [WIDTH-1:0] value = {rounded[WIDTH-1:1], rounded[0] && !tie};
            wire below = is_less(value, LOW);
            wire above = is_less(HIGH, value);
            wire [BITS-1:0] clamped = below ? LOW[BITS-1:0] : above ? HIGH[BITS-1:0] : value[BITS-1:0];

            assign overflows[w] = below && LOW_OVERFLOWS != 0 || above && HIGH_OVERFLOWS != 0;

            if (FACTOR_BITS > 0) begin : scaled
                wire signed [WIDTH-1:0] factor =
                    {{(WIDTH-FACTOR_BITS){entry[ENTRY_BITS-1]}}, entry[ENTRY_BITS-1-:FACTOR_BITS]};

                assign product = sum * factor;
            end else begin : unscaled
                assign product = sum;
            end

            always @(posedge clk) begin
                if (s_ready && s_valid) begin
                    total_q <= times_constant(product) + offset;
                    shift_q <= entry[OFFSET_BITS+:SHIFT_BITS];
                end
                if (s_ready && valid_q) m_data[w*BITS+:BITS] <= clamped + ZERO;
            end
        end
    endgenerate

    always @(posedge clk) begin
        if (s_ready) begin
            valid_q <= s_valid;
            m_valid <= valid_q;
        end
        if (valid_q && |overflows) overflow <= 1'b1;
        if (rst) begin
            valid_q  <= 1'b0;
            m_valid  <= 1'b0;
            overflow <= 1'b0;
        end
    end
endmodule
