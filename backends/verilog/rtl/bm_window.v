// A line buffer: a ring of beats in stream order, through which a window of SPAN beats moves.
// While `present`, each port reads the beat at its offset in the window, with latency 1. `done`
// moves the window on by the next jump of its walk, with no idle cycle. Takes one beat per cycle.
module bm_window #(
    parameter BITS = 8,
    parameter ADDRESS_BITS = 2,
    parameter SPAN = 2,
    parameter PORTS = 1,
    parameter LEVELS = 1,
    parameter JUMP_BITS = 2,
    parameter [32*LEVELS-1:0] COUNTS = 2,
    parameter [32*LEVELS+31:0] JUMPS = {32'd2, 32'd1}
) (
    input  wire                          clk, rst,
    input  wire [BITS-1:0]               s_data,
    input  wire                          s_valid,
    output wire                          s_ready,
    output wire                          present,
    input  wire                          done,
    input  wire                          read,
    input  wire [PORTS*ADDRESS_BITS-1:0] offsets,
    output wire [PORTS*BITS-1:0]         words
);
    localparam DEPTH = 1 << ADDRESS_BITS;
    localparam WIDTH = (JUMP_BITS > ADDRESS_BITS ? JUMP_BITS : ADDRESS_BITS) + 2;
    localparam EMPTY = -SPAN, FULL = DEPTH - SPAN;

    reg [WIDTH-1:0] surplus_q;  // beats held past the window's end; below 0 while some are to come
    reg [ADDRESS_BITS-1:0] start_q, end_q;

    wire write = s_valid && s_ready;
    wire [JUMP_BITS-1:0] jump;
    wire [WIDTH-1:0] wide_jump = {{(WIDTH-JUMP_BITS){1'b0}}, jump};
    wire unused_inner_last, unused_last;

    // In plain logic, which melts into the choice among constant jumps as an adder would not.
    function [WIDTH-1:0] negated(input [WIDTH-1:0] positive);
        integer bit_no;
        for (bit_no = 0; bit_no < WIDTH; bit_no = bit_no + 1)
            negated[bit_no] = positive[bit_no] ^ |(positive & ~({WIDTH{1'b1}} << bit_no));
    endfunction

    // Counting up, no number has all of FULL's bits before FULL itself.
    assign present = !surplus_q[WIDTH-1];
    assign s_ready = !(present && (surplus_q & FULL[WIDTH-1:0]) == FULL[WIDTH-1:0]);

    bm_walk #(.LEVELS(LEVELS), .JUMP_BITS(JUMP_BITS), .COUNTS(COUNTS), .JUMPS(JUMPS)) positions (
        .clk(clk), .rst(rst), .step(done), .jump(jump),
        .inner_last(unused_inner_last), .last(unused_last)
    );

    always @(posedge clk) begin
        if (write || done)
            surplus_q <= surplus_q + (negated(wide_jump) & {WIDTH{done}}) + {{(WIDTH-1){1'b0}}, write};
        if (write) end_q <= end_q + 1'b1;
        if (done) start_q <= start_q + wide_jump[ADDRESS_BITS-1:0];
        if (rst) begin
            surplus_q <= EMPTY[WIDTH-1:0];
            start_q   <= {ADDRESS_BITS{1'b0}};
            end_q     <= {ADDRESS_BITS{1'b0}};
        end
    end

    genvar p;
    generate
        if (SPAN > DEPTH) begin : impossible
            initial $finish;
        end
        // Block RAM has one read port, so each has its own copy. No beat in the window is written.
        for (p = 0; p < PORTS; p = p + 1) begin : copy
            (* no_rw_check *) reg [BITS-1:0] ring[0:DEPTH-1];
            reg [BITS-1:0] beat_q;

            wire [ADDRESS_BITS-1:0] address = start_q + offsets[p*ADDRESS_BITS+:ADDRESS_BITS];

            always @(posedge clk) begin
                if (write) ring[end_q] <= s_data;
                if (read) beat_q <= ring[address];
            end
            assign words[p*BITS+:BITS] = beat_q;
        end
    endgenerate
endmodule
