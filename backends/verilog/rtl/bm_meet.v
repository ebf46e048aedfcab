// The handshake of a module that takes a beat from each of several streams at once. Its output
// register loads on `step`. One beat per cycle, latency 1.
module bm_meet #(
    parameter WAYS = 2
) (
    input  wire            clk, rst,
    input  wire [WAYS-1:0] s_valid,
    output wire [WAYS-1:0] s_ready,
    output reg             m_valid,
    input  wire            m_ready,
    output wire            step
);
    wire advance = m_ready || !m_valid;

    assign step = advance && &s_valid;
    assign s_ready = {WAYS{step}};

    always @(posedge clk) begin
        if (advance) m_valid <= &s_valid;
        if (rst) m_valid <= 1'b0;
    end
endmodule
