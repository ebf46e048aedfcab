// A FIFO of 2^ADDRESS_BITS beats, and one more at its output. One beat per cycle, latency 2.
module bm_queue #(
    parameter BITS = 8,  // of a beat
    parameter ADDRESS_BITS = 2
) (
    input  wire            clk, rst,
    input  wire [BITS-1:0] s_data,
    input  wire            s_valid,
    output wire            s_ready,
    output reg  [BITS-1:0] m_data,
    output reg             m_valid,
    input  wire            m_ready
);
    (* no_rw_check *) reg [BITS-1:0] ring[0:(1<<ADDRESS_BITS)-1];
    reg [ADDRESS_BITS:0] start_q, end_q;  // the top bit tells full from empty

    wire meet = start_q[ADDRESS_BITS-1:0] == end_q[ADDRESS_BITS-1:0];
    wire lapped = start_q[ADDRESS_BITS] != end_q[ADDRESS_BITS];
    wire present = !meet || lapped;
    wire advance = m_ready || !m_valid;
    wire write = s_valid && s_ready;
    wire read = advance && present;

    assign s_ready = !(meet && lapped);

    always @(posedge clk) begin
        if (write) ring[end_q[ADDRESS_BITS-1:0]] <= s_data;
        if (read) m_data <= ring[start_q[ADDRESS_BITS-1:0]];
    end

    always @(posedge clk) begin
        if (write) end_q <= end_q + 1'b1;
        if (read) start_q <= start_q + 1'b1;
        if (advance) m_valid <= present;
        if (rst) begin
            start_q <= {(ADDRESS_BITS+1){1'b0}};
            end_q   <= {(ADDRESS_BITS+1){1'b0}};
            m_valid <= 1'b0;
        end
    end
endmodule
