// y = FILE[x], for x read as unsigned. WORDS words per cycle, latency 1.
module bm_lookup #(
    parameter BITS = 8,
    parameter RESULT_BITS = 8,
    parameter WORDS = 1,
    parameter FILE = ""
) (
    input  wire                         clk, rst,
    input  wire [WORDS*BITS-1:0]        s_data,
    input  wire                         s_valid,
    output wire                         s_ready,
    output wire [WORDS*RESULT_BITS-1:0] m_data,
    output reg                          m_valid,
    input  wire                         m_ready
);
    assign s_ready = m_ready || !m_valid;

    genvar i;
    generate
        for (i = 0; i < WORDS; i = i + 1) begin : word
            bm_rom #(.BITS(RESULT_BITS), .DEPTH(1 << BITS), .FILE(FILE)) rom (
                .clk(clk), .read(s_valid && s_ready), .address(s_data[i*BITS+:BITS]),
                .data(m_data[i*RESULT_BITS+:RESULT_BITS])
            );
        end
    endgenerate

    always @(posedge clk) begin
        if (s_ready) m_valid <= s_valid;
        if (rst) m_valid <= 1'b0;
    end
endmodule
