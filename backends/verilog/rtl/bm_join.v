// Adds several streams word by word, each times a constant, by shifts and adds alone. Term i is a
// word of the beat that starts at bit FIRSTS[i], shifted left by SHIFTS[i] and negated if
// NEGATES[i]. That beat's words have WIDTHS[i] bits, and a sign if SIGNS[i]. Each list has 32 bits
// a term. Only whole sums need fit SUM_BITS. WORDS words per cycle, latency 1.
module bm_join #(
    parameter WAYS = 2,
    parameter WORDS = 1,
    parameter S_BITS = 16,  // of all the ways' beats
    parameter SUM_BITS = 9,
    parameter TERMS = 2,
    parameter [32*TERMS-1:0] FIRSTS = {32'd8, 32'd0},
    parameter [32*TERMS-1:0] WIDTHS = {32'd8, 32'd8},
    parameter [32*TERMS-1:0] SIGNS = 0,
    parameter [32*TERMS-1:0] SHIFTS = 0,
    parameter [32*TERMS-1:0] NEGATES = 0
) (
    input  wire                      clk, rst,
    input  wire [S_BITS-1:0]         s_data,
    input  wire [WAYS-1:0]           s_valid,
    output wire [WAYS-1:0]           s_ready,
    output reg  [WORDS*SUM_BITS-1:0] m_data,
    output wire                      m_valid,
    input  wire                      m_ready
);
    wire step;

    bm_meet #(.WAYS(WAYS)) meet (
        .clk(clk), .rst(rst), .s_valid(s_valid), .s_ready(s_ready), .m_valid(m_valid),
        .m_ready(m_ready), .step(step)
    );

    genvar w, i;
    generate
        for (w = 0; w < WORDS; w = w + 1) begin : word
            for (i = 0; i < TERMS; i = i + 1) begin : term
                localparam BITS = WIDTHS[32*i+:32];

                wire [BITS-1:0] x = s_data[FIRSTS[32*i+:32]+w*BITS+:BITS];
                wire [SUM_BITS-1:0] shifted =
                    {{(SUM_BITS-BITS){SIGNS[32*i] && x[BITS-1]}}, x} << SHIFTS[32*i+:32];
                wire [SUM_BITS-1:0] sum;

                if (i == 0) begin : first
                    assign sum = NEGATES[0] ? -shifted : shifted;
                end else begin : later
                    assign sum = NEGATES[32*i] ? term[i-1].sum - shifted : term[i-1].sum + shifted;
                end
            end

            always @(posedge clk) if (step) m_data[w*SUM_BITS+:SUM_BITS] <= term[TERMS-1].sum;
        end
    endgenerate
endmodule
