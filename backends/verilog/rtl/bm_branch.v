// LANES lanes of a BM layer, each a subtractor and a comparator, and the exp unit that they share.
//
//     term = +-exp[MAX over the branch of max(code - weight, 0)]
//
// A word is a log code, under a sign bit if SIGNS is 1. Each weight has the same form, and reads
// only words of its own sign. LANES weights per cycle. `term` is 0 except 3 cycles after `ends`.
module bm_branch #(
    parameter CODE_BITS = 7,
    parameter SIGNS = 0,
    parameter LANES = 1,
    parameter EXP_BITS = 8,
    parameter EXP_FILE = ""
) (
    input  wire                               clk, rst,
    input  wire                               advance,
    input  wire                               valid,
    input  wire [LANES*(CODE_BITS+SIGNS)-1:0] words, weights,
    input  wire                               ends, subtracts,
    output wire [EXP_BITS:0]                  term
);
    localparam BITS = CODE_BITS + SIGNS;

    reg  [LANES*CODE_BITS-1:0] margins_q;
    reg  [CODE_BITS-1:0] peak_q;
    wire [CODE_BITS-1:0] peak_d;
    reg  [2:0] ends_q, subtracts_q;
    wire [EXP_BITS-1:0] size;

    genvar i;
    generate
        if (SIGNS > 1 || LANES < 1) begin : impossible
            initial $finish;
        end
        for (i = 0; i < LANES; i = i + 1) begin : lane
            wire [BITS-1:0] word = words[i*BITS+:BITS];
            wire [BITS-1:0] weight = weights[i*BITS+:BITS];
            wire [CODE_BITS:0] margin = {1'b0, word[CODE_BITS-1:0]} - {1'b0, weight[CODE_BITS-1:0]};
            wire counts = !rst && valid && !margin[CODE_BITS] &&
                          (SIGNS == 0 || word[BITS-1] == weight[BITS-1]);

            always @(posedge clk)
                if (advance || rst)
                    margins_q[i*CODE_BITS+:CODE_BITS] <=
                        counts ? margin[CODE_BITS-1:0] : {CODE_BITS{1'b0}};
        end
    endgenerate

    bm_largest #(.BITS(CODE_BITS), .COUNT(LANES + 1)) compare (
        .words({ends_q[1] ? {CODE_BITS{1'b0}} : peak_q, margins_q}), .largest(peak_d)
    );

    bm_rom #(.BITS(EXP_BITS), .DEPTH(1 << CODE_BITS), .FILE(EXP_FILE)) exp (
        .clk(clk), .read(advance && ends_q[1]), .address(peak_q), .data(size)
    );

    assign term = !ends_q[2] ? {(EXP_BITS+1){1'b0}} : subtracts_q[2] ? -{1'b0, size} : {1'b0, size};

    always @(posedge clk) begin
        if (advance) begin
            peak_q      <= peak_d;
            ends_q      <= {ends_q[1:0], valid && ends};
            subtracts_q <= {subtracts_q[1:0], subtracts};
        end
        if (rst) begin
            peak_q <= {CODE_BITS{1'b0}};
            ends_q <= 3'b000;
        end
    end
endmodule
