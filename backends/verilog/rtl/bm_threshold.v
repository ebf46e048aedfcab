// Turns unsigned sums into single bits, channel after channel: 1 where a sum reaches its threshold.
// FILE has a row of WORDS thresholds for each of BEATS. WORDS words per cycle, latency 1.
module bm_threshold #(
    parameter SUM_BITS = 8,
    parameter WORDS = 1,
    parameter BEATS = 2,
    parameter FILE = ""
) (
    input  wire                      clk, rst,
    input  wire [WORDS*SUM_BITS-1:0] s_data,
    input  wire                      s_valid,
    output wire                      s_ready,
    output reg  [WORDS-1:0]          m_data,
    output reg                       m_valid,
    input  wire                      m_ready
);
    wire [WORDS*SUM_BITS-1:0] row;
    wire unused_last;

    assign s_ready = m_ready || !m_valid;

    bm_sequence #(.BITS(WORDS * SUM_BITS), .DEPTH(BEATS), .FILE(FILE)) rows (
        .clk(clk), .rst(rst), .next(s_valid && s_ready), .row(row), .last(unused_last)
    );

    integer w;
    always @(posedge clk) begin
        for (w = 0; w < WORDS; w = w + 1)
            if (s_ready) m_data[w] <= s_data[w*SUM_BITS+:SUM_BITS] >= row[w*SUM_BITS+:SUM_BITS];
        if (s_ready) m_valid <= s_valid;
        if (rst) m_valid <= 1'b0;
    end
endmodule
