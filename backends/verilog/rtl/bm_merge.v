// Takes from several streams in turn. Of every PERIOD beats, way i gives FIRSTS[i] to LASTS[i]. Ways
// before the LEADER, which hold constants, wait until it offers a beat. One beat per cycle, latency 1.
module bm_merge #(
    parameter BITS = 8,  // of a beat
    parameter WAYS = 2,
    parameter PERIOD = 4,
    parameter [32*WAYS-1:0] FIRSTS = {32'd2, 32'd0},
    parameter [32*WAYS-1:0] LASTS = {32'd3, 32'd1},
    parameter LEADER = 0
) (
    input  wire                 clk, rst,
    input  wire [WAYS*BITS-1:0] s_data,
    input  wire [WAYS-1:0]      s_valid,
    output wire [WAYS-1:0]      s_ready,
    output reg  [BITS-1:0]      m_data,
    output reg                  m_valid,
    input  wire                 m_ready
);
    localparam [WAYS-1:0] FROM_LEADER = {WAYS{1'b1}} << LEADER;

    wire [WAYS-1:0] active;
    wire [WAYS-1:0] open = s_valid[LEADER] ? active : active & FROM_LEADER;
    wire advance = m_ready || !m_valid;
    wire offered = |(s_valid & open);

    assign s_ready = advance ? open : {WAYS{1'b0}};

    bm_turns #(.WAYS(WAYS), .PERIOD(PERIOD), .FIRSTS(FIRSTS), .LASTS(LASTS)) turns (
        .clk(clk), .rst(rst), .step(advance && offered), .active(active)
    );

    integer i;
    always @(posedge clk) begin
        for (i = 0; i < WAYS; i = i + 1)
            if (advance && active[i]) m_data <= s_data[i*BITS+:BITS];
        if (advance) m_valid <= offered;
        if (rst) m_valid <= 1'b0;
    end
endmodule
