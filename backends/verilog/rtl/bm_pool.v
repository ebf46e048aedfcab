// The largest word of each round of a scan: max pooling or, with rounds of one word, any regular
// reordering. The ports are shared equally among M_WORDS results. PORTS words per cycle; latency 2
// from a round's last step.
module bm_pool #(
    parameter BITS = 8,
    parameter SIGNED = 0,
    parameter M_WORDS = 1,
    // Of the scan:
    parameter PORTS = 1,
    parameter S_WORDS = 1,
    parameter ADDRESS_BITS = 2,
    parameter SPAN = 2,
    parameter LEVELS = 1,
    parameter JUMP_BITS = 2,
    parameter [32*LEVELS-1:0] COUNTS = 2,
    parameter [32*LEVELS+31:0] JUMPS = {32'd2, 32'd1},
    parameter TAP_LEVELS = 1,
    parameter TAP_INNER = 1,
    parameter [32*TAP_LEVELS-1:0] TAP_COUNTS = 2,
    parameter [32*TAP_LEVELS+31:0] TAP_JUMPS = {-32'd1, 32'd1},
    parameter [32*PORTS-1:0] PORT_OFFSETS = 0
) (
    input  wire                    clk, rst,
    input  wire [S_WORDS*BITS-1:0] s_data,
    input  wire                    s_valid,
    output wire                    s_ready,
    output reg  [M_WORDS*BITS-1:0] m_data,
    output reg                     m_valid,
    input  wire                    m_ready
);
    // With the sign bit flipped, signed words sort as unsigned ones.
    localparam [BITS-1:0] FLIP = SIGNED != 0 ? ~({BITS{1'b1}} >> 1) : {BITS{1'b0}};
    localparam SHARE = PORTS / M_WORDS;

    wire advance = m_ready || !m_valid;
    wire valid, last;
    wire [PORTS*BITS-1:0] words;
    reg  [M_WORDS*BITS-1:0] best_q;
    wire [M_WORDS*BITS-1:0] best_d;

    bm_scan #(
        .BITS(BITS), .S_WORDS(S_WORDS), .ADDRESS_BITS(ADDRESS_BITS), .SPAN(SPAN), .PORTS(PORTS),
        .LEVELS(LEVELS), .JUMP_BITS(JUMP_BITS), .COUNTS(COUNTS), .JUMPS(JUMPS),
        .TAP_LEVELS(TAP_LEVELS), .TAP_INNER(TAP_INNER), .TAP_COUNTS(TAP_COUNTS),
        .TAP_JUMPS(TAP_JUMPS), .PORT_OFFSETS(PORT_OFFSETS)
    ) scan (
        .clk(clk), .rst(rst), .s_data(s_data), .s_valid(s_valid), .s_ready(s_ready),
        .advance(advance), .words(words), .valid(valid), .last(last)
    );

    genvar i;
    generate
        for (i = 0; i < M_WORDS; i = i + 1) begin : result
            bm_largest #(.BITS(BITS), .COUNT(SHARE + 1)) compare (
                .words({best_q[i*BITS+:BITS], words[i*SHARE*BITS+:SHARE*BITS] ^ {SHARE{FLIP}}}),
                .largest(best_d[i*BITS+:BITS])
            );
        end
    endgenerate

    always @(posedge clk) begin
        if (advance) begin
            if (valid) best_q <= last ? {(M_WORDS*BITS){1'b0}} : best_d;
            if (last) m_data <= best_d ^ {M_WORDS{FLIP}};
            m_valid <= last;
        end
        if (rst) begin
            best_q  <= {(M_WORDS*BITS){1'b0}};
            m_valid <= 1'b0;
        end
    end
endmodule
