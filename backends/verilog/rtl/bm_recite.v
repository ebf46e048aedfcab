// A constant as a stream: the rows of FILE, each HOLD times, in order and round again. It always
// has a beat, from the end of reset. One beat per cycle.
module bm_recite #(
    parameter BITS = 8,  // of a beat
    parameter DEPTH = 2,
    parameter HOLD = 2,
    parameter FILE = ""
) (
    input  wire            clk, rst,
    output wire [BITS-1:0] m_data,
    output wire            m_valid,
    input  wire            m_ready
);
    localparam LAST = HOLD - 1;
    localparam WIDTH = HOLD > 1 ? $clog2(HOLD) : 1;

    reg [WIDTH-1:0] count_q;
    wire next = m_ready && (HOLD == 1 || count_q == LAST[WIDTH-1:0]);
    wire unused_last;

    assign m_valid = 1'b1;

    bm_sequence #(.BITS(BITS), .DEPTH(DEPTH), .FILE(FILE)) rows (
        .clk(clk), .rst(rst), .next(next), .row(m_data), .last(unused_last)
    );

    always @(posedge clk) begin
        if (m_ready) count_q <= count_q + 1'b1;
        if (rst || next) count_q <= {WIDTH{1'b0}};
    end
endmodule
