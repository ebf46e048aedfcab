// The largest words of each round of a scan: max pooling or, with rounds of one step, any regular
// reordering. Each port reads a beat of WORDS, which are pooled apart. One step per cycle; latency 2
// and the levels of a tree of PORTS, from a round's last.
module bm_pool #(
    parameter BITS = 8,
    parameter SIGNED = 0,
    parameter WORDS = 1,
    // Of the scan:
    parameter PORTS = 1,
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
    input  wire                  clk, rst,
    input  wire [WORDS*BITS-1:0] s_data,
    input  wire                  s_valid,
    output wire                  s_ready,
    output wire [WORDS*BITS-1:0] m_data,
    output reg                   m_valid,
    input  wire                  m_ready
);
    // With the sign bit flipped, signed words sort as unsigned ones.
    localparam [BITS-1:0] FLIP = SIGNED != 0 ? ~({BITS{1'b1}} >> 1) : {BITS{1'b0}};

    wire advance = m_ready || !m_valid;
    wire read_valid, read_last, valid, last;
    wire [PORTS*WORDS*BITS-1:0] beats;
    reg continues_q;

    bm_scan #(
        .BITS(WORDS * BITS), .ADDRESS_BITS(ADDRESS_BITS), .SPAN(SPAN), .PORTS(PORTS),
        .LEVELS(LEVELS), .JUMP_BITS(JUMP_BITS), .COUNTS(COUNTS), .JUMPS(JUMPS),
        .TAP_LEVELS(TAP_LEVELS), .TAP_INNER(TAP_INNER), .TAP_COUNTS(TAP_COUNTS),
        .TAP_JUMPS(TAP_JUMPS), .PORT_OFFSETS(PORT_OFFSETS)
    ) scan (
        .clk(clk), .rst(rst), .s_data(s_data), .s_valid(s_valid), .s_ready(s_ready),
        .advance(advance), .words(beats), .valid(read_valid), .last(read_last)
    );

    bm_delay #(.BITS(2), .CYCLES($clog2(PORTS))) delay (
        .clk(clk), .rst(rst), .advance(advance), .early({read_valid, read_last}), .late({valid, last})
    );

    genvar w, p;
    generate
        for (w = 0; w < WORDS; w = w + 1) begin : word
            wire [PORTS*BITS-1:0] words;
            wire [BITS-1:0] largest;
            reg  [BITS-1:0] best_q;
            wire [BITS:0] excess = {1'b0, largest} + {1'b0, ~best_q};

            for (p = 0; p < PORTS; p = p + 1) begin : port
                assign words[p*BITS+:BITS] = beats[(p*WORDS+w)*BITS+:BITS] ^ FLIP;
            end
            bm_tree #(.BITS(BITS), .COUNT(PORTS), .LARGEST(1)) compare (
                .clk(clk), .advance(advance), .words(words), .result(largest)
            );
            always @(posedge clk)
                if (advance && (TAP_INNER == 0 || !continues_q || excess[BITS])) best_q <= largest;
            assign m_data[w*BITS+:BITS] = best_q ^ FLIP;
        end
    endgenerate

    always @(posedge clk) begin
        if (advance) {m_valid, continues_q} <= {last, valid && !last};
        if (rst) {m_valid, continues_q} <= 2'b00;
    end
endmodule
