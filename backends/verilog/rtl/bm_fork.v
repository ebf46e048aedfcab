// Gives a stream to several. Of every PERIOD beats, way i gets FIRSTS[i] to LASTS[i]. The next beat
// is taken once every way has had this one. One beat per cycle, latency 1.
module bm_fork #(
    parameter BITS = 8,  // of a beat
    parameter WAYS = 2,
    parameter PERIOD = 4,
    parameter [32*WAYS-1:0] FIRSTS = {32'd2, 32'd0},
    parameter [32*WAYS-1:0] LASTS = {32'd3, 32'd1}
) (
    input  wire                 clk, rst,
    input  wire [BITS-1:0]      s_data,
    input  wire                 s_valid,
    output wire                 s_ready,
    output wire [WAYS*BITS-1:0] m_data,
    output reg  [WAYS-1:0]      m_valid,
    input  wire [WAYS-1:0]      m_ready
);
    reg  [BITS-1:0] data_q;
    wire [WAYS-1:0] active;
    wire [WAYS-1:0] waiting = m_valid & ~m_ready;
    wire step = s_valid && s_ready;

    assign s_ready = !(|waiting);
    assign m_data = {WAYS{data_q}};

    generate
        if (PERIOD > 1) begin : dealt
            bm_turns #(.WAYS(WAYS), .PERIOD(PERIOD), .FIRSTS(FIRSTS), .LASTS(LASTS)) turns (
                .clk(clk), .rst(rst), .step(step), .active(active)
            );
        end else begin : copied
            assign active = {WAYS{1'b1}};
        end
    endgenerate

    always @(posedge clk) begin
        if (step) data_q <= s_data;
        m_valid <= step ? active : waiting;
        if (rst) m_valid <= {WAYS{1'b0}};
    end
endmodule
