// Nested loops, which stand in for the products in an address. Level 0 is the innermost, and each
// list has 32 bits a level. `jump` is what the next step adds to the address: JUMPS[i] when level i
// is the one that counts up, and JUMPS[LEVELS] when all start again. One step per cycle.
module bm_walk #(
    parameter LEVELS = 1,
    parameter INNER = 0,  // how many levels `inner_last` watches
    parameter JUMP_BITS = 4,
    parameter [32*LEVELS-1:0] COUNTS = 2,
    parameter [32*LEVELS+31:0] JUMPS = 1
) (
    input  wire                 clk, rst,
    input  wire                 step,
    output reg  [JUMP_BITS-1:0] jump,
    output wire                 inner_last,
    output wire                 last
);
    // Bit i + 1 says that level i is at its end.
    wire [LEVELS:0] at_end;

    assign at_end[0] = 1'b1;
    assign inner_last = &at_end[INNER:0];
    assign last = &at_end;

    genvar i;
    generate
        if (LEVELS < 1 || INNER > LEVELS || JUMP_BITS > 32) begin : impossible
            initial $finish;
        end
        for (i = 0; i < LEVELS; i = i + 1) begin : level
            localparam LAST = COUNTS[32*i+:32] - 1;
            localparam BITS = LAST > 0 ? $clog2(LAST + 1) : 1;

            reg [BITS-1:0] count_q;

            assign at_end[i+1] = LAST == 0 || count_q == LAST[BITS-1:0];

            always @(posedge clk) begin
                if (step && &at_end[i:0]) count_q <= at_end[i+1] ? {BITS{1'b0}} : count_q + 1'b1;
                if (rst) count_q <= {BITS{1'b0}};
            end
        end
    endgenerate

    integer k;
    always @* begin
        jump = JUMPS[32*LEVELS+:JUMP_BITS];
        for (k = LEVELS - 1; k >= 0; k = k - 1)
            if (!at_end[k+1]) jump = JUMPS[32*k+:JUMP_BITS];
    end
endmodule
