// Makes BEATS narrow beats of each one, its lowest bits first. Gives one beat per cycle, latency 1.
module bm_unpack #(
    parameter BITS = 1,  // of a beat out
    parameter BEATS = 2
) (
    input  wire                  clk, rst,
    input  wire [BEATS*BITS-1:0] s_data,
    input  wire                  s_valid,
    output wire                  s_ready,
    output wire [BITS-1:0]       m_data,
    output reg                   m_valid,
    input  wire                  m_ready
);
    localparam LAST = BEATS - 1;
    localparam WIDTH = $clog2(BEATS);

    reg [BEATS*BITS-1:0] data_q;
    reg [WIDTH-1:0] left_q;  // beats behind the one that is offered
    wire advance = m_ready || !m_valid;

    assign s_ready = advance && !(|left_q);
    assign m_data = data_q[BITS-1:0];

    always @(posedge clk) begin
        if (advance) m_valid <= s_valid || |left_q;
        if (advance && |left_q) begin
            data_q[LAST*BITS-1:0] <= data_q[BEATS*BITS-1:BITS];
            left_q <= left_q - 1'b1;
        end
        if (s_ready && s_valid) begin
            data_q <= s_data;
            left_q <= LAST[WIDTH-1:0];
        end
        if (rst) begin
            m_valid <= 1'b0;
            left_q  <= {WIDTH{1'b0}};
        end
    end
endmodule
