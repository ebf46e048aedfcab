// An output port's register, which marks every COUNTth beat as last. One beat per cycle, latency 1.
module bm_outlet #(
    parameter BITS = 8,  // of a beat
    parameter COUNT = 2
) (
    input  wire            clk, rst,
    input  wire [BITS-1:0] s_data,
    input  wire            s_valid,
    output wire            s_ready,
    output reg  [BITS-1:0] m_data,
    output reg             m_valid,
    input  wire            m_ready,
    output wire            m_last
);
    localparam INDEX_BITS = COUNT > 1 ? $clog2(COUNT) : 1;
    localparam LAST = COUNT - 1;

    reg [INDEX_BITS-1:0] index_q;

    assign s_ready = m_ready || !m_valid;
    assign m_last = index_q == LAST[INDEX_BITS-1:0];

    always @(posedge clk) begin
        if (s_ready) begin
            m_data  <= s_data;
            m_valid <= s_valid;
        end
        if (m_valid && m_ready) index_q <= m_last ? {INDEX_BITS{1'b0}} : index_q + 1'b1;
        if (rst) begin
            m_valid <= 1'b0;
            index_q <= {INDEX_BITS{1'b0}};
        end
    end
endmodule
