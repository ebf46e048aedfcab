// One level of a binary search. A word {index, x} becomes {index, x >= FILE[index], x}, where x
// counts from its least value and a row has BITS + 1 bits. WORDS words per cycle, latency 1.
module bm_halve #(
    parameter BITS = 12,
    parameter SIGNED = 0,
    parameter INDEX_BITS = 1,  // may be 0
    parameter WORDS = 1,
    parameter DEPTH = 2,
    parameter FILE = ""
) (
    input  wire                                 clk, rst,
    input  wire [WORDS*(INDEX_BITS+BITS)-1:0]   s_data,
    input  wire                                 s_valid,
    output wire                                 s_ready,
    output wire [WORDS*(INDEX_BITS+BITS+1)-1:0] m_data,
    output reg                                  m_valid,
    input  wire                                 m_ready
);
    localparam [BITS-1:0] FLIP = SIGNED != 0 ? ~({BITS{1'b1}} >> 1) : {BITS{1'b0}};
    localparam S_BITS = INDEX_BITS + BITS;
    localparam ADDRESS_BITS = INDEX_BITS > 0 ? INDEX_BITS : 1;

    wire step = s_valid && s_ready;

    assign s_ready = m_ready || !m_valid;

    genvar w;
    generate
        for (w = 0; w < WORDS; w = w + 1) begin : word
            reg  [S_BITS-1:0] word_q;
            wire [ADDRESS_BITS-1:0] address;
            wire [BITS:0] start;

            bm_rom #(.BITS(BITS + 1), .DEPTH(DEPTH), .ADDRESS_BITS(ADDRESS_BITS), .FILE(FILE)) rom (
                .clk(clk), .read(step), .address(address), .data(start)
            );

            always @(posedge clk) if (step) word_q <= s_data[w*S_BITS+:S_BITS];

            assign m_data[w*(S_BITS+1)+:BITS+1] =
                {{1'b0, word_q[BITS-1:0] ^ FLIP} >= start, word_q[BITS-1:0]};

            if (INDEX_BITS > 0) begin : later
                assign address = s_data[w*S_BITS+BITS+:INDEX_BITS];
                assign m_data[w*(S_BITS+1)+BITS+1+:INDEX_BITS] = word_q[BITS+:INDEX_BITS];
            end else begin : first
                assign address = 1'b0;
            end
        end
    endgenerate

    always @(posedge clk) begin
        if (s_ready) m_valid <= s_valid;
        if (rst) m_valid <= 1'b0;
    end
endmodule
