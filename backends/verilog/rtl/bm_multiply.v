// An unsigned word times a signed weight, modulo 2^RESULT_BITS. Latency 1.
//
// It is written to infer a DSP block. For a chip that has none, define NO_DSP: then it is a row of
// adders for each bit of the weight, which takes half the LUTs that synthesis would.
module bm_multiply #(
    parameter BITS = 8,
    parameter WEIGHT_BITS = 8,
    parameter RESULT_BITS = BITS + WEIGHT_BITS
) (
    input  wire                   clk,
    input  wire                   advance,
    input  wire [BITS-1:0]        word,
    input  wire [WEIGHT_BITS-1:0] weight,
    output reg  [RESULT_BITS-1:0] product
);
`ifdef NO_DSP
    localparam HAS_ROWS = WEIGHT_BITS > 2;
`else
    localparam HAS_ROWS = 0;
`endif
    localparam SIGN = WEIGHT_BITS - 1;

    wire [BITS+SIGN:0] whole;
    wire unused_top = ^whole;

    genvar k;
    generate
        if (HAS_ROWS) begin : rows
            for (k = 0; k <= SIGN; k = k + 1) begin : row
                wire [BITS:0] sum;

                if (k == 0) begin : first
                    assign sum = {1'b0, word & {BITS{weight[0]}}};
                end else begin : later
                    // The sign's row subtracts, as ~(~a + b), so the row before it inverts too.
                    bm_addend #(.BITS(BITS), .INVERTS(k >= SIGN - 1)) addend (
                        .partial(row[k-1].sum[BITS:1]), .word(word), .adds(weight[k]), .sum(sum)
                    );
                end
                assign whole[k] = sum[0] ^ (k == SIGN - 1);
            end
            assign whole[BITS+SIGN:SIGN+1] = row[SIGN].sum[BITS:1] ^ ~({BITS{1'b1}} >> 1);
        end else begin : inferred
            assign whole = $signed({1'b0, word}) * $signed(weight);
        end
    endgenerate

    always @(posedge clk) if (advance) product <= whole[RESULT_BITS-1:0];
endmodule
