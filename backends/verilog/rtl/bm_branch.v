// LANES lanes of a BM layer, each an adder and a comparator, and the exp table that they share.
//
//     size = exp[MAX over the branch of max(code - weight, 0)]
//
// A word is a log code, under a sign bit if SIGNS is 1. A weight has the same form, with its code
// inverted, and reads only words of its own sign. So code + weight carries just when the margin is
// above 0, and is then the margin less 1. EXP_FILE starts at the margin 1; past it is SATURATED.
//
// `term` is the size, or its inverse if the branch `subtracts`, or 0 if it `continues` in the next
// cycle. Those two come LEVELS + 2 cycles after their weights, and `term` one cycle later.
module bm_branch #(
    parameter CODE_BITS = 7,
    parameter SIGNS = 0,
    parameter LANES = 1,
    parameter LEVELS = $clog2(LANES),
    parameter CONTINUES = 1,  // 0 if no branch ever does
    parameter INDEX_BITS = 6,
    parameter EXP_BITS = 8,
    parameter EXP_FILE = "",
    parameter SATURATED = 235
) (
    input  wire                               clk,
    input  wire                               advance,
    input  wire [LANES*(CODE_BITS+SIGNS)-1:0] words, weights,
    input  wire                               continues, subtracts,
    output wire [EXP_BITS-1:0]                term
);
    localparam BITS = CODE_BITS + SIGNS;
    localparam WIDTH = CODE_BITS + 1;  // of a margin, whose top bit says that it counts

    wire [LANES*WIDTH-1:0] margins;
    wire [WIDTH-1:0] largest;

    genvar i;
    generate
        if (SIGNS > 1 || LANES < 1 || INDEX_BITS > CODE_BITS) begin : impossible
            initial $finish;
        end
        for (i = 0; i < LANES; i = i + 1) begin : lane
            localparam [WIDTH-1:0] STORED = {WIDTH{i % 2 != 0}};  // as bm_tree would

            wire [BITS-1:0] word = words[i*BITS+:BITS];
            wire [BITS-1:0] weight = weights[i*BITS+:BITS];
            wire [WIDTH-1:0] margin = {1'b0, word[CODE_BITS-1:0]} + {1'b0, weight[CODE_BITS-1:0]};
            wire wins = margin[CODE_BITS] && (SIGNS == 0 || word[BITS-1] == weight[BITS-1]);
            reg [WIDTH-1:0] margin_q;

            always @(posedge clk) if (advance) margin_q <= {wins, margin[CODE_BITS-1:0]} ^ STORED;
            assign margins[i*WIDTH+:WIDTH] = margin_q ^ STORED;
        end
    endgenerate

    bm_tree #(.BITS(WIDTH), .COUNT(LANES), .LARGEST(1), .LEVELS(LEVELS)) compare (
        .clk(clk), .advance(advance), .words(margins), .result(largest)
    );

    wire holds = CONTINUES != 0 && continues;
    reg  [WIDTH-1:0] peak_q;
    wire [WIDTH:0] excess = {1'b0, largest} + {1'b0, ~peak_q};
    wire counts = !holds && peak_q[CODE_BITS];
    wire [EXP_BITS-1:0] size;
    reg counts_q, saturates_q, inverts_q;

    bm_rom #(.BITS(EXP_BITS), .DEPTH(1 << INDEX_BITS), .FILE(EXP_FILE)) exp (
        .clk(clk), .read(advance), .address(peak_q[INDEX_BITS-1:0]), .data(size)
    );

    assign term = {EXP_BITS{inverts_q}} ^
                  (!counts_q ? {EXP_BITS{1'b0}} : saturates_q ? SATURATED[EXP_BITS-1:0] : size);

    always @(posedge clk)
        if (advance) begin
            if (!holds || excess[WIDTH]) peak_q <= largest;
            counts_q    <= counts;
            saturates_q <= |(peak_q[CODE_BITS-1:0] >> INDEX_BITS);
            inverts_q   <= !holds && subtracts;
        end
endmodule
