// Makes one wide beat of every BEATS, the first in the lowest bits. Takes one beat per cycle;
// latency 1 from the last.
module bm_pack #(
    parameter BITS = 1,  // of a beat in
    parameter BEATS = 2
) (
    input  wire                  clk, rst,
    input  wire [BITS-1:0]       s_data,
    input  wire                  s_valid,
    output wire                  s_ready,
    output reg  [BEATS*BITS-1:0] m_data,
    output reg                   m_valid,
    input  wire                  m_ready
);
    localparam LAST = BEATS - 1;
    localparam WIDTH = $clog2(BEATS);

    reg [WIDTH-1:0] count_q;
    wire last = count_q == LAST[WIDTH-1:0];

    assign s_ready = m_ready || !m_valid;

    always @(posedge clk) begin
        if (s_ready) m_valid <= s_valid && last;
        if (s_ready && s_valid) begin
            m_data  <= {s_data, m_data[BEATS*BITS-1:BITS]};
            count_q <= last ? {WIDTH{1'b0}} : count_q + 1'b1;
        end
        if (rst) begin
            m_valid <= 1'b0;
            count_q <= {WIDTH{1'b0}};
        end
    end
endmodule
