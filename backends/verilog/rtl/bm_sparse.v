// The sums of a layer, from a schedule of only the weights that count. M_WORDS filters are worked on
// at a time, each by UNITS units of LANES read ports. A unit is a bm_branch, or if EXP_BITS is 0 a
// multiplier with one port. Each word in the window holds PIXELS pixels, which have units of their
// own but share the schedule, the addresses and the RAM's rows. Where branches last TURNS steps or a
// multiple, a team of so many pixels also shares its exp tables and the adders after them.
//
// FILE has a row for each of a window's STEPS. From the top, its fields are
//
//     {filters end, [units] {subtracts, continues}, [ports] {place, weight}, [ports] offset}
//
// where the offset is of a beat in the window, and the place of a word in that beat. All but the
// offsets stand one row late, so that they meet the words that were read. Sums leave pixel by pixel.
// One row per cycle; latency UNIT_CYCLES + SUM_LEVELS + 2 from a filter's last.
module bm_sparse #(
    parameter BITS = 7,
    parameter SIGNED = 0,  // a BM word then has a sign bit; an ordinary one counts from its least
    parameter WEIGHT_BITS = 7,
    parameter SUM_BITS = 10,
    parameter S_WORDS = 1,
    parameter M_WORDS = 1,
    parameter PIXELS = 1,
    parameter UNITS = 1,
    parameter LANES = 1,
    parameter STEPS = 2,
    parameter ACCUMULATES = 1,
    parameter FILE = "",
    // Of the branches:
    parameter CONTINUES = 1,
    parameter TURNS = 1,
    parameter INDEX_BITS = 2,
    parameter EXP_BITS = 8,
    parameter EXP = 32'h04020100,
    // Of the window:
    parameter ADDRESS_BITS = 2,
    parameter SPAN = 2,
    parameter LEVELS = 1,
    parameter JUMP_BITS = 2,
    parameter [32*LEVELS-1:0] COUNTS = 2,
    parameter [32*LEVELS+31:0] JUMPS = {32'd2, 32'd1}
) (
    input  wire                           clk, rst,
    input  wire [S_WORDS*PIXELS*BITS-1:0] s_data,
    input  wire                           s_valid,
    output wire                           s_ready,
    output wire [M_WORDS*SUM_BITS-1:0]    m_data,
    output wire                           m_valid,
    input  wire                           m_ready
);
    localparam IS_BM = EXP_BITS > 0;
    localparam ALL_UNITS = M_WORDS * UNITS, PORTS = ALL_UNITS * LANES;
    localparam OFFSET_BITS = SPAN > 1 ? $clog2(SPAN) : 1, PLACE_BITS = $clog2(S_WORDS);
    localparam FIELD = PLACE_BITS + WEIGHT_BITS;
    localparam FIELDS_AT = PORTS * OFFSET_BITS, FLAGS_AT = FIELDS_AT + PORTS * FIELD;
    localparam ROW_BITS = FLAGS_AT + (IS_BM ? 2 * ALL_UNITS : 0) + 1;
    localparam PRODUCT_BITS = BITS + WEIGHT_BITS < SUM_BITS ? BITS + WEIGHT_BITS : SUM_BITS;
    localparam TERM_BITS = IS_BM ? EXP_BITS : PRODUCT_BITS;
    localparam TEAMS = (PIXELS + TURNS - 1) / TURNS;
    localparam PEAK_CYCLES = $clog2(LANES) + CONTINUES + 1, SUM_LEVELS = $clog2(UNITS);
    localparam UNIT_CYCLES = IS_BM ? PEAK_CYCLES + (TURNS > 1 ? TURNS : 0) + 1 : 1;
    localparam [BITS-1:0] FLIP = SIGNED != 0 && !IS_BM ? ~({BITS{1'b1}} >> 1) : {BITS{1'b0}};

    wire advance, present, window_ends, terms_valid, terms_last;
    wire step = present && advance;
    wire [ROW_BITS-1:0] row;
    wire [PORTS*ADDRESS_BITS-1:0] offsets;
    wire [PORTS*S_WORDS*PIXELS*BITS-1:0] beats;
    wire [TEAMS*M_WORDS*SUM_BITS-1:0] terms;
    reg valid_q;

    always @(posedge clk) if (rst || advance) valid_q <= !rst && present;

    bm_sequence #(.BITS(ROW_BITS), .DEPTH(STEPS), .FILE(FILE)) schedule (
        .clk(clk), .rst(rst), .next(step), .row(row), .last(window_ends)
    );

    bm_window #(
        .BITS(S_WORDS * PIXELS * BITS), .ADDRESS_BITS(ADDRESS_BITS), .SPAN(SPAN), .PORTS(PORTS),
        .LEVELS(LEVELS), .JUMP_BITS(JUMP_BITS), .COUNTS(COUNTS), .JUMPS(JUMPS)
    ) window (
        .clk(clk), .rst(rst), .s_data(s_data ^ {(S_WORDS*PIXELS){FLIP}}), .s_valid(s_valid),
        .s_ready(s_ready), .present(present), .done(step && window_ends), .read(step),
        .offsets(offsets), .words(beats)
    );

    genvar f, u, l, p, k;
    generate
        if (SUM_BITS < TERM_BITS || !IS_BM && LANES * TURNS > 1) begin : impossible
            initial $finish;
        end
        for (f = 0; f < M_WORDS; f = f + 1) begin : filter
            for (u = 0; u < UNITS; u = u + 1) begin : unit
                wire [LANES*WEIGHT_BITS-1:0] weights;

                for (l = 0; l < LANES; l = l + 1) begin : lane
                    localparam PORT = (f * UNITS + u) * LANES + l;

                    wire [FIELD-1:0] field = row[FIELDS_AT+PORT*FIELD+:FIELD];
                    wire [PIXELS*BITS-1:0] pixels;

                    assign offsets[PORT*ADDRESS_BITS+:ADDRESS_BITS] =
                        {{(ADDRESS_BITS-OFFSET_BITS){1'b0}}, row[PORT*OFFSET_BITS+:OFFSET_BITS]};
                    assign weights[l*WEIGHT_BITS+:WEIGHT_BITS] = field[WEIGHT_BITS-1:0];

                    if (S_WORDS == 1) begin : single
                        assign pixels = beats[PORT*PIXELS*BITS+:PIXELS*BITS];
                    end else begin : several
                        wire [PIXELS*BITS-1:0] places[0:S_WORDS-1];

                        for (p = 0; p < S_WORDS; p = p + 1) begin : place
                            assign places[p] = beats[(PORT*S_WORDS+p)*PIXELS*BITS+:PIXELS*BITS];
                        end
                        assign pixels = places[field[FIELD-1:WEIGHT_BITS]];
                    end
                end
                wire [TEAMS*TERM_BITS-1:0] results;

                if (IS_BM) begin : branches
                    wire [1:0] flags = row[FLAGS_AT+2*(f*UNITS+u)+:2];
                    wire continues, ends, subtracts;

                    bm_delay #(.BITS(2), .CYCLES(PEAK_CYCLES)) to_peak (
                        .clk(clk), .rst(1'b0), .advance(advance),
                        .early({flags[0] && valid_q, !flags[0] && valid_q}), .late({continues, ends})
                    );
                    bm_delay #(.CYCLES(UNIT_CYCLES - 1)) to_table (
                        .clk(clk), .rst(1'b0), .advance(advance), .early(flags[1]), .late(subtracts)
                    );
                    for (p = 0; p < TEAMS; p = p + 1) begin : team
                        localparam MEMBERS = p < PIXELS / TURNS ? TURNS : PIXELS % TURNS;

                        wire [MEMBERS*LANES*BITS-1:0] words;

                        for (l = 0; l < LANES; l = l + 1) begin : column
                            for (k = 0; k < MEMBERS; k = k + 1) begin : member
                                assign words[(k*LANES+l)*BITS+:BITS] =
                                    lane[l].pixels[(p*TURNS+k)*BITS+:BITS];
                            end
                        end
                        bm_branch #(
                            .CODE_BITS(BITS - SIGNED), .SIGNS(SIGNED), .LANES(LANES),
                            .CONTINUES(CONTINUES), .TURNS(TURNS), .PIXELS(MEMBERS),
                            .INDEX_BITS(INDEX_BITS), .EXP_BITS(EXP_BITS), .EXP(EXP)
                        ) branch (
                            .clk(clk), .advance(advance), .words(words), .weights(weights),
                            .continues(continues), .ends(ends), .subtracts(subtracts),
                            .term(results[p*TERM_BITS+:TERM_BITS])
                        );
                    end
                end else begin : products
                    for (p = 0; p < PIXELS; p = p + 1) begin : pixel
                        bm_multiply #(
                            .BITS(BITS), .WEIGHT_BITS(WEIGHT_BITS), .RESULT_BITS(TERM_BITS)
                        ) multiply (
                            .clk(clk), .advance(advance), .word(lane[0].pixels[p*BITS+:BITS]),
                            .weight(weights), .product(results[p*TERM_BITS+:TERM_BITS])
                        );
                    end
                end
            end
            for (p = 0; p < TEAMS; p = p + 1) begin : team
                wire [UNITS*TERM_BITS-1:0] parts;

                for (u = 0; u < UNITS; u = u + 1) begin : part
                    assign parts[u*TERM_BITS+:TERM_BITS] = unit[u].results[p*TERM_BITS+:TERM_BITS];
                end
                bm_tree #(
                    .BITS(TERM_BITS), .SIGNED(!IS_BM), .COUNT(UNITS), .RESULT_BITS(SUM_BITS)
                ) total (
                    .clk(clk), .advance(advance), .words(parts),
                    .result(terms[(p*M_WORDS+f)*SUM_BITS+:SUM_BITS])
                );
            end
        end
    endgenerate

    bm_delay #(.BITS(2), .CYCLES(UNIT_CYCLES + SUM_LEVELS)) delay (
        .clk(clk), .rst(rst), .advance(advance),
        .early({valid_q, valid_q && row[ROW_BITS-1]}), .late({terms_valid, terms_last})
    );

    bm_sums #(
        .BITS(SUM_BITS), .COUNT(PIXELS * M_WORDS), .M_WORDS(M_WORDS), .TURNS(TURNS),
        .ACCUMULATES(ACCUMULATES)
    ) sums (
        .clk(clk), .rst(rst), .advance(advance), .terms(terms), .valid(terms_valid),
        .last(terms_last), .m_data(m_data), .m_valid(m_valid), .m_ready(m_ready)
    );
endmodule
