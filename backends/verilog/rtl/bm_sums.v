// COUNT running sums of the terms that are `valid`. After the `last` they leave, M_WORDS per cycle,
// while the next are added up: the pipeline halts only if those are ready first. Latency 1. Partial
// sums may wrap. The sums of TURNS neighbouring beats circle through one adder, so their terms come
// in turn.
module bm_sums #(
    parameter BITS = 16,
    parameter COUNT = 2,
    parameter M_WORDS = 1,
    parameter TURNS = 1,
    parameter ACCUMULATES = 1  // 0 if each sum has one term
) (
    input  wire                    clk, rst,
    output wire                    advance,  // the pipeline that ends here
    input  wire [((COUNT/M_WORDS-1)/TURNS+1)*M_WORDS*BITS-1:0] terms,
    input  wire                    valid, last,
    output wire [M_WORDS*BITS-1:0] m_data,
    output wire                    m_valid,
    input  wire                    m_ready
);
    localparam BEATS = COUNT / M_WORDS;
    localparam PLACES = ((BEATS - 1) / TURNS + 1) * TURNS * M_WORDS;

    reg  [BEATS-1:0] waiting_q;
    wire [BEATS-1:0] waiting_moved = waiting_q >> 1;
    reg  [COUNT*BITS-1:0] queue_q;
    wire [COUNT*BITS-1:0] queue_moved = queue_q >> M_WORDS * BITS;

    assign m_data = queue_q[M_WORDS*BITS-1:0];
    assign m_valid = waiting_q[0];
    assign advance = !last || !m_valid || m_ready && !waiting_moved[0];

    genvar i;
    generate
        for (i = 0; i < PLACES; i = i + 1) begin : place
            localparam BEAT = i / M_WORDS;

            reg  [BITS-1:0] sum_q;
            wire [BITS-1:0] sum_d;

            if (BEAT % TURNS == TURNS - 1) begin : adds
                assign sum_d = (ACCUMULATES != 0 ? place[i-(TURNS-1)*M_WORDS].sum_q : {BITS{1'b0}}) +
                               terms[(BEAT/TURNS*M_WORDS+i%M_WORDS)*BITS+:BITS];
            end else begin : moves
                assign sum_d = place[i+M_WORDS].sum_q;
            end
            always @(posedge clk)
                if (rst || advance && valid) sum_q <= rst || last ? {BITS{1'b0}} : sum_d;
        end
        for (i = 0; i < COUNT; i = i + 1) begin : word
            always @(posedge clk)
                if (advance && last) queue_q[i*BITS+:BITS] <= place[i].sum_d;
                else if (m_ready && i < COUNT - M_WORDS)
                    queue_q[i*BITS+:BITS] <= queue_moved[i*BITS+:BITS];
        end
    endgenerate

    always @(posedge clk) begin
        if (advance && last) waiting_q <= {BEATS{1'b1}};
        else if (m_ready) waiting_q <= waiting_moved;
        if (rst) waiting_q <= {BEATS{1'b0}};
    end
endmodule
