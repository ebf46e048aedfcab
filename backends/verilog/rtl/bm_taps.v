// A tapped delay line: sets each word beside those that came GAP, 2 GAP ... beats before it, TAPS in
// all, with the oldest in the lowest bits. So one read can serve several pixels, or a whole window.
//
// Along the axis that it taps, each of COUNT places has UNIT beats. It gives only the first KEPT of
// every PERIOD places from FIRST to LAST, and drops the others. One beat per cycle, latency 1.
module bm_taps #(
    parameter BITS = 8,
    parameter WORDS = 1,
    parameter TAPS = 2,
    parameter GAP = 1,
    parameter UNIT = 1,
    parameter COUNT = 4,
    parameter FIRST = 1,
    parameter LAST = 3,
    parameter PERIOD = 2,
    parameter KEPT = 1
) (
    input  wire                       clk, rst,
    input  wire [WORDS*BITS-1:0]      s_data,
    input  wire                       s_valid,
    output wire                       s_ready,
    output wire [WORDS*TAPS*BITS-1:0] m_data,
    output reg                        m_valid,
    input  wire                       m_ready
);
    localparam MOST_IN_REGISTERS = 8;  // beats between taps; a block RAM is worth more
    localparam UNIT_BITS = UNIT > 1 ? $clog2(UNIT) : 1;
    localparam PLACE_BITS = $clog2(COUNT + 1);
    localparam PHASE_BITS = $clog2(PERIOD + 1);
    localparam LAST_BEAT = UNIT - 1, END = COUNT - 1, LAST_PHASE = PERIOD - 1;

    reg [UNIT_BITS-1:0] beat_q;
    reg [PLACE_BITS-1:0] place_q;
    reg [PHASE_BITS-1:0] phase_q;
    reg inside_q;

    wire step = s_valid && s_ready;
    wire place_ends = UNIT == 1 || beat_q == LAST_BEAT[UNIT_BITS-1:0];
    wire [PLACE_BITS-1:0] place_d =
        place_q == END[PLACE_BITS-1:0] ? {PLACE_BITS{1'b0}} : place_q + 1'b1;
    wire starts = place_d == FIRST[PLACE_BITS-1:0];

    assign s_ready = m_ready || !m_valid;

    always @(posedge clk) begin
        if (s_ready)
            m_valid <= s_valid && inside_q && (KEPT >= PERIOD || phase_q < KEPT[PHASE_BITS-1:0]);
        if (step) beat_q <= place_ends ? {UNIT_BITS{1'b0}} : beat_q + 1'b1;
        if (step && place_ends) begin
            place_q  <= place_d;
            phase_q  <= starts || phase_q == LAST_PHASE[PHASE_BITS-1:0] ? 0 : phase_q + 1'b1;
            inside_q <= starts || inside_q && place_q != LAST[PLACE_BITS-1:0];
        end
        if (rst) begin
            {m_valid, beat_q, place_q, phase_q} <= 0;
            inside_q <= FIRST == 0;
        end
    end

    // [TAPS][WORDS]. A beat's later taps are the earlier taps of the beat that comes GAP after it.
    wire [TAPS*WORDS*BITS-1:0] taps;
    reg [WORDS*BITS-1:0] newest_q;

    always @(posedge clk) if (step) newest_q <= s_data;

    generate
        if (TAPS == 1) begin : none
            assign taps = newest_q;
        end else begin : line
            localparam WIDTH = (TAPS - 1) * WORDS * BITS;

            wire [WIDTH-1:0] later = taps[WORDS*BITS+:WIDTH];
            wire [WIDTH-1:0] earlier;

            assign taps = {newest_q, earlier};

            if (GAP <= MOST_IN_REGISTERS) begin : registers
                bm_delay #(.BITS(WIDTH), .CYCLES(GAP)) delay (
                    .clk(clk), .rst(1'b0), .advance(step), .early(later), .late(earlier)
                );
            end else begin : memory
                localparam ADDRESS_BITS = $clog2(GAP);
                localparam LAG = GAP - 1;

                (* no_rw_check *) reg [WIDTH-1:0] ring[0:(1<<ADDRESS_BITS)-1];
                reg [WIDTH-1:0] earlier_q;
                reg [ADDRESS_BITS-1:0] end_q;
                wire [ADDRESS_BITS-1:0] start = end_q - LAG[ADDRESS_BITS-1:0];

                always @(posedge clk) begin
                    if (step) begin
                        ring[end_q] <= later;
                        earlier_q   <= ring[start];
                        end_q       <= end_q + 1'b1;
                    end
                    if (rst) end_q <= {ADDRESS_BITS{1'b0}};
                end
                assign earlier = earlier_q;
            end
        end
    endgenerate

    function [WORDS*TAPS*BITS-1:0] by_word(input [TAPS*WORDS*BITS-1:0] by_tap);
        integer word_no, tap_no;
        for (word_no = 0; word_no < WORDS; word_no = word_no + 1)
            for (tap_no = 0; tap_no < TAPS; tap_no = tap_no + 1)
                by_word[(word_no*TAPS+tap_no)*BITS+:BITS] = by_tap[(tap_no*WORDS+word_no)*BITS+:BITS];
    endfunction

    assign m_data = by_word(taps);
endmodule
