// Reads each position of a window in a regular pattern, PORTS beats per cycle, with latency 1.
// The taps' walk gives an offset, to which each port adds its own. Its TAP_INNER innermost levels
// make a round, whose final beats are marked `last`. Nothing moves unless `advance`.
module bm_scan #(
    parameter BITS = 8,
    parameter ADDRESS_BITS = 2,
    parameter SPAN = 2,
    parameter PORTS = 1,
    parameter BANKED = 0,  // only for windows that lie end to end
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
    input  wire [BITS-1:0]         s_data,
    input  wire                    s_valid,
    output wire                    s_ready,
    input  wire                    advance,
    output wire [PORTS*BITS-1:0]   words,
    output reg                     valid,
    output reg                     last
);
    reg  [ADDRESS_BITS-1:0]       offset_q;
    wire [ADDRESS_BITS-1:0]       jump;
    wire [PORTS*ADDRESS_BITS-1:0] offsets;
    wire present, round_ends, window_ends;
    wire step = present && advance;
    wire done = step && window_ends;

    bm_walk #(
        .LEVELS(TAP_LEVELS), .INNER(TAP_INNER), .JUMP_BITS(ADDRESS_BITS),
        .COUNTS(TAP_COUNTS), .JUMPS(TAP_JUMPS)
    ) taps (
        .clk(clk), .rst(rst), .step(step), .jump(jump), .inner_last(round_ends), .last(window_ends)
    );

    genvar p;
    generate
        for (p = 0; p < PORTS; p = p + 1) begin : port
            assign offsets[p*ADDRESS_BITS+:ADDRESS_BITS] =
                offset_q + PORT_OFFSETS[32*p+:ADDRESS_BITS];
        end
        if (BANKED != 0) begin : banked
            // The walk over positions has nowhere to go.
            wire unused_walk = |{JUMP_BITS[0], COUNTS, JUMPS};

            bm_banks #(.BITS(BITS), .ADDRESS_BITS(ADDRESS_BITS), .SPAN(SPAN), .PORTS(PORTS)) banks (
                .clk(clk), .rst(rst), .s_data(s_data), .s_valid(s_valid), .s_ready(s_ready),
                .present(present), .done(done), .advance(advance), .offsets(offsets), .words(words)
            );
        end else begin : ring
            bm_window #(
                .BITS(BITS), .ADDRESS_BITS(ADDRESS_BITS), .SPAN(SPAN),
                .PORTS(PORTS), .LEVELS(LEVELS), .JUMP_BITS(JUMP_BITS), .COUNTS(COUNTS), .JUMPS(JUMPS)
            ) window (
                .clk(clk), .rst(rst), .s_data(s_data), .s_valid(s_valid), .s_ready(s_ready),
                .present(present), .done(done), .read(step), .offsets(offsets), .words(words)
            );
        end
    endgenerate

    always @(posedge clk) begin
        if (step) offset_q <= offset_q + jump;
        if (advance) begin
            valid <= present;
            last  <= present && round_ends;
        end
        if (rst) begin
            offset_q <= {ADDRESS_BITS{1'b0}};
            valid    <= 1'b0;
            last     <= 1'b0;
        end
    end
endmodule
