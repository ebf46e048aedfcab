// Counts beats round a PERIOD. Way i is `active` from beat FIRSTS[i] to LASTS[i], 32 bits each.
module bm_turns #(
    parameter WAYS = 2,
    parameter PERIOD = 4,
    parameter [32*WAYS-1:0] FIRSTS = {32'd2, 32'd0},
    parameter [32*WAYS-1:0] LASTS = {32'd3, 32'd1}
) (
    input  wire            clk, rst,
    input  wire            step,
    output reg  [WAYS-1:0] active
);
    localparam END = PERIOD - 1;
    localparam WIDTH = END > 0 ? $clog2(PERIOD) : 1;

    reg  [WIDTH-1:0] count_q;
    wire [WIDTH-1:0] count_d = count_q == END[WIDTH-1:0] ? {WIDTH{1'b0}} : count_q + 1'b1;

    integer i;
    always @(posedge clk) begin
        if (step) count_q <= count_d;
        if (rst) count_q <= {WIDTH{1'b0}};
        for (i = 0; i < WAYS; i = i + 1) begin
            if (step && count_q == LASTS[32*i+:WIDTH]) active[i] <= 1'b0;
            if (step && count_d == FIRSTS[32*i+:WIDTH]) active[i] <= 1'b1;
            if (rst) active[i] <= FIRSTS[32*i+:32] == 0;
        end
    end
endmodule
