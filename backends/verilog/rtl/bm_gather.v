// Gives slabs of SLAB beats in any fixed order, from a ring of 2^ADDRESS_BITS beats. FILE has a row
// {jump, offset} for each of PICKS: the slab lies `offset` beats into the ring, whose start then
// moves on by `jump`. The first START beats are passed over. One beat per cycle, latency 2 from
// a slab's last beat in to its first beat out.
module bm_gather #(
    parameter BITS = 8,  // of a beat
    parameter ADDRESS_BITS = 2,
    parameter SLAB = 2,
    parameter START = 0,
    parameter PICKS = 2,
    parameter OFFSET_BITS = 2,
    parameter JUMP_BITS = 2,  // holds START too
    parameter FILE = ""
) (
    input  wire            clk, rst,
    input  wire [BITS-1:0] s_data,
    input  wire            s_valid,
    output wire            s_ready,
    output reg  [BITS-1:0] m_data,
    output reg             m_valid,
    input  wire            m_ready
);
    localparam DEPTH = 1 << ADDRESS_BITS;
    localparam LAST = SLAB - 1;
    localparam FILL_BITS = (JUMP_BITS > ADDRESS_BITS ? JUMP_BITS : ADDRESS_BITS) + 2;

    (* no_rw_check *) reg [BITS-1:0] ring[0:DEPTH-1];
    // Beats held from the start on: below 0 while a jump skips beats yet to arrive.
    reg signed [FILL_BITS-1:0] fill_q;
    reg [ADDRESS_BITS-1:0] start_q, end_q, beat_q;

    wire [JUMP_BITS+OFFSET_BITS-1:0] row;
    wire [FILL_BITS-1:0] offset = {{(FILL_BITS-OFFSET_BITS){1'b0}}, row[OFFSET_BITS-1:0]};
    wire [FILL_BITS-1:0] jump = {{(FILL_BITS-JUMP_BITS){1'b0}}, row[OFFSET_BITS+:JUMP_BITS]};
    wire [ADDRESS_BITS-1:0] address = start_q + offset[ADDRESS_BITS-1:0] + beat_q;
    wire present = fill_q >= $signed(offset + SLAB[FILL_BITS-1:0]);
    wire advance = m_ready || !m_valid;
    wire write = s_valid && s_ready;
    wire read = advance && present;
    wire done = read && (SLAB == 1 || beat_q == LAST[ADDRESS_BITS-1:0]);
    wire unused_last;

    assign s_ready = fill_q != DEPTH[FILL_BITS-1:0];

    bm_sequence #(.BITS(JUMP_BITS + OFFSET_BITS), .DEPTH(PICKS), .FILE(FILE)) rows (
        .clk(clk), .rst(rst), .next(done), .row(row), .last(unused_last)
    );

    generate
        if (SLAB > DEPTH || OFFSET_BITS > ADDRESS_BITS) begin : impossible
            initial $finish;
        end
    endgenerate

    always @(posedge clk) begin
        if (write) ring[end_q] <= s_data;
        if (read) m_data <= ring[address];
    end

    always @(posedge clk) begin
        fill_q <= fill_q - (done ? jump : {FILL_BITS{1'b0}}) + {{(FILL_BITS-1){1'b0}}, write};
        if (write) end_q <= end_q + 1'b1;
        if (read) beat_q <= done ? {ADDRESS_BITS{1'b0}} : beat_q + 1'b1;
        if (done) start_q <= start_q + jump[ADDRESS_BITS-1:0];
        if (advance) m_valid <= present;
        if (rst) begin
            fill_q  <= -START[FILL_BITS-1:0];
            start_q <= START[ADDRESS_BITS-1:0];
            end_q   <= {ADDRESS_BITS{1'b0}};
            beat_q  <= {ADDRESS_BITS{1'b0}};
            m_valid <= 1'b0;
        end
    end
endmodule
