// Surrounds a tensor with VALUE. Along level i, the innermost first and 32 bits each, the result
// has COUNTS[i] places, of which the input fills FIRSTS[i] to LASTS[i]; those of level 0 are beats.
// No padding leaves until the tensor's first word is offered. WORDS words per cycle, latency 1.
module bm_pad #(
    parameter BITS = 8,
    parameter WORDS = 1,
    parameter [BITS-1:0] VALUE = 0,
    parameter LEVELS = 1,
    parameter [32*LEVELS-1:0] COUNTS = 4,
    parameter [32*LEVELS-1:0] FIRSTS = 1,
    parameter [32*LEVELS-1:0] LASTS = 2
) (
    input  wire                  clk, rst,
    input  wire [WORDS*BITS-1:0] s_data,
    input  wire                  s_valid,
    output wire                  s_ready,
    output reg  [WORDS*BITS-1:0] m_data,
    output reg                   m_valid,
    input  wire                  m_ready
);
    wire [LEVELS:0] at_end;  // bit i + 1 is level i's
    wire [LEVELS-1:0] in_input;
    reg begun_q;

    wire advance = m_ready || !m_valid;
    wire offered = s_valid || begun_q && !(&in_input);
    wire step = advance && offered;

    assign at_end[0] = 1'b1;
    assign s_ready = advance && &in_input;

    genvar i;
    generate
        for (i = 0; i < LEVELS; i = i + 1) begin : level
            localparam END = COUNTS[32*i+:32] - 1;
            localparam FIRST = FIRSTS[32*i+:32];
            localparam LAST = LASTS[32*i+:32];
            localparam WIDTH = END > 0 ? $clog2(END + 1) : 1;

            reg  [WIDTH-1:0] count_q;
            wire [WIDTH-1:0] count_d = at_end[i+1] ? {WIDTH{1'b0}} : count_q + 1'b1;
            reg in_input_q;

            assign at_end[i+1] = count_q == END[WIDTH-1:0];
            assign in_input[i] = in_input_q;

            always @(posedge clk) begin
                if (step && &at_end[i:0]) begin
                    count_q <= count_d;
                    if (count_q == LAST[WIDTH-1:0]) in_input_q <= 1'b0;
                    if (count_d == FIRST[WIDTH-1:0]) in_input_q <= 1'b1;
                end
                if (rst) begin
                    count_q    <= {WIDTH{1'b0}};
                    in_input_q <= FIRST == 0;
                end
            end
        end
    endgenerate

    always @(posedge clk) begin
        if (advance) m_valid <= offered;
        if (step) begin
            m_data  <= &in_input ? s_data : {WORDS{VALUE}};
            begun_q <= !(&at_end);
        end
        if (rst) begin
            m_valid <= 1'b0;
            begun_q <= 1'b0;
        end
    end
endmodule
