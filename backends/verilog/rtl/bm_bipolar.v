// The sums of branches of a BM layer, on log codes. UNITS branch units of LANES lanes are shared
// equally among M_WORDS filters at a time. They follow two tables, with a row for each of a
// window's STEPS:
//
//     OFFSET_FILE  [UNITS][LANES] offsets in the window
//     WEIGHT_FILE  {filters end, [UNITS] {subtracts, branch ends, [LANES] weights}}
//
// Dropped weights are in neither. One row per cycle; latency 5 from a filter's last.
module bm_bipolar #(
    parameter CODE_BITS = 7,
    parameter SIGNS = 0,
    parameter EXP_BITS = 8,
    parameter SUM_BITS = 10,
    parameter UNITS = 1,
    parameter LANES = 1,
    parameter M_WORDS = 1,
    parameter STEPS = 2,
    parameter OFFSET_FILE = "",
    parameter WEIGHT_FILE = "",
    parameter EXP_FILE = "",
    // Of the window:
    parameter S_WORDS = 1,
    parameter ADDRESS_BITS = 2,
    parameter SPAN = 2,
    parameter LEVELS = 1,
    parameter JUMP_BITS = 2,
    parameter [32*LEVELS-1:0] COUNTS = 2,
    parameter [32*LEVELS+31:0] JUMPS = {32'd2, 32'd1}
) (
    input  wire                                 clk, rst,
    input  wire [S_WORDS*(CODE_BITS+SIGNS)-1:0] s_data,
    input  wire                                 s_valid,
    output wire                                 s_ready,
    output reg  [M_WORDS*SUM_BITS-1:0]          m_data,
    output reg                                  m_valid,
    input  wire                                 m_ready
);
    localparam BITS = CODE_BITS + SIGNS;
    localparam PORTS = UNITS * LANES;
    localparam SHARE = UNITS / M_WORDS;
    localparam OFFSET_BITS = SPAN > 1 ? $clog2(SPAN) : 1;
    localparam UNIT_BITS = LANES * BITS + 2;
    localparam TERM_BITS = EXP_BITS + 1;

    wire advance = m_ready || !m_valid;
    wire present, window_ends, unused_last;
    wire step = present && advance;
    wire [PORTS*OFFSET_BITS-1:0] offset_row;
    wire [PORTS*ADDRESS_BITS-1:0] offsets;
    wire [PORTS*BITS-1:0] words;
    wire [UNITS*UNIT_BITS:0] weight_row;
    wire [UNITS*TERM_BITS-1:0] terms;

    reg valid_q;
    reg [2:0] filter_ends_q;
    reg  [M_WORDS*SUM_BITS-1:0] sum_q;
    wire [M_WORDS*SUM_BITS-1:0] sum_d;

    bm_sequence #(.BITS(PORTS * OFFSET_BITS), .DEPTH(STEPS), .FILE(OFFSET_FILE)) offset_rows (
        .clk(clk), .rst(rst), .next(step), .row(offset_row), .last(window_ends)
    );

    bm_window #(
        .BITS(BITS), .S_WORDS(S_WORDS), .ADDRESS_BITS(ADDRESS_BITS), .SPAN(SPAN), .PORTS(PORTS),
        .LEVELS(LEVELS), .JUMP_BITS(JUMP_BITS), .COUNTS(COUNTS), .JUMPS(JUMPS)
    ) window (
        .clk(clk), .rst(rst), .s_data(s_data), .s_valid(s_valid), .s_ready(s_ready),
        .present(present), .done(step && window_ends), .read(step), .offsets(offsets), .words(words)
    );

    bm_sequence #(.BITS(UNITS * UNIT_BITS + 1), .DEPTH(STEPS), .FILE(WEIGHT_FILE)) weight_rows (
        .clk(clk), .rst(rst), .next(advance && valid_q), .row(weight_row), .last(unused_last)
    );

    function [SUM_BITS-1:0] plus_terms(
        input [SUM_BITS-1:0] old_sum, input [SHARE*TERM_BITS-1:0] new_terms
    );
        integer unit_no;
        begin
            plus_terms = old_sum;
            for (unit_no = 0; unit_no < SHARE; unit_no = unit_no + 1)
                plus_terms = plus_terms +
                    {{(SUM_BITS-TERM_BITS){new_terms[unit_no*TERM_BITS+EXP_BITS]}},
                     new_terms[unit_no*TERM_BITS+:TERM_BITS]};
        end
    endfunction

    genvar i;
    generate
        if (SUM_BITS <= TERM_BITS) begin : impossible
            initial $finish;
        end
        for (i = 0; i < PORTS; i = i + 1) begin : port
            assign offsets[i*ADDRESS_BITS+:ADDRESS_BITS] =
                {{(ADDRESS_BITS-OFFSET_BITS){1'b0}}, offset_row[i*OFFSET_BITS+:OFFSET_BITS]};
        end
        for (i = 0; i < UNITS; i = i + 1) begin : unit
            wire [UNIT_BITS-1:0] row = weight_row[i*UNIT_BITS+:UNIT_BITS];

            bm_branch #(
                .CODE_BITS(CODE_BITS), .SIGNS(SIGNS), .LANES(LANES),
                .EXP_BITS(EXP_BITS), .EXP_FILE(EXP_FILE)
            ) branch (
                .clk(clk), .rst(rst), .advance(advance), .valid(valid_q),
                .words(words[i*LANES*BITS+:LANES*BITS]), .weights(row[LANES*BITS-1:0]),
                .ends(row[UNIT_BITS-2]), .subtracts(row[UNIT_BITS-1]),
                .term(terms[i*TERM_BITS+:TERM_BITS])
            );
        end
        for (i = 0; i < M_WORDS; i = i + 1) begin : filter
            assign sum_d[i*SUM_BITS+:SUM_BITS] =
                plus_terms(sum_q[i*SUM_BITS+:SUM_BITS], terms[i*SHARE*TERM_BITS+:SHARE*TERM_BITS]);
        end
    endgenerate

    always @(posedge clk) begin
        if (advance) begin
            valid_q       <= present;
            filter_ends_q <= {filter_ends_q[1:0], valid_q && weight_row[UNITS*UNIT_BITS]};
            sum_q         <= filter_ends_q[2] ? {(M_WORDS*SUM_BITS){1'b0}} : sum_d;
            m_valid       <= filter_ends_q[2];
            if (filter_ends_q[2]) m_data <= sum_d;
        end
        if (rst) begin
            valid_q       <= 1'b0;
            filter_ends_q <= 3'b000;
            sum_q         <= {(M_WORDS*SUM_BITS){1'b0}};
            m_valid       <= 1'b0;
        end
    end
endmodule
