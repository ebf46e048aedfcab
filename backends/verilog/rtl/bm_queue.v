// A FIFO of 2^ADDRESS_BITS beats: a line buffer whose window is one beat. Latency 2. One beat per
// cycle.
module bm_queue #(
    parameter BITS = 8,  // of a beat
    parameter ADDRESS_BITS = 2
) (
    input  wire            clk, rst,
    input  wire [BITS-1:0] s_data,
    input  wire            s_valid,
    output wire            s_ready,
    output wire [BITS-1:0] m_data,
    output reg             m_valid,
    input  wire            m_ready
);
    wire present;
    wire advance = m_ready || !m_valid;
    wire step = advance && present;

    bm_window #(
        .BITS(BITS), .ADDRESS_BITS(ADDRESS_BITS), .SPAN(1), .JUMP_BITS(1),
        .COUNTS(1), .JUMPS({32'd1, 32'd1})
    ) window (
        .clk(clk), .rst(rst), .s_data(s_data), .s_valid(s_valid), .s_ready(s_ready),
        .present(present), .done(step), .read(step), .offsets({ADDRESS_BITS{1'b0}}), .words(m_data)
    );

    always @(posedge clk) begin
        if (advance) m_valid <= present;
        if (rst) m_valid <= 1'b0;
    end
endmodule
