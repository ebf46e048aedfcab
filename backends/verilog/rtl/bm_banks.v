// A buffer for windows of SPAN words that lie end to end. It works as bm_window does, but on RAMs
// with a single port and no read enable: one bank is read while the other fills. Without `advance`
// the same words are read again, so a bank is freed only by the `advance` after its `done`. Takes one
// word per cycle.
module bm_banks #(
    parameter BITS = 8,
    parameter ADDRESS_BITS = 1,  // within a bank
    parameter SPAN = 2,
    parameter PORTS = 1
) (
    input  wire                          clk, rst,
    input  wire [BITS-1:0]               s_data,
    input  wire                          s_valid,
    output wire                          s_ready,
    output wire                          present,
    input  wire                          done,
    input  wire                          advance,
    input  wire [PORTS*ADDRESS_BITS-1:0] offsets,
    output wire [PORTS*BITS-1:0]         words
);
    localparam LAST = SPAN - 1;

    reg [ADDRESS_BITS-1:0] end_q;
    reg [1:0] full_q;
    reg writing_q, reading_q, was_read_q;  // each is a bank
    reg [PORTS*ADDRESS_BITS-1:0] offsets_q;

    wire [PORTS*ADDRESS_BITS-1:0] offsets_d = advance ? offsets : offsets_q;
    wire write = s_valid && s_ready;
    wire fills = write && end_q == LAST[ADDRESS_BITS-1:0];

    assign s_ready = !full_q[writing_q];
    assign present = full_q[reading_q];

    always @(posedge clk) begin
        if (write) end_q <= fills ? {ADDRESS_BITS{1'b0}} : end_q + 1'b1;
        if (fills) full_q[writing_q] <= 1'b1;
        if (fills) writing_q <= !writing_q;
        if (done) reading_q <= !reading_q;
        if (advance) was_read_q <= reading_q;
        if (advance && was_read_q != reading_q) full_q[was_read_q] <= 1'b0;
        offsets_q <= offsets_d;
        if (rst) begin
            end_q <= {ADDRESS_BITS{1'b0}};
            full_q <= 2'b0;
            {writing_q, reading_q, was_read_q} <= 3'b0;
        end
    end

    genvar p, b;
    generate
        if (SPAN > 1 << ADDRESS_BITS) begin : impossible
            initial $finish;
        end
        for (p = 0; p < PORTS; p = p + 1) begin : copy
            wire [BITS-1:0] both[0:1];

            for (b = 0; b < 2; b = b + 1) begin : bank
                reg [BITS-1:0] ram[0:(1<<ADDRESS_BITS)-1];
                reg [BITS-1:0] word_q;

                wire [ADDRESS_BITS-1:0] address =
                    full_q[b] ? offsets_d[p*ADDRESS_BITS+:ADDRESS_BITS] : end_q;

                always @(posedge clk) begin
                    if (write && writing_q == (b != 0)) ram[address] <= s_data;
                    word_q <= ram[address];
                end
                assign both[b] = word_q;
            end
            assign words[p*BITS+:BITS] = both[was_read_q];
        end
    endgenerate
endmodule
