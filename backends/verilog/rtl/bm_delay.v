// Flags that travel beside a pipeline: `late` is `early` after CYCLES advances, and 0 after reset.
module bm_delay #(
    parameter BITS = 1,
    parameter CYCLES = 1
) (
    input  wire            clk, rst,
    input  wire            advance,
    input  wire [BITS-1:0] early,
    output wire [BITS-1:0] late
);
    generate
        if (CYCLES == 0) begin : none
            wire unused_clock = clk && rst && advance;

            assign late = early;
        end else begin : line
            reg  [CYCLES*BITS-1:0] line_q;
            wire [CYCLES*BITS-1:0] line_d;

            assign {late, line_d} = {line_q, early};

            always @(posedge clk) begin
                if (advance) line_q <= line_d;
                if (rst) line_q <= 0;
            end
        end
    endgenerate
endmodule
