// Rearranges words by wires. Word i of a beat out is word SOURCES[i], 32 bits each, of the beats
// in, which lie end to end. One beat per cycle, latency 1.
module bm_select #(
    parameter BITS = 8,
    parameter WAYS = 2,
    parameter S_WORDS = 2,
    parameter M_WORDS = 2,
    parameter [32*M_WORDS-1:0] SOURCES = {32'd0, 32'd1}
) (
    input  wire                    clk, rst,
    input  wire [S_WORDS*BITS-1:0] s_data,
    input  wire [WAYS-1:0]         s_valid,
    output wire [WAYS-1:0]         s_ready,
    output reg  [M_WORDS*BITS-1:0] m_data,
    output wire                    m_valid,
    input  wire                    m_ready
);
    wire [S_WORDS*BITS-1:0] unused_words = s_data;  // some may be left out
    wire step;

    bm_meet #(.WAYS(WAYS)) meet (
        .clk(clk), .rst(rst), .s_valid(s_valid), .s_ready(s_ready), .m_valid(m_valid),
        .m_ready(m_ready), .step(step)
    );

    integer w;
    always @(posedge clk)
        if (step)
            for (w = 0; w < M_WORDS; w = w + 1)
                m_data[w*BITS+:BITS] <= s_data[SOURCES[32*w+:32]*BITS+:BITS];
endmodule
