// (a - A_ZERO) * (b - B_ZERO), word by word, for two streams of which a is the first. WORDS words
// per cycle, latency 1.
module bm_product #(
    parameter WORDS = 1,
    parameter SUM_BITS = 17,  // more than either word has
    parameter A_BITS = 8,
    parameter A_SIGNED = 0,
    parameter [A_BITS:0] A_ZERO = 0,
    parameter B_BITS = 8,
    parameter B_SIGNED = 0,
    parameter [B_BITS:0] B_ZERO = 0
) (
    input  wire                             clk, rst,
    input  wire [WORDS*(A_BITS+B_BITS)-1:0] s_data,
    input  wire [1:0]                       s_valid,
    output wire [1:0]                       s_ready,
    output reg  [WORDS*SUM_BITS-1:0]        m_data,
    output wire                             m_valid,
    input  wire                             m_ready
);
    wire step;

    bm_meet #(.WAYS(2)) meet (
        .clk(clk), .rst(rst), .s_valid(s_valid), .s_ready(s_ready), .m_valid(m_valid),
        .m_ready(m_ready), .step(step)
    );

    genvar w;
    generate
        for (w = 0; w < WORDS; w = w + 1) begin : word
            wire [A_BITS-1:0] a = s_data[w*A_BITS+:A_BITS];
            wire [B_BITS-1:0] b = s_data[WORDS*A_BITS+w*B_BITS+:B_BITS];
            wire [A_BITS:0] centred_a = {A_SIGNED != 0 && a[A_BITS-1], a} - A_ZERO;
            wire [B_BITS:0] centred_b = {B_SIGNED != 0 && b[B_BITS-1], b} - B_ZERO;
            wire signed [SUM_BITS-1:0] wide_a = {{(SUM_BITS-A_BITS-1){centred_a[A_BITS]}}, centred_a};
            wire signed [SUM_BITS-1:0] wide_b = {{(SUM_BITS-B_BITS-1){centred_b[B_BITS]}}, centred_b};

            always @(posedge clk) if (step) m_data[w*SUM_BITS+:SUM_BITS] <= wide_a * wide_b;
        end
    endgenerate
endmodule
