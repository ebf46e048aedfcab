// A word {index, x} becomes offset + x * slope, where FILE[index] is {slope, offset}. Only the sum
// need fit SUM_BITS. WORDS words per cycle, latency 2.
module bm_line #(
    parameter BITS = 12,
    parameter SIGNED = 0,
    parameter INDEX_BITS = 1,
    parameter WORDS = 1,
    parameter DEPTH = 2,
    parameter SLOPE_BITS = 8,
    parameter SUM_BITS = 20,
    parameter FILE = ""
) (
    input  wire                               clk, rst,
    input  wire [WORDS*(INDEX_BITS+BITS)-1:0] s_data,
    input  wire                               s_valid,
    output wire                               s_ready,
    output reg  [WORDS*SUM_BITS-1:0]          m_data,
    output reg                                m_valid,
    input  wire                               m_ready
);
    localparam S_BITS = INDEX_BITS + BITS;
    localparam ROW_BITS = SLOPE_BITS + SUM_BITS;

    reg valid_q;
    wire step = s_valid && s_ready;

    assign s_ready = m_ready || !m_valid;

    genvar w;
    generate
        for (w = 0; w < WORDS; w = w + 1) begin : word
            reg  [BITS-1:0] x_q;
            wire [ROW_BITS-1:0] row;
            wire signed [SUM_BITS-1:0] x = {{(SUM_BITS-BITS){SIGNED != 0 && x_q[BITS-1]}}, x_q};
            wire signed [SUM_BITS-1:0] slope =
                {{(SUM_BITS-SLOPE_BITS){row[ROW_BITS-1]}}, row[SUM_BITS+:SLOPE_BITS]};
            wire signed [SUM_BITS-1:0] offset = row[SUM_BITS-1:0];

            bm_rom #(.BITS(ROW_BITS), .DEPTH(DEPTH), .FILE(FILE)) rom (
                .clk(clk), .read(step), .address(s_data[w*S_BITS+BITS+:INDEX_BITS]), .data(row)
            );

            always @(posedge clk) begin
                if (step) x_q <= s_data[w*S_BITS+:BITS];
                if (s_ready && valid_q) m_data[w*SUM_BITS+:SUM_BITS] <= offset + x * slope;
            end
        end
    endgenerate

    always @(posedge clk) begin
        if (s_ready) {m_valid, valid_q} <= {valid_q, s_valid};
        if (rst) {m_valid, valid_q} <= 2'b0;
    end
endmodule
