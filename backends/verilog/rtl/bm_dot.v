// The sums of products of a layer that uses all its weights. A round of the scan computes FILTERS of
// them. Each port reads a beat of [GROUPS][ROW] words, and the filters are shared equally among the
// groups. A signed word counts from its least value. Sums leave M_WORDS per cycle. Latency
// PRODUCT_CYCLES + 2 from a round's last step.
//
// With XNOR the layer is binary: a weight of 0 inverts its word, and the sums are unsigned.
module bm_dot #(
    parameter BITS = 8,
    parameter SIGNED = 0,
    parameter WEIGHT_BITS = 8,  // 0 if every weight is 1
    parameter XNOR = 0,
    parameter GROUPS = 1,
    parameter ROW = 1,
    parameter SUM_BITS = 17,
    parameter FILTERS = 1,
    parameter M_WORDS = 1,
    parameter STEPS = 2,        // for each window; FILE has [FILTERS][PORTS][ROW] for each
    parameter FILE = "",
    // Of the scan:
    parameter PORTS = 1,
    parameter BANKED = 0,
    parameter ADDRESS_BITS = 2,
    parameter SPAN = 2,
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
    input  wire                        clk, rst,
    input  wire [GROUPS*ROW*BITS-1:0]  s_data,
    input  wire                        s_valid,
    output wire                        s_ready,
    output wire [M_WORDS*SUM_BITS-1:0] m_data,
    output wire                        m_valid,
    input  wire                        m_ready
);
    localparam LANES = PORTS * ROW;  // of one filter
    localparam FIELD = WEIGHT_BITS > 0 ? WEIGHT_BITS : 1;
    localparam MULTIPLIES = XNOR == 0 && WEIGHT_BITS > 0;
    localparam PRODUCT_BITS = BITS + WEIGHT_BITS < SUM_BITS ? BITS + WEIGHT_BITS : SUM_BITS;
    localparam PRODUCT_CYCLES = XNOR != 0 ? 1 : $clog2(LANES) + (MULTIPLIES ? 1 : 0);
    localparam [BITS-1:0] FLIP = SIGNED != 0 ? ~({BITS{1'b1}} >> 1) : {BITS{1'b0}};

    wire advance, valid, last, terms_valid, terms_last;
    wire [GROUPS*LANES*BITS-1:0] beats;
    wire [FILTERS*LANES*FIELD-1:0] weights;
    wire [FILTERS*SUM_BITS-1:0] terms;

    bm_scan #(
        .BITS(GROUPS * ROW * BITS), .ADDRESS_BITS(ADDRESS_BITS), .SPAN(SPAN), .PORTS(PORTS),
        .BANKED(BANKED), .LEVELS(LEVELS), .JUMP_BITS(JUMP_BITS), .COUNTS(COUNTS), .JUMPS(JUMPS),
        .TAP_LEVELS(TAP_LEVELS), .TAP_INNER(TAP_INNER), .TAP_COUNTS(TAP_COUNTS),
        .TAP_JUMPS(TAP_JUMPS), .PORT_OFFSETS(PORT_OFFSETS)
    ) scan (
        .clk(clk), .rst(rst), .s_data(s_data ^ {(GROUPS*ROW){FLIP}}), .s_valid(s_valid),
        .s_ready(s_ready), .advance(advance), .words(beats), .valid(valid), .last(last)
    );

    function [SUM_BITS-1:0] agreements(
        input [LANES*BITS-1:0] lane_words, input [LANES*FIELD-1:0] lane_weights
    );
        integer lane_no;
        begin
            agreements = {SUM_BITS{1'b0}};
            for (lane_no = 0; lane_no < LANES; lane_no = lane_no + 1)
                agreements = agreements + {
                    {(SUM_BITS-BITS){1'b0}},
                    lane_words[lane_no*BITS+:BITS] ~^ {BITS{lane_weights[lane_no*FIELD]}}
                };
        end
    endfunction

    genvar g, p, f, l;
    generate
        if (SUM_BITS <= BITS || STEPS < FILTERS / M_WORDS) begin : impossible
            initial $finish;
        end
        if (WEIGHT_BITS > 0) begin : weighted
            wire unused_last;

            bm_sequence #(.BITS(FILTERS * LANES * FIELD), .DEPTH(STEPS), .FILE(FILE)) rows (
                .clk(clk), .rst(rst), .next(advance && valid), .row(weights), .last(unused_last)
            );
        end else begin : unweighted
            assign weights = 0;
        end
        for (g = 0; g < GROUPS; g = g + 1) begin : group
            wire [LANES*BITS-1:0] words;

            for (p = 0; p < PORTS; p = p + 1) begin : port
                assign words[p*ROW*BITS+:ROW*BITS] = beats[(p*GROUPS+g)*ROW*BITS+:ROW*BITS];
            end
        end
        for (f = 0; f < FILTERS; f = f + 1) begin : filter
            localparam GROUP = f / (FILTERS / GROUPS);

            wire [LANES*BITS-1:0] words = group[GROUP].words;
            wire [LANES*FIELD-1:0] own = weights[f*LANES*FIELD+:LANES*FIELD];

            if (XNOR != 0) begin : binary
                reg [SUM_BITS-1:0] count_q;

                always @(posedge clk) if (advance && valid) count_q <= agreements(words, own);
                assign terms[f*SUM_BITS+:SUM_BITS] = count_q;
            end else begin : ordinary
                wire [LANES*PRODUCT_BITS-1:0] products;

                if (MULTIPLIES) begin : multiplied
                    for (l = 0; l < LANES; l = l + 1) begin : lane
                        bm_multiply #(
                            .BITS(BITS), .WEIGHT_BITS(FIELD), .RESULT_BITS(PRODUCT_BITS)
                        ) multiply (
                            .clk(clk), .advance(advance), .word(words[l*BITS+:BITS]),
                            .weight(own[l*FIELD+:FIELD]),
                            .product(products[l*PRODUCT_BITS+:PRODUCT_BITS])
                        );
                    end
                end else begin : plain
                    wire unused_weights = |own;

                    assign products = words;
                end
                bm_tree #(
                    .BITS(PRODUCT_BITS), .SIGNED(MULTIPLIES), .COUNT(LANES), .RESULT_BITS(SUM_BITS)
                ) total (
                    .clk(clk), .advance(advance), .words(products),
                    .result(terms[f*SUM_BITS+:SUM_BITS])
                );
            end
        end
    endgenerate

    bm_delay #(.BITS(2), .CYCLES(PRODUCT_CYCLES)) delay (
        .clk(clk), .rst(rst), .advance(advance), .early({valid, last}), .late({terms_valid, terms_last})
    );

    bm_sums #(.BITS(SUM_BITS), .COUNT(FILTERS), .M_WORDS(M_WORDS), .ACCUMULATES(TAP_INNER > 0)) sums (
        .clk(clk), .rst(rst), .advance(advance), .terms(terms), .valid(terms_valid),
        .last(terms_last), .m_data(m_data), .m_valid(m_valid), .m_ready(m_ready)
    );
endmodule
