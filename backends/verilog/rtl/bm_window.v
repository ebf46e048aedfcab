// A line buffer: a ring of words in stream order, through which a window of SPAN words moves.
// While `present`, each port reads the word at its offset in the window, with latency 1. `done`
// moves the window on by the next jump of its walk, with no idle cycle. Takes S_WORDS words per
// cycle, which is a power of two.
module bm_window #(
    parameter BITS = 8,
    parameter S_WORDS = 1,
    parameter ADDRESS_BITS = 2,
    parameter SPAN = 2,
    parameter PORTS = 1,
    parameter LEVELS = 1,
    parameter JUMP_BITS = 2,
    parameter [32*LEVELS-1:0] COUNTS = 2,
    parameter [32*LEVELS+31:0] JUMPS = {32'd2, 32'd1}
) (
    input  wire                          clk, rst,
    input  wire [S_WORDS*BITS-1:0]       s_data,
    input  wire                          s_valid,
    output wire                          s_ready,
    output wire                          present,
    input  wire                          done,
    input  wire                          read,
    input  wire [PORTS*ADDRESS_BITS-1:0] offsets,
    output wire [PORTS*BITS-1:0]         words
);
    localparam DEPTH = 1 << ADDRESS_BITS;
    localparam PLACE_BITS = $clog2(S_WORDS);  // of a word in its beat
    localparam FULL = DEPTH - S_WORDS;
    localparam FILL_BITS = (JUMP_BITS > ADDRESS_BITS ? JUMP_BITS : ADDRESS_BITS) + 2;

    // Words held from the window's start on: below 0 while a jump skips words yet to arrive.
    reg signed [FILL_BITS-1:0] fill_q;
    reg [ADDRESS_BITS-1:0] start_q;
    reg [ADDRESS_BITS-1:PLACE_BITS] end_q;

    wire write = s_valid && s_ready;
    wire [JUMP_BITS-1:0] jump;
    wire [FILL_BITS-1:0] moved = done ? {{(FILL_BITS-JUMP_BITS){1'b0}}, jump} : {FILL_BITS{1'b0}};
    wire [FILL_BITS-1:0] added = write ? S_WORDS[FILL_BITS-1:0] : {FILL_BITS{1'b0}};
    wire unused_inner_last, unused_last;

    assign s_ready = fill_q <= $signed(FULL[FILL_BITS-1:0]);
    assign present = fill_q >= $signed(SPAN[FILL_BITS-1:0]);

    bm_walk #(.LEVELS(LEVELS), .JUMP_BITS(JUMP_BITS), .COUNTS(COUNTS), .JUMPS(JUMPS)) positions (
        .clk(clk), .rst(rst), .step(done), .jump(jump),
        .inner_last(unused_inner_last), .last(unused_last)
    );

    always @(posedge clk) begin
        if (write || done) fill_q <= fill_q - moved + added;
        if (write) end_q <= end_q + 1'b1;
        if (done) start_q <= start_q + moved[ADDRESS_BITS-1:0];
        if (rst) begin
            fill_q  <= {FILL_BITS{1'b0}};
            start_q <= {ADDRESS_BITS{1'b0}};
            end_q   <= {(ADDRESS_BITS-PLACE_BITS){1'b0}};
        end
    end

    genvar p, i;
    generate
        if (SPAN > FULL + 1 || S_WORDS != 1 << PLACE_BITS || FULL < 1) begin : impossible
            initial $finish;
        end
        // Block RAM has one read port, so each has its own copy. No word in the window is written.
        for (p = 0; p < PORTS; p = p + 1) begin : copy
            (* no_rw_check *) reg [S_WORDS*BITS-1:0] ring[0:DEPTH/S_WORDS-1];
            reg [S_WORDS*BITS-1:0] beat_q;

            wire [ADDRESS_BITS-1:0] address = start_q + offsets[p*ADDRESS_BITS+:ADDRESS_BITS];

            always @(posedge clk) begin
                if (write) ring[end_q] <= s_data;
                if (read) beat_q <= ring[address[ADDRESS_BITS-1:PLACE_BITS]];
            end

            if (S_WORDS > 1) begin : several
                reg [PLACE_BITS-1:0] place_q;
                wire [BITS-1:0] places[0:S_WORDS-1];

                for (i = 0; i < S_WORDS; i = i + 1) begin : place
                    assign places[i] = beat_q[i*BITS+:BITS];
                end
                always @(posedge clk) if (read) place_q <= address[PLACE_BITS-1:0];
                assign words[p*BITS+:BITS] = places[place_q];
            end else begin : single
                assign words[p*BITS+:BITS] = beat_q;
            end
        end
    endgenerate
endmodule
