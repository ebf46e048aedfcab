// Adds several streams, word by word, once all are offered. SUM_BITS holds every sum. WORDS words
// per cycle, latency 1.
module bm_join #(
    parameter BITS = 8,
    parameter SIGNED = 0,
    parameter SUM_BITS = 9,
    parameter WORDS = 1,
    parameter WAYS = 2
) (
    input  wire                       clk, rst,
    input  wire [WAYS*WORDS*BITS-1:0] s_data,
    input  wire [WAYS-1:0]            s_valid,
    output wire [WAYS-1:0]            s_ready,
    output reg  [WORDS*SUM_BITS-1:0]  m_data,
    output reg                        m_valid,
    input  wire                       m_ready
);
    wire advance = m_ready || !m_valid;
    wire step = advance && &s_valid;

    assign s_ready = {WAYS{step}};

    function [SUM_BITS-1:0] total(input [WAYS*WORDS*BITS-1:0] beats, input integer word_no);
        integer way_no;
        reg [BITS-1:0] term;
        begin
            total = {SUM_BITS{1'b0}};
            for (way_no = 0; way_no < WAYS; way_no = way_no + 1) begin
                term = beats[(way_no*WORDS+word_no)*BITS+:BITS];
                total = total + {{(SUM_BITS-BITS){SIGNED != 0 && term[BITS-1]}}, term};
            end
        end
    endfunction

    integer w;
    always @(posedge clk) begin
        for (w = 0; w < WORDS; w = w + 1)
            if (step) m_data[w*SUM_BITS+:SUM_BITS] <= total(s_data, w);
        if (advance) m_valid <= &s_valid;
        if (rst) m_valid <= 1'b0;
    end
endmodule
