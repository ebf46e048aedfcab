// An input port's register. Samples are framed by counting beats, so `s_last` is not read. One beat
// per cycle, latency 1.
module bm_inlet #(
    parameter BITS = 8  // of a beat
) (
    input  wire            clk, rst,
    input  wire [BITS-1:0] s_data,
    input  wire            s_valid,
    output wire            s_ready,
    input  wire            s_last,
    output reg  [BITS-1:0] m_data,
    output reg             m_valid,
    input  wire            m_ready
);
    wire unused_last = s_last;

    assign s_ready = !rst && (m_ready || !m_valid);

    always @(posedge clk) begin
        if (s_ready) begin
            m_data  <= s_data;
            m_valid <= s_valid;
        end
        if (rst) m_valid <= 1'b0;
    end
endmodule
